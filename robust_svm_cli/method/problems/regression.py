"""nu-SVR with outlier indicators.

    J = 1/2 |f|^2 + C (nu eps + (1/m) sum eta_i [|y_i - g(x_i)| - eps]+)

Dual: minimise 1/2 |f|^2 - sum y_i (a_i - a*_i) with f = sum (a_i - a*_i) K(x_i, .),
0 <= a_i, a*_i <= C eta_i / m, and sum a = sum a* = C nu / 2. The variables are a, then -a*; `cost` is C / m.
"""

from functools import cached_property

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.kernels.windows import Windows
from robust_svm_cli.method.problem import FAR, Evaluation, Problem, Start
from robust_svm_cli.solver.qp import QP, Box

# Residuals are a part of the target's spread, so the tolerance refers to that part.
_SHARE_OF_SPREAD = 0.25


class Regression(Problem):
    def whole_dual(self, eta: Floats) -> QP:
        width, zero, half = self.cost[:, None] * eta, np.zeros(eta.shape), self.cost * self.nu * self.mass / 2
        box = Box(np.hstack([zero, -width]), np.hstack([width, zero]), self.split)
        return QP(box, self._linear, half[:, None] * [1, -1], _SHARE_OF_SPREAD)

    @cached_property
    def _linear(self) -> Floats:
        return np.tile(-self.targets, 2)

    def offsets(self, fit: Evaluation) -> tuple[Floats, Floats]:
        return np.maximum(0.0, -fit.margin), fit.intercept

    @cached_property
    def _narrowest(self) -> list[tuple[Floats, float]]:
        return list(map(_window, self.targets, self.weights, self.budget, strict=True))

    @property
    def ceiling(self) -> Floats | None:
        """J of f = 0 with the window as its tube. Above it, one leverage row can break the fit."""
        if not self.budget.any():
            return None
        return self.cost * self.nu * self.mass * [width for _, width in self._narrowest] / 2

    def starts(self, windows: Windows) -> list[Start]:
        flat = np.zeros(self.weights.shape)
        starts = [Start(np.array([eta for eta, _ in self._narrowest]), flat)]
        if not self.bounded and (self.radius > FAR).any():
            starts.append(self.start_from(flat, shuns_far=True))
        return [*starts, Start(self.weights, flat)]


def _window(targets: Floats, weights: Floats, budget: float) -> tuple[Floats, float]:
    """The eta of the narrowest run of targets that the budget allows, and its range."""
    eta, order = np.zeros(len(weights)), np.argsort(targets, kind="stable")
    order = order[weights[order] > 0]
    targets, weights = targets[order], weights[order]
    through = weights.cumsum()
    before, length = through - weights, through[-1] - budget
    firsts = np.flatnonzero(before <= budget + 1e-12 * through[-1])
    lasts = np.minimum(through.searchsorted(before[firsts] + length * (1 - 1e-12)), len(order) - 1)
    best = int(np.argmin(targets[lasts] - targets[firsts]))
    eta[order[best:]] = np.clip(before[best] + length - before, 0, weights)[best:] if budget else weights
    return eta, float(targets[lasts[best]] - targets[best])
