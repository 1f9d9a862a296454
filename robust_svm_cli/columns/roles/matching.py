"""Finding a model's columns in another table: by name where both sides have names, else by position."""

from collections.abc import Sequence

from robust_svm_cli.columns.roles.given import Roles, may_be_id
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.columns.spellings import Vocabulary, folded_label, folded_name
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import names
from robust_svm_cli.io.issues import counted, listed, quoted
from robust_svm_cli.io.table import Table


def match_columns(
    table: Table, schema: Schema, roles: Roles, classes: Sequence[str] = ()
) -> tuple[list[int], list[str]]:
    """The position of each of the schema's columns, and notes. Fills in the roles that were left open."""
    if table.named and schema.named:
        return _by_name(table, schema, roles)
    notes = ["columns are matched by position"] if table.named or schema.named else []
    if schema.file_columns and (places := _training_layout(table, schema, roles)) is not None:
        _adopt_roles(schema, roles, places)
        return [places[column.name] for column in schema.columns], notes
    return _features_in_order(table, schema, roles, classes), notes


def _by_name(table: Table, schema: Schema, roles: Roles) -> tuple[list[int], list[str]]:
    known = schema.file_columns or [column.name for column in schema.columns]
    exact = set(known).intersection(table.names)
    vocabulary = Vocabulary(table.names, folded_name)
    places = {
        name: position
        for name in known
        # A loose match must not take a column that has an exact one.
        if (position := vocabulary.find(name)) is not None
        and (name in exact or table.names[position] not in exact)
    }
    if missing := [column.name for column in schema.columns if column.name not in places]:
        raise InputError(
            f"{table.name} lacks {counted(len(missing), 'column')} that the model needs: "
            f"{listed(missing, 12)}. Its columns are {listed(table.names, 12)}."
            + ("" if places else " If the file has no header, use --no-header.")
        )
    positions = [places[column.name] for column in schema.columns]
    if clash := roles.ignored.intersection(positions):
        raise InputError(f"--ignore names {quoted(table.names[min(clash)])}, which the model needs")
    _adopt_roles(schema, roles, places)
    taken = set(places.values())
    _adopt_named_roles(table, roles, [at for at in roles.free(table) if at not in taken], schema)
    extra = [table.names[at] for at in roles.free(table) if at not in taken]
    return positions, [f"ignored {listed(extra)}: not in the training data"] if extra else []


def _adopt_roles(schema: Schema, roles: Roles, places: dict[str, int]) -> None:
    kept = {name: position for name, position in places.items() if position not in roles.ignored}
    if roles.label is None and schema.label is not None:
        roles.label = kept.get(schema.label)
    if roles.id is None and schema.id is not None:
        roles.id = kept.get(schema.id)


def _adopt_named_roles(table: Table, roles: Roles, spare: Sequence[int], schema: Schema) -> None:
    if roles.id is None:
        roles.id = next((at for at in spare if may_be_id(table, at)), None)
    if roles.label is None and schema.label is None:
        named = [at for at in spare if names.is_label_name(table.titles[at])]
        roles.label = named[-1] if named else None


def _training_layout(table: Table, schema: Schema, roles: Roles) -> dict[str, int] | None:
    """Positions if the table is laid out like the training table, with or without its label and weight."""
    features = {column.name for column in schema.columns}
    given = roles.ignored | {roles.label, roles.id, roles.weight}
    every = list(range(len(schema.file_columns))) if len(table.names) == len(schema.file_columns) else []
    for absent in ((), (schema.label,), (schema.label, schema.weight)):
        layout = [name for name in schema.file_columns if name not in absent]
        for present in (every, table.real_columns()):
            places = dict(zip(layout, present, strict=False))
            if len(layout) == len(present) and not any(places[name] in given for name in features):
                return places
    return None


def _features_in_order(table: Table, schema: Schema, roles: Roles, classes: Sequence[str]) -> list[int]:
    needed = len(schema.columns) or schema.own_width
    if len(roles.free(table)) > needed:
        _adopt_named_roles(table, roles, roles.free(table), schema)
    free = roles.free(table)
    # The layout of an array or a LIBSVM file says nothing about where a table keeps its label.
    if len(free) == needed + 1 and roles.label is None and not schema.file_columns and table.sample:
        roles.label = _label_at_an_end(table, free, classes)
        free = roles.free(table)
    if len(free) != needed:
        raise InputError(
            f"{table.name} has {counted(len(free), 'column')} where the model needs {needed:,}, and "
            "they cannot be matched by name. Name any others with --target, --id or --ignore."
        )
    return free


def _label_at_an_end(table: Table, free: Sequence[int], classes: Sequence[str]) -> int | None:
    """The last or first column, if it alone holds mostly known classes. Nothing else is safe to assume."""
    if not table.sample:
        return None
    vocabulary = Vocabulary(classes, folded_label)
    ends = [
        at
        for at in (free[-1], free[0])
        if 2 * sum(vocabulary.find(cell) is not None for cell in table.sample[at]) > len(table.sample[at])
    ]
    return ends[0] if len(ends) == 1 else None
