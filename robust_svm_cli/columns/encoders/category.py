"""A column of categories is one feature for each."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.encoders.base import Encoder
from robust_svm_cli.columns.encoders.findings import UNSEEN, Findings
from robust_svm_cli.columns.encoders.missing import MIN_GAPS
from robust_svm_cli.columns.spellings import Vocabulary, are_codes, in_order, usual_spellings
from robust_svm_cli.io import limits, numerals
from robust_svm_cli.io.issues import counted, quoted, some_of, the_column
from robust_svm_cli.io.table import CATEGORY, SparseRows, as_texts, count_words

if TYPE_CHECKING:
    from robust_svm_cli.columns.profile import Profile

_MISSING, _UNSEEN = -2, -1
# A category with fewer rows can only be learnt by heart.
_MIN_ROWS = 3
# A few rare categories keep their own features: they cost little, and a new one is then still an event.
_MIN_POOLED, _MIN_POOLED_SHARE = 10, 0.01


@dataclass(frozen=True)
class Category(Encoder):
    categories: tuple[str, ...]  # with "" last, if being missing is one
    fill: int  # the category of a missing cell: "", or else the commonest
    pooled: bool = False  # whether one more feature stands for all rare and unseen categories
    spellings: tuple[str, ...] = ()  # the others that training had
    is_textual = True

    @classmethod
    def fit(cls, profile: Profile, notes: list[str]) -> Self | None:
        column, cells = the_column(profile.name), count_words(profile.parts)
        counts = Counter({word: count for word, count in cells.items() if not numerals.is_missing(word)})
        has_codes = are_codes(counts)
        for word in sorted(cells.keys() - counts.keys()):
            if word.lower() == "none" or (word == "NA" and has_codes):
                counts[word] = cells[word]
                notes.append(f"{quoted(word)} in {column} is a category, not a missing cell")
        if profile.mixes_numbers_and_words:
            notes.append(f"{column} mixes numbers and words, so each value is a category")
        totals: Counter[str] = Counter()
        usual = {word: word for word in counts} if profile.declared == CATEGORY else usual_spellings(counts)
        for word, spelling in usual.items():
            totals[spelling] += counts[word]
        if slips := tuple(word for word in usual if usual[word] != word):
            merged = some_of([f"{quoted(word)} as {quoted(usual[word])}" for word in slips], 3)
            notes.append(f"rare spellings in {column} are read as the common one: {merged}")
        ranked = sorted(totals, key=lambda word: (-totals[word], word))
        common = [word for word in ranked[: limits.MAX_CATEGORIES] if totals[word] >= _MIN_ROWS]
        rare = ranked[len(common) :]
        pooled = len(ranked) > limits.MAX_CATEGORIES or (
            len(rare) >= _MIN_POOLED
            and sum(map(totals.__getitem__, rare)) >= _MIN_POOLED_SHARE * cells.total()
        )
        has_gaps = cells.total() - counts.total() >= MIN_GAPS
        if not (categories := in_order(common if pooled else ranked) + [""] * has_gaps):
            return None
        if pooled:
            share = sum(map(totals.__getitem__, rare)) / cells.total()
            notes.append(
                f"{counted(len(rare), 'rare value')} of {column} ({share:.0%} of rows) count as one category"
            )
        fill = categories.index("" if has_gaps else ranked[0])
        return cls(profile.name, tuple(categories), fill, pooled, slips[: limits.MAX_CATEGORIES])

    def transform(self, piece: Piece, findings: Findings) -> SparseRows:
        texts, other = as_texts(piece.cells), len(self.categories) if self.pooled else _UNSEEN
        per_word = [self._vocabulary.code(word, _MISSING, other) for word in texts.words]
        codes = texts.spread(per_word, np.intp)
        missing, known = codes == _MISSING, codes != _UNSEEN
        codes[missing] = self.fill
        if self.categories[self.fill]:
            findings.filled[self.name] += int(missing.sum())
        if not known.all():
            findings.add(self.name, UNSEEN, ~known, quoted(texts.words[texts.codes[known.argmin()]]))
        return SparseRows(known.astype(np.intp), codes[known], np.ones(known.sum()))

    def describe(self, features: dict[int, float]) -> str:
        if not features:
            return "an unseen category"
        return (
            "a rare category"
            if min(features) == len(self.categories)
            else self.categories[min(features)] or "missing"
        )

    @property
    def feature_names(self) -> list[str]:
        ends = [f"={category}" if category else " is missing" for category in self.categories]
        return [self.name + end for end in ends + [" is rare"] * self.pooled]

    @property
    def is_consistent(self) -> bool:
        return self.fill in range(len(self.categories))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.categories)
