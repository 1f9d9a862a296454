"""The one QP form, in signed variables so that every task shares the unsigned kernel K:

    minimise 1/2 a'Ka + p'a    subject to  lower <= a <= upper,  sum of a over each group = its total.

f = sum a_j K(x_j, .), so a, which the code calls alpha, is m y_j times the paper's alpha_j. There are one or
two groups, each a run of variables; a second group's variables are negative. Every array has a row for each
problem of a batch.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.solver import _loops


class Box(NamedTuple):
    """The bounds of a batch, or of one block of one problem. Variables before `split` are the first group."""

    lower: Floats
    upper: Floats
    split: int

    @property
    def groups(self) -> list[slice]:
        size = self.lower.shape[-1]
        return [slice(0, self.split), slice(self.split, size)][: 1 + (self.split < size)]

    def of(self, problem: int) -> Box:
        return Box(self.lower[problem], self.upper[problem], self.split)

    def take(self, variables: Indices) -> Box:
        """Of one problem. `variables` must be sorted."""
        split = int(variables.searchsorted(self.split))
        return Box(self.lower[variables], self.upper[variables], split or len(variables))

    def totals(self, alpha: Floats) -> Floats:
        return np.add.reduceat(alpha, [group.start for group in self.groups], axis=-1)

    def repair(self, alpha: Floats, gradient: Floats, totals: Floats, which: Indices | None = None) -> Floats:
        """Make `alpha` feasible, in place: clip it, and restore each sum where that is cheapest."""
        if alpha.ndim == 1:
            box = Box(self.lower[None], self.upper[None], self.split)
            return box.repair(alpha[None], gradient[None], totals[None])[0]
        which, items = np.arange(len(alpha)) if which is None else which, np.empty((2, alpha.shape[1] + 1))
        _loops.repair(which, alpha, gradient, tuple(self), totals, items)
        return alpha


@dataclass(frozen=True)
class QP:
    box: Box
    linear: Floats | None  # p; None where it is zero
    totals: Floats  # problems x groups
    # The gradient that counts as a score of 1. Where p is zero it is a share of rho.
    unit: float = 1.0
    partial: bool = False  # some rows of a larger QP, whose fixed part is in the gradient only

    @property
    def can_collapse(self) -> bool:
        """Whether f = 0 would be a false solution, and scores are relative to rho."""
        return self.linear is None and not self.partial

    def gradient(self, values: Floats) -> Floats:
        """The gradient, given f at every row."""
        if self.linear is None:
            return values.copy()
        return np.tile(values, self.linear.shape[1] // values.shape[1]) + self.linear

    def multipliers(self, gradient: Floats) -> Floats:
        """The offset rule: of the optimal thresholds, the one nearest to the rows that carry the mass."""
        (count, size), inside = gradient.shape, (self.box.lower + self.box.upper) / 2
        out = np.empty_like(self.totals), np.empty(count), np.empty(count)
        point, items = (inside, gradient, inside, np.zeros(count)), np.empty((2, size + 1))
        _loops.check(np.arange(count), point, tuple(self.box), self.totals, out, items)
        return out[0]

    def fill(self, gradient: Floats) -> Floats:
        """The vertex that would be optimal if this were the final gradient."""
        lower, upper, split = self.box
        return self.box.repair(np.hstack([lower[:, :split], upper[:, split:]]), gradient, self.totals)

    def centre(self) -> Floats:
        """The point at which each group's variables fill equal shares of their room."""
        rooms = self.box.lower + self.box.upper
        sizes = [group.stop - group.start for group in self.box.groups]
        return rooms * np.repeat(self.totals / self.box.totals(rooms), sizes, axis=1)


def margin(multipliers: Floats) -> Floats:
    """rho, or minus epsilon in regression."""
    return multipliers[:, 0] if multipliers.shape[1] == 1 else (multipliers[:, 0] - multipliers[:, 1]) / 2
