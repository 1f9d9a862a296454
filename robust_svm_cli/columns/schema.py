"""How a table's columns become features. Plain data, saved with the model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from robust_svm_cli.columns.encoders.category import Category
from robust_svm_cli.columns.encoders.number import Number
from robust_svm_cli.columns.profile import TEXT
from robust_svm_cli.io.names import column_names

Encoder = Number | Category


def Column(name: str, kind: str, fill: float | None, categories: tuple[str, ...], unit: str) -> Encoder:
    """The encoder for a column of a model file."""
    return Category(name, fill, categories) if kind == TEXT else Number(name, kind, fill, unit)


@dataclass(frozen=True)
class Schema:
    width: int
    # Empty when the features are just `width` numbers, as in a LIBSVM file.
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

    @classmethod
    def for_array(cls, width: int, names: Sequence[str] = (), fills: Iterable[float] = ()) -> "Schema":
        """The schema of a numeric matrix. Without `fills`, a missing cell at prediction is an error."""
        values = list(map(float, fills))
        pairs = zip_longest(column_names(names or [""] * len(values)), values)
        return cls(int(width), tuple(Number(name, fill=fill) for name, fill in pairs), named=bool(names))

    @property
    def inputs(self) -> list[str]:
        """The columns that Python passes as X, used or not."""
        given = [name for name in self.file_columns if name not in (self.label, self.weight)]
        return given or [column.name for column in self.columns]

    @property
    def input_count(self) -> int:
        return len(self.inputs) or self.width

    @property
    def feature_names(self) -> list[str]:
        if not self.columns:
            first = 1 if self.index_base is None else self.index_base
            return [f"feature {index}" for index in range(first, first + self.width)]
        return [name for column in self.columns for name in column.feature_names]

    @cached_property
    def table_columns(self) -> tuple[Encoder, ...]:
        """The columns that a table must supply."""
        return self.columns or tuple(map(Number, self.feature_names))

    @property
    def text_columns(self) -> list[str]:
        """Those that a matrix of numbers cannot supply."""
        return [column.name for column in self.columns if column.kind == TEXT]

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
