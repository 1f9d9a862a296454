"""Cutting delimited text between records, and removing padding that hides quotes from a parser."""

import re
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits
from robust_svm_cli.io.source import Source

_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_SPACE_RUNS = re.compile(
    rb"((?<![^ \t\r\n])" + _QUOTED + rb")|(?<![^\r\n])[ \t]++|[ \t]++(?![^\r\n])|[ \t]+( )|( )[ \t]+"
)
_UNEVEN_SPACING = (b"  ", b"\t", b" \n", b" \r", b"\n ", b"\r ")


def whole_records(source: Source, delimiter: str, size: int, skip_bytes: int = 0) -> Iterator[bytes]:
    """Blocks that never end inside a quoted cell. Line breaks are kept, so lines can still be counted."""
    cell_start = rb"(?<![^\r\n" + re.escape(delimiter.encode()) + rb"])"
    padding = b"" if delimiter == " " else b" *+"
    quoted_cell = re.compile(cell_start + padding + b"(" + _QUOTED + b'|")')
    pending, position = b"", skip_bytes
    for block in source.blocks(size, skip_bytes):
        block, pending = pending + block, b""
        padded = False
        if b'"' in block:
            content = np.frombuffer(block, np.uint8)
            quotes = np.flatnonzero(content == ord('"'))
            padded = bool((content[quotes - 1] == ord(" ")).any())
            # An odd count may also be an inch mark within a cell, which opens nothing.
            cells = quoted_cell.finditer(block) if len(quotes) % 2 else ()
            if opening := next((cell for cell in cells if cell[1] == b'"'), None):
                pending, unclosed = block, position + opening.start()
                if len(pending) > limits.MAX_LINE_BYTES:
                    break
                continue
        position += len(block)
        if delimiter == " ":
            yield _single_spaced(block)
        else:
            yield quoted_cell.sub(rb"\1", block) if padded else block
    if pending:
        line = next(n for n, end in enumerate(accumulate(map(len, source.lines())), 1) if end > unclosed)
        raise InputError(f"{source.name}, line {line}: a quote is opened and never closed. Remove it.")


def _single_spaced(block: bytes) -> bytes:
    """Columns aligned with runs of spaces, with one space between cells and none around the line."""
    if block[:1] == b" " or block[-1:] == b" " or any(spacing in block for spacing in _UNEVEN_SPACING):
        return _SPACE_RUNS.sub(rb"\1\2\3", block)
    return block
