"""One sheet of an Excel or OpenDocument workbook as a Table, with the values as they were last saved."""

import csv
import io
import re
import zipfile
import zlib
from collections import deque
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from typing import IO, Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits
from robust_svm_cli.io.copying import Edits
from robust_svm_cli.io.formats.values import cells_of, spelled
from robust_svm_cli.io.issues import listed, quoted
from robust_svm_cli.io.layout.grid import GridTable
from robust_svm_cli.io.layout.header import Record
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.source import BLOCK_BYTES, Source
from robust_svm_cli.io.table import Cells, Chunk
from robust_svm_cli.io.text import as_text

_CELLS_PER_CHUNK = 2**16
_MAX_FOOTNOTES = 20
# A cell that is only formatted ends in "/>". Up to column Z, no sheet can pass the limit on cells.
_FAR_COLUMN = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^>]*+(?<!/)>')
_ROW = re.compile(rb'<c r="[A-Z]+(\d+)"[^>]*+(?<!/)>')
_NO_RESULT = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]*+</f>(?:<v ?/>|<v></v>)?</c>')
# The reader holds a value in about as many bytes as this much XML, and as much again while it loads.
_XML_BYTES_PER_VALUE = 6
_ROWS_ABOVE_A_HEADER = 50


class ExcelTable(GridTable):
    line_noun, copy_suffix = "row", ".csv"

    def __init__(self, source: Source, options: ReadOptions, known_names: Collection[str] = ()) -> None:
        self.source, self._mark = source, options.decimal or "."
        with source.refusing("Excel", CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError):
            if source.head().startswith(b"PK"):
                _check_archive(source)
            source.file.seek(0)
            with CalamineWorkbook.from_filelike(source.file) as book:
                self._sheet = _choose_sheet(source.name, book, options.sheet, known_names)
                several = len(book.sheet_names) > 1
        name = f"{source.name} (sheet {quoted(self._sheet.name)})" if several else source.name
        self.find_layout(name, options, known_names)
        self.evident_mark = self._mark
        if several and options.sheet is None:
            self.notes.insert(0, f"read the sheet {quoted(self._sheet.name)}; choose another with --sheet")

    def records(self) -> Iterator[Record]:
        return (Record(line, line, self._texts(row)) for line, row in self._filled_rows())

    def last_records(self) -> list[Record]:
        last = map(self._texts, deque(self._all_rows(), _MAX_FOOTNOTES))
        return [Record(0, 0, cells) for cells in last if any(cells)]

    def estimated_values(self) -> float:
        return self._sheet.height * self.width

    def chunks(self, as_text: Collection[int]) -> Iterator[Chunk]:
        rows, first_row = (row for line, row in self._filled_rows() if line > self.lines_above), 1
        while batch := list(islice(rows, _CELLS_PER_CHUNK // self.width + 1)):
            columns = self._columns(batch)
            if self.may_hold_asides(columns):
                columns = self._columns(batch := list(filter(self._is_row, batch)))
            if batch:
                yield Chunk(np.arange(first_row, first_row + len(batch)), columns)
                first_row += len(batch)

    def locate(self, rows: set[int]) -> dict[int, str]:
        numbered = enumerate(islice(self._data_rows(), max(rows, default=0)), 1)
        return {row: f"row {line} of the sheet" for row, (line, _) in numbered if row in rows}

    def copy(self, edits: Edits, output: IO[bytes]) -> None:
        """As CSV, since dropping a row of a workbook would break its formulas and charts."""
        text = io.TextIOWrapper(output, "utf-8", newline="")
        writer = csv.writer(text, lineterminator="\n")
        if self.named:
            writer.writerow(map(as_text, self.titles))
        for row, (_, values) in enumerate(self._data_rows(), 1):
            for column, cell in edits.cells.get(row, {}).items():
                values[column] = cell
            if row not in edits.dropped:
                writer.writerow(map(as_text, self._texts(values)))
        text.detach()

    def _texts(self, row: list[Any]) -> list[str]:
        return [spelled(value, self._mark).strip() for value in row]

    def _columns(self, rows: list[list[Any]]) -> list[Cells]:
        return [cells_of(values, self._mark) for values in zip(*rows, strict=True)]

    def _all_rows(self) -> Iterator[list[Any]]:
        return (
            self._sheet.iter_rows(preserve_errors=True, empty_as_none=True)
            if self._sheet.height
            else iter(())
        )

    def _filled_rows(self) -> Iterator[tuple[int, list[Any]]]:
        empty: list[tuple[int, list[Any]]] = []
        for line, row in enumerate(self._all_rows(), 1):
            for value in row:
                if value is not None and (type(value) is not str or value.strip()):
                    yield from empty if self.is_predicted else ()
                    yield line, row
                    empty = []
                    break
            else:
                empty.append((line, row))

    def _data_rows(self) -> Iterator[tuple[int, list[Any]]]:
        return (
            (line, row) for line, row in self._filled_rows() if line > self.lines_above and self._is_row(row)
        )

    def _is_row(self, row: list[Any]) -> bool:
        may_be_aside = any(value.strip() in self.telltales for value in row if type(value) is str)
        return not (may_be_aside and self.is_aside(self._texts(row)))


def _choose_sheet(name: str, book: Any, wanted: str | None, known_names: Collection[str]) -> Any:
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        spellings = {str(number): each for number, each in enumerate(names, 1)}
        spellings |= {each.strip().casefold(): each for each in names}
        if (chosen := spellings.get(str(wanted).strip().casefold())) is None:
            raise InputError(
                f"{name} has no sheet {quoted(str(wanted))}; give --sheet one of {listed(names)}"
            )
        return load(chosen)
    shown = [load(sheet.name) for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    # A cover sheet, or a column of remarks, is no rival to a table.
    filled = [sheet for sheet in shown if sheet.height]
    named = [sheet for sheet in filled if known_names and _has_header(sheet, known_names)]
    tables = named or [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    if len(tables) > 1:
        choices = listed([sheet.name for sheet in tables])
        raise InputError(f"{name} has tables on the sheets {choices}; choose one with --sheet")
    if not tables:
        raise InputError(f"{name} is empty")
    return tables[0]


def _has_header(sheet: Any, names: Collection[str]) -> bool:
    return any(all(name in row for name in names) for row in islice(sheet.iter_rows(), _ROWS_ABOVE_A_HEADER))


def _check_archive(source: Source) -> None:
    with zipfile.ZipFile(source.file) as archive:
        parts = [part for part in archive.infolist() if "/media/" not in part.filename]
        unpacked = sum(part.file_size for part in parts)
        if unpacked > limits.MAX_WORKBOOK_BYTES:
            limit = f"{limits.MAX_WORKBOOK_BYTES >> 30} GiB"
            raise InputError(
                f"{source.name} unpacks to more than the limit of {limit}; save the sheet as CSV"
            )
        limits.check_unpacked(source.name, unpacked, sum(part.compress_size for part in parts))
        limits.check_memory(source.name, unpacked / _XML_BYTES_PER_VALUE)
        for part in parts:
            if "worksheets/" in part.filename and (cell := _farthest(archive, part, _NO_RESULT)):
                raise InputError(
                    f"{source.name} has formulas without results, as in cell {cell}; "
                    "open it in a spreadsheet and save it"
                )
            if "worksheets/" in part.filename and (letters := _farthest(archive, part, _FAR_COLUMN)):
                columns = sum(26**place * (ord(each) - 64) for place, each in enumerate(reversed(letters)))
                if columns * int(row := _farthest(archive, part, _ROW)) > limits.MAX_SHEET_CELLS:
                    raise InputError(
                        f"{source.name} has values as far as column {letters} and row {row}, over the limit "
                        f"of {limits.MAX_SHEET_CELLS:,} cells; delete stray cells, or save the sheet as CSV"
                    )


def _farthest(archive: zipfile.ZipFile, part: zipfile.ZipInfo, pattern: re.Pattern[bytes]) -> str:
    """The last of the column letters or row numbers that `pattern` finds."""
    farthest, overlap = b"", b""
    with archive.open(part) as xml:
        while piece := xml.read(BLOCK_BYTES):
            found = {farthest, *pattern.findall(overlap + piece)}
            farthest, overlap = max(found, key=lambda each: (len(each), each)), piece[-256:]
    return farthest.decode()
