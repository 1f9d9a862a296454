"""Joining the encoders' features into one matrix, by the same code in training and in prediction."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats, Matrix
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.encoders.category import UNSEEN, Category
from robust_svm_cli.columns.encoders.number import Number
from robust_svm_cli.columns.encoders.sparse import as_csr
from robust_svm_cli.columns.schema import Encoder
from robust_svm_cli.io import limits
from robust_svm_cli.io.issues import counted, quoted, some_of, the_column
from robust_svm_cli.io.table import Chunk, SparseRows, Table, as_strings, chunk_starts
from robust_svm_cli.parallel import map_ahead

# A column without gaps needs its median only for later files, so a sample of about this size will do.
_MEDIAN_SAMPLE_ROWS = 5_000
# Past this many one-hot features the matrix is nearly all zeros.
_MAX_DENSE_CATEGORIES = 1_000


class Encoding:
    """Encodes chunks of one table, and counts what it had to make up."""

    def __init__(self, table: Table, encoders: Sequence[Encoder], positions: Sequence[int]) -> None:
        self.table, self.encoders, self.positions = table, list(encoders), positions
        self._is_sparse = sum(len(encoder.categories) for encoder in encoders) > _MAX_DENSE_CATEGORIES
        self.values_per_row = len(encoders) if self._is_sparse else sum(e.width for e in encoders)
        self._filled: Counter[str] = Counter()
        self._unseen: dict[str, tuple[int, str]] = {}  # a count and an example

    def fit(self, chunks: Sequence[Chunk], marks: Sequence[str | None]) -> Matrix:
        """Encode the training rows, and set each numeric column's fill value from them."""
        rows = sum(len(chunk.rows) for chunk in chunks)
        limits.check_memory(self.table.name, rows * self.values_per_row)
        values = np.empty((rows, len(self.encoders)))
        slots = np.split(values, chunk_starts(chunks))
        read = (self._read(chunk, marks) for chunk in chunks)
        gaps = set[int]().union(*map_ahead(lambda pair: _store(*pair), zip(read, slots, strict=True)))
        self.table.problems.raise_if_any()
        sample = values[:: max(rows // _MEDIAN_SAMPLE_ROWS, 1)]
        for index, encoder in enumerate(self.encoders):
            if isinstance(encoder, Number):
                cells = (values if index in gaps else sample)[:, index]
                self.encoders[index] = replace(encoder, fill=_median(cells))
        return self._finish(values, gaps)

    def transform(self, chunk: Chunk) -> Matrix:
        values = np.empty((len(chunk.rows), len(self.encoders)))
        gaps = _store(self._read(chunk, [None] * len(self.encoders)), values)
        self.table.problems.raise_if_any()
        for index in gaps:
            if self.encoders[index].fill is None:
                advice = "The model has no values to fill gaps with, so complete these cells."
                piece = Piece(self.table, chunk, self.positions[index])
                piece.report(np.isnan(values[:, index]), "is missing", advice)
        self.table.problems.raise_if_any()
        return self._finish(values, gaps)

    def notes(self) -> list[str]:
        filled = some_of([f"{count:,} in {quoted(name)}" for name, count in self._filled.most_common()], 6)
        cells = counted(self._filled.total(), "missing cell")
        return [f"filled {cells} with the training median or commonest category: {filled}"] * bool(filled) + [
            f"{the_column(name)} has {counted(count, 'cell')} with a category unseen in training, "
            f"such as {quoted(example)}; these count as no category"
            for name, (count, example) in self._unseen.items()
        ]

    def _read(self, chunk: Chunk, marks: Sequence[str | None]) -> list[Floats]:
        columns = []
        for encoder, position, mark in zip(self.encoders, self.positions, marks, strict=True):
            columns.append(encoder.transform(Piece(self.table, chunk, position, mark)))
            if isinstance(encoder, Category) and (unseen := columns[-1] == UNSEEN).any():
                texts = as_strings([chunk.columns[position][unseen]])
                count, example = self._unseen.get(encoder.name, (0, texts[0]))
                self._unseen[encoder.name] = count + len(texts), example
        return columns

    def _finish(self, values: Floats, gaps: set[int]) -> Matrix:
        """Fill the missing cells, and spread the categories into one-hot features."""
        for index in sorted(gaps):
            missing = np.isnan(values[:, index])
            values[missing, index] = self.encoders[index].fill
            self._filled[self.encoders[index].name] += int(missing.sum())
        is_text = np.array([isinstance(encoder, Category) for encoder in self.encoders])
        if not is_text.any():
            return values
        widths = np.array([encoder.width for encoder in self.encoders])
        places = np.where(is_text, values.clip(0), 0).astype(np.intp) + (widths.cumsum() - widths)
        entries = np.where(is_text, values != UNSEEN, values)
        if self._is_sparse:
            rows = SparseRows(np.full(len(values), len(widths)), places.ravel(), entries.ravel())
            return as_csr([rows], range(widths.sum()))
        features = np.zeros((len(values), widths.sum()))
        np.put_along_axis(features, places, entries, axis=1)
        return features


def _store(columns: Sequence[Floats], values: Floats) -> set[int]:
    """Copy columns into the rows of `values`. Returns the columns that have missing cells."""
    # One transposed copy is several times faster than a strided copy of each column.
    stacked = np.array(columns)
    values[:] = stacked.T
    return set(np.flatnonzero(np.isnan(stacked).any(axis=1)).tolist())


def _median(cells: Floats) -> float:
    ordered = np.sort(cells[~np.isnan(cells)])
    # Halved first, since the sum of two huge values overflows.
    return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)
