"""Calling Arrow and taking its arrays apart.

Arrow's own conversions import pandas when it is installed, which takes longer than a small prediction.
So values are read straight from the buffers.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from robust_svm_cli.io.table import Cells, Texts

TEXT_TYPE = pa.dictionary(pa.int32(), pa.string())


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


def to_cells(array: Any, as_text: bool = False) -> Cells:
    """Cells from an array of any type. Lists, structs and raw bytes count as an empty column."""
    kind = array.type
    if kind == TEXT_TYPE:
        words = [(word or "").strip() for word in array.dictionary.to_pylist()]
        codes = to_numpy(array.indices, np.int32, null=len(words))
        return Texts([*words, ""] if array.null_count else words, codes)
    if pa.types.is_dictionary(kind):
        return to_cells(array.dictionary_decode(), as_text)
    if not as_text and (pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)):
        return to_numpy(array if kind == pa.float64() else array.cast(pa.float64(), safe=False), np.float64)
    try:
        return to_cells(array.cast(pa.string()).dictionary_encode())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return np.full(len(array), np.nan)
