"""The classifiers."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from robust_svm_cli.arrays import Floats
from robust_svm_cli.errors import InputError
from robust_svm_cli.estimators.base import RobustEstimator
from robust_svm_cli.model.voting import USUAL_SLOPE


@dataclass(kw_only=True, repr=False, eq=False)
class Classifier(ClassifierMixin, RobustEstimator):
    _task = "classify"

    class_weight: str | dict[Any, float] | None = None
    probability: bool = False
    metric: str | None = None
    positive: Any = None
    threshold: float | None = None
    min_recall: float | None = None
    min_precision: float | None = None

    def decision_function(self, X: Any) -> Floats:
        """Positive for `classes_[1]`; with three or more classes, one column for each."""
        return self._read(self._model.scores, X)

    def predict(self, X: Any) -> np.ndarray:
        codes = self._read(self._model.predictions, X)
        return self.classes_[codes.astype(np.intp)]

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated after any search, or with `probability=True`."""
        if not (model := self._model).has_probabilities:
            warnings.warn(
                "With every parameter given, nothing was held out, so probabilities only rank the rows. "
                "Give probability=True to calibrate them.",
                stacklevel=2,
            )
            model = replace(model, sharpness=np.full(len(model.classes), USUAL_SLOPE))
        return self._read(model.probabilities, X)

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
