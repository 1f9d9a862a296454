"""How a file's columns become features. Plain data, saved with the model."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from robust_svm_cli.errors import InputError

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

    def to_payload(self) -> dict[str, Any]:
        payload = _as_dict(self)
        payload["columns"] = [_as_dict(column) for column in self.columns]
        return payload

    @classmethod
    def from_payload(cls, payload: dict[str, Any]) -> "Schema":
        try:
            columns = [Column(**_with_tuples(column)) for column in payload["columns"]]
            schema = cls(**_with_tuples({**payload, "columns": columns}))
            if _is_valid(schema):
                return schema
        except (KeyError, TypeError, ValueError, AttributeError):
            pass
        raise InputError("the model's description of its columns is damaged; fit the model again")


def column_names(titles: Sequence[str]) -> list[str]:
    """A distinct name for each column: `column 3` for a blank title, `x (2)` for a repeated one."""
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for number, title in enumerate(titles, 1):
        name = title = title.strip() or f"column {number}"
        while name in names:
            repeats[title] = repeats.get(title, 1) + 1
            name = f"{title} ({repeats[title]})"
        names[name] = None
    return list(names)


def is_mostly_zeros(columns: Sequence[Column]) -> bool:
    return sum(len(column.categories) for column in columns) > _MAX_DENSE_CATEGORIES


def _as_dict(record: Schema | Column) -> dict[str, Any]:
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items()}


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in values.items()}


def _are_texts(values: object) -> bool:
    return isinstance(values, tuple) and all(isinstance(value, str) for value in values)


def _is_valid(schema: Schema) -> bool:
    used = {column.name for column in schema.columns}
    roles = {schema.label, schema.id, schema.weight} - {None}
    return (
        type(schema.width) is int
        and schema.width > 0
        and type(schema.named) is bool
        and schema.index_base in (None, 0, 1)
        and _are_texts(schema.file_columns)
        and all(map(_is_valid_column, schema.columns))
        and len(used) == len(schema.columns)
        and (not schema.columns or schema.width == sum(column.width for column in schema.columns))
        and (roles | used <= set(schema.file_columns) if schema.file_columns else not roles)
    )


def _is_valid_column(column: Column) -> bool:
    if not _are_texts((column.name, column.unit)) or not _are_texts(column.categories):
        return False
    if column.kind == TEXT:
        return column.fill in range(len(column.categories))
    finite = column.fill is None or (isinstance(column.fill, float) and math.isfinite(column.fill))
    return column.kind in (NUMBER, FLAG) and not column.categories and finite
