"""The one QP form, in signed variables so that every task shares the unsigned kernel K:

    minimise 1/2 a'Ka + p'a    subject to  lower <= a <= upper,  sum of a over each group = its total.

There are one or two groups, each a contiguous run of variables. Variable j belongs to row rows[j], and
f = sum a_j K(x_rows[j], .). So a, which the code calls alpha, is m y_j times the paper's alpha_j.
"""

from dataclasses import dataclass
from typing import NamedTuple

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.solver import _loops


class Box(NamedTuple):
    """The bounds of some variables. Those before `split` form the first group."""

    lower: Floats
    upper: Floats
    split: int

    @property
    def groups(self) -> list[slice]:
        ends = ((0, self.split), (self.split, len(self.lower)))
        return [slice(start, stop) for start, stop in ends if stop > start]

    def take(self, variables: Indices) -> "Box":
        """`variables` must be sorted."""
        return Box(self.lower[variables], self.upper[variables], int(variables.searchsorted(self.split)))

    def totals(self, alpha: Floats) -> list[float]:
        return [float(alpha[group].sum()) for group in self.groups]

    def repair(self, alpha: Floats, gradient: Floats, totals: list[float]) -> Floats:
        """A feasible point near `alpha`: clipped, with each sum restored where that is cheapest."""
        alpha = alpha.copy()
        for group, total in zip(self.groups, totals, strict=True):
            _loops.restore_total(alpha[group], gradient[group], self.lower[group], self.upper[group], total)
        return alpha

    def level(self, gradient: Floats, group: slice, total: float, sign: float) -> float:
        """The group's multiplier."""
        return _loops.group_level(gradient[group], self.lower[group], self.upper[group], total, sign)


@dataclass(frozen=True)
class QP:
    box: Box
    rows: Indices
    linear: Floats | None  # p; None where it is zero
    totals: list[float]
    signs: list[float]  # of each group's variables
    # The gradient that counts as a score of 1. Where p is zero it is a share of rho.
    unit: float = 1.0
    partial: bool = False  # some rows of a larger QP, whose fixed part is in the gradient only

    @property
    def can_collapse(self) -> bool:
        """Whether f = 0 would be a false solution, and scores are relative to rho."""
        return self.linear is None and not self.partial

    def gradient(self, values: Floats) -> Floats:
        """The gradient, given f at every row."""
        return values.copy() if self.linear is None else values[self.rows] + self.linear

    def multipliers(self, gradient: Floats) -> list[float]:
        """The offset rule: of the optimal thresholds, the one nearest to the rows that carry the mass."""
        parts = zip(self.box.groups, self.totals, self.signs, strict=True)
        return [self.box.level(gradient, group, total, sign) for group, total, sign in parts]

    def margin(self, multipliers: list[float]) -> float:
        """rho, or minus epsilon in regression."""
        return sum(sign * level for sign, level in zip(self.signs, multipliers, strict=True)) / len(
            multipliers
        )

    def fill(self, gradient: Floats) -> Floats:
        """The vertex that would be optimal if this were the final gradient."""
        empty = self.box.lower.copy()
        for group, sign in zip(self.box.groups, self.signs, strict=True):
            if sign < 0:
                empty[group] = self.box.upper[group]
        return self.box.repair(empty, gradient, self.totals)
