"""The regressor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from robust_svm_cli.estimators.base import RobustEstimator


@dataclass(kw_only=True, repr=False, eq=False)
class RobustSVR(RegressorMixin, RobustEstimator):
    """The nu-SVR that may drop the share `mu` of its training rows.

    Whichever of `nu`, `mu`, `C` and `gamma` is None is chosen by validation. `C` is shared among the rows:
    scikit-learn's is this divided by their number.
    """

    _task = "regress"

    nu: float | None = None
    mu: float | None = None
    C: float | None = None

    def predict(self, X: Any) -> np.ndarray:
        return self._read(self._model.predictions, X)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Each row's lower and upper end, between which this share of the targets lies."""
        return self._read(self._model.predictions, X, coverage)
