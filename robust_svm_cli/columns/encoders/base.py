"""What every encoder has."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.encoders.findings import Findings
from robust_svm_cli.io.table import SparseRows

if TYPE_CHECKING:
    from robust_svm_cli.columns.profile import Profile


@dataclass(frozen=True)
class Encoder:
    name: str
    # Whether `transform` gives SparseRows, from cells that keep their spelling.
    is_textual: ClassVar[bool] = False

    @classmethod
    def fit(cls, profile: Profile, notes: list[str]) -> Self | None:
        """None if nothing can be learnt from the column."""
        raise NotImplementedError

    def transform(self, piece: Piece, findings: Findings) -> Floats | SparseRows:
        """The features of each row, with NaN for a missing number. A lone feature may be a vector."""
        raise NotImplementedError

    def describe(self, features: dict[int, float]) -> str:
        """The cell, from those of its features that are not 0."""
        raise NotImplementedError

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    @property
    def unscaled(self) -> list[bool]:
        """For each feature, whether it has a natural size, which scaling would distort."""
        return [self.is_textual] * len(self.feature_names)

    @property
    def is_consistent(self) -> bool:
        return True
