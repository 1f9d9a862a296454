"""From a table to the rows that a fitted model is applied to, a chunk at a time."""

from collections.abc import Iterator

import numpy as np

from robust_svm_cli.arrays import Matrix
from robust_svm_cli.columns import labels
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.dataset import UNSEEN_LABEL, Dataset
from robust_svm_cli.columns.encoders.matrix import Encoding
from robust_svm_cli.columns.encoders.sparse import as_csr
from robust_svm_cli.columns.matching import match_columns
from robust_svm_cli.columns.profile import TEXT
from robust_svm_cli.columns.roles import Roles
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.columns.training import no_rows, summary_column
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.issues import counted, listed
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import Chunk, Table, as_strings, as_texts

# One-hot encoding can make a short block of text into a large matrix.
_MAX_VALUES_PER_CHUNK = 2**22


def prediction_sets(
    table: Table, options: ReadOptions, schema: Schema, target: str, classes: list[str]
) -> Iterator[Dataset]:
    """At least one Dataset. The last carries all the notes."""
    roles, notes = Roles.given(table, options), list[str]()
    if table.is_sparse:
        encoded = _sparse_features(table, schema, notes)
    else:
        encoded = _features(table, schema, roles, target, classes, notes)
    held, unseen = None, 0
    for chunk, features in encoded:
        if held is not None:
            yield held
        targets = weights = ids = None
        if roles.label is not None and (not table.is_sparse or any(as_texts(chunk.columns[0]).words)):
            targets = labels.known_targets(Piece(table, chunk, roles.label), target, classes)
        if roles.weight is not None:
            weights = Piece(table, chunk, roles.weight).weights()
        if roles.id is not None:
            ids = as_strings([chunk.columns[roles.id]])
        table.problems.raise_if_any()
        unseen += int(np.sum(targets == UNSEEN_LABEL)) if classes else 0
        held = Dataset(features, targets, chunk.rows, schema, classes, weights, ids)
    table.problems.raise_if_any()
    if held is None:
        raise no_rows(table)
    if summary_column([chunk]) is not None:
        notes.append("the last row looks like a line of totals, and is predicted like any other")
    if unseen:
        notes.append(f"{counted(unseen, 'row')} had a label that the model was not trained on")
    held.notes.extend(table.notes + notes)
    yield held


def _features(
    table: Table, schema: Schema, roles: Roles, target: str, classes: list[str], notes: list[str]
) -> Iterator[tuple[Chunk, Matrix]]:
    positions, matched = match_columns(table, schema, roles, classes)
    encoding = Encoding(table, schema.table_columns, positions)
    numeric = {at for at, encoder in zip(positions, encoding.encoders, strict=True) if encoder.kind != TEXT}
    as_text = set(range(len(table.names))) - (numeric - {roles.id})
    most = max(_MAX_VALUES_PER_CHUNK // encoding.values_per_row, 1)
    for whole in table.chunks(as_text - {roles.label if target == "number" else None}):
        for start in range(0, len(whole.rows), most):
            chunk = whole if len(whole.rows) <= most else whole.take(slice(start, start + most))
            yield chunk, encoding.transform(chunk)
    notes += matched + encoding.notes()


def _sparse_features(table: Table, schema: Schema, notes: list[str]) -> Iterator[tuple[Chunk, Matrix]]:
    if texts := schema.text_columns:
        raise InputError(
            f"{table.name} is in LIBSVM format, but the model needs a table with {listed(texts)}"
        )
    base = schema.index_base
    if base is None:
        base = int(all(chunk.sparse.indices.all() for chunk in table.chunks(())))
        notes.append(f"index {base} is read as the model's first feature")
    known, unseen = range(base, base + schema.width), set[int]()
    for chunk in table.chunks(()):
        rows = chunk.sparse
        if not (inside := (rows.indices >= known.start) & (rows.indices < known.stop)).all():
            unseen.update(rows.indices[~inside].tolist())
            rows = rows.entries(inside)
        yield chunk, as_csr([rows], known)
    if unseen:
        notes.append(
            f"ignored {counted(len(unseen), 'feature')} that the training data did not have "
            f"(its indices ran from {base} to {known[-1]})"
        )
