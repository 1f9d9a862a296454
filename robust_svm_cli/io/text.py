"""Keeping users' text as text: in CSV that a spreadsheet may open, on terminals and in plots."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import IO, Any

import numpy as np

type Values = Sequence[Any] | np.ndarray

# Control characters, line separators, overrides of the writing direction and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Tabs and line breaks are ordinary content of a quoted cell.
_UNPRINTABLE_IN_CSV = re.compile(f"(?![\t\r\n]){_UNPRINTABLE.pattern}")
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
_NUMBER_OR_SIGN = re.compile(r"[-+]((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)?")
_NEEDS_QUOTES = re.compile('[",\r\n]')
_PLAIN = re.compile(r"\w[\w. /:+-]*")
# Bounds the text held in memory at once.
_ROWS_PER_WRITE = 65_536


def printable(text: str) -> str:
    r"""Spell out characters that would steer a terminal or break a plot, such as ESC as `\x1b`."""
    return _UNPRINTABLE.sub(_spelled_out, text)


def plot_text(text: str) -> str:
    """Text that Matplotlib draws as it is, not as mathematics."""
    return printable(text).replace("$", r"\$")


def as_text(text: str) -> str:
    """A cell that a spreadsheet shows and does not run."""
    text = _UNPRINTABLE_IN_CSV.sub(_spelled_out, text)
    return "'" + text if _FORMULA.match(text) and not _NUMBER_OR_SIGN.fullmatch(text) else text


def unguarded(cells: list[str]) -> list[str]:
    """Without the quote that `as_text` and spreadsheets put before a formula's sign."""
    if "\0'" not in "\0" + "\0".join(cells):
        return cells
    return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell for cell in cells]


def write_csv(file: IO[str], columns: Sequence[Values], header: Sequence[str] | None = None) -> None:
    """Write equally long columns. Leave out `header` to add rows to what was written before.

    Floats keep every digit, None and NaN are empty, and booleans are `true` and `false`.
    """
    starts = range(0, max(map(len, columns), default=0), _ROWS_PER_WRITE)
    blocks = ([column[start : start + _ROWS_PER_WRITE] for column in columns] for start in starts)
    titles: list[Values] = [[title] for title in header or ()]
    for block in chain([titles] if titles else [], blocks):
        lines = map(",".join, zip(*map(_cells, block), strict=True))
        # An empty line would be skipped by readers, and the rows after it would shift.
        file.write("\n".join([line or '""' for line in lines]) + "\n")


def _cells(column: Values) -> list[str]:
    values = column.tolist() if isinstance(column, np.ndarray) else list(column)
    if isinstance(column, np.ndarray) and column.dtype.kind in "iuf" and not np.isnan(column).any():
        return list(map(str, values))
    if set(map(type, values)) != {str}:
        return list(map(_cell, values))
    if all(map(_PLAIN.fullmatch, values)):
        return values
    escaped = {text: _cell(text) for text in set(values)}
    return [escaped[text] for text in values]


def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    text = as_text(str(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _spelled_out(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()
