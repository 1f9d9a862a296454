"""Choosing the delimiter from the start of a table."""

import re
from collections import Counter
from collections.abc import Collection

_MAX_LINES, _MAX_CHARACTERS = 200, 2**16
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_TAB_BETWEEN_CELLS = re.compile(r"(?<=[^,;|])\t(?![,;|]|\s*$)")
# One space before three digits may be a thousands separator.
_SPACED_NUMBERS = re.compile(r"(?<!\S)[-+]?[\d.]++(  ++| (?!\d{3}\b))[-+]?[\d.]++(?!\S)")
_SEPARATOR_LINE = re.compile(r'"?sep=([!#-~\t])"?')


def find_delimiter(text: str, decimal: str | None, known_names: Collection[str]) -> str:
    # The model's only column, which may be prose with any punctuation.
    if [re.split("[\r\n]", text, maxsplit=1)[0].strip('" ')] == list(known_names):
        return "\t"
    unquoted = re.sub(r'"[^"]*"', "_", text)
    lines = [line for line in re.split("[\r\n]", unquoted) if line.strip()][:_MAX_LINES]
    if declared := _SEPARATOR_LINE.fullmatch(re.split("[\r\n]", text, maxsplit=1)[0]):
        return declared[1]
    if _is_aligned(lines):
        return " "
    if _has_even_tabs(lines):
        return "\t"
    common = [mark for mark in ",;\t|" if 2 * sum(mark in line for line in lines) >= max(len(lines), 1)]
    # A comma that is the decimal mark separates cells only if every line, the header too, has one.
    if decimal == "," and "," in common and (len(common) > 1 or "," not in lines[0]):
        common.remove(",")
    if common == [","] and (delimiter := _delimiter_beside_decimal_commas(lines)):
        return delimiter
    if len(common) > 1:
        import clevercsv  # Slow to import, so only asked when there is a choice.

        sample = "\n".join(line for line in lines if any(mark in line for mark in common))
        dialect = clevercsv.Detector().detect(sample[:_MAX_CHARACTERS].replace("\0", ""), delimiters=common)
        return dialect.delimiter if dialect and dialect.delimiter in common else common[-1]
    if common:
        return common[0]
    if 2 * sum(" " in line.strip() for line in lines) > len(lines):
        return " "
    # One column, or too few rows to say. A semicolon leaves decimal commas alone.
    return next((mark for mark in ",;\t" if mark != decimal and lines and mark in lines[-1]), ";")


def _has_even_tabs(lines: list[str]) -> bool:
    """Cells often hold commas and seldom tabs, so the same number of tabs on each line settles it."""
    counts = Counter(len(_TAB_BETWEEN_CELLS.findall(line)) for line in lines)
    return any(tabs and 10 * count >= 9 * len(lines) for tabs, count in counts.items())


def _is_aligned(lines: list[str]) -> bool:
    """Whether tabs only help spaces to line up columns: between two tabs stand several numbers."""
    if len({len(line.split()) for line in lines}) != 1:
        return False
    return 2 * sum("\t" in line and bool(_SPACED_NUMBERS.search(line)) for line in lines) > len(lines)


def _delimiter_beside_decimal_commas(lines: list[str]) -> str | None:
    """If every comma lies within a number, the table is split by spaces, or is one column under a title."""
    rows = [line.split() for line in lines]
    with_commas = (cell for row in rows for cell in row if "," in cell)
    if len(set(map(len, rows))) > 1 or not all(map(_DECIMAL_COMMA.fullmatch, with_commas)):
        return None
    return " " if len(rows[0]) > 1 else None if "," in lines[0] else ";"
