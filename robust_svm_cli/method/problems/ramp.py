"""The C-SVM with the hinge loss, and with the ramp loss by CCCP. With z_i = y_i g(x_i),

    J = 1/2 |f|^2 + C sum ([1 - z_i]+ - [sigma - z_i]+).

Dual of one step: minimise 1/2 |f|^2 - sum alpha_i with f = sum alpha_i y_i K(x_i, .) and
sum y_i alpha_i = 0; alpha_i lies in [-C, 0] for a row flagged by z_i < sigma, else in [0, C].
"""

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.method.problem import FAR, Evaluation, Start
from robust_svm_cli.method.problems.binary import TwoClasses
from robust_svm_cli.solver.qp import QP, Box

SIGMA = -1.0


class Hinge(TwoClasses):
    loss_cap = np.inf

    def whole_dual(self, eta: Floats) -> QP:
        own, opposite = self.cost * self.targets * eta, self.cost * self.targets * (eta - self.weights)
        box = Box(np.minimum(own, opposite), np.maximum(own, opposite), len(eta))
        return QP(box, self.every_row, -self.targets, [0.0], [1.0])

    def evaluate(self, qp: QP, alpha: Floats, gradient: Floats, multipliers: list[float]) -> Evaluation:
        # Any offset between the two ends is optimal; take the middle.
        upper_end = qp.box.level(gradient, qp.box.groups[0], qp.totals[0], -1.0)
        values, intercept = gradient + self.targets, -(multipliers[0] + upper_end) / 2
        scores = 1 - self.targets * (values + intercept)
        loss = self.weights @ np.minimum(np.maximum(scores, 0), self.loss_cap)
        return Evaluation(values, intercept, 1.0, scores, float(alpha @ values / 2 + self.cost * loss))

    def update_eta(self, scores: Floats, eta: Floats) -> Floats:
        return self.weights * (scores <= self.loss_cap)

    def nearness_to_dropping(self, scores: Floats, eta: Floats) -> Floats:
        return np.where(self.weights > 0, -np.abs(scores - self.loss_cap), -np.inf)

    def start_from(self, values: Floats, shuns_far: bool = False) -> Start:
        # A flagged row is pushed to the wrong side, so far rows on the right side cannot be shunned.
        return super().start_from(values)

    def starts(self, gram: Gram) -> list[Start]:
        return [Start(self.weights)]


class Ramp(Hinge):
    loss_cap = 1 - SIGMA

    def starts(self, gram: Gram) -> list[Start]:
        starts = super().starts(gram)
        if not self.bounded:
            far_and_wrong = (self.radius > FAR) & (self.targets * self.mean_embedding(gram) < 0)
            if far_and_wrong.any():
                starts.append(Start(self.weights * ~far_and_wrong))
        return starts
