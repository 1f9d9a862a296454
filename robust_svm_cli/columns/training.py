"""From a table to training data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Matrix
from robust_svm_cli.columns import labels
from robust_svm_cli.columns.cells import Piece, blanked, no_rows, summary_column
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.encoders.base import Encoder
from robust_svm_cli.columns.encoders.category import Category
from robust_svm_cli.columns.encoders.date import Date
from robust_svm_cli.columns.encoders.findings import Findings
from robust_svm_cli.columns.encoders.matrix import Encoding, fit_gaps
from robust_svm_cli.columns.encoders.number import Number
from robust_svm_cli.columns.encoders.sparse import as_csr, index_range
from robust_svm_cli.columns.encoders.vector import Vector
from robust_svm_cli.columns.encoders.words import Words
from robust_svm_cli.columns.profile import Profile, profiles_of
from robust_svm_cli.columns.roles import ids
from robust_svm_cli.columns.roles.given import Roles, may_be_id, missing_words
from robust_svm_cli.columns.roles.label import choose_label, evident_label, label_guesses
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits
from robust_svm_cli.io.issues import counted, listed, quoted, the_column
from robust_svm_cli.io.names import is_code_name
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import (
    CATEGORY,
    DATE,
    DURATION,
    FLAG,
    NUMBER,
    VECTOR,
    WORDS,
    Chunk,
    Table,
    as_strings,
    chunk_starts,
)

ENCODERS: dict[str, type[Encoder]] = {
    NUMBER: Number,
    FLAG: Number,
    CATEGORY: Category,
    DATE: Date,
    WORDS: Words,
    VECTOR: Vector,
}


def training_set(table: Table, options: ReadOptions, target: str, guess: bool) -> Dataset:
    """`target` is that of a Task. Without `guess`, every number is taken as it stands."""
    roles, missing = Roles.given(table, options), missing_words(table, options)
    chunks = read_all(table, roles, target)
    notes, indices = list(table.notes), index_range(table, chunks) if table.is_sparse else None
    try:
        _find_label(table, roles, profiles_of(table, chunks), target, notes)
        chunks = [
            blanked(table, chunk, missing, roles.label if target == "classes" else None) for chunk in chunks
        ]
        targets, classes = None, list[str]()
        if roles.label is not None and target != "none":
            targets, classes = labels.targets(Profile(table, chunks, roles.label), target, notes)
    except InputError:
        table.problems.raise_if_any()  # Ragged rows may be the real cause.
        raise
    if targets is not None and not (labelled := labels.has_label(table, targets, notes)).all():
        chunks, targets = _keep_rows(chunks, labelled), targets[labelled]
    # Totals would be trained on as a wild row, or as a class.
    if (position := summary_column(chunks)) is not None:
        last, fault = chunks[-1], "marks a summary, not a row of data"
        Piece(table, last, position).report(last.rows == last.rows[-1], fault, "Delete the summary line.")
    data = dataset_of(table, chunks, roles, missing, targets, guess, indices)
    notes += data.notes
    if targets is not None and classes:
        notes += labels.lone_class_notes(targets, data.row_numbers, classes, table.problems)
    return replace(data, classes=classes, notes=notes, origin=table)


def read_all(table: Table, roles: Roles, target: str) -> list[Chunk]:
    names = (at for at in roles.free(table) if may_be_id(table, at) or is_code_name(table.titles[at]))
    as_text = {at for at in names if table.declared.get(at) not in (DATE, DURATION)}
    as_text |= {at for at, cells in enumerate(table.sample) if ids.are_padded(cells)}
    as_text |= {at for at, kind in table.declared.items() if kind in (CATEGORY, WORDS)}
    as_text.update(roles.ignored, (at for at in (roles.id, roles.group) if at is not None))
    if target == "classes":
        as_text.update(label_guesses(table, roles) if roles.label is None else [roles.label])
    limits.check_memory(table.name, table.estimated_values())
    chunks, stored = [], 0
    for chunk in table.chunks(as_text):
        chunks.append(chunk)
        if table.is_sparse:
            stored += 2 * len(chunk.sparse.values)
            limits.check_memory(table.name, stored)
    if not chunks:
        raise no_rows(table)
    return chunks


def dataset_of(
    table: Table,
    chunks: Sequence[Chunk],
    roles: Roles,
    missing: dict[str, tuple[str, ...]],
    targets: Indices | Floats | None,
    guess: bool,
    indices: range | None = None,
) -> Dataset:
    """Everything but the classes, once the targets are known. `indices` are those of a sparse table."""
    profiles, notes = profiles_of(table, chunks), list[str]()
    weights = times = None
    if roles.weight is not None:
        weights = np.concatenate([piece.weights() for piece in profiles[roles.weight].pieces()])
    if roles.time is not None:
        times = profiles[roles.time].times()
    if indices is not None:
        left_out, findings = list[str](), Findings()
        raw = as_csr([chunk.sparse for chunk in chunks], indices)
        schema = Schema(len(indices), index_base=indices.start)
    else:
        left_out = ids.set_aside_non_features(table, roles, profiles)
        missing = missing | _placeholders(table, roles, profiles, missing, left_out)
        chunks = [blanked(table, chunk, missing, roles.label) for chunk in chunks]
        raw, schema, findings = _encode(table, chunks, roles, targets is not None, profiles, left_out, notes)
    table.problems.raise_if_any()
    if weights is not None and not weights.any():
        raise InputError(f"{table.name}: every weight is 0; check --weight")
    row_ids = None if roles.id is None else as_strings(profiles[roles.id].parts)
    groups = ids.find_groups(roles, profiles, row_ids, notes)
    rows = np.concatenate([chunk.rows for chunk in chunks])
    data = Dataset(
        raw, targets, rows, replace(schema, missing=missing), [], weights, row_ids, left_out + notes
    )
    names = {column.name for column in schema.columns if isinstance(column, Category)}
    categories = {profile.name: profile.parts for profile in profiles if profile.name in names}
    data = replace(data, groups=groups, times=times, warnings=left_out, categories=categories)
    return with_gaps_filled(data, guess, {table.names[at] for at in roles.kept}, findings)


def with_gaps_filled(data: Dataset, guess: bool, real: set[str], findings: Findings) -> Dataset:
    features, schema, warnings = fit_gaps(
        data.features, data.schema, data.targets is not None, guess, real, findings
    )
    notes = data.notes + warnings + findings.notes()
    if flagged := [*dict.fromkeys(map(schema.source_name, range(schema.own_width, schema.width)))]:
        notes.append(f"being missing is a feature of its own in {listed(flagged)}")
    data = replace(data, features=features, schema=schema, unknown=findings.unknown, filled=findings.filled)
    return replace(data, notes=notes, warnings=data.warnings + warnings)


def _placeholders(
    table: Table,
    roles: Roles,
    profiles: Sequence[Profile],
    missing: dict[str, tuple[str, ...]],
    notes: list[str],
) -> dict[str, tuple[str, ...]]:
    """Being missing is a feature, so the model can still tell those rows from the others."""
    found = {}
    for profile in map(profiles.__getitem__, roles.free(table)):
        if profile.words and profile.kind == NUMBER and profile.placeholders:
            found[profile.name] = missing.get(profile.name, ()) + profile.placeholders
            notes.append(f"{listed(profile.placeholders)} in {the_column(profile.name)} is read as missing")
    return found


def _find_label(
    table: Table, roles: Roles, profiles: Sequence[Profile], target: str, notes: list[str]
) -> None:
    if roles.label is None and target == "none":
        roles.label = evident_label(table, roles, profiles)
    elif roles.label is None:
        roles.label = choose_label(table, roles, profiles, target)
    if (at := roles.label) is not None and not table.is_sparse:
        column = f"{quoted(table.names[at])} (column {at + 1})" if table.titles[at] else table.names[at]
        unused = f"{column} is a label, so it is left out of the features"
        notes.append(unused if target == "none" else f"the label is {column}")


def _encode(
    table: Table,
    chunks: Sequence[Chunk],
    roles: Roles,
    has_targets: bool,
    profiles: Sequence[Profile],
    left_out: list[str],
    notes: list[str],
) -> tuple[Matrix, Schema, Findings]:
    """The columns that have no other role."""
    if not (has_targets or table.is_matrix):
        clocks = [at for at in roles.free(table) if at not in roles.kept and ids.is_clock(profiles[at])]
        if len(clocks) < len(roles.free(table)):
            left_out += ids.leave_out(
                table,
                roles,
                clocks,
                "it only rises, so new rows would all be outliers; to use it, name it with --keep",
            )
    fitted = {at: ENCODERS[profiles[at].kind].fit(profiles[at], notes) for at in roles.free(table)}
    for at, encoder in fitted.items():
        # Every new row is later than the training rows, and that does not make it an outlier.
        if isinstance(encoder, Date) and not has_targets:
            fitted[at] = replace(encoder, trend=False) if encoder.cycles else None
    useless = [at for at, encoder in fitted.items() if encoder is None]
    left_out += ids.leave_out(table, roles, useless, "no value, word, length or cycle recurs")
    used = {at: encoder for at, encoder in fitted.items() if encoder is not None}
    if not used:
        table.problems.raise_if_any()
        reason = "; ".join(left_out) or "check --delimiter and --ignore"
        raise InputError(f"{table.name} has no column left to use as a feature: {reason}")
    for kind, treatment in ((Category, "one-hot encoded {}"), (Date, "read {} as dates")):
        if names := [encoder.name for encoder in used.values() if isinstance(encoder, kind)]:
            notes.append(f"{treatment.format(counted(len(names), 'column'))}: {listed(names)}")
    special = roles.label, roles.id, roles.weight
    present = sorted({*table.real_columns(), *(at for at in special if at is not None)})
    label, row_id, weight = (None if at is None else table.names[at] for at in special)
    width = sum(len(e.unscaled) for e in used.values())
    file_columns = tuple(table.names[at] for at in present)
    schema = Schema(width, tuple(used.values()), file_columns, table.named, label, row_id, weight)
    encoding = Encoding(table, schema, list(used))
    marks = [profiles[at].mark if profiles[at].kind == NUMBER else None for at in used]
    return encoding.transform(chunks, marks), schema, encoding.findings


def _keep_rows(chunks: Sequence[Chunk], kept: Mask) -> list[Chunk]:
    pairs = zip(chunks, np.split(kept, chunk_starts(chunks)), strict=True)
    return [chunk if mask.all() else chunk.take(mask) for chunk, mask in pairs if mask.any()]
