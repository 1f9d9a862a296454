"""The novelty detector."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import OutlierMixin

from robust_svm_cli.arrays import Floats
from robust_svm_cli.estimators.base import RobustEstimator


@dataclass(kw_only=True, repr=False, eq=False)
class RobustOneClassSVM(OutlierMixin, RobustEstimator):
    """The one-class SVM that may drop the share `mu` of its training rows.

    It flags the share `contamination` of the training rows, or with a given `nu` about `nu + mu`.
    """

    _task = "one-class"

    nu: float | None = None
    mu: float | None = None
    contamination: float | None = None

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
