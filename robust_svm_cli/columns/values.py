"""Reading a column's cells as numbers, and reporting those that are not."""

import math

import numpy as np

from robust_svm_cli.arrays import Floats, Mask
from robust_svm_cli.columns.schema import FLAG, Column
from robust_svm_cli.io import numerals
from robust_svm_cli.io.issues import MAX_SHOWN, quoted
from robust_svm_cli.io.table import Chunk, Table, Texts, as_strings

_CORRECT = "Correct such cells or leave them empty, or leave the column out with --ignore."
_NAME_THE_MARK = "Say which is the decimal mark, with --decimal . or --decimal ,"


def read_numbers(
    table: Table, chunk: Chunk, position: int, column: Column, mark: str | None = None
) -> Floats:
    """NaN stands for a missing or reported cell. `mark` is what the whole column shows, where known."""
    cells = chunk.columns[position]
    if isinstance(cells, Texts):
        words = [numerals.without_unit(word, column.unit) for word in cells.words]
        mark = table.given_mark or mark or numerals.evident_mark(words)
        if mark is None:
            # Other columns can show that a separator is the decimal mark, but not that it marks thousands.
            mark = table.evident_mark or "."
            unclear = [mark not in word and numerals.is_ambiguous(word) for word in words]
            fault = "could be either of two numbers"
            report(table, chunk, position, cells.spread(unclear, bool), fault, _NAME_THE_MARK)
        parsed = [_number(word, mark, column) for word in words]
        if None in parsed:
            strays = [word for word, number in zip(words, parsed, strict=True) if number is None]
            advice = _CORRECT if numerals.evident_mark(strays) is None else f"{_CORRECT} Check --decimal too."
            bad = cells.spread([number is None for number in parsed], bool)
            report(table, chunk, position, bad, "is not a number", advice)
        numbers = cells.spread(parsed, np.float64)
    else:
        numbers = cells
    infinite = np.isinf(numbers)
    if infinite.any():
        report(table, chunk, position, infinite, "is not a finite number", _CORRECT)
        return np.where(infinite, np.nan, numbers)
    return numbers


def read_weights(table: Table, chunk: Chunk, position: int, mark: str | None = None) -> Floats:
    reported = len(table.problems)
    weights = read_numbers(table, chunk, position, Column(table.names[position]), mark)
    bad = ~(weights >= 0) if len(table.problems) == reported else weights < 0
    report(table, chunk, position, bad, "is not a weight", "Give every row a --weight of 0 or more.")
    return weights


def report(table: Table, chunk: Chunk, position: int, bad: Mask, fault: str, advice: str) -> None:
    if count := int(bad.sum()):
        shown = bad & (bad.cumsum() <= MAX_SHOWN)
        faults = (f"{quoted(text)} {fault}" for text in as_strings([chunk.columns[position][shown]]))
        table.problems.add_cells(table.names[position], chunk.rows[shown], count, faults, advice)


def _number(word: str, mark: str, column: Column) -> float | None:
    if column.kind == FLAG and word.lower() in numerals.FLAGS:
        return numerals.FLAGS[word.lower()]
    number = numerals.parse(word, mark)
    return math.nan if number is None and numerals.is_missing(word) else number
