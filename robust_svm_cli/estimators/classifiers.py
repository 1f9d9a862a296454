"""The classifiers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from robust_svm_cli.arrays import Floats
from robust_svm_cli.errors import InputError
from robust_svm_cli.estimators.base import RobustEstimator


@dataclass(kw_only=True, repr=False, eq=False)
class Classifier(ClassifierMixin, RobustEstimator):
    _task = "classify"

    class_weight: str | dict[Any, float] | None = None
    probability: bool = False
    metric: str | None = None
    positive: Any = None
    threshold: float | None = None

    def _has_probabilities(self) -> bool:
        """A search for parameters gives them as a by-product."""
        names = ["nu", "mu", "C", *["gamma"] * (self.kernel != "linear")]
        expected = self.probability or self.threshold or any(getattr(self, name, 0) is None for name in names)
        if not (self.model_.has_probabilities if "model_" in vars(self) else expected):
            raise AttributeError("With every parameter given, probabilities need probability=True.")
        return True

    def decision_function(self, X: Any) -> Floats:
        """Positive for `classes_[1]`; with three or more classes, one column for each."""
        return self._read(self._model.scores, X)

    def predict(self, X: Any) -> np.ndarray:
        codes = self._read(self._model.predictions, X)
        return self.classes_[codes.astype(np.intp)]

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        return self._read(self._model.probabilities, X)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


@dataclass(kw_only=True, repr=False, eq=False)
class RobustSVC(Classifier):
    """The nu-SVM that may drop the share `mu` of its training rows; `mu=0` is the plain nu-SVM.

    Whichever of `nu`, `mu` and `gamma` is None is chosen by validation.
    """

    nu: float | None = None
    mu: float | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class RampSVC(Classifier):
    """The C-SVM with the ramp loss, which caps what one row can cost; `loss="hinge"` is the plain C-SVM.

    Whichever of `C` and `gamma` is None is chosen by validation.
    """

    C: float | None = None
    loss: str = "ramp"

    def _check_parameters(self) -> None:
        if self.loss not in ("ramp", "hinge"):
            raise InputError(f"loss must be ramp or hinge, not {self.loss!r}.")
