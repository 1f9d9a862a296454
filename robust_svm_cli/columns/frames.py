"""Data frames as features, by the same column rules as files."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Matrix
from robust_svm_cli.columns.dataset import ONE_CLASS
from robust_svm_cli.columns.features import Encoder
from robust_svm_cli.columns.matching import match_columns
from robust_svm_cli.columns.roles import Roles
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.columns.training import fit_features, profile_columns, read_all
from robust_svm_cli.io import limits, numerals
from robust_svm_cli.io.table import Cells, Chunk, Table, Texts

_NAME = "the data frame"


def is_frame(data: object) -> bool:
    """Whether `data` is a pandas frame, or a table that Arrow can take, such as its own or Polars'."""
    return hasattr(data, "columns") and (hasattr(data, "iloc") or hasattr(data, "__arrow_c_stream__"))


def fit_frame(frame: Any, notes: list[str] | None = None) -> tuple[Matrix, Schema]:
    """The features of a frame that holds no label, and their schema. Adds any notes to `notes`."""
    table, roles = _FrameTable(frame), Roles()
    chunks = read_all(table, roles, ONE_CLASS)
    return fit_features(table, chunks, roles, profile_columns(table, chunks), [] if notes is None else notes)


def transform_frame(frame: Any, schema: Schema, notes: list[str] | None = None) -> Matrix:
    """The features of a frame for a fitted model. Adds any notes to `notes`."""
    table = _FrameTable(frame)
    positions, matched = match_columns(table, schema, Roles())
    encoder = Encoder(table, schema.table_columns, positions)
    features = encoder.transform(table.whole(()))
    if notes is not None:
        notes += matched + encoder.notes()
    return features


class _FrameTable(Table):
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
            from robust_svm_cli.io.formats.parquet import arrow_cells

            return arrow_cells(self._frame.column(position).combine_chunks(), as_text)
        series = self._frame.iloc[:, position]
        if series.dtype.kind in "iuf":
            return series.to_numpy(dtype=np.float64, na_value=np.nan)
        cells = zip(series.tolist(), series.isna().tolist(), strict=True)
        return Texts.of("" if missing else _text(value) for value, missing in cells)


def _text(value: object) -> str:
    return numerals.spelled(float(value)) if isinstance(value, float) else str(value)
