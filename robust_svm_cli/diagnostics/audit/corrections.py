"""Reading a reviewed list of suspects, which has usually been through a spreadsheet, and checking it."""

import re
import zlib
from collections.abc import Callable
from decimal import Decimal

import numpy as np

from robust_svm_cli.columns import dates
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.encoders.date import Date
from robust_svm_cli.columns.encoders.number import SECONDS, Number
from robust_svm_cli.columns.spellings import Vocabulary, folded, folded_name
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import numerals
from robust_svm_cli.io.copying import Edits
from robust_svm_cli.io.issues import listed, quoted
from robust_svm_cli.io.table import Table, as_strings, row_cells
from robust_svm_cli.io.text import printable

DROP, OK = "drop", "ok"
TITLES = ("row", "corrected")
_OTHERWISE = f"{OK}, {DROP}, or cells as in weight=57; height=166"
# A value runs to the semicolon before the next name.
_ENTRY = re.compile(r"\s*(.[^=]*)=(.*?)(?:;(?=[^;=]+=)|\Z)", re.DOTALL)
_MISMATCH = "The list was made for another file, or the file has changed since; run outliers on it again."


class Review:
    """The list's columns, by their folded titles."""

    def __init__(self, table: Table) -> None:
        chunks = list(table.chunks(range(len(table.names))))
        self.table, self.lines = table, [row for chunk in chunks for row in chunk.rows.tolist()]
        # The row's own cells follow the list's, and may have the same titles.
        self.cells = {
            folded(name): as_strings(chunk.columns[at] for chunk in chunks)
            for at, name in reversed(list(enumerate(table.names)))
        }
        if missing := [title for title in TITLES if title not in self.cells]:
            raise InputError(
                f"{table.name} has no column {quoted(missing[0])}, so it is no list from `outliers -o`. "
                "Give the data first and the list second."
            )
        # The suspicions show the decimal mark even where the other numbers are ambiguous.
        self.mark = numerals.evident_mark(self.cells.get("suspicion", ())) or table.evident_mark or "."

    @property
    def task(self) -> str:
        """That of the audit which wrote the list."""
        if any(self.cells.get("suspicion", ())) and not any(self.cells.get("label", ["unknown"])):
            return "one-class"
        if kinds := {"label", "target"} & set(self.cells.get("kind", ())):
            return "classify" if "label" in kinds else "regress"
        labels = set(self.cells.get("label", ()))
        numbers = [
            numerals.parse(text, self.mark) for text in self.cells.get("suggested", ()) if text not in labels
        ]
        return "regress" if any(number is not None and number % 1 for number in numbers) else "classify"

    def refuse(self, at: int, fault: str, advice: str) -> None:
        self.table.problems.add_cells(None, [self.lines[at]], 1, [fault], advice)


def keyword(word: str, classes: list[str]) -> str:
    """How to say `ok` or `drop`, if that is also a class."""
    return word if Vocabulary(classes).find(word) is None else f"{word} row"


def label_column(data: Dataset) -> int:
    """Its position in the table, or -1."""
    assert data.origin
    if data.origin.is_sparse:
        return 0
    return data.origin.names.index(data.schema.label) if data.schema.label else -1


def check_of(cells: list[str]) -> str:
    """A short hash of a row, the same in every format. A letter leads, so spreadsheets leave it alone."""
    numbers = map(numerals.parse, cells)
    texts = [
        "" if numerals.is_missing(cell) else cell.lower() if number is None else f"{number:.12g}"
        for cell, number in zip(cells, numbers, strict=True)
    ]
    return f"r{zlib.crc32(ascii(texts).encode()):08x}"


def corrections(data: Dataset, review: Review, new_labels: bool) -> tuple[Edits, bool]:
    """Also whether the list has labels, ids or checks, by which it was matched with the data."""
    positions = dict(zip(data.row_numbers.tolist(), range(len(data.row_numbers)), strict=True))
    checks, read = _checks(data, review), _Reading(data, review, new_labels)
    wanted: dict[int, dict[int, str] | None] = {}
    for at, (text, corrected) in enumerate(zip(*(review.cells[title] for title in TITLES), strict=True)):
        if not text and not corrected:
            continue
        number = numerals.parse(text, review.mark)
        if number is None or (position := positions.get(number)) is None:
            review.refuse(at, f"the data has no row {quoted(text)}", _MISMATCH)
            continue
        row = int(number)
        for title, (cell_of, advice) in checks.items():
            shown, cell = review.cells[title][at], cell_of(position)
            if title == "check" and shown not in ("", cell):  # a row that was added by hand has none
                review.refuse(at, f"row {row} has other cells than when it was listed", advice)
            elif title != "check" and not _same(shown, cell):
                review.refuse(at, f"the {title} of row {row} is {quoted(cell)}, not {quoted(shown)}", advice)
        if corrected and wanted.setdefault(row, cells := read.correction(at, corrected, position)) != cells:
            review.refuse(at, f"row {row} is corrected twice, in different ways", "Keep one correction.")
    review.table.problems.raise_if_any()
    dropped = frozenset(row for row, cells in wanted.items() if cells is None)
    return Edits(dropped, {row: cells for row, cells in wanted.items() if cells}), bool(checks)


