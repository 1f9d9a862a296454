"""What a column holds, judged from all of its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns import dates, spellings
from robust_svm_cli.columns.cells import Piece, shown_mark
from robust_svm_cli.io import names, numerals
from robust_svm_cli.io.table import (
    CATEGORY,
    DATE,
    FLAG,
    NUMBER,
    VECTOR,
    WORDS,
    Cells,
    Chunk,
    Table,
    Texts,
    count_words,
)

# Whether a column holds dates, lists or prose shows in this many of its distinct texts.
_TEXTS_EXAMINED = 200
# Prose has this many words to a cell. Names may have as many, up to the second figure.
# A column that is alone beside the label needs one word fewer.
_MIN_WORDS, _MAX_WORDS_OF_A_NAME = 3, 5
_COMMON = 0.02  # of the texts have a word that can tell something
# With no more distinct texts than this, long ones are the answers of a form.
_MAX_ANSWERS = 100
# Whole numbers beside this share of texts like "ZX 7001" are codes too, such as tickets and invoices.
_CODE, _MIN_CODES = re.compile(r"[^\W\d].*\d.*"), 0.05
_IDEOGRAPH = re.compile("[\u3040-\u9fff]")
# A scale such as 1, 2, 3, 4+ has few steps, and its words are a regular part of the column.
_MAX_SCALE_STEPS, _MIN_WORD_SHARE, _MIN_WORD_COUNT = 15, 0.1, 3
# Spreadsheet errors and infinities are faults in a numeric column, however many.
_NEVER_A_CATEGORY = re.compile(r"#.*[!?]|[-+]?inf(inity)?", re.IGNORECASE)
# Numbers with more distinct values than this are classes only if they are whole and all recur.
_FEW_VALUES = 20
# Ids tolerate a few repeats, as when a row was entered twice, and dates a few faulty cells.
_MOST = 0.9


class Profile:
    """Everything is worked out on first use; plain numeric columns are never counted."""

    def __init__(self, table: Table, chunks: Sequence[Chunk], position: int) -> None:
        self.table, self.position, self._chunks = table, position, chunks
        self.name = table.names[position]
        self.parts: list[Cells] = [chunk.columns[position] for chunk in chunks]
        self._texts = [part for part in self.parts if isinstance(part, Texts)]
        self._numbers = [part for part in self.parts if not isinstance(part, Texts)]

    @property
    def declared(self) -> str | None:
        return self.table.declared.get(self.position)

    def pieces(self) -> list[Piece]:
        return [Piece(self.table, chunk, self.position, self.mark) for chunk in self._chunks]

    @cached_property
    def words(self) -> Counter[str]:
        """The cells that were read as text and are not missing."""
        counts = count_words(self._texts)
        for word in numerals.missing_among(counts):
            del counts[word]
        return counts

    @cached_property
    def is_empty(self) -> bool:
        return not self.words and all(np.isnan(part).all() for part in self._numbers)

    @cached_property
    def unit(self) -> str:
        return "" if self._are_digits else numerals.shared_unit(self.words)

    @cached_property
    def _are_digits(self) -> bool:
        """As a million ids often are. Such a column skips the slow rules for numbers."""
        return all(map(str.isdecimal, self.words))

    def some_words(self, most: int) -> list[str]:
        return list(islice(self.words, 0, None, len(self.words) // most + 1))

    @cached_property
    def examined(self) -> list[str]:
        return self.some_words(_TEXTS_EXAMINED)

    @cached_property
    def _parsed(self) -> dict[str, float | None]:
        if self._are_digits:
            return dict(zip(self.words, map(float, self.words), strict=True))
        return {word: numerals.parse_either(numerals.without_unit(word, self.unit)) for word in self.words}

    @property
    def kind(self) -> str:
        return self.declared if self.declared in (CATEGORY, DATE, WORDS) else self._evident_kind

    @cached_property
    def _evident_kind(self) -> str:
        if any(part.ndim == 2 for part in self._numbers):
            return VECTOR
        if self._are_digits or not all(np.isnan(part).all() for part in self._numbers):
            return NUMBER
        if all(word.lower() in numerals.FLAGS for word in self.words):
            return FLAG
        some = self.examined
        # Unlike lists, the bins [0, 5] and [5, 10] recur.
        if self._is_varied and sum(bool(numerals.parse_list(word)) for word in some) > _MOST * len(some):
            return VECTOR
        if sum(map(dates.is_date, some)) > _MOST * len(some):
            return DATE
        unit = numerals.shared_unit(Counter(some))
        has_numbers = any(
            numerals.parse_either(numerals.without_unit(word, unit)) is not None for word in some
        )
        if (has_numbers or len(some) == len(self.words)) and self._is_numbers:
            return NUMBER
        return WORDS if self._is_varied and self._is_prose else CATEGORY

    @property
    def _is_varied(self) -> bool:
        return len(self.words) > min(self.words.total() / 2, _MAX_ANSWERS)

    @property
    def _is_prose(self) -> bool:
        # A Chinese or Japanese word has about two characters.
        cells = " ".join(self.examined)
        length = (len(cells.split()) + len(_IDEOGRAPH.findall(cells)) / 2) / len(self.examined)
        if length >= _MAX_WORDS_OF_A_NAME or len(self.table.names) <= 2:
            return length >= _MIN_WORDS - 1
        title = self.table.titles[self.position]
        if not title or names.is_personal_name(title):
            return False
        # Short texts are keys, unless most have a word that many others have, but not all.
        texts = [set(text.lower().split()) for text in self.some_words(10 * _TEXTS_EXAMINED)]
        rows = Counter(word for words in texts for word in words)
        common = {word for word, count in rows.items() if _COMMON < count / len(texts) < _MOST and count > 2}
        return length >= _MIN_WORDS and 2 * sum(not common.isdisjoint(words) for words in texts) > len(texts)

    @cached_property
    def placeholders(self) -> tuple[str, ...]:
        """Words that recur among numbers, such as T for a trace. Any other is a fault."""
        words = (
            word
            for word, number in self._parsed.items()
            if number is None and self.words[word] >= _MIN_WORD_COUNT
        )
        return tuple(
            sorted(w for w in words if not (_NEVER_A_CATEGORY.fullmatch(w) or w.lower() in numerals.FLAGS))
        )

    @property
    def _is_numbers(self) -> bool:
        strays = [word for word, number in self._parsed.items() if number is None]
        counts = [self.words[word] for word in strays if not _NEVER_A_CATEGORY.fullmatch(word)]
        share = sum(counts) / self.words.total()
        steps = [count for count in counts if count >= _MIN_WORD_COUNT]
        is_regular = len(steps) > 1 or sum(steps) >= _MIN_WORD_SHARE * self.words.total()
        is_scale = is_regular and len(self.words) <= _MAX_SCALE_STEPS
        # However often one word such as "unknown" appears among many numbers, they are still numbers.
        mostly_numbers = share <= 0.5 or len(self.words) - len(strays) > _FEW_VALUES * len(strays)
        are_codes = sum(map(bool, map(_CODE.fullmatch, strays))) > max(
            2, _MIN_CODES * len(self.words)
        ) and not any((number or 0) % 1 for number in self._parsed.values())
        return mostly_numbers and not is_scale and not are_codes

    @property
    def mixes_numbers_and_words(self) -> bool:
        return self.declared is None and any(
            numerals.parse_either(word) is not None for word in self.examined
        )

    @cached_property
    def day_first(self) -> bool | None:
        given = self.table.day_first
        return dates.day_comes_first(self.some_words(dates.SAMPLE)) if given is None else given

    def times(self) -> Floats:
        """The column as the order of the rows."""
        is_date = self.declared == DATE or self._evident_kind == DATE
        parts = []
        for piece in self.pieces():
            reported = len(self.table.problems)
            parts.append(piece.moments(self.day_first) if is_date else piece.numbers(self.unit))
            if len(self.table.problems) == reported:
                piece.report(np.isnan(parts[-1]), "is not a time", "Give every row a date or a number.")
        return np.concatenate(parts)

    @cached_property
    def mark(self) -> str | None:
        return shown_mark(self.table, [numerals.without_unit(word, self.unit) for word in self.words])

    @cached_property
    def tally(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values, and how often each occurs."""
        if self.kind != NUMBER:
            counts: Counter[str] = Counter()
            for word, count in (self.words or count_words(self.parts)).items():
                counts[spellings.folded(word)] += count
            return np.array(sorted(counts), dtype=object), np.array(list(counts.values()), dtype=int)
        written = np.repeat(np.array(list(self._parsed.values()), dtype=float), list(self.words.values()))
        numbers = np.concatenate([*self._numbers, written])
        return np.unique(numbers[np.isfinite(numbers)], return_counts=True)

    @property
    def distinct(self) -> int:
        return len(self.tally[0])

    @property
    def is_whole(self) -> bool:
        """Most measurements show a fraction at once, and need not be counted."""
        if self.kind != NUMBER or any((part[:_TEXTS_EXAMINED] % 1 > 0).any() for part in self._numbers[:1]):
            return False
        return not (self.tally[0] % 1).any()

    @property
    def is_distinct_by_row(self) -> bool:
        if self.kind == NUMBER and not (self._are_digits and not self._numbers):
            return self.is_whole and self.distinct > max(_MOST * self.tally[1].sum(), 1)
        least = max(_MOST * self.words.total(), 1 if self.kind == NUMBER else 2)
        return self.kind in (NUMBER, CATEGORY, WORDS) and len(self.words) > least

    @property
    def is_continuous(self) -> bool:
        if self.kind != NUMBER:
            return False
        counts = self.tally[1]
        if self.distinct > _FEW_VALUES:
            return not self.is_whole or int((counts <= 2).sum()) > 2
        return self.distinct > max(counts.sum() / 2, _FEW_VALUES / 2 if self.is_whole else 3)

    @property
    def could_be_classes(self) -> bool:
        is_varied = self.kind != NUMBER and self.distinct > max(self.words.total() / 2, _FEW_VALUES)
        if self.kind in (DATE, VECTOR) or is_varied:
            return False
        return self.distinct > 1 and not self.is_continuous

    @property
    def character(self) -> object:
        """Equal for columns that look alike, such as the answers of one questionnaire."""
        if self.kind != NUMBER or self.distinct <= 2:
            return tuple(self.tally[0])
        return "few values" if self.distinct <= _FEW_VALUES else "many values"


def profiles_of(table: Table, chunks: Sequence[Chunk]) -> list[Profile]:
    return [Profile(table, chunks, position) for position in range(len(table.names))]
