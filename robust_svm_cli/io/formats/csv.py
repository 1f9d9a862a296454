"""Delimited text as a Table.

Arrow parses the rows. Python's csv module reads the first records for the layout, and is run again
only to find the lines of rows, for a message or a copy.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from robust_svm_cli.io import limits, numerals, source
from robust_svm_cli.io.formats import arrow
from robust_svm_cli.io.issues import MAX_SHOWN, counted, quoted
from robust_svm_cli.io.layout.dialect import find_delimiter
from robust_svm_cli.io.layout.grid import GridTable
from robust_svm_cli.io.layout.header import Record
from robust_svm_cli.io.layout.quoting import QUOTED, UnclosedQuoteError, whole_records
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import Cells, Chunk, Texts
from robust_svm_cli.io.text import unguarded
from robust_svm_cli.parallel import map_ahead

# Wide tables need longer blocks, or the work per column outweighs the parsing.
_BLOCK_BYTES_PER_COLUMN = 2**13
# A file of a few megabytes is cut finer, so that the cores share it evenly.
_LEAST_BLOCKS, _LEAST_BLOCK_BYTES = 16, 2**19
_FOOTNOTE_BYTES = 2**12
_NULLS = sorted({form for word in numerals.MISSING for form in (word, word.upper(), word.title())} | {"NaN"})
_REST_OF_LINE = re.compile(rb"[^\r\n]*")


class DelimitedTable(GridTable):
    delimiter, has_quoting = ",", True
    ragged_advice = "Give every row the same number of cells, or check --delimiter."

    def __init__(self, file: source.Source, options: ReadOptions, known_names: Collection[str] = ()) -> None:
        self.source = file
        self.delimiter = options.delimiter or find_delimiter(
            file.start().decode(), options.decimal, known_names
        )
        if self.delimiter == "\t":
            try:
                deque(self.blocks(source.BLOCK_BYTES), maxlen=0)
            except UnclosedQuoteError as error:
                # Prose is often saved between tabs just as it was typed.
                if error.line_text.partition(b"\t")[0].count(b" ") < 2:
                    raise
                self.has_quoting = False
        self.find_layout(file.name, options, known_names)

    def blocks(self, size: int, skip_bytes: int = 0) -> Iterator[bytes]:
        if not self.has_quoting:
            return self.source.blocks(size, skip_bytes)
        return whole_records(self.source, self.delimiter, size, skip_bytes)

    def records(self) -> Iterator[Record]:
        return self._records(self.blocks(source.SAMPLE_BYTES), self.is_predicted)

    def last_records(self) -> list[Record]:
        lines = self.source.end(_FOOTNOTE_BYTES).splitlines()
        # Going backwards, a lone quote may be the end of a cell with line breaks.
        start = max((number for number, line in enumerate(lines, 1) if line.count(b'"') % 2), default=0)
        aligned = (b" ".join(line.split()) if self.delimiter == " " else line for line in lines[start:])
        return list(self._records(line + b"\n" for line in aligned))

    def estimated_values(self) -> float:
        sampled_bytes = sum(len(cell) + 1 for column in self.sample for cell in column)
        return self.source.text_bytes / max(sampled_bytes, 1) * sum(map(len, self.sample))

    def chunks(self, as_text: Collection[int]) -> Iterator[Chunk]:
        mark = self.given_mark or self.evident_mark or self.trained_mark or "."
        numeric = {
            position
            for position, cells in enumerate(self.sample)
            if position not in as_text and _are_plain_numbers(cells, mark)
        }
        # Looking for missing cells slows the parser by a tenth, so try without unless the sample has some.
        has_gaps = any(not numerals.MISSING.isdisjoint(map(str.lower, self.sample[at])) for at in numeric)
        attempts = [] if not numeric else [_NULLS] if has_gaps else [[], _NULLS]
        size = min(source.BLOCK_BYTES, max(self.source.text_bytes // _LEAST_BLOCKS, _LEAST_BLOCK_BYTES))
        size = min(max(size, self.width * _BLOCK_BYTES_PER_COLUMN), limits.MAX_LINE_BYTES)
        above = sum(map(len, islice(self.source.lines(), self.lines_above)))
        blocks = self.blocks(size, above)
        yield from self.numbered(
            self._checked(map_ahead(partial(self._parse, numeric, mark, attempts), blocks))
        )

    def _checked(self, parsed: Iterable[tuple[list[Cells], list[bytes]]]) -> Iterator[list[Cells]]:
        for columns, odd_lines in parsed:
            if not self.problems and not all(self.is_aside(each.cells) for each in self._records(odd_lines)):
                self._report_ragged()
            yield [
                Texts(unguarded(each.words), each.codes) if isinstance(each, Texts) else each
                for each in columns
            ]

    def rewrite(self, column: int, new: str, text: str) -> source.Splice:
        mark, opening = re.escape(self.delimiter), f"(?:{QUOTED})?" if self.has_quoting else ""
        if self.delimiter == " ":
            cell = rf"[\ufeff \t]*({opening}[^ \t\r\n]*)"
        else:
            cell = rf"[\ufeff ]*({opening}[^{mark}\r\n]*?) *(?:{mark}|(?=[\r\n])|\Z)"
        found = next(islice(re.finditer(cell, text), column, None))
        if (
            found[1].startswith('"')
            or (not new and self.delimiter == " ")
            or re.search(rf'[{mark}"\t\r\n]', new)
        ):
            new = '"' + new.replace('"', '""') + '"' if self.has_quoting else " ".join(new.split())
        return source.Splice(*found.span(1), new)

    def _without_asides(self, block: bytes) -> bytes:
        """Left in, a repeated header would make the parser read its whole block as text."""
        for telltale in self.telltales:
            word = max(telltale.encode().split(b'"'), key=len)
            pieces, kept_from, end = [], 0, 0
            while word and (found := block.find(word, end)) >= 0:
                start = max(block.rfind(b"\n", end, found), block.rfind(b"\r", end, found)) + 1
                end = _REST_OF_LINE.match(block, found).end()  # type: ignore[union-attr]
                line = block[start:end]
                if line.count(b'"') % 2 == 0 and any(self.is_aside(r.cells) for r in self._records([line])):
                    pieces.append(block[kept_from:start])
                    kept_from = end
            block = b"".join([*pieces, block[kept_from:]])
        return block

    def _parse(
        self, numeric: set[int], mark: str, attempts: list[list[str]], block: bytes
    ) -> tuple[list[Cells], list[bytes]]:
        """The block's columns, and the lines with another number of cells."""
        parsed = self._with_numbers(numeric, mark, attempts, block)
        if parsed is None or self.may_hold_asides(parsed[0]):
            cleared = self._without_asides(block)
            if len(cleared) < len(block):
                block, parsed = cleared, self._with_numbers(numeric, mark, attempts, cleared)
        if parsed is not None:
            return parsed
        # Some cell is no plain number, and the column rules must see its text.
        arrays, odd_lines = self._arrays(block, [arrow.TEXT_TYPE] * self.width)
        return list(map(arrow.to_cells, arrays)), odd_lines

    def _with_numbers(
        self, numeric: set[int], mark: str, attempts: list[list[str]], block: bytes
    ) -> tuple[list[Cells], list[bytes]] | None:
        types = [pa.float64() if at in numeric else arrow.TEXT_TYPE for at in range(self.width)]
        for nulls in attempts:
            with suppress(pa.ArrowInvalid):
                arrays, odd_lines = self._arrays(block, types, decimal_point=mark, null_values=nulls)
                # Only as text can a row of bare separators be told from a row of missing values.
                if not (all(arrays[at].null_count for at in numeric) and self._has_bare_separators(block)):
                    return list(map(arrow.to_cells, arrays)), odd_lines
        return None

    def _has_bare_separators(self, block: bytes) -> bool:
        # Any line without a printable ASCII character besides these counts, to cover no-break spaces too.
        blank = self.delimiter.encode() + b'"' + bytes(range(33)) + bytes(range(128, 256))
        return any(line and not line.strip(blank) for line in block.splitlines())

    def _arrays(self, block: bytes, types: list[Any], **convert: Any) -> tuple[list[Any], list[bytes]]:
        odd_lines, has_quotes = [], self.has_quoting and b'"' in block

        def skip(row: Any) -> str:
            odd_lines.append(row.text.encode() + b"\n")
            return "skip"

        how = pyarrow.csv.ParseOptions(
            delimiter=self.delimiter,
            quote_char=has_quotes and '"',
            newlines_in_values=has_quotes,
            invalid_row_handler=skip,
        )
        return arrow.parse_block(block, types, how, **convert), odd_lines

    def _records(self, blocks: Iterable[bytes], empty_too: bool = False) -> Iterator[Record]:
        csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MAX_LINE_BYTES))
        lines = (line for block in blocks for line in io.StringIO(block.decode(), newline=""))
        reader = csv.reader(lines, delimiter=self.delimiter, quotechar='"' if self.has_quoting else None)
        first_line = 1
        for cells in reader:
            stripped = unguarded(list(map(str.strip, cells)))
            if any(stripped) or (empty_too and len(stripped) > 1):
                yield Record(first_line, reader.line_num, stripped)
            first_line = reader.line_num + 1

    def _report_ragged(self) -> None:
        ragged = (record for record in self.body() if len(record.cells) != self.width and any(record.cells))
        for line, _, cells in islice(ragged, MAX_SHOWN):
            fault = f"{counted(len(cells), 'cell')} where the table has {self.width}"
            self.problems.add_line(line, f"{fault}: {quoted(self.delimiter.join(cells))}", self.ragged_advice)


def _are_plain_numbers(cells: Iterable[str], mark: str) -> bool:
    present = [cell for cell in set(cells) if not numerals.is_missing(cell)]
    return bool(present) and all(numerals.is_plain(cell, mark) for cell in present)
