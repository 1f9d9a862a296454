"""A number, a duration or a true/false flag is one feature."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.encoders.base import Encoder
from robust_svm_cli.columns.encoders.findings import Findings
from robust_svm_cli.io.issues import quoted, the_column
from robust_svm_cli.io.table import DURATION, FLAG, as_texts

if TYPE_CHECKING:
    from robust_svm_cli.columns.profile import Profile

SECONDS = "seconds"


@dataclass(frozen=True)
class Number(Encoder):
    unit: str = ""  # written beside every number in training, such as "%" or "kg"
    flag: bool = False
    mark: str = ""  # the decimal mark, if training showed one

    @classmethod
    def fit(cls, profile: Profile, notes: list[str]) -> Self:
        unit = SECONDS if profile.declared == DURATION else profile.unit
        if unit:
            notes.append(f"{the_column(profile.name)} is read as numbers in {quoted(unit)}")
        mark = profile.table.given_mark or profile.mark or profile.table.evident_mark
        return cls(profile.name, unit, profile.kind == FLAG, mark or "")

    def transform(self, piece: Piece, findings: Findings) -> Floats:
        numbers = piece.numbers(self.unit, flags=True)
        # A workbook shows 0.33 as 33%.
        if (
            self.unit == "%"
            and piece.table.is_predicted
            and not any("%" in word for word in as_texts(piece.cells).words)
        ):
            advice = "Write them with % as in training, in a workbook as text."
            piece.report(np.abs(numbers) > 0, "may be a percentage or a fraction", advice)
        return numbers

    def describe(self, features: dict[int, float]) -> str:
        return str(bool(features)).lower() if self.flag else f"{features.get(0, 0):.10g} {self.unit}".strip()

    @property
    def unscaled(self) -> list[bool]:
        return [self.flag]
