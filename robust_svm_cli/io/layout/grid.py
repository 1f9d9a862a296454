"""What delimited text and spreadsheets share: a header, and lines around the rows that are no rows."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits, numerals
from robust_svm_cli.io.copying import FileTable
from robust_svm_cli.io.issues import counted, quoted
from robust_svm_cli.io.layout import header
from robust_svm_cli.io.layout.header import Record
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import Cells, Chunk, Texts, as_texts

# The layout is judged in Python, so the sample is bounded both ways.
_MIN_SAMPLE_RECORDS, _MAX_SAMPLE_RECORDS, _MAX_SAMPLE_CELLS = 12, 200, 3_000


class GridTable(FileTable):
    line_noun = "line"

    def records(self) -> Iterator[Record]:
        """Every line that is not blank."""
        raise NotImplementedError

    def last_records(self) -> list[Record]:
        """Some of the final records, whose line numbers do not matter."""
        return []

    def find_layout(self, name: str, options: ReadOptions, known_names: Collection[str]) -> None:
        if not (records := list(first_records(name, self.records()))):
            raise InputError(f"{name} is empty")
        # Lines of one cell count half, so that a few titles do not outvote a short table.
        widths = Counter(len(record.cells) for record in records)
        self.name, self.width = name, max(widths, key=lambda width: (widths[width] * min(width, 2), width))
        skipped, named = header.find_header(records, self.width, options.header, known_names)
        start = skipped + named
        # A word that the user calls missing is no unit.
        blank = {word for entry in map(str, options.missing) for word in (entry, entry.partition("=")[2])}
        below = [
            each._replace(cells=["NA" if c and c in blank else c for c in each.cells]) for each in records
        ]
        start += header.count_subheaders(below[start - 1 :], self.width) if named else 0
        rows = [record.cells for record in records[start:] if len(record.cells) == self.width]
        footnotes = header.footnotes(self.last_records(), rows, self.width)
        titles = self._titles(records[skipped], rows) if named else [""] * self.width
        # Files that were joined repeat whatever stands above their rows.
        repeatable = [each.cells for each in records[:start] if each.first_line == each.last_line]
        self.lay_out(name, titles, named, records[start - 1].last_line if start else 0)
        self._header = records[skipped].cells if named else []
        self.asides = {tuple(cells) for cells in repeatable + footnotes if header.is_no_row(cells, rows)}
        self._footnotes = set(map(tuple, footnotes))
        self.take_sample(records[start:], options.decimal)
        self._note_skipped("above the table", [record.cells for record in records[:skipped]])
        self._note_skipped("under the header", [record.cells for record in records[skipped + named : start]])
        self._note_skipped("below the table", footnotes)
        if named and options.header is None and any(numerals.is_plain(title, ".") for title in self.titles):
            line = f"{self.line_noun} {records[skipped].first_line}"
            self.notes.append(f"{line} is read as the header; if it is a row, use --no-header")

    def lay_out(self, name: str, titles: Sequence[str], named: bool, lines_above: int) -> None:
        FileTable.__init__(self, name, titles, named)
        self.width, self.lines_above = len(titles), lines_above
        self._header, self.asides, self._footnotes = [], set(), set()

    def take_sample(self, records: Iterable[Record], mark: str | None) -> None:
        rows = [cells for _, _, cells in records if len(cells) == self.width and not self.is_aside(cells)]
        self.sample = list(zip(*rows, strict=True))
        self.given_mark = mark
        self.evident_mark = numerals.evident_mark(_mark_witnesses(rows))

    def is_aside(self, cells: list[str]) -> bool:
        """Whether a line below the header is no row: a repeated header or title, a comment or a footnote."""
        if tuple(cells) in self.asides:
            if tuple(cells) not in self._footnotes:
                self._note_once("skipped lines that repeat the header or a title, as in joined files")
            return True
        if len(cells) != self.width and header.is_remark(cells):
            self._note_once("skipped comments and ruled lines among the rows")
            return True
        if tuple(self._header) in self.asides and sorted(cells) == sorted(self._header):
            line = next((record.first_line for record in self.records() if record.cells == cells), 0)
            raise InputError(
                f"{self.name}, {self.line_noun} {line}: the header comes again with its columns in another "
                "order. Put the joined parts in the same order."
            )
        return False

    @cached_property
    def telltales(self) -> set[str]:
        """For each aside as wide as a row, a word that rows seldom hold: a quick way to find it."""
        seen = " ".join(cell for column in self.sample for cell in column[:_MIN_SAMPLE_RECORDS])[: 2**14]
        wide = (filter(header.is_word, cells) for cells in self.asides if len(cells) == self.width)
        return {max(words, key=lambda word: (word not in seen, len(word))) for words in wide}

    def may_hold_asides(self, columns: Iterable[Cells]) -> bool:
        return any(
            isinstance(cells, Texts) and not self.telltales.isdisjoint(cells.words) for cells in columns
        )

    def numbered(self, blocks: Iterable[list[Cells]]) -> Iterator[Chunk]:
        """Lines of empty cells are no rows, unless they are to be predicted and other rows follow."""
        first_row, waiting = 1, list[list[Cells]]()
        for columns in blocks:
            filled = np.ones(len(columns[0]), bool)
            if all(isinstance(cells, Texts) and "" in cells.words for cells in columns):
                filled = np.any(
                    [t.spread(list(map(bool, t.words)), bool) for t in map(as_texts, columns)], axis=0
                )
            kept = np.maximum.accumulate(filled[::-1])[::-1] if self.is_predicted else filled
            if kept.any():
                for own in [*waiting, columns if kept.all() else [cells[kept] for cells in columns]]:
                    yield Chunk(np.arange(first_row, first_row := first_row + len(own[0])), own)
                waiting = []
            if self.is_predicted and not kept.all():
                waiting.append([cells[~kept] for cells in columns])

    def body(self) -> Iterator[Record]:
        below = (record for record in self.records() if record.first_line > self.lines_above)
        return (record for record in below if not self.is_aside(record.cells))

    def row_lines(self, rows: Collection[int]) -> Iterator[tuple[int, int, int]]:
        whole = (record for record in self.body() if len(record.cells) == self.width)
        numbered = enumerate(islice(whole, max(rows, default=0)), 1)
        return ((row, first, last) for row, (first, last, _) in numbered if row in rows)

    def _note_once(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _note_skipped(self, where: str, lines: list[list[str]]) -> None:
        if lines:
            start = quoted(" ".join(lines[0]).strip())
            self.notes.append(f"skipped {counted(len(lines), self.line_noun)} {where}, starting with {start}")

    def _titles(self, record: Record, rows: list[list[str]]) -> list[str]:
        titles = list(record.cells)
        # NumPy writes its header as a comment.
        if titles[0].startswith("# ") or (titles[0] == "#" and len(titles) > self.width):
            titles[:1] = [titles[0][2:]] if titles[0] != "#" else []
        while len(titles) > self.width and not titles[-1]:
            titles.pop()
        if len(titles) == self.width - 1 and not any(row[-1] for row in rows):
            titles.append("")
        # R writes no title over its row names.
        elif len(titles) == self.width - 1 and _are_row_names([row[0] for row in rows]):
            titles.insert(0, "")
        if len(titles) != self.width:
            raise InputError(
                f"{self.name}, line {record.first_line}: the header has {counted(len(titles), 'name')}, but "
                f"most rows have {counted(self.width, 'cell')}. Correct the header, or check --delimiter."
            )
        return titles


def first_records(name: str, records: Iterable[Record]) -> Iterator[Record]:
    cells = 0
    for count, record in enumerate(islice(records, _MAX_SAMPLE_RECORDS), 1):
        limits.check_columns(name, len(record.cells))
        yield record
        cells += len(record.cells)
        if cells > _MAX_SAMPLE_CELLS and count >= _MIN_SAMPLE_RECORDS:
            return


def _mark_witnesses(rows: list[list[str]]) -> Iterable[str]:
    cells = {cell for row in rows for cell in row}
    # Without a comma, only points between thousands could speak for one, and a few cells show those.
    return cells if "," in "".join(cells) else sorted(cells)[:: len(cells) // 100 + 1]


def _are_row_names(cells: list[str]) -> bool:
    distinct = len(set(cells)) == len(cells)
    return distinct and all(cell.isdecimal() or numerals.parse_either(cell) is None for cell in cells)
