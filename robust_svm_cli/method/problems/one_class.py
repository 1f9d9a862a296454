"""The one-class SVM with outlier indicators; x is an inlier when f(x) >= rho.

    J = 1/2 |f|^2 - nu rho + (1/m) sum eta_i [rho - f(x_i)]+

Dual: minimise 1/2 |f|^2 with f = sum alpha_i K(x_i, .), 0 <= alpha_i <= eta_i / m, sum alpha = nu.
"""

from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.kernels.windows import Windows
from robust_svm_cli.method.problem import Evaluation, Problem, Solution, Start
from robust_svm_cli.solver.qp import QP, Box

# f varies over the data by only a part of rho, so the tolerance refers to that part.
_SHARE_OF_RHO = 0.02


class OneClass(Problem):
    def whole_dual(self, eta: Floats) -> QP:
        box = Box(np.zeros(eta.shape), eta, self.split)
        return QP(box, None, (self.nu * self.mass)[:, None], _SHARE_OF_RHO)

    @property
    def to_paper(self) -> Floats:
        return 1 / self.mass

    def offsets(self, fit: Evaluation) -> tuple[Floats, Floats]:
        return fit.margin, np.zeros(len(self))

    def rescale(self, run: Solution, tolerance: float) -> tuple[Floats, Floats, Floats]:
        """Rows on the boundary are inliers, so rho is lowered past the tolerance and the rounding."""
        boundary = np.where(run.state.alpha < run.eta, run.fit.values, np.inf).min(axis=1)
        blur = 0.1 * tolerance * run.state.unit + 4 * run.state.drift * run.state.windows.typical_norm
        return (
            self.weight_unit,
            self.weight_unit * (blur - np.minimum(boundary, run.fit.margin)),
            self.weight_unit * run.state.unit,
        )

    def starts(self, windows: Windows) -> list[Start]:
        # No start from eta = 1: a tight far cluster supports itself there, and can have the lower J.
        density = self.mean_embedding(windows)
        if not self.bounded:
            return [self.start_from(density, shuns_far=True)]
        # Under a narrow kernel it is dense too. So half of the budget goes to the furthest rows, which takes
        # in all of a small group, and leaves enough of a large one to win the rest back.
        furthest = replace(self, budget=self.budget / 2).update_eta(self.radius, self.weights) < self.weights
        return [Start(self.update_eta(np.where(furthest, 1.0, -density), self.weights), density)]
