"""The binary nu-SVM with outlier indicators.

    J = 1/2 |f|^2 - nu rho + (1/m) sum eta_i [rho - y_i g(x_i)]+

Dual: minimise 1/2 |f|^2 with f = sum alpha_i y_i K(x_i, .), 0 <= alpha_i <= eta_i / m, and each class
summing to nu / 2.
"""

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.kernels.windows import Windows
from robust_svm_cli.method.problem import FAR, Problem, Solution, Start
from robust_svm_cli.solver.qp import QP, Box


class Binary(Problem):
    def whole_dual(self, eta: Floats) -> QP:
        bound, half = self.targets * eta, self.nu * self.mass / 2
        box = Box(np.minimum(bound, 0), np.maximum(bound, 0), self.split)
        return QP(box, None, half[:, None] * [1, -1])

    @property
    def to_paper(self) -> Floats:
        return 1 / self.mass

    def rescale(self, run: Solution, tolerance: float) -> tuple[Floats, Floats, Floats]:
        rho = np.where(run.failed, 1.0, run.state.unit)
        return 1 / rho, run.fit.intercept / rho, np.ones(len(self))

    def starts(self, windows: Windows) -> list[Start]:
        if self.guess is not None:
            # Another start may reach a lower J by dropping a whole cluster, but this one was validated.
            return [self.start_from(self.guess)]
        class_means = self.mean_embedding(windows)
        starts = [self.start_from(class_means)]
        if self.budget.any():
            if not self.bounded and (self.radius > FAR).any():
                starts.append(self.start_from(class_means, shuns_far=True))
            starts.append(Start(self.weights, class_means))
        return starts
