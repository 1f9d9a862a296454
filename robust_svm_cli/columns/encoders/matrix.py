"""Joining the encoders' features into one matrix, by the same code in training and in prediction."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats, Matrix, is_sparse
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.encoders.findings import Findings
from robust_svm_cli.columns.encoders.missing import Gaps
from robust_svm_cli.columns.encoders.sparse import as_csr
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.io import limits
from robust_svm_cli.io.issues import counted, listed
from robust_svm_cli.io.table import Chunk, SparseRows, Table, chunk_starts
from robust_svm_cli.parallel import map_ahead

# Past this many features for categories and words, the matrix is nearly all zeros.
_MAX_DENSE_TEXTUAL = 1_000
# In sparse data, a feature that fewer rows have is not measured on its own.
_MIN_FILLED_SHARE = 0.05

Blocks = list[Floats | SparseRows]


class Encoding:
    """Turns chunks of one table into features, with NaN for the missing numbers."""

    def __init__(self, table: Table, schema: Schema, positions: Sequence[int]) -> None:
        self.table, self.encoders, self.positions = table, schema.table_columns, positions
        self.findings = Findings()
        self._widths = np.bincount(schema.sources[: schema.own_width])
        self._starts = self._widths.cumsum() - self._widths
        is_textual = np.array([encoder.is_textual for encoder in self.encoders])
        self.numeric = np.flatnonzero(np.repeat(~is_textual, self._widths))
        self._is_sparse = self._widths[is_textual].sum() > _MAX_DENSE_TEXTUAL
        self.values_per_row = int(np.where(is_textual & self._is_sparse, 1, self._widths).sum())

    def transform(self, chunks: Sequence[Chunk], marks: Sequence[str | None] = ()) -> Matrix:
        rows = sum(len(chunk.rows) for chunk in chunks)
        limits.check_memory(self.table.name, rows * self.values_per_row)
        read = (self._blocks(chunk, marks or [None] * len(self.encoders)) for chunk in chunks)
        if self._is_sparse:
            features = as_csr(list(map(self._joined, read)), range(self._widths.sum()))
        else:
            features = np.zeros((rows, self._widths.sum()))
            slots = np.split(features, chunk_starts(chunks))
            list(map_ahead(lambda pair: self._store(*pair), zip(read, slots, strict=True)))
        self.table.problems.raise_if_any()
        return features

    def _blocks(self, chunk: Chunk, marks: Sequence[str | None]) -> Blocks:
        self.findings.begin(chunk.rows)
        return [
            encoder.transform(Piece(self.table, chunk, position, mark), self.findings)
            for encoder, position, mark in zip(self.encoders, self.positions, marks, strict=True)
        ]

    def _store(self, blocks: Blocks, out: Floats) -> None:
        if numbers := [block.T for block in blocks if not isinstance(block, SparseRows)]:
            # One transposed copy is several times faster than a strided copy of each column.
            out[:, slice(None) if len(numbers) == len(blocks) else self.numeric] = np.vstack(numbers).T
        for block, start in zip(blocks, self._starts, strict=True):
            if isinstance(block, SparseRows):
                out[block.owners, start + block.indices] = block.values

    def _joined(self, blocks: Blocks) -> SparseRows:
        parts = [block if isinstance(block, SparseRows) else SparseRows.of(block) for block in blocks]
        order = np.argsort(np.concatenate([part.owners for part in parts]), kind="stable")
        indices = np.concatenate(
            [start + part.indices for start, part in zip(self._starts, parts, strict=True)]
        )
        values = np.concatenate([part.values for part in parts])
        return SparseRows(np.sum([part.lengths for part in parts], axis=0), indices[order], values[order])


def fit_gaps(
    raw: Matrix,
    schema: Schema,
    has_labels: bool,
    guess: bool,
    real: Collection[str],
    findings: Findings,
) -> tuple[Matrix, Schema, list[str]]:
    """Finite features, the schema with its gaps, and a warning for each sentinel outside `real`."""
    if schema.columns:
        is_numeric = np.array([not column.is_textual for column in schema.columns])[schema.sources]
    elif is_sparse(raw):
        is_numeric = np.bincount(raw.indices, minlength=schema.width) >= _MIN_FILLED_SHARE * raw.shape[0]
    else:
        is_numeric = np.ones(schema.width, bool)
    features = np.flatnonzero(is_numeric)
    sources = schema.sources[features] if schema.columns else features
    is_doubted = np.array([c.name not in real for c in schema.columns])[sources] if real else True
    gaps, sentinels, is_complete = Gaps.fit(raw, features, sources, has_labels, guess and is_doubted)
    schema = replace(schema, width=schema.width + len(gaps.flagged), gaps=gaps)
    warnings = []
    remedy = "use --no-scale" if is_sparse(raw) and not schema.columns else "name the column with --keep"
    for code in dict.fromkeys(code for _, code in sentinels):
        counts = {schema.source_name(at): count for (at, value), count in sentinels.items() if value == code}
        names = listed(list(counts))
        warnings.append(
            f"{code:.10g} in {names} ({counted(sum(counts.values()), 'cell')}) is read as missing, since it "
            f"lies far from all other values; if it is real, {remedy}"
        )
    findings.begin(np.arange(raw.shape[0]))
    return raw if is_complete else gaps.apply(raw, findings, schema.source_name), schema, warnings
