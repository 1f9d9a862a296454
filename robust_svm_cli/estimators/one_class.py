"""The novelty detector. docs/python.md describes its parameters."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from robust_svm_cli.arrays import Floats
from robust_svm_cli.estimators.base import RobustEstimator
from robust_svm_cli.settings import Settings


class RobustOneClassSVM(OutlierMixin, RobustEstimator):
    """The one-class SVM that may drop the share `mu` of its training rows.

    About `nu + mu` of the training rows end up flagged.
    """

    _task = "one-class"

    def __init__(
        self,
        *,
        nu: float | None = None,
        mu: float | None = None,
        kernel: str = Settings.kernel,
        gamma: float | None = None,
        degree: int | None = None,
        coef0: float | None = None,
        scale: bool = Settings.scale,
        landmarks: int | None = None,
        solver: str = Settings.solver,
        tol: float = Settings.tol,
        max_iter: int = Settings.max_iter,
        memory: float = Settings.memory,
        random_state: int | np.random.RandomState | None = Settings.seed,
        n_jobs: int | None = None,
    ) -> None:
        self.nu, self.mu = nu, mu
        self.kernel, self.gamma, self.degree, self.coef0 = kernel, gamma, degree, coef0
        self.scale, self.landmarks, self.solver, self.tol = scale, landmarks, solver, tol
        self.max_iter, self.memory, self.random_state, self.n_jobs = max_iter, memory, random_state, n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        return self._fit(X, None, sample_weight)

    def decision_function(self, X: Any) -> Floats:
        """Negative for outliers."""
        return self._read(self._model.scores, X)

    def score_samples(self, X: Any) -> Floats:
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """1 for an inlier, -1 for an outlier."""
        return self._read(self._model.predictions, X)

    @property
    def offset_(self) -> float:
        return -float(self.intercept_[0])
