"""A LIBSVM file as a Table: `label index:value index:value ...`, with optional `qid:` and `# comment`."""

import math
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from robust_svm_cli.errors import InputError
from robust_svm_cli.io import numerals
from robust_svm_cli.io.formats import arrow
from robust_svm_cli.io.issues import MAX_SHOWN, quoted
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.source import Source
from robust_svm_cli.io.table import Chunk, SparseRows, Table, Texts
from robust_svm_cli.parallel import map_ahead

_QUERY_ID = re.compile(rb"(?<!\S)qid:\S*")
_PAIR = re.compile(rb"(-?[\d.]+|qid):[^\s:,;|]*")
_ONE_PAIR_PER_LINE = bytes.maketrans(b" \t\v\f", b"\n\n\n\n")
# More digits than this overflow the parser's integers.
_INDEX = re.compile(r"-?[0-9]{1,18}")
_LINES_EXAMINED = 50
# Smaller than a table's blocks: the arrays made from one should stay in the processor's cache.
_BLOCK_BYTES = 2**20


class LibsvmTable(Table):
    is_sparse = True

    def __init__(self, source: Source, options: ReadOptions, known_names: Collection[str] = ()) -> None:
        super().__init__(source.name, ["label"], named=False)
        self.given_mark = "."
        self._source = source

    def chunks(self, as_text: Collection[int]) -> Iterator[Chunk]:
        first_row = 1
        for parsed in map_ahead(_parse_rows, self._source.blocks(_BLOCK_BYTES)):
            if parsed is None:
                raise self._syntax_error(first_row)
            labels, rows = parsed
            if len(labels):
                yield Chunk(np.arange(first_row, first_row + len(labels)), [labels], rows)
                first_row += len(labels)
        if first_row == 1:
            raise InputError(f"{self.name} is empty: it has no data rows")

    def locate(self, rows: set[int]) -> dict[int, str]:
        return {row: f"line {line}" for row, line in self._lines_of(rows).items()}

    def copy_without(self, rows: set[int], output: IO[bytes]) -> None:
        self._source.copy_without_lines(set(self._lines_of(rows).values()), output)

    def _row_lines(self) -> Iterator[tuple[int, bytes]]:
        lines = (line for block in self._source.blocks(_BLOCK_BYTES) for line in _contents(block))
        return ((number, line) for number, line in enumerate(lines, 1) if line.strip())

    def _lines_of(self, rows: set[int]) -> dict[int, int]:
        numbered = enumerate(islice(self._row_lines(), max(rows, default=0)), 1)
        return {row: number for row, (number, _) in numbered if row in rows}

    def _syntax_error(self, first_row: int) -> InputError:
        """Check line by line from the block that failed, and a little beyond it."""
        examined = 0
        for number, line in islice(self._row_lines(), first_row - 1, None):
            for fault in _faults(line):
                self.problems.add_line(number, fault, "If the file is a table, use --format csv.")
            examined += len(line)
            if self.problems and (len(self.problems) >= MAX_SHOWN or examined > 2 * _BLOCK_BYTES):
                break
        self.problems.raise_if_any()
        return InputError(f"{self.name} is not in LIBSVM format from row {first_row} on; check --format")


def looks_like_libsvm(block: bytes) -> bool:
    lines = [content.split(None, 3)[:3] for content in _contents(block)[: 20 * _LINES_EXAMINED]]
    # A line with only a label could be anything.
    telling = [tokens for tokens in lines if len(tokens) > 1 or (tokens and b":" in tokens[0])]
    pairs = [any(map(_PAIR.fullmatch, tokens[:2])) for tokens in telling[:_LINES_EXAMINED]]
    return any(pairs[:1]) and 2 * sum(pairs) >= len(pairs)


def _parse_rows(block: bytes) -> tuple[Texts, SparseRows] | None:
    """None if any line is at fault; `_faults` then says how."""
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
    return texts, SparseRows(lengths, indices, values)


def _faults(line: bytes) -> Iterator[str]:
    label, rest = _split_label(line)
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
