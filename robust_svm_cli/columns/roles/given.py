"""The roles that the user named."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from robust_svm_cli.columns.spellings import Vocabulary, folded_name
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import names
from robust_svm_cli.io.issues import listed, quoted, the_column
from robust_svm_cli.io.options import ColumnName, ReadOptions
from robust_svm_cli.io.table import CATEGORY, ID, WORDS, Table

# One column may serve several of these, as when a patient's number is both the id and the group.
_COMPATIBLE = [{"id", "group", "time", "ignore"}, {"group", "time", "keep", "categorical"}]


@dataclass(eq=False, repr=False)
class Roles:
    """Positions of columns. Those without a role are the features, and `time` may be one too."""

    label: int | None = None
    id: int | None = None
    weight: int | None = None
    group: int | None = None
    time: int | None = None
    ignored: set[int] = field(default_factory=set)
    kept: set[int] = field(default_factory=set)  # features as they stand: no ids, and without sentinels

    @classmethod
    def given(cls, table: Table, options: ReadOptions) -> Roles:
        """Also declares the table's --categorical and --text columns, and its --date-order."""
        single = ("target", "id", "weight", "group", "time")
        one = {o: find(table, name, o) for o in single if (name := getattr(options, o)) is not None}
        many = {
            o: _find_all(table, getattr(options, o), o) for o in ("ignore", "keep", "categorical", "text")
        }
        named = {option: {position} for option, position in one.items()} | many
        for position in set().union(*named.values()):
            uses = [option for option, positions in named.items() if position in positions]
            if len(uses) > 1 and not any(allowed.issuperset(uses) for allowed in _COMPATIBLE):
                raise InputError(
                    f"{the_column(table.names[position])} is given to --{uses[0]} and --{uses[1]}"
                )
        if table.is_sparse:
            if named := {option: positions for option, positions in named.items() if positions}:
                raise InputError(f"--{min(named)} does not apply to {table.name}, which has no columns")
            return cls(label=0)
        table.day_first = None if options.date_order is None else options.date_order == "dmy"
        table.declared |= dict.fromkeys(many["categorical"], CATEGORY) | dict.fromkeys(many["text"], WORDS)
        label, row_id, weight, group, time = map(one.get, single)
        kept = many["keep"] | many["categorical"] | many["text"]
        return cls(label, row_id, weight, group, time, many["ignore"], kept)

    def free(self, table: Table) -> list[int]:
        taken = (self.ignored | {self.label, self.id, self.weight, self.group}) - self.kept
        return [position for position in table.real_columns() if position not in taken]


def missing_words(table: Table, options: ReadOptions) -> dict[str, tuple[str, ...]]:
    """What --missing names, by column; under "" for every column."""
    words: dict[str, tuple[str, ...]] = {}
    for entry in map(str, options.missing):
        column, _, word = entry.partition("=")
        if word and any(map(str.isalnum, column)):
            name = table.names[find(table, column, "missing")]
        else:
            name, word = "", entry
        words[name] = (*words.get(name, ()), word.strip())
    return words


def may_be_id(table: Table, position: int) -> bool:
    """Judged before any row is read."""
    is_likely = names.is_likely_id_name(table.titles[position])
    return is_likely or is_called_id(table, position) or is_index(table, position)


def is_called_id(table: Table, position: int) -> bool:
    return table.declared.get(position) == ID or names.is_id_name(table.titles[position])


def is_index(table: Table, position: int) -> bool:
    return table.named and position == 0 and not table.titles[position]


def _find_all(table: Table, entries: Iterable[ColumnName], option: str) -> set[int]:
    split = (e.split(",") if isinstance(e, str) and e not in table.names else [e] for e in entries)
    return {find(table, name, option) for group in split for name in group}


def find(table: Table, wanted: ColumnName, option: str) -> int:
    name, first = str(wanted).strip(), int(isinstance(wanted, str))
    if name.isdecimal() and not (first and name in table.names) and 0 <= int(name) - first < len(table.names):
        return int(name) - first
    position = Vocabulary(table.names, folded_name).find(name)
    if position is None:
        import difflib

        count = len(table.names)
        numbers = f"a number from 1 to {count}" if table.is_file else f"a position from 0 to {count - 1}"
        close = difflib.get_close_matches(name, table.names, n=1)
        raise InputError(
            f"--{option} {quoted(name)}: {table.name} has no such column. "
            + (f"Did you mean {quoted(close[0])}? " if close else "")
            + (f"Its columns are {listed(table.names, 12)}. " if table.named else "")
            + f"Give a name, or {numbers}."
        )
    return position
