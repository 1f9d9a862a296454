"""The C-SVM with the hinge loss, and with the ramp loss by CCCP. With z_i = y_i g(x_i),

    J = 1/2 |f|^2 + C sum ([1 - z_i]+ - [sigma - z_i]+).

Dual of one step: minimise 1/2 |f|^2 - sum alpha_i with f = sum alpha_i y_i K(x_i, .) and
sum y_i alpha_i = 0; alpha_i lies in [-C, 0] for a row flagged by z_i < sigma, else in [0, C].
"""

import numpy as np

from robust_svm_cli.arrays import Floats, Mask
from robust_svm_cli.kernels.windows import Windows
from robust_svm_cli.method.problem import FAR, Evaluation, Problem, Start
from robust_svm_cli.solver.qp import QP, Box

SIGMA = -1.0


class Hinge(Problem):
    loss_cap = np.inf

    def whole_dual(self, eta: Floats) -> QP:
        width = self.cost[:, None] * self.targets
        own, opposite = width * eta, width * (eta - self.weights)
        box = Box(np.minimum(own, opposite), np.maximum(own, opposite), eta.shape[1])
        return QP(box, -self.targets, np.zeros((len(self), 1)))

    def evaluate(self, qp: QP, alpha: Floats, gradient: Floats, multipliers: Floats) -> Evaluation:
        # Any offset between the two ends is optimal; take the middle. The mirrored QP has the upper end.
        mirrored = QP(Box(-qp.box.upper, -qp.box.lower, qp.box.split), None, -qp.totals)
        values, intercept = gradient + self.targets, (mirrored.multipliers(-gradient) - multipliers) / 2
        scores, ones = 1 - self.targets * (values + intercept), np.ones(len(self))
        loss = np.vecdot(self.weights, np.minimum(np.maximum(scores, 0), self.loss_cap))
        objective = np.vecdot(alpha, values) / 2 + self.cost * loss
        return Evaluation(values, intercept[:, 0], ones, scores, objective, ones < 0)

    def update_eta(self, scores: Floats, eta: Floats, wanted: Mask | bool = True) -> Floats:
        return self.weights * (scores <= self.loss_cap)

    def nearness_to_dropping(self, scores: Floats, eta: Floats) -> Floats:
        return np.where(self.weights > 0, -np.abs(scores - self.loss_cap), -np.inf)

    def start_from(self, values: Floats, shuns_far: bool = False) -> Start:
        # A flagged row is pushed to the wrong side, so far rows on the right side cannot be shunned.
        return super().start_from(values)

    def starts(self, windows: Windows) -> list[Start]:
        return [Start(self.weights)]


class Ramp(Hinge):
    loss_cap = 1 - SIGMA

    def starts(self, windows: Windows) -> list[Start]:
        starts = super().starts(windows)
        if not self.bounded:
            far_and_wrong = (self.radius > FAR) & (self.targets * self.mean_embedding(windows) < 0)
            if far_and_wrong.any():
                starts.append(Start(self.weights * ~far_and_wrong))
        return starts
