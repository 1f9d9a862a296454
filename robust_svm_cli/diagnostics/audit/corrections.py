"""Reading a reviewed list of suspects, which has usually been through a spreadsheet, and checking it."""

from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.spellings import Vocabulary, folded
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import numerals
from robust_svm_cli.io.copying import row_checks
from robust_svm_cli.io.issues import listed, quoted
from robust_svm_cli.io.table import Table, as_strings
from robust_svm_cli.io.text import printable

DROP = "drop"
# For data that has a class named "drop".
DROP_ROW = "drop row"
TITLES = ("row", "corrected")
_MISMATCH = "The list was made for another file, or the file has changed since; run outliers on it again."


class Review:
    """The list's columns, by their folded titles."""

    def __init__(self, table: Table) -> None:
        chunks = list(table.chunks(range(len(table.names))))
        self.table, self.lines = table, [row for chunk in chunks for row in chunk.rows.tolist()]
        self.cells = {
            folded(name): as_strings(chunk.columns[at] for chunk in chunks)
            for at, name in enumerate(table.names)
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
        labels = set(self.cells.get("label", ()))
        numbers = [
            numerals.parse(text, self.mark) for text in self.cells.get("suggested", ()) if text not in labels
        ]
        return "regress" if any(number is not None and number % 1 for number in numbers) else "classify"

    def refuse(self, at: int, fault: str, advice: str) -> None:
        self.table.problems.add_cells(None, [self.lines[at]], 1, [fault], advice)


class Corrections(NamedTuple):
    """By the data's row numbers."""

    dropped: set[int]
    labels: dict[int, str]
    checked: bool  # the list has labels, ids or checks, by which it was matched with the data


def corrections(data: Dataset, review: Review, new_labels: bool) -> Corrections:
    positions = dict(zip(data.row_numbers.tolist(), range(len(data.row_numbers)), strict=True))
    checks, spell = _checks(data, review), _speller(data, review, new_labels)
    wanted: dict[int, str | None] = {}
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
        if corrected and wanted.setdefault(row, label := spell(at, corrected)) != label:
            review.refuse(at, f"row {row} is corrected twice, in different ways", "Keep one correction.")
    review.table.problems.raise_if_any()
    labels = {row: new for row, new in wanted.items() if new and new != _label(data, positions[row], review)}
    return Corrections({row for row, label in wanted.items() if label is None}, labels, bool(checks))


def _label(data: Dataset, position: int, review: Review) -> str:
    label = np.asarray(data.targets)[position].item()
    return data.classes[label] if data.classes else _in_data_style(data, label)


def _in_data_style(data: Dataset, number: float) -> str:
    mark = data.origin and (data.origin.given_mark or data.origin.evident_mark)
    return numerals.spelled(number).replace(".", mark or ".")


def _checks(data: Dataset, review: Review) -> dict[str, tuple[Callable[[int], str], str]]:
    """For the list's columns that repeat the data: the data's cell, and what to do if they differ."""
    checks: dict[str, tuple[Callable[[int], str], str]] = {}
    if data.targets is not None and "label" in review.cells:
        checks["label"] = lambda position: _label(data, position, review), _MISMATCH
    if any(review.cells.get("check", ())) and data.origin:
        rows = [
            int(number)
            for text in review.cells["row"]
            if (number := numerals.parse(text, review.mark) or 0) < 2**62
        ]
        hashes = row_checks(data.origin, rows)
        checks["check"] = lambda position: hashes[data.row_numbers[position]], _MISMATCH
    titles = [title for title in ("id", folded(data.schema.id or "id")) if title in review.cells]
    if data.ids is not None and titles:
        advice = f"{_MISMATCH} If a spreadsheet has rewritten the ids, delete their column from the list."
        checks[titles[0]] = data.ids.__getitem__, advice
    return checks


def _speller(data: Dataset, review: Review, new_labels: bool) -> Callable[[int, str], str | None]:
    """From a correction to the label as the data spells it, or None for dropping the row."""
    vocabulary = Vocabulary(data.classes)

    def spell(at: int, text: str) -> str | None:
        if (known := vocabulary.find(text)) is not None:
            return data.classes[known]
        if folded(text) in (DROP, DROP_ROW):
            return None
        if data.targets is None:
            review.refuse(
                at, f"{quoted(text)} cannot correct data without labels", f"Write {DROP} or nothing."
            )
        elif not data.classes:
            if (number := numerals.parse(text, review.mark)) is not None and np.isfinite(number):
                return _in_data_style(data, number)
            review.refuse(at, f"{quoted(text)} is no number", f"Write a number, {DROP} or nothing.")
        elif not new_labels:
            advice = (
                f"Write {DROP}, nothing or one of {listed(data.classes)}. To add a class, use --new-labels; "
                "if the labels are amounts, use --task regress."
            )
            review.refuse(at, f"{quoted(text)} is no label of the data", advice)
        return text

    return spell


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
