"""How a file's columns become features. Plain data, saved with the model."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from robust_svm_cli.io.names import column_names

NUMBER, FLAG, TEXT = "number", "flag", "text"
# Past this many one-hot features the matrix is nearly all zeros.
_MAX_DENSE_CATEGORIES = 1_000


@dataclass(frozen=True)
class Column:
    """A column that gives features: one for a number or a true/false flag, one per category for text."""

    name: str
    kind: str = NUMBER
    # Stands in for a missing cell: the median, or the index of the commonest category.
    fill: float | None = None
    categories: tuple[str, ...] = ()
    # Written beside every number in training, such as "%" or "kg".
    unit: str = ""

    @property
    def width(self) -> int:
        return len(self.categories) if self.kind == TEXT else 1

    @property
    def is_consistent(self) -> bool:
        if self.kind == TEXT:
            return self.fill in range(len(self.categories))
        return not self.categories and (self.fill is None or math.isfinite(self.fill))


@dataclass(frozen=True)
class Schema:
    width: int
    # Empty when the features are just `width` numbers, as in a LIBSVM file.
    columns: tuple[Column, ...] = ()
    # Every column of the training table in order, used or not. Empty if the data was no table.
    file_columns: tuple[str, ...] = ()
    # Whether the names are the user's own, so that other files can be matched by them.
    named: bool = False
    label: str | None = None
    id: str | None = None
    weight: str | None = None
    # The LIBSVM index of the first feature, if that is what the model was trained on.
    index_base: int | None = None

    @classmethod
    def for_array(
        cls, width: int, names: Iterable[str] | None = None, fills: Iterable[float] | None = None
    ) -> "Schema":
        """The schema of a numeric matrix. Without `fills`, a missing cell at prediction is an error."""
        if names is None and fills is None:
            return cls(int(width))
        titles = column_names([""] * width if names is None else [str(name) for name in names])
        values = [None] * width if fills is None else [float(fill) for fill in fills]
        columns = tuple(Column(name, fill=fill) for name, fill in zip(titles, values, strict=True))
        return cls(int(width), columns, named=names is not None)

    @property
    def feature_names(self) -> list[str]:
        if not self.columns:
            first = 1 if self.index_base is None else self.index_base
            return [f"feature {index}" for index in range(first, first + self.width)]
        return [
            name
            for column in self.columns
            for name in [f"{column.name}={category}" for category in column.categories] or [column.name]
        ]

    @cached_property
    def table_columns(self) -> tuple[Column, ...]:
        """The columns that a table must supply."""
        return self.columns or tuple(Column(name) for name in self.feature_names)

    @property
    def is_consistent(self) -> bool:
        used, roles = {column.name for column in self.columns}, {self.label, self.id, self.weight} - {None}
        return (
            self.width > 0
            and all(column.is_consistent for column in self.columns)
            and len(used) == len(self.columns)
            and (not self.columns or self.width == sum(column.width for column in self.columns))
            and (roles | used <= set(self.file_columns) if self.file_columns else not roles)
        )


def is_mostly_zeros(columns: Sequence[Column]) -> bool:
    return sum(len(column.categories) for column in columns) > _MAX_DENSE_CATEGORIES
