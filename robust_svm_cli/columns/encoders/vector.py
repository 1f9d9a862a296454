"""A list of numbers, such as an embedding, is one feature for each element."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.encoders.base import Encoder
from robust_svm_cli.columns.encoders.findings import Findings
from robust_svm_cli.io import limits, numerals
from robust_svm_cli.io.table import Texts

if TYPE_CHECKING:
    from robust_svm_cli.columns.profile import Profile

_ROWS_MEASURED = 200


@dataclass(frozen=True)
class Vector(Encoder):
    width: int
    # An embedding has a length near 1 and a geometry of its own. Other lists are scaled like any numbers.
    is_embedding: bool

    @classmethod
    def fit(cls, profile: Profile, notes: list[str]) -> Self | None:
        rows: list[list[float] | None] = []
        for part in profile.parts:
            if len(rows) >= _ROWS_MEASURED:
                break
            if isinstance(part, Texts):
                rows += filter(None, map(numerals.parse_list, part.words[:_ROWS_MEASURED]))
            elif part.ndim == 2:
                rows += part[~np.isnan(part).all(axis=1)][:_ROWS_MEASURED].tolist()
        lists = [row for row in rows if row]
        if not lists or 2 * (usual := Counter(map(len, lists)).most_common(1)[0])[1] <= len(lists):
            return None
        limits.check_columns(profile.table.name, usual[0])
        length = np.median([math.hypot(*np.nan_to_num(row)) for row in lists])
        return cls(profile.name, usual[0], bool(0.9 < length < 1.1))

    def transform(self, piece: Piece, findings: Findings) -> Floats:
        return piece.lists(self.width)

    def describe(self, features: dict[int, float]) -> str:
        first = ", ".join(f"{features.get(index, 0):.3g}" for index in range(min(self.width, 3)))
        return f"[{first}{', ...' * (self.width > 3)}]"

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}[{index}]" for index in range(self.width)]

    @property
    def unscaled(self) -> list[bool]:
        return [self.is_embedding] * self.width

    @property
    def is_consistent(self) -> bool:
        return 0 < self.width <= limits.MAX_COLUMNS
