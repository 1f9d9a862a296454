"""The classifiers. docs/python.md describes their parameters."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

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
    class_weight: str | dict[Any, float] | None
    probability: bool
    classes_: np.ndarray

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        labels = _labels(y)
        classes, codes = np.unique(labels, return_inverse=True)
        factors = None
        if isinstance(self.class_weight, dict):
            factors = compute_class_weight(self.class_weight, classes=classes, y=labels)[codes]
            if not (factors >= 0).all():
                raise InputError(f"class_weight cannot be negative, as in {self.class_weight}.")
        self._fit(X, codes, sample_weight, [str(label) for label in classes.tolist()], factors)
        self.classes_ = classes
        return self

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


def _labels(y: Any) -> np.ndarray:
    # scikit-learn's checks cost a tenth of a small fit, and a vector of integers passes them all.
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu":
        return y
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels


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
