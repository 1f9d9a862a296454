"""The one QP form, in signed variables so that every task shares the unsigned kernel K:

    minimise 1/2 b'Kb + p'b    subject to  lower <= b <= upper,  sum of b over each group = its total.

There are one or two groups, each a contiguous run of variables. Variable j belongs to row rows[j], and
f = sum b_j K(x_rows[j], .). A row of average weight has a box of width 1, so f is m times the paper's.
"""

from dataclasses import dataclass
from functools import cached_property

from robust_svm_cli import compiled
from robust_svm_cli.arrays import Floats, Indices


@dataclass(frozen=True)
class Box:
    """The bounds of some variables. Those before `split` form the first group."""

    lower: Floats
    upper: Floats
    split: int

    @cached_property
    def groups(self) -> list[slice]:
        ends = ((0, self.split), (self.split, len(self.lower)))
        return [slice(start, stop) for start, stop in ends if stop > start]

    def take(self, variables: Indices) -> "Box":
        """`variables` must be sorted."""
        return Box(self.lower[variables], self.upper[variables], int(variables.searchsorted(self.split)))

    def totals(self, coef: Floats) -> list[float]:
        return [float(coef[group].sum()) for group in self.groups]

    def repair(self, coef: Floats, gradient: Floats, totals: list[float]) -> Floats:
        """A feasible point near `coef`: clipped, with each sum restored where that is cheapest."""
        coef = coef.copy()
        for group, total in zip(self.groups, totals, strict=True):
            compiled.restore_total(coef[group], gradient[group], self.lower[group], self.upper[group], total)
        return coef

    def level(self, gradient: Floats, group: slice, total: float, sign: float) -> float:
        """The group's multiplier."""
        return compiled.group_level(gradient[group], self.lower[group], self.upper[group], total, sign)


@dataclass(frozen=True)
class QP:
    box: Box
    rows: Indices
    linear: Floats | None  # p; None where it is zero
    totals: list[float]
    signs: list[float]  # of each group's variables
    # The gradient that counts as a score of 1. Where p is zero it is a share of rho.
    unit: float = 1.0
    partial: bool = False  # some rows of a larger program, whose fixed part is in the gradient only

    @property
    def can_collapse(self) -> bool:
        """Whether f = 0 would be a false solution, and scores are relative to rho."""
        return self.linear is None and not self.partial

    def gradient(self, values: Floats) -> Floats:
        """The gradient, given f at every row."""
        return values.copy() if self.linear is None else values[self.rows] + self.linear

    def levels(self, gradient: Floats) -> list[float]:
        """The offset rule: of the optimal thresholds, the one nearest to the rows that carry the mass."""
        parts = zip(self.box.groups, self.totals, self.signs, strict=True)
        return [self.box.level(gradient, group, total, sign) for group, total, sign in parts]

    def margin(self, levels: list[float]) -> float:
        """rho, or minus epsilon in regression."""
        return sum(sign * level for sign, level in zip(self.signs, levels, strict=True)) / len(levels)

    def fill(self, gradient: Floats) -> Floats:
        """The vertex that would be optimal if this were the final gradient."""
        empty = self.box.lower.copy()
        for group, sign in zip(self.box.groups, self.signs, strict=True):
            if sign < 0:
                empty[group] = self.box.upper[group]
        return self.box.repair(empty, gradient, self.totals)
