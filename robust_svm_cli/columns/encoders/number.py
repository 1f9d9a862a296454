"""A number, or a true/false flag, is one feature."""

import math
from dataclasses import dataclass
from typing import ClassVar

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.profile import FLAG, NUMBER, Profile
from robust_svm_cli.io.issues import quoted, the_column


@dataclass(frozen=True)
class Number:
    name: str
    kind: str = NUMBER
    fill: float | None = None  # for a missing cell: the median, set once the column has been read
    unit: str = ""  # written beside every number in training, such as "%" or "kg"
    categories: ClassVar[tuple[str, ...]] = ()
    width: ClassVar[int] = 1

    @classmethod
    def fit(cls, profile: Profile, notes: list[str]) -> "Number":
        if profile.unit:
            notes.append(f"{the_column(profile.name)} is read as numbers in {quoted(profile.unit)}")
        return cls(profile.name, profile.kind, unit=profile.unit)

    def transform(self, piece: Piece) -> Floats:
        return piece.numbers(self.unit, self.kind == FLAG)

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    @property
    def is_consistent(self) -> bool:
        return self.fill is None or math.isfinite(self.fill)
