"""Cutting delimited text between records, and removing padding that hides quotes from a parser."""

import re
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits
from robust_svm_cli.io.source import Source

QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_QUOTED = QUOTED.encode()
_SPACES = re.compile(rb"((?<![^ \t\r\n])" + _QUOTED + rb")|((?<![^\r\n])[ \t]++|[ \t]++(?![^\r\n]))|[ \t]+")
_UNEVEN_SPACING = (b"  ", b"\t", b" \n", b" \r", b"\n ", b"\r ")


class UnclosedQuoteError(InputError):
    line_text = b""


def whole_records(source: Source, delimiter: str, size: int, skip_bytes: int = 0) -> Iterator[bytes]:
    """Blocks that never end inside a quoted cell. Line breaks are kept, so lines can still be counted."""
    ends = rb"[^\r\n" + re.escape(delimiter.encode()) + (rb"\t]" if delimiter == " " else b"]")
    padding = b"" if delimiter == " " else b" *+"
    quoted_cell = re.compile(b"(?<!" + ends + b")" + padding + b"(" + _QUOTED + b'|")')
    runs_on = re.compile(padding + ends)
    pending, position = b"", skip_bytes
    for block in source.blocks(size, skip_bytes):
        block, pending = pending + block, b""
        if not is_plainly_quoted(block, delimiter):
            # An inch mark within a cell opens nothing. A stray quote lines later closes nothing.
            for cell in quoted_cell.finditer(block):
                if cell[1] == b'"':
                    pending, unclosed = block, position + cell.start()
                elif runs_on.match(block, cell.end()) and len(cell[1].splitlines()) > 1:
                    raise _unclosed(source, position + cell.start())
            if len(pending) > limits.MAX_LINE_BYTES:
                break
            if pending:
                continue
            position += len(block)
            block = quoted_cell.sub(rb"\1", block)
        else:
            position += len(block)
        yield _single_spaced(block) if delimiter == " " else block
    if pending:
        raise _unclosed(source, unclosed)


def is_plainly_quoted(block: bytes, delimiter: str, quote: str = '"') -> bool:
    """Whether all quotes come in pairs that enclose whole cells, with no padding outside them."""
    if quote.encode() not in block:
        return True
    content = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    quotes = np.flatnonzero(content == ord(quote))
    is_boundary = np.isin(np.arange(256), list(f"{delimiter}{quote}\r\n".encode()))
    outside = np.concatenate([content[quotes[::2] - 1], content[quotes[1::2] + 1]])
    return len(quotes) % 2 == 0 and bool(is_boundary[outside].all())


def _unclosed(source: Source, position: int) -> UnclosedQuoteError:
    ends = accumulate(map(len, source.lines()))
    line = next(number for number, end in enumerate(ends, 1) if end > position)
    error = UnclosedQuoteError(
        f"{source.name}, line {line}: a quote is opened and never closed. Close or remove it."
    )
    error.line_text = next(source.blocks(1, position))
    return error


def _single_spaced(block: bytes) -> bytes:
    """Columns aligned with spaces or tabs, with one space between cells and none around the line."""
    if not (block[:1] == b" " or block[-1:] == b" " or any(spacing in block for spacing in _UNEVEN_SPACING)):
        return block
    if b'"' in block:
        return _SPACES.sub(lambda found: found[1] or (b"" if found[2] else b" "), block)
    return b"\n".join([b" ".join(line.split()) for line in block.splitlines()]) + b"\n"
