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

# The last start sees feature space through the kernel at this many rows.
_LANDMARKS = 80
# Margins. Clean fits stay below this, unless a hair's breadth parts the classes.
LARGEST_SCORE = 50.0


class Binary(Problem):
    def whole_dual(self, eta: Floats) -> QP:
        bound, half = self.targets * eta, self.nu * self.mass / 2
        box = Box(np.minimum(bound, 0), np.maximum(bound, 0), self.split)
        return QP(box, None, half[:, None] * [1, -1])

    @property
    def to_paper(self) -> Floats:
        return 1 / self.mass

    def rescale(self, run: Solution, tolerance: float) -> tuple[Floats, Floats, Floats]:
        """g / rho, as in LIBSVM. The theorem bounds g but not 1 / rho, so the divisor has a floor."""
        fit, windows = run.fit, run.state.windows
        # An unbounded kernel's score grows with the row, so a far row's is measured against its length.
        lengths = np.maximum(1, windows.norms / np.maximum(1, FAR * windows.typical_norm[:, None]))
        largest = (np.abs(fit.values + fit.intercept[:, None]) / lengths).max(axis=1)
        # Between and beyond the rows, only |f| bounds g.
        norm = np.sqrt(np.maximum(run.state.square, 0) / self.mass)
        divisor = np.maximum(run.state.unit, np.maximum(largest, norm) / LARGEST_SCORE)
        divisor = np.where(run.failed, 1.0, divisor)
        return 1 / divisor, fit.intercept / divisor, np.ones(len(self))

    def starts(self, windows: Windows) -> list[Start]:
        class_means = self.mean_embedding(windows)
        starts = [self.start_from(class_means)]
        if self.budget.any():
            if not self.bounded and (self.radius > FAR).any():
                starts.append(self.start_from(class_means, shuns_far=True))
            starts.append(Start(self.weights, class_means))
        return starts

    def last_start(self, windows: Windows) -> Start | None:
        """Rows that cancel the class means need not be far, if other directions vary more.

        But they stretch their own class in a direction in which the other class is narrow.
        """
        if self.bounded:
            return None
        stretch = [
            _stretch(windows, number, self.weights[number], self.strata) for number in range(len(self))
        ]
        return Start(self.update_eta(np.array(stretch), self.weights))


def _stretch(windows: Windows, number: int, weights: Floats, classes: list[slice]) -> Floats:
    """Each row's distance from its class's centre by the other class's covariance, over that by its own."""
    rows, norms = windows.rows[number], windows.norms[number]
    ordinary = rows[norms <= np.quantile(norms, 0.8)]
    landmarks = np.unique(ordinary[:: 1 + len(ordinary) // _LANDMARKS])
    features = windows.gram.product(landmarks, np.eye(len(landmarks)), rows)
    centred = [features[own] - np.average(features[own], 0, weights[own]) for own in classes]
    whitenings = []
    for values, own in zip(centred, classes, strict=True):
        scaled = values * np.sqrt(weights[own] / weights[own].sum())[:, None]
        _, sizes, directions = np.linalg.svd(scaled[:: 1 + len(scaled) // 2000], full_matrices=False)
        useful = sizes > 1e-7 * sizes[0]
        whitenings.append(directions[useful].T / sizes[useful])
    ratios = []
    for values, pair in zip(centred, (whitenings, whitenings[::-1]), strict=True):
        by_own, by_other = (((values @ each) ** 2).sum(axis=1) for each in pair)
        ratios.append(by_other / (by_own + np.median(by_own) + 1e-100))
    return np.concatenate(ratios)
