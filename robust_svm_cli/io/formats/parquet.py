"""A Parquet file as a Table."""

from collections.abc import Collection, Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa

# The public pyarrow.parquet.read_table loads pandas; ParquetFile does not.
from pyarrow.parquet import ParquetFile, ParquetWriter

from robust_svm_cli.io import limits
from robust_svm_cli.io.formats import arrow
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.source import BLOCK_BYTES, Source
from robust_svm_cli.io.table import Chunk, Table

_MIN_BATCH_ROWS = 1_024


class ParquetTable(Table):
    def __init__(self, source: Source, options: ReadOptions = ReadOptions(), *_: object) -> None:  # noqa: B008
        self._source = source
        with source.refusing("Parquet", pa.ArrowException):
            self._file = ParquetFile(source.file, pre_buffer=False)
            titles = self._file.schema_arrow.names
        limits.check_columns(source.name, len(titles))
        super().__init__(source.name, titles, named=True)
        self.given_mark = options.decimal

    def estimated_values(self) -> float:
        return self._file.metadata.num_rows * len(self.names)

    def chunks(self, as_text: Collection[int]) -> Iterator[Chunk]:
        for rows, batch in self._batches():
            columns = [arrow.to_cells(array, at in as_text) for at, array in enumerate(batch.columns)]
            yield Chunk(rows, columns)

    def copy_without(self, rows: set[int], output: IO[bytes]) -> None:
        codec = self._file.metadata.row_group(0).column(0).compression.replace("UNCOMPRESSED", "NONE")
        dropped = np.array(sorted(rows), dtype=np.int64)
        with (
            self._source.packed(output) as packed,
            ParquetWriter(packed, self._file.schema_arrow, compression=codec) as writer,
        ):
            for numbers, batch in self._batches():
                writer.write_batch(batch.filter(pa.array(~np.isin(numbers, dropped))))

    def _batches(self) -> Iterator[tuple[np.ndarray, Any]]:
        first_row = 1
        size = max(BLOCK_BYTES // (8 * len(self.names) + 1), _MIN_BATCH_ROWS)
        with self._source.refusing("Parquet", pa.ArrowException):
            for batch in self._file.iter_batches(size, use_threads=False):
                batch.validate(full=True)
                yield np.arange(first_row, first_row + batch.num_rows), batch
                first_row += batch.num_rows
