"""Calling Arrow and taking its arrays apart.

Arrow's own conversions import pandas when it is installed, which takes longer than a small prediction.
So values are read straight from the buffers.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from robust_svm_cli.io.table import CATEGORY, DATE, DURATION, ID, OTHER, Cells, Texts

TEXT_TYPE = pa.dictionary(pa.int32(), pa.string())
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def parse_block(block: bytes, types: list[Any], parse: Any, **convert: Any) -> list[Any]:
    """One Arrow array per column of delimited text."""
    names = [str(position) for position in range(len(types))]
    # Arrow would drop a byte-order mark at the start of a block, and refuses an empty one.
    block = b"\n" + block if block[:1] in (b"", b"\xef") else block
    table = pyarrow.csv.read_csv(
        pa.BufferReader(block),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
        parse,
        pyarrow.csv.ConvertOptions(column_types=dict(zip(names, types, strict=True)), **convert),
    )
    return [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
    ]


def to_numpy(array: Any, dtype: Any, null: float = np.nan) -> np.ndarray:
    if not len(array):
        return np.empty(0, dtype)
    validity, content = array.buffers()
    values = np.frombuffer(content, dtype, array.offset + len(array))[array.offset :]
    if not array.null_count:
        return values
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")
    return np.where(valid[array.offset : array.offset + len(array)], values, null)


def declared(schema: Any) -> dict[int, str]:
    """For `Table.declared`. An index that pandas stored is an id, unless it holds dates."""
    try:
        index = list(schema.pandas_metadata["index_columns"])
    except TypeError, KeyError, ValueError:
        index = []
    kinds = {at: declared_type(field.type) for at, field in enumerate(schema)}
    kinds |= {at: ID for at, name in enumerate(schema.names) if name in index and kinds[at] != DATE}
    return {at: kind for at, kind in kinds.items() if kind}


def declared_type(kind: Any) -> str | None:
    if pa.types.is_dictionary(kind):
        return CATEGORY
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return DURATION if pa.types.is_duration(kind) else DATE
    return OTHER if pa.types.is_nested(kind) else None


def to_cells(array: Any, as_text: bool = False) -> Cells:
    """Cells from an array of any type. Structs and raw bytes count as an empty column."""
    kind = array.type
    if kind == pa.uuid():
        return Texts.of(str(each or "") for each in array.to_pylist())
    if isinstance(kind, pa.BaseExtensionType):
        return to_cells(array.storage, as_text)
    if kind == TEXT_TYPE:
        words = [(word or "").strip() for word in array.dictionary.to_pylist()]
        codes = to_numpy(array.indices, np.int32, null=len(words))
        return Texts([*words, ""] if array.null_count else words, codes)
    if not as_text and _is_number(kind):
        return to_numpy(array if kind == pa.float64() else array.cast(pa.float64(), safe=False), np.float64)
    if not as_text and declared_type(kind) in (DATE, DURATION):
        per_second = 1 / 86_400 if kind == pa.date32() else _PER_SECOND[getattr(kind, "unit", "ms")]
        return to_numpy(array, f"int{kind.bit_width}") / per_second
    try:
        if pa.types.is_dictionary(kind):
            # Arrow cannot pick from Polars' kind of string.
            values = (
                array.dictionary.cast(pa.string())
                if kind.value_type == pa.string_view()
                else array.dictionary
            )
            return to_cells(values.take(array.indices), as_text)
        if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
            return _lists(array)
        return to_cells(array.cast(pa.string()).dictionary_encode())
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:
        return np.full(len(array), np.nan)


def _is_number(kind: Any) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def _lists(array: Any) -> Cells:
    """Lists of numbers with one length as a matrix. Others become text, for the column rules to judge."""
    if not _is_number(array.type.value_type):
        words = array.cast(pa.large_list(pa.string())).to_pylist()
        return Texts.of(", ".join(filter(None, row or ())) for row in words)
    lengths = to_numpy(array.value_lengths().cast(pa.int64()), np.int64, null=0)
    if not (width := lengths.max(initial=0)) or (lengths % width).any():
        return Texts.of(
            f"[{', '.join(map(str, row))}]".replace("None", "nan") if row else "" for row in array.to_pylist()
        )
    matrix = np.full((len(array), width), np.nan)
    matrix[lengths > 0] = np.reshape(
        to_numpy(array.flatten().cast(pa.float64(), safe=False), np.float64), (-1, width)
    )
    return matrix
