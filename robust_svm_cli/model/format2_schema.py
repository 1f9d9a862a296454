"""The keys and types of the schema in model format 2."""

from typing import Any

import msgspec
from msgspec.structs import asdict

from robust_svm_cli.columns.schema import Column, Schema
from robust_svm_cli.model import format1


def to_payload(schema: Schema) -> dict[str, Any]:
    columns = [
        {key: getattr(each, key) for key in format1.Column.__struct_fields__} for each in schema.columns
    ]
    return {key: getattr(schema, key) for key in format1.Schema.__struct_fields__} | {"columns": columns}


def from_payload(payload: dict[str, Any]) -> Schema:
    record = msgspec.convert(payload, format1.Schema)
    parts: dict[str, Any] = {"columns": tuple(Column(**asdict(each)) for each in record.columns)}
    return Schema(**asdict(record) | parts)


def from_format1(record: format1.Schema) -> dict[str, Any]:
    return msgspec.to_builtins(record)
