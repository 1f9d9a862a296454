"""Reading a column's cells as numbers, dates or lists, and reporting those that are not."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Mask
from robust_svm_cli.columns import dates
from robust_svm_cli.columns.spellings import Vocabulary
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import numerals
from robust_svm_cli.io.issues import MAX_SHOWN, quoted
from robust_svm_cli.io.table import DATE, Cells, Chunk, Table, Texts, as_strings, as_texts, count_words

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)
_INFINITIES = {"inf": math.inf, "-inf": -math.inf}
_CORRECT = (
    "Correct such cells or leave them empty, or name them with --missing, "
    "or leave the column out with --ignore."
)
_CHECK_MARK, _MAY_BE_CODES = "Check --decimal too.", "To train on it as categories, use --categorical."
_NAME_THE_ORDER, _CHECK_ORDER = "Say which with --date-order dmy or mdy.", "Check --date-order too."
_NAME_THE_MARK = (
    "Write such numbers without a thousands separator, or say which is the decimal mark, with --decimal . or "
    "--decimal ,"
)


class Piece(NamedTuple):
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
        if isinstance(cells, Texts) or cells.ndim == 2:
            return self._finite(self._parse(as_texts(cells), unit, flags))
        return self._finite(cells)

    def moments(self, day_first: bool | None) -> Floats:
        """Dates as seconds since 1970. Without an order of day and month, the cells must show theirs."""
        if not isinstance(self.cells, Texts) and self.table.declared.get(self.position) == DATE:
            return self.cells
        texts = as_texts(self.cells)
        day_first = self.table.day_first if self.table.day_first is not None else day_first
        if day_first is None and (day_first := dates.day_comes_first(texts.words[: dates.SAMPLE])) is None:
            unclear = [dates.is_ambiguous(word) for word in texts.words]
            self.report(texts.spread(unclear, bool), "could be either of two dates", _NAME_THE_ORDER)
        parsed = dates.all_seconds(texts.words, bool(day_first))
        bad = np.isnan(parsed)
        bad[bad] = [not numerals.is_missing(texts.words[at].strip(".-")) for at in np.flatnonzero(bad)]
        like = "31/12/2020" if day_first else "12/31/2020"
        self.report(
            bad[texts.codes], f"is not a date like 2020-12-31 or {like}", f"{_CORRECT} {_CHECK_ORDER}"
        )
        return parsed[texts.codes]

    @property
    def zone(self) -> str:
        """What `dates.zone_of` says of the dates."""
        words = self.cells.words[: dates.SAMPLE] if isinstance(self.cells, Texts) else None
        return self.table.zones.get(self.position, "none") if words is None else dates.zone_of(words)

    def lists(self, width: int) -> Floats:
        """A row of `width` numbers for each cell."""
        if not isinstance(self.cells, Texts) and self.cells.shape[1:] == (width,):
            return self._finite(self.cells)
        texts, empty = as_texts(self.cells), [math.nan] * width
        rows = [
            empty if numerals.is_missing(w) or w == "[]" else numerals.parse_list(w) or []
            for w in texts.words
        ]
        bad = texts.spread([len(row) != width for row in rows], bool)
        self.report(bad, f"is not a list of {width:,} numbers", _CORRECT)
        return self._finite(texts.spread([row if len(row) == width else empty for row in rows], np.float64))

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

    def _finite(self, numbers: Floats) -> Floats:
        if (infinite := np.isinf(numbers)).any():
            self.report(
                np.asarray(infinite.reshape(len(numbers), -1).any(axis=1)), "is not a finite number", _CORRECT
            )
            return np.where(infinite, np.nan, numbers)
        return numbers

    def _parse(self, cells: Texts, unit: str, flags: bool) -> Floats:
        words = [numerals.without_unit(word, unit) for word in cells.words]
        mark = self.table.given_mark or self.mark or shown_mark(self.table, words)
        if mark is None:
            # Among decimal points, 1,450 has a thousands separator. Among commas, 1.450 may be foreign.
            mark = self.table.evident_mark or self.table.trained_mark or "."
            is_shown = mark == self.table.trained_mark or self.table.evident_mark == "."
            unclear = [not is_shown and mark not in word and numerals.is_ambiguous(word) for word in words]
            self.report(cells.spread(unclear, bool), "could be either of two numbers", _NAME_THE_MARK)
        parsed = [_number(word, mark, flags) for word in words]
        if None in parsed:
            strays = [word for word, number in zip(words, parsed, strict=True) if number is None]
            advice = f"{_CORRECT} {_CHECK_MARK if numerals.evident_mark(strays) else _MAY_BE_CODES}"
            self.report(cells.spread([number is None for number in parsed], bool), "is not a number", advice)
        return cells.spread(parsed, np.float64)


def shown_mark(table: Table, words: Collection[str]) -> str | None:
    """A column may have another decimal mark than its file, but not one that changes how some cells read."""
    mark = numerals.evident_mark(words)
    is_foreign = mark == "," and table.evident_mark == "."
    return None if is_foreign and 2 * sum(map(numerals.is_ambiguous, words)) > len(words) else mark


def blanked(table: Table, chunk: Chunk, missing: Mapping[str, Sequence[str]], label: int | None) -> Chunk:
    """Make the cells that the user calls missing empty. A number named for all columns may be a class."""
    if not missing:
        return chunk
    columns, everywhere = [], missing.get("", ())
    for position, cells in enumerate(chunk.columns):
        words = [word for word in everywhere if position != label or numerals.parse_either(word) is None]
        words += missing.get(table.names[position], ())
        if words and isinstance(cells, Texts):
            known = Vocabulary(words)
            cells = Texts([word if known.find(word) is None else "" for word in cells.words], cells.codes)
        elif words and not isinstance(cells, Texts):
            cells = blanked_numbers(cells, missing_codes(words, table.declared.get(position) == DATE))
        columns.append(cells)
    rows = chunk.sparse and replace(
        chunk.sparse, values=blanked_numbers(chunk.sparse.values, missing_codes(everywhere), True)
    )
    return Chunk(chunk.rows, columns, rows)


def missing_codes(words: Sequence[str], are_dates: bool = False) -> Floats:
    """The seconds or numbers that these words stand for, the latter also in single precision."""
    read = partial(dates.seconds, day_first=False) if are_dates else numerals.parse_either
    exact = np.array(
        [code for word in words if (code := _INFINITIES.get(word.lower()) or read(word)) is not None]
    )
    with np.errstate(over="ignore"):
        return exact if are_dates else np.union1d(exact, exact.astype(np.float32))


def blanked_numbers(numbers: Floats, codes: Floats, sparse: bool = False) -> Floats:
    if sparse and 0 in codes:
        raise InputError("0 cannot be missing in sparse data, where it is every cell that is not written")
    return np.where(np.isin(numbers, codes), np.nan, numbers)


def no_rows(table: Table) -> InputError:
    table.problems.raise_if_any()
    hint = "; if its only line is a row, use --no-header" if table.sample == [] and table.named else ""
    return InputError(f"{table.name} has no data rows{hint}")


def summary_column(chunks: Sequence[Chunk]) -> int | None:
    """The column in which the last row says that it is a spreadsheet's line of totals."""
    for position, cells in enumerate(chunks[-1].columns):
        word = cells.words[cells.codes[-1]] if isinstance(cells, Texts) else ""
        if _SUMMARY.fullmatch(word) and count_words(chunk.columns[position] for chunk in chunks)[word] == 1:
            return position
    return None


def _number(word: str, mark: str, flags: bool) -> float | None:
    if flags and word.lower() in numerals.FLAGS:
        return numerals.FLAGS[word.lower()]
    number = numerals.parse(word, mark)
    return math.nan if number is None and numerals.is_missing(word) else number
