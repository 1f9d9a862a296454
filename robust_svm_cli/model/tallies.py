"""`predict`'s metrics, gathered chunk by chunk in bounded memory."""

from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.columns.dataset import EMPTY_LABEL, Dataset
from robust_svm_cli.model import metrics
from robust_svm_cli.model.model import Model

# The median error is exact up to this many rows, and taken from evenly spaced rows beyond.
_MOST_ERRORS_KEPT = 2**20


class ClassTally:
    """A label that the model never saw counts as a mistake, and a row without a label does not count."""

    def __init__(self, model: Model) -> None:
        self._classes, self._rows = model.classes, 0
        self._counts = np.zeros((len(model.classes) + 1,) * 2)  # the last row is for unseen labels

    def add(self, chunk: Dataset, predicted: Any) -> None:
        if chunk.targets is None:
            return
        known = chunk.targets != EMPTY_LABEL
        labels: Indices = np.where(chunk.targets < 0, len(self._classes), chunk.targets)[known]
        weights = None if chunk.weights is None else chunk.weights[known]
        self._counts += metrics.confusion(labels, predicted[known], len(self._counts), weights)
        self._rows += len(labels)

    def metrics(self) -> dict[str, Any] | None:
        if not self._counts.any():
            return None
        counts = self._counts if self._counts[-1].any() else self._counts[:-1, :-1]
        scores = {name.replace("-", "_"): score(counts) for name, score in metrics.FROM_CONFUSION.items()}
        return {
            "labelled_rows": self._rows,
            **scores,
            "classes": self._classes,
            "confusion": counts[:, : len(self._classes)],
        }


class OutlierTally:
    def __init__(self, _model: Model) -> None:
        self._rows = self._outliers = 0

    def add(self, _chunk: Dataset, predicted: Any) -> None:
        self._rows += len(predicted)
        self._outliers += int((predicted < 0).sum())

    def metrics(self) -> dict[str, Any] | None:
        return {"inliers": self._rows - self._outliers, "outliers": self._outliers}


class ErrorTally:
    def __init__(self, _model: Model) -> None:
        self._rows, self._stride = 0, 1
        self._center, self._unit = 0.0, 1.0
        self._sums = np.zeros(5)  # weighted, of: 1, the target, its square, the error, its square
        self._kept: Floats = np.empty((0, 2))  # the error and weight of every `_stride`-th row

    def add(self, chunk: Dataset, predicted: Any) -> None:
        if chunk.targets is None or not (known := ~np.isnan(chunk.targets)).any():
            return
        targets = chunk.targets[known]
        weights = np.ones(len(targets)) if chunk.weights is None else chunk.weights[known]
        with np.errstate(over="ignore", invalid="ignore"):
            if not self._rows:  # Sums around the first chunk's centre neither cancel nor overflow.
                self._center = float(targets.min() / 2 + targets.max() / 2)
                self._unit = float(targets.max()) - self._center or 1.0
            errors = np.abs(targets - predicted[known])
            target, error = (targets - self._center) / self._unit, errors / self._unit
            self._sums += np.stack([np.ones(len(target)), target, target**2, error, error**2]) @ weights
        fresh = np.column_stack([errors, weights])[-self._rows % self._stride :: self._stride]
        self._kept = np.concatenate([self._kept, fresh])
        self._rows += len(targets)
        while len(self._kept) > _MOST_ERRORS_KEPT:
            self._kept, self._stride = self._kept[::2], 2 * self._stride

    def metrics(self) -> dict[str, Any] | None:
        errors, weights = self._kept.T
        if not weights.any():
            return None
        total, target, target_square, error, error_square = self._sums.tolist()
        variation = target_square - target * target / total
        lower, upper = (
            sign * np.quantile(sign * errors, 0.5, weights=weights, method="inverted_cdf") for sign in (1, -1)
        )
        return {
            "labelled_rows": self._rows,
            "r2": 1 - error_square / variation if variation > 0 else None,
            "mean_absolute_error": error / total * self._unit,
            "median_absolute_error": float(lower / 2 + upper / 2),
        }


TALLIES: dict[str, Any] = {"classes": ClassTally, "none": OutlierTally, "number": ErrorTally}
