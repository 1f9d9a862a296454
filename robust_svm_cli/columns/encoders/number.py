"""A number, a duration or a true/false flag is one feature."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.encoders.base import Encoder
from robust_svm_cli.columns.encoders.findings import Findings
from robust_svm_cli.io.issues import quoted, the_column
from robust_svm_cli.io.table import DURATION, FLAG

if TYPE_CHECKING:
    from robust_svm_cli.columns.profile import Profile

SECONDS = "seconds"


@dataclass(frozen=True)
class Number(Encoder):
    unit: str = ""  # written beside every number in training, such as "%" or "kg"
    flag: bool = False

    @classmethod
    def fit(cls, profile: "Profile", notes: list[str]) -> Self:
        unit = SECONDS if profile.declared == DURATION else profile.unit
        if unit:
            notes.append(f"{the_column(profile.name)} is read as numbers in {quoted(unit)}")
        return cls(profile.name, unit, profile.kind == FLAG)

    def transform(self, piece: Piece, findings: Findings) -> Floats:
        return piece.numbers(self.unit, flags=True)

    def describe(self, features: dict[int, float]) -> str:
        return str(bool(features)).lower() if self.flag else f"{features.get(0, 0):.10g} {self.unit}".strip()

    @property
    def unscaled(self) -> list[bool]:
        return [self.flag]
