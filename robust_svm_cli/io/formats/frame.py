"""A data frame as a Table."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from robust_svm_cli.io import limits, numerals
from robust_svm_cli.io.table import Cells, Chunk, Table, Texts

_NAME = "the data frame"


def is_frame(data: object) -> bool:
    """Whether `data` is a pandas frame, or a table that Arrow can take, such as its own or Polars'."""
    return hasattr(data, "columns") and (hasattr(data, "iloc") or hasattr(data, "__arrow_c_stream__"))


class FrameTable(Table):
    def __init__(self, frame: Any) -> None:
        self._is_pandas = hasattr(frame, "iloc")
        if not self._is_pandas:
            import pyarrow as pa

            frame = pa.table(frame)
        self._frame = frame
        titles = list(frame.columns if self._is_pandas else frame.column_names)
        limits.check_columns(_NAME, len(titles))
        # The numbers that pandas gives to unnamed columns are no names.
        named = titles != list(range(len(titles)))
        super().__init__(_NAME, [str(title) if named else "" for title in titles], named)

    def chunks(self, as_text: Collection[int]) -> Iterator[Chunk]:
        if len(self._frame):
            yield self.whole(as_text)

    def whole(self, as_text: Collection[int]) -> Chunk:
        columns = [self._cells(position, position in as_text) for position in range(len(self.names))]
        return Chunk(np.arange(1, len(self._frame) + 1), columns)

    def _cells(self, position: int, as_text: bool) -> Cells:
        if not self._is_pandas:
            from robust_svm_cli.io.formats.arrow import to_cells

            return to_cells(self._frame.column(position).combine_chunks(), as_text)
        series = self._frame.iloc[:, position]
        if series.dtype.kind in "iuf":
            return series.to_numpy(dtype=np.float64, na_value=np.nan)
        cells = zip(series.tolist(), series.isna().tolist(), strict=True)
        return Texts.of("" if missing else _text(value) for value, missing in cells)


def _text(value: object) -> str:
    return numerals.spelled(float(value)) if isinstance(value, float) else str(value)
