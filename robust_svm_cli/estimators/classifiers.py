"""The classifiers. docs/python.md describes their parameters."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from robust_svm_cli.arrays import Floats
from robust_svm_cli.errors import InputError
from robust_svm_cli.estimators.base import RobustEstimator
from robust_svm_cli.settings import Settings


def _has_probabilities(classifier: "Classifier") -> bool:
    if not classifier.probability:
        raise AttributeError("predict_proba needs probability=True.")
    return True


class Classifier(ClassifierMixin, RobustEstimator):
    _task = "classify"
    probability: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight)

    def decision_function(self, X: Any) -> Floats:
        """Positive for `classes_[1]`; with three or more classes, one column for each."""
        return self._read(self._model.scores, X)

    def predict(self, X: Any) -> np.ndarray:
        codes = self._read(self._model.predictions, X)
        return self.classes_[codes.astype(np.intp)]

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """The predicted class always has the highest probability."""
        if self._model.sharpness is None:
            raise InputError("This model was fitted without probability=True. Fit it again.")
        return self._read(self._model.probabilities, X)


class RobustSVC(Classifier):
    """The nu-SVM that may drop the share `mu` of its training rows; `mu=0` is the plain nu-SVM.

    Whichever of `nu`, `mu` and `gamma` is None is chosen by validation.
    """

    def __init__(
        self,
        *,
        nu: float | None = None,
        mu: float | None = None,
        kernel: str = Settings.kernel,
        gamma: float | None = None,
        degree: int | None = None,
        coef0: float | None = None,
        class_weight: str | dict[Any, float] | None = None,
        probability: bool = False,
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
        self.class_weight, self.probability = class_weight, probability
        self.scale, self.landmarks, self.solver, self.tol = scale, landmarks, solver, tol
        self.max_iter, self.memory, self.random_state, self.n_jobs = max_iter, memory, random_state, n_jobs


class RampSVC(Classifier):
    """The C-SVM with the ramp loss, which caps what one row can cost; `loss="hinge"` is the plain C-SVM.

    Whichever of `C` and `gamma` is None is chosen by validation.
    """

    def __init__(
        self,
        *,
        C: float | None = None,
        loss: str = "ramp",
        kernel: str = Settings.kernel,
        gamma: float | None = None,
        degree: int | None = None,
        coef0: float | None = None,
        class_weight: str | dict[Any, float] | None = None,
        probability: bool = False,
        scale: bool = Settings.scale,
        landmarks: int | None = None,
        solver: str = Settings.solver,
        tol: float = Settings.tol,
        max_iter: int = Settings.max_iter,
        memory: float = Settings.memory,
        random_state: int | np.random.RandomState | None = Settings.seed,
        n_jobs: int | None = None,
    ) -> None:
        self.C, self.loss = C, loss
        self.kernel, self.gamma, self.degree, self.coef0 = kernel, gamma, degree, coef0
        self.class_weight, self.probability = class_weight, probability
        self.scale, self.landmarks, self.solver, self.tol = scale, landmarks, solver, tol
        self.max_iter, self.memory, self.random_state, self.n_jobs = max_iter, memory, random_state, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.loss not in ("ramp", "hinge"):
            raise InputError(f"loss must be ramp or hinge, not {self.loss!r}.")
        return super().fit(X, y, sample_weight)
