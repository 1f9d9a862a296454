"""What a column holds, judged from all of its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from robust_svm_cli.columns import spellings
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.io import numerals
from robust_svm_cli.io.table import Cells, Chunk, Table, Texts, count_words

NUMBER, FLAG, TEXT = "number", "flag", "text"
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|\d\d?[ -][A-Za-z]{3,9}[ -](\d\d){1,2})"
    r"([ T]\d\d?:\d\d.*)?"
)
# A scale such as 1, 2, 3, 4+ has few steps, and its words are a regular part of the column.
_MAX_SCALE_STEPS, _MIN_WORD_SHARE, _MIN_WORD_COUNT = 12, 0.1, 3
# Spreadsheet errors, infinities and accountants' negatives are faults in a numeric column, however many.
_NEVER_A_CATEGORY = re.compile(r"#.*[!?]|[-+]?inf(inity)?|\([\d.,]+\)|[\d.,]+-", re.IGNORECASE)
# Numbers with more distinct values than this are classes only if they are whole and all recur.
_FEW_VALUES = 20
# Ids tolerate a few repeats, as when a row was entered twice.
_MIN_DISTINCT_SHARE = 0.9


class Profile:
    """Everything is worked out on first use; plain numeric columns are never counted."""

    def __init__(self, table: Table, chunks: Sequence[Chunk], position: int) -> None:
        self.table, self.name, self._chunks, self._position = table, table.names[position], chunks, position
        self.parts: list[Cells] = [chunk.columns[position] for chunk in chunks]
        self._texts = [part for part in self.parts if isinstance(part, Texts)]
        self._numbers = [part for part in self.parts if not isinstance(part, Texts)]

    def pieces(self) -> list[Piece]:
        return [Piece(self.table, chunk, self._position, self.mark) for chunk in self._chunks]

    @cached_property
    def words(self) -> Counter[str]:
        """The cells that were read as text and are not missing."""
        counts = count_words(self._texts)
        return Counter({word: count for word, count in counts.items() if not numerals.is_missing(word)})

    @cached_property
    def is_empty(self) -> bool:
        return not self.words and all(np.isnan(part).all() for part in self._numbers)

    @cached_property
    def unit(self) -> str:
        return numerals.shared_unit(self.words)

    @cached_property
    def _parsed(self) -> dict[str, float | None]:
        return {word: numerals.parse_either(numerals.without_unit(word, self.unit)) for word in self.words}

    @cached_property
    def kind(self) -> str:
        if self._numbers or not self.words:
            return NUMBER
        if all(word.lower() in numerals.FLAGS for word in self.words):
            return FLAG
        strays = [word for word, number in self._parsed.items() if number is None]
        counts = [self.words[word] for word in strays if not _NEVER_A_CATEGORY.fullmatch(word)]
        share = sum(counts) / self.words.total()
        is_regular = share >= _MIN_WORD_SHARE and min(counts) >= _MIN_WORD_COUNT
        is_scale = is_regular and len(self.words) <= _MAX_SCALE_STEPS
        # However often one word such as "unknown" appears among many numbers, they are still numbers.
        mostly_numbers = share <= 0.5 or len(self.words) - len(strays) > _FEW_VALUES * len(strays)
        return NUMBER if mostly_numbers and not is_scale else TEXT

    @property
    def mixes_numbers_and_words(self) -> bool:
        return self.kind == TEXT and any(number is not None for number in self._parsed.values())

    @cached_property
    def mark(self) -> str | None:
        return numerals.evident_mark(numerals.without_unit(word, self.unit) for word in self.words)

    @cached_property
    def _tally(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values, and how often each occurs."""
        if self.kind != NUMBER:
            counts = Counter(map(spellings.folded, self.words))  # Only numbers are judged by their counts.
            return np.array(sorted(counts), dtype=object), np.array(list(counts.values()), dtype=int)
        written = np.repeat(np.array(list(self._parsed.values()), dtype=float), list(self.words.values()))
        numbers = np.concatenate([*self._numbers, written])
        return np.unique(numbers[np.isfinite(numbers)], return_counts=True)

    @property
    def distinct(self) -> int:
        return len(self._tally[0])

    @property
    def is_whole(self) -> bool:
        return self.kind == NUMBER and not (self._tally[0] % 1).any()

    @property
    def is_distinct_by_row(self) -> bool:
        if self.kind == NUMBER:
            return self.is_whole and self.distinct > max(_MIN_DISTINCT_SHARE * self._tally[1].sum(), 1)
        return self.kind == TEXT and len(self.words) > max(_MIN_DISTINCT_SHARE * self.words.total(), 2)

    @property
    def is_dates(self) -> bool:
        return self.kind == TEXT and all(map(_DATE.fullmatch, self.words))

    @property
    def is_continuous(self) -> bool:
        if self.kind != NUMBER:
            return False
        counts = self._tally[1]
        if self.distinct > _FEW_VALUES:
            return not self.is_whole or (counts <= 2).sum() > 2
        return self.distinct > max(counts.sum() / 2, _FEW_VALUES / 2 if self.is_whole else 3)

    @property
    def could_be_classes(self) -> bool:
        if self.kind == TEXT and (self.is_dates or self.distinct > max(self.words.total() / 2, _FEW_VALUES)):
            return False
        return self.distinct > 1 and not self.is_continuous

    @property
    def character(self) -> object:
        """Equal for columns that look alike, such as the answers of one questionnaire."""
        if self.kind != NUMBER or self.distinct <= 2:
            return tuple(self._tally[0])
        return "few values" if self.distinct <= _FEW_VALUES else "many values"


def profiles_of(table: Table, chunks: Sequence[Chunk]) -> list[Profile]:
    return [Profile(table, chunks, position) for position in range(len(table.names))]
