"""The Schema in a model file. Saved files depend on every key and type here.

A key with a default came with format 3, and its default is how earlier models read their cells.
"""

from functools import cache
from importlib import import_module
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import asdict as fields_of

from robust_svm_cli.columns import schema
from robust_svm_cli.columns.encoders import base, missing, number
from robust_svm_cli.model import format1
from robust_svm_cli.model.format1 import Record


class Column(Record, tag_field="kind", tag=str.lower):
    name: str


class Number(Column):
    unit: str
    flag: bool
    mark: Literal["", ".", ","] = ""


class Category(Column):
    categories: tuple[str, ...]
    fill: int
    pooled: bool
    spellings: tuple[str, ...] = ()


class Date(Column):
    day_first: bool | None
    trend: bool
    cycles: tuple[float, ...]
    zone: Literal["none", "UTC", "offset"] = "UTC"


class Words(Column):
    words: tuple[str, ...]
    idf: tuple[float, ...]
    length: float


class Vector(Column):
    width: int
    is_embedding: bool


class Gaps(Record):
    features: np.ndarray
    fill: np.ndarray
    low: np.ndarray
    high: np.ndarray
    sentinels: tuple[tuple[int, float], ...]
    flagged: tuple[int, ...]
    clips: bool = False


class Schema(Record):
    width: int
    columns: tuple[Number | Category | Date | Words | Vector, ...]
    file_columns: tuple[str, ...]
    named: bool
    label: str | None
    id: str | None
    weight: str | None
    index_base: Literal[0, 1] | None
    missing: dict[str, tuple[str, ...]]
    gaps: Gaps | None


_RECORDS = {record.__name__: record for record in (Number, Category, Date, Words, Vector)}


@cache
def _encoder(kind: str) -> type[base.Encoder]:
    """Each has its record's name and a module of its own, which a model without such a column never loads."""
    return getattr(import_module(f"robust_svm_cli.columns.encoders.{kind.lower()}"), kind)


def to_payload(live: schema.Schema) -> dict[str, Any]:
    kinds = [(type(column).__name__, column) for column in live.columns]
    columns = [_payload(_RECORDS[kind], column) | {"kind": kind.lower()} for kind, column in kinds]
    return _payload(Schema, live) | {"columns": columns, "gaps": live.gaps and _payload(Gaps, live.gaps)}


def from_payload(payload: dict[str, Any]) -> schema.Schema:
    record = msgspec.convert(payload, Schema)
    columns = tuple(_encoder(type(column).__name__)(**fields_of(column)) for column in record.columns)
    gaps = None if record.gaps is None else missing.Gaps(**fields_of(record.gaps))
    parts: dict[str, Any] = {"columns": columns, "gaps": gaps}
    return schema.Schema(**fields_of(record) | parts)


def from_format1(record: format1.Schema) -> dict[str, Any]:
    """Format 1 filled missing cells, and took every other number as it stood."""
    from robust_svm_cli.columns.encoders import category

    columns: list[base.Encoder] = []
    fills, feature = {}, 0
    for column in record.columns:
        if column.kind == "text":
            columns.append(
                category.Category(column.name, column.categories, msgspec.convert(column.fill, int))
            )
        else:
            columns.append(number.Number(column.name, column.unit, column.kind == "flag"))
            fills[feature] = msgspec.convert(column.fill, float)
        feature += len(columns[-1].unscaled)
    gaps = missing.Gaps.of_fills(list(fills), list(fills.values())) if columns else None
    parts: dict[str, Any] = {"columns": tuple(columns), "gaps": gaps}
    return to_payload(schema.Schema(**fields_of(record) | parts))


def _payload(kind: type[Record], value: object) -> dict[str, Any]:
    return {name: getattr(value, name) for name in kind.__struct_fields__}
