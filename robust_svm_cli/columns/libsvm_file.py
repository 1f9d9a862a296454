"""LIBSVM files as training data and as rows to predict. Labels follow the same rules as in tables."""

import re
from collections.abc import Generator, Iterator, Sequence
from itertools import islice
from typing import IO

import numpy as np

from robust_svm_cli.arrays import Matrix
from robust_svm_cli.columns import labels
from robust_svm_cli.columns.dataset import ONE_CLASS, Dataset
from robust_svm_cli.columns.prediction import read_known_targets
from robust_svm_cli.columns.schema import TEXT, Schema
from robust_svm_cli.columns.training import has_label, read_targets
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits
from robust_svm_cli.io.formats import libsvm as libsvm_lines
from robust_svm_cli.io.formats.libsvm import Rows
from robust_svm_cli.io.issues import MAX_SHOWN, counted, listed
from robust_svm_cli.io.parallel import map_ahead
from robust_svm_cli.io.source import Source
from robust_svm_cli.io.table import Chunk, Table

# Smaller than a table's blocks: the arrays made from one should stay in the processor's cache.
_BLOCK_BYTES = 2**20
_INDEX_ZERO = re.compile(rb"(?m)^[^#\n]*?(?<!\S)0+:")


class LibsvmFile(Table):
    """To the label rules, this is a table whose one column is the label."""

    def __init__(self, source: Source) -> None:
        super().__init__(source.name, ["label"], named=False)
        self.given_mark = "."
        self._source = source

    def training_set(self, task: str) -> Dataset:
        chunks, parts, stored = [], [], 0
        for chunk, rows in self._parsed():
            self._check_indices(chunk, rows)
            stored += len(rows.values)
            limits.check_memory(self.name, 2 * stored)
            chunks.append(chunk)
            parts.append(rows)
        self.problems.raise_if_any()
        if not stored:
            raise InputError(f"{self.name} has no features: no line has an index:value pair")
        base = int(all(part.indices.all() for part in parts))
        width = max(int(part.indices.max(initial=0)) for part in parts) + 1 - base
        features, numbers = _matrix(parts, base, width), np.concatenate([chunk.rows for chunk in chunks])
        schema, notes = Schema(width, index_base=base), list[str]()
        if task == ONE_CLASS:
            return Dataset(features, None, numbers, schema)
        targets, classes = read_targets(self, chunks, 0, task, notes)
        self.problems.raise_if_any()
        labelled = has_label(self, targets, notes)
        if not labelled.all():
            features, targets, numbers = features[labelled], targets[labelled], numbers[labelled]
        if classes:
            notes += labels.lone_class_notes(targets, numbers, classes, self.problems)
        return Dataset(features, targets, numbers, schema, classes, notes=notes)

    def prediction_sets(
        self, schema: Schema, task: str, classes: Sequence[str], notes: list[str]
    ) -> Generator[Dataset, None, None]:
        """`notes` is complete once the last chunk has been taken."""
        if texts := [column.name for column in schema.columns if column.kind == TEXT]:
            raise InputError(
                f"{self.name} is in LIBSVM format, but the model needs a table with {listed(texts)}"
            )
        base = schema.index_base
        if base is None:
            base = int(not any(map(_INDEX_ZERO.search, self._source.blocks())))
            notes.append(f"index {base} is read as the model's first feature")
        unseen: set[int] = set()
        for chunk, rows in self._parsed():
            known = (rows.indices >= base) & (rows.indices < base + schema.width)
            if not known.all():
                unseen.update(rows.indices[~known].tolist())
                owners = np.repeat(np.arange(len(rows.lengths)), rows.lengths)[known]
                lengths = np.bincount(owners, minlength=len(rows.lengths))
                rows = Rows(rows.labels, lengths, rows.indices[known], rows.values[known])
            targets = read_known_targets(self, chunk, 0, task, classes) if any(rows.labels.words) else None
            self.problems.raise_if_any()
            yield Dataset(_matrix([rows], base, schema.width), targets, chunk.rows, schema, list(classes))
        if unseen:
            notes.append(
                f"ignored {counted(len(unseen), 'feature')} that the training data did not have "
                f"(its indices ran from {base} to {base + schema.width - 1})"
            )

    def locate(self, rows: set[int]) -> dict[int, str]:
        return {row: f"line {line}" for row, line in self._lines_of(rows).items()}

    def copy_without(self, rows: set[int], output: IO[bytes]) -> None:
        self._source.copy_without_lines(set(self._lines_of(rows).values()), output)

    def _parsed(self) -> Iterator[tuple[Chunk, Rows]]:
        first_row = 1
        for rows in map_ahead(libsvm_lines.parse_rows, self._source.blocks(_BLOCK_BYTES)):
            if rows is None:
                raise self._syntax_error(first_row)
            if count := len(rows.lengths):
                yield Chunk(np.arange(first_row, first_row + count), [rows.labels]), rows
                first_row += count
        if first_row == 1:
            raise InputError(f"{self.name} is empty: it has no data rows")

    def _row_lines(self) -> Iterator[tuple[int, bytes]]:
        lines = (line for block in self._source.blocks(_BLOCK_BYTES) for line in block.splitlines())
        return ((number, line) for number, line in enumerate(lines, 1) if libsvm_lines.is_row(line))

    def _lines_of(self, rows: set[int]) -> dict[int, int]:
        numbered = enumerate(islice(self._row_lines(), max(rows, default=0)), 1)
        return {row: number for row, (number, _) in numbered if row in rows}

    def _syntax_error(self, first_row: int) -> InputError:
        """Check line by line from the block that failed, and a little beyond it."""
        examined = 0
        for number, line in islice(self._row_lines(), first_row - 1, None):
            for fault in libsvm_lines.faults(line):
                self.problems.add_line(number, fault, "If the file is a table, use --format csv.")
            examined += len(line)
            if self.problems and (len(self.problems) >= MAX_SHOWN or examined > 2 * _BLOCK_BYTES):
                break
        self.problems.raise_if_any()
        return InputError(f"{self.name} is not in LIBSVM format from row {first_row} on; check --format")

    def _check_indices(self, chunk: Chunk, rows: Rows) -> None:
        over = np.flatnonzero(rows.indices > limits.MAX_FEATURE_INDEX)
        if len(over):
            owners = chunk.rows[np.searchsorted(rows.lengths.cumsum(), over, side="right")]
            faults = (
                f"the index {i} is over the limit of {limits.MAX_FEATURE_INDEX:,}" for i in rows.indices[over]
            )
            self.problems.add_cells(None, owners, len(over), faults, "Number the features consecutively.")


def _matrix(parts: Sequence[Rows], base: int, width: int) -> Matrix:
    from scipy.sparse import csr_array

    starts = np.concatenate([[0], *(part.lengths for part in parts)]).cumsum()
    index_type = np.int32 if max(starts[-1], width) < 2**31 - 1 else np.int64
    indices: np.ndarray = np.concatenate([part.indices for part in parts], dtype=index_type)
    indices -= base
    values = np.concatenate([part.values for part in parts])
    matrix = csr_array((values, indices, starts.astype(index_type)), shape=(len(starts) - 1, width))
    matrix.eliminate_zeros()
    return matrix
