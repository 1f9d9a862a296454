"""nu-SVR with outlier indicators.

    J = 1/2 |f|^2 + C (nu eps + (1/m) sum eta_i [|y_i - g(x_i)| - eps]+)

Dual: minimise 1/2 |f|^2 - sum y_i (a_i - a*_i) with f = sum (a_i - a*_i) K(x_i, .),
0 <= a_i, a*_i <= C eta_i / m, and sum a = sum a* = C nu / 2. The variables are a, then -a*; `cost` is C / m.
"""

from functools import cached_property

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.method.problem import FAR, Evaluation, Problem, Start
from robust_svm_cli.solver.qp import QP, Box

# Residuals are a part of the target's spread, so the tolerance refers to that part.
_SHARE_OF_SPREAD = 0.25


class Regression(Problem):
    def whole_dual(self, eta: Floats) -> QP:
        width, zero, half = self.cost * eta, np.zeros_like(eta), self.cost * self.nu * self.mass / 2
        box = Box(np.concatenate([zero, -width]), np.concatenate([width, zero]), len(eta))
        rows, linear = np.tile(self.every_row, 2), np.tile(-self.targets, 2)
        return QP(box, rows, linear, [half, -half], [1.0, -1.0], _SHARE_OF_SPREAD)

    def offsets(self, fit: Evaluation) -> tuple[float, float]:
        return max(0.0, -fit.margin), fit.intercept

    @cached_property
    def _window(self) -> tuple[Floats, float]:
        """The kept weights of the narrowest run of targets that the budget allows, and its range."""
        order = np.argsort(self.targets, kind="stable")
        order = order[self.weights[order] > 0]
        targets, weights = self.targets[order], self.weights[order]
        through, length = weights.cumsum(), (self.mass - self.budget)
        before = through - weights
        firsts = np.flatnonzero(before <= self.budget + 1e-12 * self.mass)
        lasts = np.minimum(through.searchsorted(before[firsts] + length * (1 - 1e-12)), len(order) - 1)
        best = int(np.argmin(targets[lasts] - targets[firsts]))
        eta = np.zeros(len(self.weights))
        eta[order] = np.clip(before[best] + length - before, 0, weights) * (np.arange(len(order)) >= best)
        return eta, float(targets[lasts[best]] - targets[best])

    @property
    def ceiling(self) -> float:
        """J of f = 0 with the window as its tube. Above it, one leverage row can break the fit."""
        return self.cost * self.nu * self.mass * self._window[1] / 2 if self.budget else np.inf

    def starts(self, gram: Gram) -> list[Start]:
        flat = np.zeros(len(self.weights))
        starts = [Start(self._window[0], flat)]
        if self.budget and not self.bounded and (self.radius > FAR).any():
            starts.append(self.start_from(flat, shuns_far=True))
        if self.budget:
            starts.append(Start(self.weights, flat))
        return starts
