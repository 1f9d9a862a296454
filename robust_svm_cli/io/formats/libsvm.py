"""The syntax of LIBSVM files: `label index:value index:value ...`, with optional `qid:` and `# comment`."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.csv

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.io import numerals
from robust_svm_cli.io.formats import arrow
from robust_svm_cli.io.issues import quoted
from robust_svm_cli.io.table import Texts

_QUERY_ID = re.compile(rb"(?<!\S)qid:\S*")
_PAIR = re.compile(rb"(-?[\d.]+|qid):[^\s:,;|]*")
_ONE_PAIR_PER_LINE = bytes.maketrans(b" \t\v\f", b"\n\n\n\n")
# More digits than this overflow the parser's integers.
_INDEX = re.compile(r"-?[0-9]{1,18}")
_LINES_EXAMINED = 50


@dataclass(frozen=True)
class Rows:
    """Parsed rows in compressed sparse form, with the file's own indices in rising order."""

    labels: Texts
    lengths: Indices
    indices: Indices
    values: Floats


def looks_like_libsvm(block: bytes) -> bool:
    lines = [content.split(None, 3)[:3] for content in _contents(block)[: 20 * _LINES_EXAMINED]]
    # A line with only a label could be anything.
    telling = [tokens for tokens in lines if len(tokens) > 1 or (tokens and b":" in tokens[0])]
    pairs = [any(map(_PAIR.fullmatch, tokens[:2])) for tokens in telling[:_LINES_EXAMINED]]
    return any(pairs[:1]) and 2 * sum(pairs) >= len(pairs)


def is_row(line: bytes) -> bool:
    return bool(line.partition(b"#")[0].strip())


def parse_rows(block: bytes) -> Rows | None:
    """None if any line is at fault; `faults` then says how."""
    labels, pairs = [], []
    has_query_ids = b"qid:" in block
    for content in _contents(block):
        if content and not content.isspace():
            label, rest = _split_label(content)
            labels.append(label)
            pairs.append(_QUERY_ID.sub(b"", rest) if has_query_ids else rest)
    texts = Texts.of(b"\n".join(labels).decode().split("\n") if labels else [])
    try:
        arrays = arrow.parse_block(
            b"\n".join(pairs).translate(_ONE_PAIR_PER_LINE),
            [pa.int64(), pa.float64()],
            pyarrow.csv.ParseOptions(delimiter=":", quote_char=False),
            null_values=[],
        )
    except pa.ArrowInvalid:
        return None
    indices, values = arrow.to_numpy(arrays[0], np.int64), arrow.to_numpy(arrays[1], np.float64)
    if (indices < 0).any() or not np.isfinite(values).all() or any("," in word for word in texts.words):
        return None
    lengths = np.array([rest.count(b":") for rest in pairs], dtype=np.int64)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    same_row = owners[1:] == owners[:-1]
    if (same_row & (indices[1:] <= indices[:-1])).any():
        order = np.lexsort((indices, owners))
        indices, values = indices[order], values[order]
        if (same_row & (indices[1:] == indices[:-1])).any():
            return None
    return Rows(texts, lengths, indices, values)


def faults(line: bytes) -> Iterator[str]:
    if not is_row(line):
        return
    label, rest = _split_label(line.partition(b"#")[0])
    if b"," in label:
        yield f"{quoted(label.decode())} is several labels, and a row can have only one"
    seen = set()
    for token in map(bytes.decode, _QUERY_ID.sub(b"", rest).split()):
        index, colon, value = token.partition(":")
        if not colon or not _INDEX.fullmatch(index):
            yield f"{quoted(token)} is not index:value, with a whole index of at most 18 digits"
        elif int(index) < 0:
            yield f"{quoted(token)} has a negative index"
        elif int(index) in seen:
            yield f"the index {int(index)} appears twice"
        elif not numerals.is_plain(value, ".") or not math.isfinite(float(value)):
            yield f"the value in {quoted(token)} is not a finite number"
        else:
            seen.add(int(index))


def _contents(block: bytes) -> list[bytes]:
    lines = block.splitlines()
    return [line.partition(b"#")[0] for line in lines] if b"#" in block else lines


def _split_label(content: bytes) -> tuple[bytes, bytes]:
    parts = content.split(None, 1)
    if b":" in parts[0]:
        return b"", content
    return parts[0], parts[1] if len(parts) > 1 else b""
