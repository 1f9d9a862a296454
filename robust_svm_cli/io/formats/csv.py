"""Delimited text as a Table.

Arrow parses the rows. Python's csv module reads the first records for the layout, and is run again
only to find the lines of rows, for a message or a cleaned copy.
"""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits, numerals, source
from robust_svm_cli.io.formats import arrow
from robust_svm_cli.io.formats.dialect import find_delimiter
from robust_svm_cli.io.formats.header import Record, find_header
from robust_svm_cli.io.formats.quoting import whole_records
from robust_svm_cli.io.issues import MAX_SHOWN, counted, quoted
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import Cells, Chunk, Table
from robust_svm_cli.parallel import map_ahead

# The layout is judged in Python, so the sample is bounded both ways.
_MIN_SAMPLE_RECORDS, _MAX_SAMPLE_RECORDS, _MAX_SAMPLE_CELLS = 12, 200, 3_000
# Wide tables need longer blocks, or the work per column outweighs the parsing.
_BLOCK_BYTES_PER_COLUMN = 2**13
_NULLS = sorted({form for word in numerals.MISSING for form in (word, word.upper(), word.title())} | {"NaN"})


class DelimitedTable(Table):
    def __init__(self, file: source.Source, options: ReadOptions, known_names: Collection[str] = ()) -> None:
        self._source = file
        self._delimiter = options.delimiter or find_delimiter(file.start().decode(), options.decimal)
        if not (records := list(self._first_records())):
            raise InputError(f"{file.name} is empty")
        # Lines of one cell count half, so that a few titles do not outvote a short table.
        widths = Counter(len(record.cells) for record in records)
        self._width = max(widths, key=lambda width: (widths[width] * min(width, 2), width))
        titles, named = find_header(records, self._width, options.header, known_names)
        above, body = records[: titles + named], records[titles + named :]
        self._lines_above = above[-1].last_line if above else 0
        rows = [record.cells for record in body if len(record.cells) == self._width]
        super().__init__(file.name, self._titles(above[-1], rows) if named else [""] * self._width, named)
        if titles:
            self.notes.append(
                f"skipped {counted(titles, 'line')} above the table, "
                f"starting with {quoted(' '.join(above[0].cells).strip())}"
            )
        if named and options.header is None and any(numerals.is_plain(title, ".") for title in self.titles):
            self.notes.append(
                f"line {above[-1].first_line} is read as the header; if it is a row, use --no-header"
            )
        self.sample = list(zip(*rows, strict=True))
        # Looking for missing cells slows the parser by a tenth, so try without unless the sample has some.
        has_gaps = any(numerals.is_missing(cell) for row in rows for cell in row)
        self._null_attempts: list[list[str]] = [_NULLS] if has_gaps else [[], _NULLS]
        self.given_mark = options.decimal
        self.evident_mark = numerals.evident_mark({cell for row in rows for cell in row})
        self._bytes_per_row = sum(len(",".join(row)) + 1 for row in rows) / max(len(rows), 1)

    def estimated_values(self) -> float:
        return self._source.text_bytes / self._bytes_per_row * self._width if self.sample else 0

    def chunks(self, as_text: Collection[int]) -> Iterator[Chunk]:
        mark = self.given_mark or self.evident_mark or "."
        numeric = {
            position
            for position, cells in enumerate(self.sample)
            if position not in as_text and _are_plain_numbers(cells, mark)
        }
        size = min(max(source.BLOCK_BYTES, self._width * _BLOCK_BYTES_PER_COLUMN), limits.MAX_LINE_BYTES)
        above = sum(map(len, islice(self._source.lines(), self._lines_above)))
        blocks = whole_records(self._source, self._delimiter, size, above)
        first_row = 1
        for columns, ragged in map_ahead(partial(self._parse, numeric, mark), blocks):
            if ragged and not self.problems:
                self._report_ragged()
            if count := len(columns[0]):
                yield Chunk(np.arange(first_row, first_row + count), columns)
                first_row += count

    def locate(self, rows: set[int]) -> dict[int, str]:
        return {row: f"line {record.first_line}" for row, record in self._find_rows(rows)}

    def copy_without(self, rows: set[int], output: IO[bytes]) -> None:
        records = (record for _, record in self._find_rows(rows))
        lines = {line for record in records for line in range(record.first_line, record.last_line + 1)}
        self._source.copy_without_lines(lines, output)

    def _parse(self, numeric: set[int], mark: str, block: bytes) -> tuple[list[Cells], bool]:
        """The block's columns without blank rows, and whether a row had the wrong number of cells."""
        for nulls in self._null_attempts if numeric else ():
            types = [pa.float64() if at in numeric else arrow.TEXT_TYPE for at in range(self._width)]
            with suppress(pa.ArrowInvalid):
                arrays, ragged = self._arrays(block, types, decimal_point=mark, null_values=nulls)
                # Only as text can a row of bare separators be told from a row of missing values.
                if not (all(arrays[at].null_count for at in numeric) and self._has_bare_separators(block)):
                    return list(map(arrow.to_cells, arrays)), ragged
        # Some cell is no plain number, and the column rules must see its text.
        arrays, ragged = self._arrays(block, [arrow.TEXT_TYPE] * self._width)
        columns: list[Any] = list(map(arrow.to_cells, arrays))
        filled = np.any([texts.spread(list(map(bool, texts.words)), bool) for texts in columns], axis=0)
        return columns if filled.all() else [texts[filled] for texts in columns], ragged

    def _has_bare_separators(self, block: bytes) -> bool:
        # Any line without a printable ASCII character besides these counts, to cover no-break spaces too.
        blank = self._delimiter.encode() + b'"' + bytes(range(33)) + bytes(range(128, 256))
        return any(line and not line.strip(blank) for line in block.splitlines())

    def _arrays(self, block: bytes, types: list[Any], **convert: Any) -> tuple[list[Any], bool]:
        ragged = False

        def skip(row: Any) -> str:
            nonlocal ragged
            ragged = ragged or any(self._records([row.text.encode()]))
            return "skip"

        how = pyarrow.csv.ParseOptions(
            delimiter=self._delimiter, newlines_in_values=True, invalid_row_handler=skip
        )
        return arrow.parse_block(block, types, how, **convert), ragged

    def _records(self, blocks: Iterable[bytes] = ()) -> Iterator[Record]:
        blocks = blocks or whole_records(self._source, self._delimiter, source.SAMPLE_BYTES)
        csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MAX_LINE_BYTES))
        lines = (line for block in blocks for line in io.StringIO(block.decode(), newline=""))
        reader = csv.reader(lines, delimiter=self._delimiter)
        first_line = 1
        for cells in reader:
            stripped = list(map(str.strip, cells))
            if any(stripped):
                yield Record(first_line, reader.line_num, stripped)
            first_line = reader.line_num + 1

    def _first_records(self) -> Iterator[Record]:
        cells = 0
        for count, record in enumerate(islice(self._records(), _MAX_SAMPLE_RECORDS), 1):
            limits.check_columns(self._source.name, len(record.cells))
            yield record
            cells += len(record.cells)
            if cells > _MAX_SAMPLE_CELLS and count >= _MIN_SAMPLE_RECORDS:
                return

    def _body(self) -> Iterator[Record]:
        return (record for record in self._records() if record.first_line > self._lines_above)

    def _find_rows(self, rows: set[int]) -> Iterator[tuple[int, Record]]:
        whole = (record for record in self._body() if len(record.cells) == self._width)
        numbered = enumerate(islice(whole, max(rows, default=0)), 1)
        return ((row, record) for row, record in numbered if row in rows)

    def _titles(self, header: Record, rows: list[list[str]]) -> list[str]:
        titles = list(header.cells)
        # NumPy writes its header as a comment.
        if titles[0].startswith("# ") or (titles[0] == "#" and len(titles) > self._width):
            titles[:1] = [titles[0][2:]] if titles[0] != "#" else []
        while len(titles) > self._width and not titles[-1]:
            titles.pop()
        if len(titles) == self._width - 1 and not any(row[-1] for row in rows):
            titles.append("")
        # R writes no title over its row names.
        elif len(titles) == self._width - 1 and _are_row_names([row[0] for row in rows]):
            titles.insert(0, "")
        if len(titles) != self._width:
            raise InputError(
                f"{self._source.name}, line {header.first_line}: the header has "
                f"{counted(len(titles), 'name')}, but most rows have {counted(self._width, 'cell')}. "
                "Correct the header, or check --delimiter."
            )
        return titles

    def _report_ragged(self) -> None:
        ragged = (record for record in self._body() if len(record.cells) != self._width)
        for record in islice(ragged, MAX_SHOWN):
            cells, shown = counted(len(record.cells), "cell"), quoted(self._delimiter.join(record.cells))
            advice = "Give every row the same number of cells, or check --delimiter."
            self.problems.add_line(
                record.first_line, f"{cells} where the table has {self._width}: {shown}", advice
            )


def _are_row_names(cells: list[str]) -> bool:
    distinct = len(set(cells)) == len(cells)
    return distinct and all(cell.isdecimal() or numerals.parse_either(cell) is None for cell in cells)


def _are_plain_numbers(cells: Iterable[str], mark: str) -> bool:
    present = [cell for cell in set(cells) if not numerals.is_missing(cell)]
    return bool(present) and all(numerals.is_plain(cell, mark) for cell in present)
