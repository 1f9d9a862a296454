"""Finding the header, and the lines around it that are no rows, among a table's first and last records."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from robust_svm_cli.io import numerals
from robust_svm_cli.io.names import is_id_name, is_label_name

_MAX_TITLES = 100
# The kinds of the columns are judged from this many records under a possible header.
_RECORDS_COMPARED = 40
# With fewer rows, a text that does not recur may just be a small class.
_ROWS_TO_TRUST_NOVELTY = 8
_MAX_SUBHEADERS = 3
# Comments, and the rules, fences and row counts that database shells and Markdown print.
_REMARK = re.compile(r"#(?![A-Z]{3}|N/A).*|[-=+|: ]*[-=]{3}[-=+|: ]*|\(\d+ rows?( affected)?\)|```")
_UNIT = re.compile(r"\(.*\)|\[.*\]|-+|")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]{3,}[!?]?")
# Orange writes a row of types under the names, and then one of roles.
_TYPE_OR_ROLE = re.compile(r"continuous|discrete|string|time|class|meta|ignore|weight|[cdstmiw]|")


class Record(NamedTuple):
    """A row that is not blank, with its cells stripped. A quoted line break makes it span lines."""

    first_line: int
    last_line: int
    cells: list[str]


def find_header(
    records: Sequence[Record], width: int, wanted: bool | None, known_names: Collection[str]
) -> tuple[int, bool]:
    """How many records are titles, and whether the record after them is a header."""
    rows = [record.cells for record in records]
    counts = len(rows) > 1 and _gives_counts(rows[0], rows[1:], width)
    titles = int(counts)
    while titles < min(len(rows) - 1, _MAX_TITLES) and not _has_names(rows[titles], known_names):
        if not _is_title(records[titles], records[titles + 1 : titles + 1 + _RECORDS_COMPARED], width):
            break
        titles += 1
    if wanted is None:
        wanted = _has_names(rows[titles], known_names) or _is_header(rows[titles], rows[titles + 1 :], width)
    if not wanted:
        # With no header to prove otherwise, a line with numbers on it may be a damaged row.
        titles = next(
            (i for i in range(counts, titles) if _numbers(rows[i]) and not _is_comment(rows[i])), titles
        )
    return titles, wanted


def count_subheaders(records: Sequence[Record], width: int) -> int:
    """How many of the records after the header, which comes first, hold units, types or descriptions."""
    header, *rows = (record.cells for record in records)
    for count, cells in enumerate(rows[:_MAX_SUBHEADERS]):
        below = [row for row in rows[count + 1 :] if row != cells]
        lists_roles = count and all(map(_TYPE_OR_ROLE.fullmatch, cells))
        is_rule = is_remark([" ".join(cells).strip()]) and cells[0][:1] != "#"
        if not (is_rule or lists_roles or (cells != header and _is_subheader(cells, below, width))):
            return count
    return min(len(rows), _MAX_SUBHEADERS)


def footnotes(last: Sequence[Record], rows: Sequence[list[str]], width: int) -> list[list[str]]:
    """The final records that are one cell of prose, where a row would have more cells or a number."""
    first_is_numeric = _Below([row[0] for row in rows]).is_numeric

    def is_footnote(cells: list[str]) -> bool:
        is_prose = re.search(r"[^\W\d]{2}.*[ :].*[^\W\d]{2}|[^\W\d]{2}: ", cells[0]) and not any(cells[1:])
        return width > 1 and bool(is_prose) and (len(cells) < width or first_is_numeric)

    found = list(takewhile(is_footnote, (record.cells for record in reversed(last))))
    return found[::-1] if len(found) < len(last) else []


def is_remark(cells: list[str]) -> bool:
    """For a line that is not as wide as a row."""
    return _REMARK.fullmatch(cells[0]) is not None and not _numbers(cells[1:])


def is_no_row(cells: list[str], rows: Sequence[list[str]]) -> bool:
    """Whether a line has words, and none that other rows have in the same place."""
    others = [row for row in rows[:_RECORDS_COMPARED] if row != cells and len(row) == len(cells)]
    words = [(at, cell) for at, cell in enumerate(cells) if is_word(cell)]
    return bool(words) and 2 * sum(any(row[at] == cell for row in others) for at, cell in words) < len(words)


def _is_subheader(cells: list[str], rows: Sequence[list[str]], width: int) -> bool:
    if len(cells) != width or _numbers(cells) or any(map(_SPREADSHEET_ERROR.fullmatch, cells)):
        return False
    pairs = _over_columns(cells, rows, width)
    over_numbers = sum(is_word(cell) and below.is_numeric for cell, below in pairs)
    over_text = [(cell, below) for cell, below in pairs if not below.is_numeric and not _UNIT.fullmatch(cell)]
    if any(is_word(cell) and cell in below.cells for cell, below in over_text):
        return False
    # One word beside a new label is more likely a row with a typing error.
    return over_numbers > bool(over_text)


def _gives_counts(cells: list[str], rows: Sequence[list[str]], width: int) -> bool:
    """As scikit-learn's files begin: the numbers of rows and of features, then any names of classes."""
    if (
        len(cells) < 2
        or not all(re.fullmatch("[0-9]{1,12}", cell) for cell in cells[:2])
        or _numbers(cells[2:])
    ):
        return False
    pairs = _over_columns(cells, rows, width)[2:]
    cannot_be_row = len(cells) != width or any(is_word(cell) and below.is_numeric for cell, below in pairs)
    return cannot_be_row and int(cells[1]) in (width - 1, width) and int(cells[0]) >= len(rows) - 1


