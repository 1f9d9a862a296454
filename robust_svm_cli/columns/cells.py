"""Reading a column's cells as numbers, and reporting those that are not."""

import math
from dataclasses import dataclass

import numpy as np

from robust_svm_cli.arrays import Floats, Mask
from robust_svm_cli.io import numerals
from robust_svm_cli.io.issues import MAX_SHOWN, quoted
from robust_svm_cli.io.table import Cells, Chunk, Table, Texts, as_strings

_CORRECT = "Correct such cells or leave them empty, or leave the column out with --ignore."
_NAME_THE_MARK = "Say which is the decimal mark, with --decimal . or --decimal ,"


@dataclass(slots=True)
class Piece:
    """One column of one chunk."""

    table: Table
    chunk: Chunk
    position: int
    mark: str | None = None  # the decimal mark that the whole column shows, where known

    @property
    def cells(self) -> Cells:
        return self.chunk.columns[self.position]

    def numbers(self, unit: str = "", flags: bool = False) -> Floats:
        """NaN stands for a missing or reported cell."""
        cells = self.cells
        numbers = self._parse(cells, unit, flags) if isinstance(cells, Texts) else cells
        if (infinite := np.isinf(numbers)).any():
            self.report(infinite, "is not a finite number", _CORRECT)
            return np.where(infinite, np.nan, numbers)
        return numbers

    def weights(self) -> Floats:
        reported = len(self.table.problems)
        weights = self.numbers()
        bad = ~(weights >= 0) if len(self.table.problems) == reported else weights < 0
        self.report(bad, "is not a weight", "Give every row a --weight of 0 or more.")
        return weights

    def report(self, bad: Mask, fault: str, advice: str) -> None:
        if count := int(bad.sum()):
            shown, name = bad & (bad.cumsum() <= MAX_SHOWN), self.table.names[self.position]
            faults = (f"{quoted(text)} {fault}" for text in as_strings([self.cells[shown]]))
            self.table.problems.add_cells(name, self.chunk.rows[shown], count, faults, advice)

    def _parse(self, cells: Texts, unit: str, flags: bool) -> Floats:
        words = [numerals.without_unit(word, unit) for word in cells.words]
        mark = self.table.given_mark or self.mark or numerals.evident_mark(words)
        if mark is None:
            # Other columns can show that a separator is the decimal mark, but not that it marks thousands.
            mark = self.table.evident_mark or "."
            unclear = [mark not in word and numerals.is_ambiguous(word) for word in words]
            self.report(cells.spread(unclear, bool), "could be either of two numbers", _NAME_THE_MARK)
        parsed = [_number(word, mark, flags) for word in words]
        if None in parsed:
            strays = [word for word, number in zip(words, parsed, strict=True) if number is None]
            advice = _CORRECT if numerals.evident_mark(strays) is None else f"{_CORRECT} Check --decimal too."
            self.report(cells.spread([number is None for number in parsed], bool), "is not a number", advice)
        return cells.spread(parsed, np.float64)


def _number(word: str, mark: str, flags: bool) -> float | None:
    if flags and word.lower() in numerals.FLAGS:
        return numerals.FLAGS[word.lower()]
    number = numerals.parse(word, mark)
    return math.nan if number is None and numerals.is_missing(word) else number
