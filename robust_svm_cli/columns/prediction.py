"""From a table to the rows that a fitted model is applied to, a chunk at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Indices, Matrix, is_sparse
from robust_svm_cli.columns import labels
from robust_svm_cli.columns.cells import Piece, blanked, no_rows, summary_column
from robust_svm_cli.columns.dataset import UNSEEN_LABEL, Dataset
from robust_svm_cli.columns.encoders.findings import CODE, FAR, Findings
from robust_svm_cli.columns.encoders.matrix import Encoding
from robust_svm_cli.columns.encoders.number import SECONDS, Number
from robust_svm_cli.columns.encoders.sparse import as_csr
from robust_svm_cli.columns.roles.given import Roles, missing_words
from robust_svm_cli.columns.roles.matching import match_columns
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.issues import counted, listed
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import DURATION, Chunk, Table, as_strings, as_texts

# One-hot encoding can make a short block of text into a large matrix.
_MAX_VALUES_PER_CHUNK = 2**22
NO_FILLS = "The model has no values to fill gaps with, so complete these cells."

Encoded = Iterator[tuple[Chunk, Matrix]]


def prediction_sets(
    table: Table, options: ReadOptions, schema: Schema, target: str, classes: list[str]
) -> Iterator[Dataset]:
    """At least one Dataset. The last carries all the notes."""
    reader = Reader(table, options, schema, target, classes)
    roles, held, unseen = reader.roles, None, 0
    for chunk, raw in reader.sparse_chunks() if table.is_sparse else reader.chunks(_MAX_VALUES_PER_CHUNK):
        if held is not None:
            yield held
        targets = weights = ids = None
        if roles.label is not None and (not table.is_sparse or any(as_texts(chunk.columns[0]).words)):
            targets, classes = labels.known_targets(Piece(table, chunk, roles.label), target, classes)
        if roles.weight is not None:
            weights = Piece(table, chunk, roles.weight).weights()
        if roles.id is not None:
            ids = as_strings([chunk.columns[roles.id]])
        table.problems.raise_if_any()
        unseen += int(np.sum(targets == UNSEEN_LABEL)) if classes else 0
        held = finished(raw, chunk.rows, schema, reader.findings)
        held = replace(held, targets=targets, classes=classes, weights=weights, ids=ids)
    table.problems.raise_if_any()
    if held is None:
        raise no_rows(table)
    notes = table.notes + reader.notes
    if summary_column([chunk]) is not None:
        notes.append("the last row looks like a line of totals, and is predicted like any other")
    if unseen:
        notes.append(f"{counted(unseen, 'row')} had a label that the model was not trained on")
    yield with_notes(held, notes, reader.findings, target == "none")


def with_notes(data: Dataset, notes: list[str], findings: Findings, is_one_class: bool) -> Dataset:
    makes_outliers = is_one_class and data.schema.is_bounded
    return replace(
        data,
        filled=findings.filled,
        notes=findings.notes(makes_outliers) + notes,
        warnings=findings.notes(makes_outliers, (FAR, CODE)),
    )


def finished(raw: Matrix, rows: Indices, schema: Schema, findings: Findings) -> Dataset:
    """Fill in the unknown numbers. `findings` has begun these rows."""
    if schema.gaps is None:
        if not np.isfinite(raw.data if is_sparse(raw) else raw).all():
            raise InputError(f"X contains NaN or infinity. {NO_FILLS}")
        return Dataset(raw, None, rows, schema)
    features = schema.gaps.apply(raw, findings, schema.source_name)
    return Dataset(features, None, rows, schema, strange=findings.strange if schema.is_bounded else None)


class Reader:
    """Finds a schema's columns in a table, and encodes them."""

    def __init__(
        self, table: Table, options: ReadOptions, schema: Schema, target: str, classes: list[str]
    ) -> None:
        self.roles, self.notes, self.findings = Roles.given(table, options), list[str](), Findings()
        self._table, self._schema, self._target, self._classes = table, schema, target, classes
        self._missing = missing_words(table, options)
        self._add_missing("", "")
        marks = {column.mark for column in schema.columns if isinstance(column, Number)} - {""}
        table.trained_mark, table.is_predicted = marks.pop() if len(marks) == 1 else None, True

    def chunks(self, most_values: int) -> Encoded:
        table, roles, schema = self._table, self.roles, self._schema
        positions, self.notes = match_columns(table, schema, roles, self._classes)
        encoding = Encoding(table, schema, positions)
        self.findings, as_text = encoding.findings, set(range(len(table.names)))
        for at, encoder in zip(positions, encoding.encoders, strict=True):
            self._add_missing(encoder.name, table.names[at])
            # Format 1 read a duration as the count of whatever unit it was stored in.
            is_count = (
                table.declared.get(at) == DURATION and isinstance(encoder, Number) and encoder.unit != SECONDS
            )
            if not (encoder.is_textual or is_count or at == roles.id):
                as_text.discard(at)
        if roles.label is not None:
            self._add_missing(schema.label, table.names[roles.label])
        most = max(most_values // encoding.values_per_row, 1)
        for whole in map(
            self._blanked, table.chunks(as_text - {roles.label if self._target == "number" else None})
        ):
            for start in range(0, len(whole.rows), most):
                chunk = whole if len(whole.rows) <= most else whole.take(slice(start, start + most))
                raw = encoding.transform([chunk])
                if schema.gaps is None:
                    for feature in np.flatnonzero(np.isnan(raw).any(axis=0)):
                        piece = Piece(table, chunk, positions[schema.sources[feature]])
                        piece.report(np.isnan(raw[:, feature]), "is missing", NO_FILLS)
                    table.problems.raise_if_any()
                yield chunk, raw

    def sparse_chunks(self) -> Encoded:
        table, base = self._table, self._schema.index_base
        if texts := listed(self._schema.text_columns):
            raise InputError(f"{table.name} is in LIBSVM format, but the model needs a table with {texts}")
        if base is None:
            base = int(not table.counts_from_zero and all(c.sparse.indices.all() for c in table.chunks(())))
            self.notes.append(f"index {base} is read as the model's first feature")
        known, unseen = range(base, base + self._schema.own_width), set[int]()
        for chunk in map(self._blanked, table.chunks(())):
            rows = chunk.sparse
            if not (inside := (rows.indices >= known.start) & (rows.indices < known.stop)).all():
                unseen.update(rows.indices[~inside].tolist())
                rows = rows.entries(inside)
            self.findings.begin(chunk.rows)
            yield chunk, as_csr([rows], known)
        if unseen:
            self.notes.append(
                f"ignored {counted(len(unseen), 'feature')} that the training data did not have "
                f"(its indices ran from {base} to {known[-1]})"
            )

    def _add_missing(self, name_in_training: str | None, name_here: str) -> None:
        if name_in_training in self._schema.missing:
            self._missing[name_here] = (
                self._missing.get(name_here, ()) + self._schema.missing[name_in_training]
            )

    def _blanked(self, chunk: Chunk) -> Chunk:
        return blanked(
            self._table, chunk, self._missing, None if self._target == "number" else self.roles.label
        )
