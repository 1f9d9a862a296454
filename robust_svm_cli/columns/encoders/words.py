"""Free text is one feature for each word: TF-IDF, with every row of the same length."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import TYPE_CHECKING, Self

import numpy as np

from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.encoders.base import Encoder
from robust_svm_cli.columns.encoders.findings import Findings
from robust_svm_cli.io import numerals
from robust_svm_cli.io.issues import counted, the_column
from robust_svm_cli.io.table import SparseRows, as_texts, count_words

if TYPE_CHECKING:
    from robust_svm_cli.columns.profile import Profile

# Chinese and Japanese have no spaces, so each of their characters is a word.
TOKEN = r"[^\W\u3040-\u9fff]{2,}|[\u3040-\u9fff]"
_SEPARATORS = {code: " " for code in range(128) if not chr(code).isalnum() and chr(code) != "_"}
MAX_WORDS = 50_000
_WORDS_DESCRIBED = 4


@dataclass(frozen=True)
class Words(Encoder):
    words: tuple[str, ...]
    idf: tuple[float, ...]
    length: float = 1.0
    is_textual = True

    @classmethod
    def fit(cls, profile: Profile, notes: list[str]) -> Self | None:
        texts = count_words(profile.parts)
        rows = Counter(chain.from_iterable(list(set(_tokens(text))) * count for text, count in texts.items()))
        ranked = sorted((-count, word) for word, count in rows.items() if re.match(TOKEN, word))
        if not ranked or rows[ranked[0][1]] < 2:
            return None
        words = sorted(word for _, word in ranked[:MAX_WORDS])
        notes.append(f"{the_column(profile.name)} is read as free text: {counted(len(words), 'word')}")
        total = texts.total()
        return cls(
            profile.name, tuple(words), tuple(1 + math.log((1 + total) / (1 + rows[w])) for w in words)
        )

    def transform(self, piece: Piece, findings: Findings) -> SparseRows:
        texts, width = as_texts(piece.cells), len(self.words)
        tokens = list(map(_tokens, texts.words))
        indices = np.fromiter(map(self._indices.get, chain.from_iterable(tokens), repeat(-1)), np.int64)
        owners = np.repeat(np.arange(len(tokens)), list(map(len, tokens)))
        keys, counts = np.unique((owners * width + indices)[indices >= 0], return_counts=True)
        owners, indices = np.divmod(keys, width)
        values = counts * np.array(self.idf)[indices]
        values *= self.length / np.sqrt(np.bincount(owners, values**2))[owners] if len(keys) else 1
        return SparseRows(np.bincount(owners, minlength=len(tokens)), indices, values)[texts.codes]

    def describe(self, features: dict[int, float]) -> str:
        telling = sorted(features, key=features.__getitem__, reverse=True)[:_WORDS_DESCRIBED]
        return " ".join(self.words[index] for index in telling) or "no known word"

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}: {word}" for word in self.words]

    @property
    def is_consistent(self) -> bool:
        return len(self.idf) == len(self.words) > 0 and all(0 < x < 1e3 for x in (*self.idf, self.length))

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}


def _tokens(text: str) -> list[str]:
    """May include single letters, which are no words. Splitting is several times faster than the pattern."""
    text = "" if numerals.is_missing(text) else text.lower()
    return text.translate(_SEPARATORS).split() if text.isascii() else re.findall(TOKEN, text)