def _label(data: Dataset, position: int) -> str:
    label = np.asarray(data.targets)[position].item()
    return data.classes[label] if data.classes else _in_data_style(data, label)


def _in_data_style(data: Dataset, number: float) -> str:
    return numerals.spelled(number).replace(".", data.decimal_mark)


def _checks(data: Dataset, review: Review) -> dict[str, tuple[Callable[[int], str], str]]:
    """For the list's columns that repeat the data: the data's cell, and what to do if they differ."""
    checks: dict[str, tuple[Callable[[int], str], str]] = {}
    if data.targets is not None and "label" in review.cells:
        checks["label"] = lambda position: _label(data, position), _MISMATCH
    if any(review.cells.get("check", ())) and data.origin:
        rows = row_cells(
            data.origin, np.array([numerals.parse(text, review.mark) or 0 for text in review.cells["row"]])
        )
        checks["check"] = lambda position: check_of(rows[data.row_numbers[position]]), _MISMATCH
    titles = [title for title in ("id", folded(data.schema.id or "id")) if title in review.cells]
    if data.ids is not None and titles:
        advice = f"{_MISMATCH} If a spreadsheet has rewritten the ids, delete their column from the list."
        checks[titles[0]] = data.ids.__getitem__, advice
    return checks


class _Reading:
    """From what a reviewer wrote to new cells, as the data spells them."""

    def __init__(self, data: Dataset, review: Review, new_labels: bool) -> None:
        assert data.origin
        self.data, self.review, self.new_labels, schema = data, review, new_labels, data.schema
        self.classes, self.names = Vocabulary(data.classes), data.origin.names
        self.label = label_column(data)
        self.columns = Vocabulary(self.names, folded_name)
        self.encoders = {each.name: each for each in schema.columns}

    def correction(self, at: int, text: str, position: int) -> dict[int, str] | None:
        """By the columns' positions. None drops the row."""
        cells, is_a_class = {}, self.classes.find(text) is not None
        if not is_a_class and (word := folded(text).removesuffix(" row")) in (DROP, OK):
            return None if word == DROP else {}
        if is_a_class or "=" not in text[1:]:
            cells[self.label] = self._label(at, text)
        else:
            for name, value in _ENTRY.findall(text):
                cells.update([self._cell(at, name.strip(), value.strip("; "))])
        if self.data.targets is not None and cells.get(self.label) == _label(self.data, position):
            del cells[self.label]
        return cells

    def _cell(self, at: int, name: str, value: str) -> tuple[int, str]:
        column = self.columns.find(name)
        if self.data.schema.index_base is not None and (index := name.removeprefix("feature ")).isdecimal():
            return 1 + int(index), self._number(at, value)
        if column is None:
            self.review.refuse(
                at, f"the data has no column {quoted(name)}", f"Its columns are {listed(self.names, 12)}."
            )
            return self.label, value
        if column == self.label:
            return column, self._label(at, value)
        encoder = self.encoders.get(self.names[column])
        if value and isinstance(encoder, Number) and not encoder.flag:
            unit = encoder.unit * (encoder.unit != SECONDS)
            number = self._number(at, numerals.without_unit(value, unit))
            value = unit + number if unit in "$€£¥" else number + unit
        elif value and isinstance(encoder, Date) and dates.seconds(value, bool(encoder.day_first)) is None:
            self.review.refuse(at, f"{quoted(value)} is no date", "Write it like 2020-12-31.")
        return column, value

    def _number(self, at: int, text: str) -> str:
        number = numerals.parse(text, self.review.mark)
        number = numerals.parse_either(text) if number is None else number
        if number is None or not np.isfinite(number):
            self.review.refuse(at, f"{quoted(text)} is no number", f"Write a number, or {_OTHERWISE}.")
            return text
        return _in_data_style(self.data, number)

    def _label(self, at: int, text: str) -> str:
        if (known := self.classes.find(text)) is not None:
            return self.data.classes[known]
        if self.data.targets is None:
            self.review.refuse(
                at, f"{quoted(text)} cannot correct data without labels", f"Write {_OTHERWISE}."
            )
        elif not self.data.classes:
            return self._number(at, text)
        elif not (self.new_labels and text):
            advice = (
                f"Write one of {listed(self.data.classes)}, or {_OTHERWISE}. To add a class, use "
                "--new-labels; if the labels are amounts, use --task regress."
            )
            self.review.refuse(at, f"{quoted(text)} is no label of the data", advice)
        return text


def _same(shown: str, cell: str) -> bool:
    """Whether `shown` is what our list and then a spreadsheet may have made of `cell`."""
    if folded(printable(cell)) == folded(printable(shown)):
        return True
    for mark in ".,":
        if (number := numerals.parse(shown, mark)) is None or not np.isfinite(number):
            continue
        # Spreadsheets round fractions, and long whole numbers to 15 digits or to a form such as 1.23E+17.
        last = int(Decimal(repr(number)).normalize().as_tuple().exponent)
        digit = 10.0 ** (last if "e" in shown.lower() else min(last, 0))
        values = [value for value in (numerals.parse(cell), numerals.parse(cell, ",")) if value is not None]
        if any(
            abs(value - number) <= max(digit / 2, 1e-14 * abs(value)) for value in values[:1] + values[-1:]
        ):
            return True
    return False
