"""The regressor. docs/python.md describes its parameters."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from robust_svm_cli.estimators.base import RobustEstimator
from robust_svm_cli.settings import Settings


class RobustSVR(RegressorMixin, RobustEstimator):
    """The nu-SVR that may drop the share `mu` of its training rows.

    Whichever of `nu`, `mu`, `C` and `gamma` is None is chosen by validation. `C` is shared among the rows:
    scikit-learn's is this divided by their number.
    """

    _task = "regress"

    def __init__(
        self,
        *,
        nu: float | None = None,
        mu: float | None = None,
        C: float | None = None,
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
        self.nu, self.mu, self.C = nu, mu, C
        self.kernel, self.gamma, self.degree, self.coef0 = kernel, gamma, degree, coef0
        self.scale, self.landmarks, self.solver, self.tol = scale, landmarks, solver, tol
        self.max_iter, self.memory, self.random_state, self.n_jobs = max_iter, memory, random_state, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        return self._read(self._model.predictions, X)
