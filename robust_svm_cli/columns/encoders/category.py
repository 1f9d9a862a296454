"""A column of categories is one feature for each."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns import spellings
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.profile import TEXT, Profile
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits
from robust_svm_cli.io.issues import quoted, the_column
from robust_svm_cli.io.table import as_texts, count_words

UNSEEN = -1


@dataclass(frozen=True)
class Category:
    name: str
    fill: float | None  # for a missing cell: the index of the commonest category
    categories: tuple[str, ...]
    kind: ClassVar[str] = TEXT
    unit: ClassVar[str] = ""

    @classmethod
    def fit(cls, profile: Profile, notes: list[str]) -> "Category":
        counts, column = Counter(profile.words), the_column(profile.name)
        if len(counts) > limits.MAX_CATEGORIES:
            raise InputError(
                f"{profile.table.name}: {column} has {len(counts):,} different texts, over the limit of "
                f"{limits.MAX_CATEGORIES:,} categories; leave it out with --ignore, or group its values"
            )
        for word, count in count_words(profile.parts).items():
            if word.lower() == "none" or (word == "NA" and spellings.are_codes(profile.words)):
                counts[word] = count
                notes.append(f"{quoted(word)} in {column} is a category, not a missing cell")
        if profile.mixes_numbers_and_words:
            notes.append(f"{column} mixes numbers and words, so each value is a category")
        totals: Counter[str] = Counter()
        for word, usual in spellings.usual_spellings(counts).items():
            totals[usual] += counts[word]
        categories = spellings.in_order(totals)
        return cls(profile.name, categories.index(max(categories, key=totals.__getitem__)), tuple(categories))

    def transform(self, piece: Piece) -> Floats:
        """The index of the feature that is 1."""
        texts = as_texts(piece.cells)
        return texts.spread([self._vocabulary.code(word, np.nan, UNSEEN) for word in texts.words], np.float64)

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}={category}" for category in self.categories]

    @property
    def width(self) -> int:
        return len(self.categories)

    @property
    def is_consistent(self) -> bool:
        return self.fill in range(self.width)

    @cached_property
    def _vocabulary(self) -> spellings.Vocabulary:
        return spellings.Vocabulary(self.categories)
