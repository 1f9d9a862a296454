"""A review as a table: the list, the choices of a reviewer, and each row's own cells."""

import re
from typing import IO, NamedTuple

import numpy as np

from robust_svm_cli.arrays import Indices
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.corrections import DROP, OK, check_of, keyword
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import numerals
from robust_svm_cli.io.names import column_names
from robust_svm_cli.io.table import row_cells
from robust_svm_cli.report.rows import Columns

MAKER = "robust-svm review"
_MOST_COLUMNS = 100  # of a wider table, only these and the suspect ones are shown
_SHEET_ROWS = 2**20 - 1
_WIDTHS = {"reason": 70, "corrected": 22}


class Sheet(NamedTuple):
    columns: Columns  # the list, with `check` and `corrected`
    cells: dict[str, list[str]]  # the rows' own
    classes: list[str]
    words: dict[str, str]  # for ok and drop, which may be classes

    @classmethod
    def of(cls, data: Dataset, columns: Columns, positions: Indices) -> Sheet:
        empty, suspect = [None] * len(positions), set(columns["column"])
        cells: dict[str, list[str]]
        if table := data.origin:
            by_row = row_cells(table, data.row_numbers[positions])
            rows = [by_row[number] for number in data.row_numbers[positions].tolist()]
            names = [*table.names, "features"] if table.is_sparse else table.names
            cells = {name: [row[at] for row in rows] for at, name in _shown(names, suspect)}
            columns = columns | {"check": list(map(check_of, rows)), "corrected": empty}
        else:
            features, schema = data.features[positions], data.schema
            cells = {name: schema.describe(features, at) for at, name in _shown(schema.column_names, suspect)}
            columns = columns | {"check": empty, "corrected": empty}
        return cls(columns, cells, data.classes, {word: keyword(word, data.classes) for word in (OK, DROP)})


def _shown(names: list[str], suspect: set[str]) -> list[tuple[int, str]]:
    return [(at, name) for at, name in enumerate(names) if at < _MOST_COLUMNS or name in suspect]


def write_workbook(sheet: Sheet, notes: list[str], mark: str, file: IO[bytes]) -> None:
    """Each cell is written by its type, so that no text becomes a formula or a link."""
    import xlsxwriter

    if (size := len(sheet.columns["row"])) > _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows, and the list has {size:,}. Write it as CSV.")
    titles = column_names([*sheet.columns, *sheet.cells])
    own = [[_typed(cell, mark) for cell in cells] for cells in sheet.cells.values()]
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"comments": MAKER})
        listing, remarks, choices = map(book.add_worksheet, ("Suspects", "Findings", "Choices"))
        bold, marked = book.add_format({"bold": True}), book.add_format({"bg_color": "#FFE08A"})
        formats = {
            "corrected": book.add_format({"num_format": "@"}),
            "suspicion": book.add_format({"num_format": "0.00"}),
        }
        names = [None] * len(sheet.columns) + list(sheet.cells)
        for at, (title, name, values) in enumerate(
            zip(titles, names, [*sheet.columns.values(), *own], strict=True)
        ):
            listing.set_column(at, at, _WIDTHS.get(title, 12), formats.get(title))
            listing.write_string(0, at, title, bold)
            for row, (value, suspect) in enumerate(zip(values, sheet.columns["column"], strict=True), 1):
                if value is not None and value != "":
                    is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
                    write = listing.write_number if is_number else listing.write_string
                    write(
                        row,
                        at,
                        value if is_number else str(value),
                        marked if name and name == suspect else None,
                    )
        for target, texts in (
            (remarks, notes),
            (choices, options := [*sheet.words.values(), *sheet.classes]),
        ):
            for row, text in enumerate(texts):
                target.write_string(row, 0, text)
        choices.hide()
        listing.freeze_panes(1, 1)
        listing.autofilter(0, 0, size, len(titles) - 1)
        rule = {"validate": "list", "source": f"=Choices!$A$1:$A${len(options)}", "show_error": False}
        listing.data_validation(1, at := titles.index("corrected"), max(1, size), at, rule)


def _typed(text: str, mark: str) -> float | str:
    """A number, unless a spreadsheet would lose digits of it, as of 007 or a long id."""
    number = None if re.match(r"0\d|\d{16}|[A-Za-z]", text) else numerals.parse(text, mark)
    return number if number is not None and np.isfinite(number) else text
