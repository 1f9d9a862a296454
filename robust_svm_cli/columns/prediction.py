"""From a table to the rows that a fitted model is applied to, a chunk at a time."""

from collections.abc import Generator, Iterator, Sequence

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.columns import labels
from robust_svm_cli.columns.dataset import CLASSIFY, REGRESS, Dataset
from robust_svm_cli.columns.features import Encoder
from robust_svm_cli.columns.matching import match_columns
from robust_svm_cli.columns.roles import Roles
from robust_svm_cli.columns.schema import TEXT, Column, Schema
from robust_svm_cli.columns.training import no_rows, summary_column
from robust_svm_cli.columns.values import read_numbers, read_weights
from robust_svm_cli.io import numerals
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import Chunk, Table, as_strings, count_words

# One-hot encoding can make a short block of text into a large matrix.
_MAX_VALUES_PER_CHUNK = 2**22


def prediction_sets(
    table: Table, options: ReadOptions, schema: Schema, task: str, classes: Sequence[str], notes: list[str]
) -> Generator[Dataset, None, None]:
    """`notes` is complete once the last chunk has been taken."""
    roles = Roles.given(table, options)
    positions, matched = match_columns(table, schema, roles, classes)
    encoder = Encoder(table, schema.table_columns, positions)
    numeric = {at for at, column in zip(positions, encoder.columns, strict=True) if column.kind != TEXT}
    as_text = (
        set(range(len(table.names))) - (numeric - {roles.id}) - {roles.label if task == REGRESS else None}
    )
    chunk = None
    for chunk in _limited(table.chunks(as_text), max(_MAX_VALUES_PER_CHUNK // encoder.values_per_row, 1)):
        targets = (
            None if roles.label is None else read_known_targets(table, chunk, roles.label, task, classes)
        )
        weights = None if roles.weight is None else read_weights(table, chunk, roles.weight)
        ids = None if roles.id is None else as_strings([chunk.columns[roles.id]])
        yield Dataset(encoder.transform(chunk), targets, chunk.rows, schema, list(classes), weights, ids)
    table.problems.raise_if_any()
    if chunk is None:
        raise no_rows(table)
    notes += table.notes + matched + encoder.notes()
    if summary_column([chunk]) is not None:
        notes.append("the last row looks like a line of totals, and is predicted like any other")


def read_known_targets(
    table: Table, chunk: Chunk, position: int, task: str, classes: Sequence[str]
) -> Indices | Floats | None:
    cells = chunk.columns[position]
    if task == CLASSIFY:
        return labels.class_codes([cells], classes)
    if task == REGRESS:
        unit = "" if isinstance(cells, np.ndarray) else numerals.shared_unit(count_words([cells]))
        return read_numbers(table, chunk, position, Column(table.names[position], unit=unit))
    return None


def _limited(chunks: Iterator[Chunk], most: int) -> Iterator[Chunk]:
    for chunk in chunks:
        if len(chunk.rows) <= most:
            yield chunk
        else:
            yield from (chunk.take(slice(start, start + most)) for start in range(0, len(chunk.rows), most))
