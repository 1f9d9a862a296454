"""How the user's columns become features. Plain data, saved with the model."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from robust_svm_cli.arrays import Indices, Mask, Matrix, is_sparse
from robust_svm_cli.columns.encoders.base import Encoder
from robust_svm_cli.columns.encoders.missing import Gaps
from robust_svm_cli.columns.encoders.number import Number


@dataclass(frozen=True)
class Schema:
    """The features are those of each column in turn, and then the indicators of `gaps`."""

    width: int
    # Empty when the columns are just numbers, as in an array or a LIBSVM file.
    columns: tuple[Encoder, ...] = ()
    # Every column of the training table in order, used or not. Empty if the data was no table.
    file_columns: tuple[str, ...] = ()
    # Whether the names are the user's own, so that other files can be matched by them.
    named: bool = False
    label: str | None = None
    id: str | None = None
    weight: str | None = None
    # The LIBSVM index of the first feature, if that is what the model was trained on.
    index_base: int | None = None
    # What the user said means "missing", by column; under "" for every column.
    missing: dict[str, tuple[str, ...]] = field(default_factory=dict)
    gaps: Gaps | None = None  # Without them, a missing number is an error.

    @property
    def own_width(self) -> int:
        """The number of features before the indicators."""
        return self.width - len(self._flagged)

    @property
    def is_bounded(self) -> bool:
        """Whether rows can be strange."""
        return self.gaps is not None and self.gaps.bounded

    @property
    def inputs(self) -> list[str]:
        """The columns that Python passes as X, used or not."""
        given = [name for name in self.file_columns if name not in (self.label, self.weight)]
        return given or [column.name for column in self.columns]

    @property
    def input_count(self) -> int:
        return len(self.inputs) or self.own_width

    @cached_property
    def column_names(self) -> list[str]:
        """Of the columns that give features."""
        return [column.name for column in self.columns] or list(map(self.source_name, range(self.own_width)))

    @cached_property
    def table_columns(self) -> tuple[Encoder, ...]:
        """The columns that a table must supply."""
        return self.columns or tuple(map(Number, self.column_names))

    @property
    def text_columns(self) -> list[str]:
        """Those that a matrix of numbers cannot supply."""
        return [column.name for column in self.columns if not isinstance(column, Number)]

    @property
    def feature_names(self) -> list[str]:
        own = [name for column in self.columns for name in column.feature_names] or self.column_names
        codes = (
            {at: f"{code:.10g}" for at, code in self.gaps.codes_of_indicators.items()} if self.gaps else {}
        )
        return own + [
            f"{self.source_name(feature)} is {codes.get(at, 'missing')}"
            for at, feature in enumerate(self._flagged)
        ]

    @cached_property
    def sources(self) -> Indices:
        """For each feature, the place of its column in `column_names`."""
        widths = [len(column.unscaled) for column in self.columns]
        own = np.repeat(np.arange(len(widths)), widths) if widths else np.arange(self.own_width)
        return np.append(own, own[self._flagged])

    @cached_property
    def unscaled(self) -> Mask:
        """The features that scaling must leave as they are."""
        mask = np.arange(self.width) >= self.own_width
        if self.columns:
            mask[: self.own_width] = [each for column in self.columns for each in column.unscaled]
        return mask

    def source_name(self, feature: int) -> str:
        if self.columns:
            return self.columns[self.sources[feature]].name
        own = feature if feature < self.own_width else self._flagged[feature - self.own_width]
        return f"feature {own + (1 if self.index_base is None else self.index_base)}"

    def describe(self, features: Matrix, column: int) -> list[str]:
        """What the user's cell was, for each row of a Dataset's features."""
        own = np.flatnonzero(self.sources == column)
        block, indicator = features[:, own], np.count_nonzero(own < self.own_width)
        rows, places = block.tocoo().coords if is_sparse(block) else block.nonzero()
        values = block.data if is_sparse(block) else block[rows, places]
        cells: list[dict[int, float]] = [{} for _ in range(block.shape[0])]
        for row, place, value in zip(rows.tolist(), places.tolist(), values.tolist(), strict=True):
            cells[row][place] = value
        encoder = self.columns[column] if self.columns else Number("")
        return ["missing" if indicator in cell else encoder.describe(cell) for cell in cells]

    @property
    def is_consistent(self) -> bool:
        used, roles = {column.name for column in self.columns}, {self.label, self.id, self.weight} - {None}
        return (
            self.own_width > 0
            and all(column.is_consistent for column in self.columns)
            and len(used) == len(self.columns)
            and (not self.columns or self.own_width == sum(len(column.unscaled) for column in self.columns))
            and (roles | used <= set(self.file_columns) if self.file_columns else not roles)
            and (self.gaps is None or self.gaps.fits(self.own_width))
        )

    @property
    def _flagged(self) -> list[int]:
        return [] if self.gaps is None else list(self.gaps.flagged)
