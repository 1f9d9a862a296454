"""From a table to training data."""

import re
from collections.abc import Sequence

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Matrix
from robust_svm_cli.columns import labels
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.encoders.category import Category
from robust_svm_cli.columns.encoders.matrix import Encoding
from robust_svm_cli.columns.encoders.number import Number
from robust_svm_cli.columns.encoders.sparse import as_csr, index_range
from robust_svm_cli.columns.profile import NUMBER, TEXT, Profile, profiles_of
from robust_svm_cli.columns.roles import (
    Roles,
    choose_label,
    evident_label,
    label_guesses,
    may_be_id,
    set_aside_non_features,
)
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits
from robust_svm_cli.io.issues import counted, listed, quoted
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import Chunk, Table, Texts, as_strings, chunk_starts, count_words

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def training_set(table: Table, options: ReadOptions, target: str) -> Dataset:
    """`target` is that of a Task."""
    roles = Roles.given(table, options)
    chunks = read_all(table, roles, target)
    indices = index_range(table, chunks) if table.is_sparse else None
    notes = list(table.notes)
    targets, classes = _find_targets(table, roles, profiles_of(table, chunks), target, notes)
    if targets is not None and not (labelled := labels.has_label(table, targets, notes)).all():
        chunks, targets = _keep_rows(chunks, labelled), targets[labelled]
    profiles = profiles_of(table, chunks)
    # Totals would be trained on as a wild row, or as a class.
    if (position := summary_column(chunks)) is not None:
        last, fault = chunks[-1], "marks a summary, not a row of data"
        Piece(table, last, position).report(last.rows == last.rows[-1], fault, "Delete the summary line.")
    weights = None
    if roles.weight is not None:
        weights = np.concatenate([piece.weights() for piece in profiles[roles.weight].pieces()])
    if indices is None:
        features, schema = fit_features(table, chunks, roles, profiles, notes)
    else:
        features = as_csr([chunk.sparse for chunk in chunks], indices)
        schema = Schema(len(indices), index_base=indices.start)
    table.problems.raise_if_any()
    if weights is not None and not weights.any():
        raise InputError(f"{table.name}: every weight is 0; check --weight")
    rows = np.concatenate([chunk.rows for chunk in chunks])
    if targets is not None and classes:
        notes += labels.lone_class_notes(targets, rows, classes, table.problems)
    ids = None if roles.id is None else as_strings(profiles[roles.id].parts)
    return Dataset(features, targets, rows, schema, classes, weights, ids, notes, table)


def read_all(table: Table, roles: Roles, target: str) -> list[Chunk]:
    as_text = {at for at in roles.free(table) if may_be_id(table, at)} | {roles.id} | roles.ignored
    if target == "classes":
        as_text.update(label_guesses(table, roles) if roles.label is None else [roles.label])
    limits.check_memory(table.name, table.estimated_values())
    chunks, stored = [], 0
    for chunk in table.chunks({position for position in as_text if position is not None}):
        chunks.append(chunk)
        if table.is_sparse:
            stored += 2 * len(chunk.sparse.values)
            limits.check_memory(table.name, stored)
    if not chunks:
        raise no_rows(table)
    return chunks


def no_rows(table: Table) -> InputError:
    table.problems.raise_if_any()
    hint = "; if its only line is a row, use --no-header" if table.sample == [] and table.named else ""
    return InputError(f"{table.name} has no data rows{hint}")


def _find_targets(
    table: Table, roles: Roles, profiles: Sequence[Profile], target: str, notes: list[str]
) -> tuple[Indices | Floats | None, list[str]]:
    try:
        if (at := roles.label) is None:
            find = evident_label if target == "none" else choose_label
            at = roles.label = find(table, roles, profiles, target)
        if at is not None and not table.is_sparse:
            column = f"{quoted(table.names[at])} (column {at + 1})" if table.titles[at] else table.names[at]
            unused = f"{column} is a label, so it is left out of the features"
            notes.append(unused if target == "none" else f"the label is {column}")
        return (None, []) if at is None or target == "none" else labels.targets(profiles[at], target, notes)
    except InputError:
        table.problems.raise_if_any()  # Ragged rows may be the real cause.
        raise


def fit_features(
    table: Table, chunks: Sequence[Chunk], roles: Roles, profiles: Sequence[Profile], notes: list[str]
) -> tuple[Matrix, Schema]:
    """Encode the columns that have no other role, adding to `notes`."""
    aside = set_aside_non_features(table, roles, profiles)
    if not (positions := roles.free(table)):
        table.problems.raise_if_any()
        reason = "; ".join(aside) or "check --delimiter and --ignore"
        raise InputError(f"{table.name} has no column left to use as a feature: {reason}")
    notes += aside
    used = [profiles[at] for at in positions]
    encoding = Encoding(
        table, [(Category if p.kind == TEXT else Number).fit(p, notes) for p in used], positions
    )
    if texts := [profile.name for profile in used if profile.kind == TEXT]:
        notes.append(f"one-hot encoded {counted(len(texts), 'text column')}: {listed(texts)}")
    features = encoding.fit(chunks, [profile.mark if profile.kind == NUMBER else None for profile in used])
    notes += encoding.notes()
    special = roles.label, roles.id, roles.weight
    present = sorted({*table.real_columns(), *(at for at in special if at is not None)})
    label, row_id, weight = (None if at is None else table.names[at] for at in special)
    columns, names = tuple(encoding.encoders), tuple(table.names[at] for at in present)
    return features, Schema(features.shape[1], columns, names, table.named, label, row_id, weight)


def _keep_rows(chunks: Sequence[Chunk], kept: Mask) -> list[Chunk]:
    pairs = zip(chunks, np.split(kept, chunk_starts(chunks)), strict=True)
    return [chunk if mask.all() else chunk.take(mask) for chunk, mask in pairs if mask.any()]


def summary_column(chunks: Sequence[Chunk]) -> int | None:
    """The column in which the last row says that it is a spreadsheet's line of totals."""
    for position, cells in enumerate(chunks[-1].columns):
        word = cells.words[cells.codes[-1]] if isinstance(cells, Texts) else ""
        if _SUMMARY.fullmatch(word) and count_words(chunk.columns[position] for chunk in chunks)[word] == 1:
            return position
    return None
