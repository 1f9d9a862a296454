"""A data frame, or a NumPy array with columns of several kinds, as a Table."""

import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from robust_svm_cli.io import limits, numerals
from robust_svm_cli.io.copying import Edits
from robust_svm_cli.io.table import CATEGORY, DATE, DURATION, OTHER, Cells, Chunk, Table, Texts, zones_of

_DECLARED_BY_NUMPY = {"M": DATE, "m": DURATION}


def is_frame(data: object) -> bool:
    return (
        not isinstance(data, np.ndarray)
        and (hasattr(type(data), "columns") or hasattr(data, "iloc"))
        and (getattr(data, "ndim", 2) == 2)
    )


class FrameTable(Table):
    """Arrow takes every frame whole, except those of pandas, whose columns may hold any mix of objects."""

    is_file = False

    def __init__(self, frame: Any) -> None:
        self._arrow, declared = None, {}
        if isinstance(frame, np.ndarray):
            self._columns, titles = list(frame.T), list(range(frame.shape[1]))
        elif "pandas" in sys.modules and isinstance(frame, sys.modules["pandas"].DataFrame):
            self._columns, titles = [series for _, series in frame.items()], list(frame.columns)
        else:
            import narwhals as nw
            import pyarrow as pa

            from robust_svm_cli.io.formats import arrow

            own: Any = nw.from_native(pa.table(frame) if isinstance(frame, pa.RecordBatch) else frame)
            own = own.collect() if isinstance(own, nw.LazyFrame) else own
            wide = [name for name, kind in own.schema.items() if kind == nw.Int128]  # which Arrow lacks
            self._arrow = (own.with_columns(nw.col(wide).cast(nw.String)) if wide else own).to_arrow()
            self._columns, titles = self._arrow.columns, self._arrow.column_names
            declared = arrow.declared(self._arrow.schema)
        limits.check_columns("X", len(titles))
        # The numbers that pandas gives to unnamed columns are no names.
        self.is_matrix = titles == list(range(len(titles)))
        super().__init__("X", ["" if self.is_matrix else str(title) for title in titles], not self.is_matrix)
        self.declared = declared
        self.zones = zones_of(each.dtype if hasattr(each, "dtype") else each.type for each in self._columns)
        for position, column in enumerate(self._columns if self._arrow is None else ()):
            if kind := _declared(column.dtype):
                self.declared[position] = kind

    def chunks(self, as_text: Collection[int]) -> Iterator[Chunk]:
        if size := len(self._columns[0]) if self._columns else 0:
            yield Chunk(
                np.arange(1, size + 1), [self._cells(at, at in as_text) for at in range(len(self.names))]
            )

    def column(self, position: int) -> Any:
        """As the frame holds it."""
        return self._columns[position]

    def _cells(self, position: int, as_text: bool) -> Cells:
        column = self._columns[position]
        if self._arrow is not None:
            return _through_arrow(column, as_text)
        if column.dtype.kind == "f" or (column.dtype.kind in "iu" and not as_text):
            if isinstance(column, np.ndarray):
                return column.astype(np.float64)
            return column.to_numpy(dtype=np.float64, na_value=np.nan)
        if as_text or self.declared.get(position) not in (DATE, DURATION):
            with suppress(TypeError, NotImplementedError):  # Lists and arrays cannot be hashed.
                return texts_of(column)
        with suppress(ValueError, TypeError, NotImplementedError):
            return _through_arrow(column, as_text)
        self.declared.setdefault(position, OTHER)
        return np.full(len(column), np.nan)


def edited(frame: Any, edits: Edits) -> Any:
    """A copy of a pandas frame. A column keeps its type if that can hold the new cells."""
    import pandas as pd

    frame = frame.copy()
    for column in {column for cells in edits.cells.values() for column in cells}:
        new = {row - 1: cells[column] for row, cells in edits.cells.items() if column in cells}
        old = frame.iloc[:, column]
        known = {_text(value).strip(): value for value in old.dropna().unique().tolist()}
        kind = old.cat.categories.dtype.kind if hasattr(old, "cat") else old.dtype.kind
        read = pd.to_numeric if kind in "iuf" else pd.Timestamp if kind == "M" else str
        values = old.to_numpy(object, copy=True)
        values[list(new)] = [
            known[cell] if cell in known else read(cell) if cell else None for cell in new.values()
        ]
        mended, dtype = pd.Series(values, frame.index), old.dtype
        if hasattr(old, "cat"):
            dtype = old.cat.add_categories(sorted(set(mended.dropna()) - set(old.cat.categories))).dtype
        elif kind in "iub" and not all(
            cell in known or cell.lstrip("-").isdecimal() for cell in new.values()
        ):
            dtype = object if kind == "b" else float
        frame.isetitem(column, mended.astype(dtype))
    return frame[~np.isin(np.arange(1, len(frame) + 1), list(edits.dropped))]


def texts_of(values: Any) -> Texts:
    """Python's objects as cells. None and NaN are missing."""
    if hasattr(values, "factorize") and hasattr(values, "iloc"):
        codes, distinct = values.factorize()
        words = [_text(value).strip() for value in distinct.tolist()] + [""] * bool((codes < 0).any())
        return Texts(words, np.where(codes < 0, len(distinct), codes))
    return Texts.of(map(_text, np.asarray(values).tolist()))


def _text(value: object) -> str:
    return numerals.spelled(float(value)) if isinstance(value, float) else "" if value is None else str(value)


def _declared(dtype: Any) -> str | None:
    if hasattr(dtype, "pyarrow_dtype"):
        from robust_svm_cli.io.formats import arrow

        return arrow.declared_type(dtype.pyarrow_dtype)
    return CATEGORY if hasattr(dtype, "categories") else _DECLARED_BY_NUMPY.get(dtype.kind)


def _through_arrow(column: Any, as_text: bool) -> Cells:
    import pyarrow as pa

    from robust_svm_cli.io.formats import arrow

    array = column if isinstance(column, pa.ChunkedArray) else pa.array(column, from_pandas=True)
    return arrow.to_cells(array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array, as_text)