def _is_comment(cells: list[str]) -> bool:
    return len(cells) == 1 or cells[0].startswith("# ") or cells[0] == "#"


def _is_year(number: float) -> bool:
    return number.is_integer() and 1800 <= number <= 2100


def is_word(cell: str) -> bool:
    return not numerals.is_missing(cell) and numerals.parse_either(cell) is None


def _has_names(cells: list[str], known_names: Collection[str]) -> bool:
    return bool(known_names) and set(known_names) <= set(cells)


def _is_title(record: Record, below: Sequence[Record], width: int) -> bool:
    cells, filled = record.cells, _distinct_cells(record.cells)
    following, *rest = (other.cells for other in below)
    if len(cells) == 1 < width:
        return True
    # The next line may be a title too, so the header need not be the very next.
    names = _distinct_cells(following) if _is_header(following, rest, width) else 0
    if abs(len(cells) - width) > 1:
        return bool(names) or 2 * filled <= width or len(following) != width
    if filled == 1 < width and cells[0] and not _numbers(cells):
        # A title that a spreadsheet padded with separators, unless it is a row with only its label.
        return all(other.cells[0] != cells[0] for other in below) and (bool(names) or len(cells) == width)
    if len(cells) != width or 2 * filled <= width:
        rows = [other.cells for other in below if len(other.cells) == width]
        header_follows = bool(rows) and _is_header(rows[0], rows[1:], width)
        return bool(names) or (len(following) == len(cells) != width and header_follows)
    if names == width and _has_role_name(following) and not (_has_role_name(cells) or _numbers(following)):
        return len(rest) > 0 and bool(_numbers(rest[0])) and not set(following) & set(rest[0])
    # Group names above the column names, or a note set off by a blank line.
    apart = below[0].first_line > record.last_line + 1
    return not _numbers(cells) and not _numbers(following) and (names > filled or (apart and names == width))


def _has_role_name(cells: list[str]) -> bool:
    # A lone y is as often an answer as a name.
    return any((is_label_name(cell) and cell.lower() != "y") or is_id_name(cell) for cell in cells)


def _distinct_cells(cells: list[str]) -> int:
    return len(set(cells) - {""})


def _numbers(cells: Sequence[str]) -> list[float]:
    return [number for number in map(numerals.parse_either, cells) if number is not None]


class _Below:
    """The cells under one cell of a possible header."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells
        top = [cell for cell in cells[:_RECORDS_COMPARED] if not numerals.is_missing(cell)]
        self.numbers = _numbers(top)
        self.is_numeric = 2 * len(self.numbers) > len(top)
        self.is_categorical = len(top) >= _ROWS_TO_TRUST_NOVELTY and min(Counter(top).values()) > 1


def _over_columns(cells: list[str], rows: Sequence[list[str]], width: int) -> list[tuple[str, _Below]]:
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True)) or [()] * width
    return [(cell, _Below(column)) for cell, column in zip(cells, columns, strict=False)]


def _is_header(cells: list[str], rows: Sequence[list[str]], width: int) -> bool:
    pairs = _over_columns(cells, rows, width)
    numbers = _numbers(cells)
    words = [(c, below) for c, below in pairs if is_word(c)]
    novel = [(cell, below) for cell, below in words if cell not in below.cells]
    if _has_role_name([cell for cell, _ in novel]) and (rows or not numbers):
        return True
    over_numbers = sum(below.is_numeric for _, below in words)
    recurring = sum(not below.is_numeric and cell in below.cells for cell, below in words)
    if not numbers:
        if over_numbers:
            return over_numbers > recurring or any(is_label_name(cell) for cell, _ in words)
        return len(novel) > recurring and not any(below.is_numeric for _, below in pairs if cells[0])
    if over_numbers > len(numbers):
        return True
    if recurring or not rows:
        return False
    # Numbers can be names too: positions, years or wavelengths.
    steps = {round(second - first, 6) for first, second in pairwise(numbers)}
    regular = len(steps) == 1 and min(steps) > 0
    if over_numbers or any(below.is_categorical for _, below in novel):
        return regular or (len(numbers) > 4 and min(steps) > 0)
    if len(numbers) > 3 and min(steps) > 0 and all(map(_is_year, numbers)):
        are_years = [_is_year(number) for _, below in pairs for number in below.numbers]
        return 2 * sum(are_years) <= len(are_years)
    # A short row such as 1,2,3 is too likely to be data.
    starts = (0, 1) if words or len(numbers) > 4 else (0,)
    if steps != {1} or numbers[0] not in starts or not all(c.isdecimal() for c in cells if _numbers([c])):
        return False
    if any(not number.is_integer() for _, below in pairs for number in below.numbers):
        return len(pairs) > 2
    return len(numbers) > 2 and pairs[-1][1].is_categorical and pairs[-1][0] not in pairs[-1][1].cells
