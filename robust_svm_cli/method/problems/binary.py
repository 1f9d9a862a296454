"""The binary nu-SVM with outlier indicators.

    J = 1/2 |f|^2 - nu rho + (1/m) sum eta_i [rho - y_i g(x_i)]+

Dual: minimise 1/2 |f|^2 with f = sum alpha_i y_i K(x_i, .), 0 <= alpha_i <= eta_i / m, and each class
summing to nu / 2.
"""

from functools import cached_property

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.method.problem import FAR, Problem, Solution, Start
from robust_svm_cli.solver.qp import QP, Box


class TwoClasses(Problem):
    @cached_property
    def split(self) -> int:
        return int(np.count_nonzero(self.targets > 0))

    @property
    def strata(self) -> list[slice]:
        return [slice(0, self.split), slice(self.split, len(self.weights))]


class Binary(TwoClasses):
    def whole_dual(self, eta: Floats) -> QP:
        bound, half = self.targets * eta, self.nu * self.mass / 2
        box = Box(np.minimum(bound, 0), np.maximum(bound, 0), self.split)
        return QP(box, self.every_row, None, [half, -half], [1.0, -1.0])

    @property
    def to_paper(self) -> float:
        return 1 / self.mass

    def rescale(self, run: Solution, tolerance: float) -> tuple[float, float, float]:
        return 1 / run.kkt.unit, run.fit.intercept / run.kkt.unit, 1.0  # g / rho

    def starts(self, gram: Gram) -> list[Start]:
        if self.guess is not None:
            # Another start may reach a lower J by dropping a whole cluster, but this one was validated.
            return [self.start_from(self.guess)]
        class_means = self.mean_embedding(gram)
        starts = [self.start_from(class_means)]
        if self.budget:
            if not self.bounded and (self.radius > FAR).any():
                starts.append(self.start_from(class_means, shuns_far=True))
            starts.append(Start(self.weights, class_means))
        return starts
