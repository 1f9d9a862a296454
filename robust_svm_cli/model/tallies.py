"""`predict`'s metrics, gathered chunk by chunk in bounded memory."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Mask
from robust_svm_cli.columns.dataset import EMPTY_LABEL, Dataset
from robust_svm_cli.errors import InputError
from robust_svm_cli.model import metrics
from robust_svm_cli.model.model import Model

# Metrics that need the rows in order (a median, an AUC) are exact up to this many values.
_MOST_VALUES_KEPT = 2**22


class _Sample:
    """All the rows that are added, or a random share of them that is halved whenever they are too many."""

    def __init__(self) -> None:
        self._parts: list[Floats] = []
        self._share = 1.0

    def add(self, *columns: Any) -> None:
        self._parts.append(self._thinned(np.column_stack(columns), self._share))
        while sum(part.size for part in self._parts) > _MOST_VALUES_KEPT:
            self._parts, self._share = [self._thinned(self.rows(), 0.5)], self._share / 2

    def rows(self) -> Floats:
        return np.concatenate(self._parts)

    def _thinned(self, rows: Floats, share: float) -> Floats:
        if share == 1:
            return rows
        seed = [len(self._parts), int(1 / self._share), int(1 / share)]
        return rows[np.random.default_rng(seed).random(len(rows)) < share]


class Tally(ABC):
    """A row without a label does not count."""

    def __init__(self, model: Model) -> None:
        self._model, self._positive = model, model.settings.positive
        self._sample, self._labelled = _Sample(), 0

    def needs(self, chunk: Dataset) -> list[str]:
        """What `add` takes for each row of this chunk, of prediction, score and p; nothing to skip it."""
        return [] if chunk.targets is None else ["prediction"]

    @abstractmethod
    def add(self, chunk: Dataset, *values: Any) -> None: ...

    @abstractmethod
    def metrics(self) -> dict[str, Any] | None: ...

    def _known(self, chunk: Dataset, known: Any, *values: Any) -> list[Any]:
        """The weights, targets and values of the labelled rows."""
        self._labelled += int(known.sum())
        weights = np.ones(len(known)) if chunk.weights is None else chunk.weights
        return [np.asarray(each)[known] for each in (weights, chunk.targets, *values)]


class ClassTally(Tally):
    """A label that the model never saw counts as a mistake, and is left out of the log loss."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._counts = np.zeros((len(model.classes) + 1,) * 2)  # the last row is for unseen labels
        self._log_loss = 0.0

    def needs(self, chunk: Dataset) -> list[str]:
        if chunk.targets is None:
            return []
        return ["prediction", "score", "p"] if self._model.has_probabilities else ["prediction", "score"]

    def add(self, chunk: Dataset, *values: Any) -> None:
        weights, labels, predicted, scores, *chances = self._known(
            chunk, chunk.targets != EMPTY_LABEL, *values
        )
        seen = labels >= 0
        labels = np.where(seen, labels, len(self._model.classes))
        self._counts += metrics.confusion(labels, predicted, len(self._counts), weights)
        self._sample.add(weights, labels, chances[0] if chances and scores.ndim == 2 else scores)
        for chance in chances:
            self._log_loss -= weights[seen] @ np.log(
                np.maximum(chance[seen, labels[seen]], np.finfo(float).eps)
            )

    def metrics(self) -> dict[str, Any] | None:
        if not self._counts.any():
            return None
        classes, seen = self._model.classes, self._counts[:-1].sum()
        counts = self._counts if self._counts[-1].any() else self._counts[:-1, :-1]
        positive = self._model.positive if len(classes) == 2 or self._positive else None
        each = metrics.class_scores(counts) | {"rows": counts.sum(axis=1)}
        return {
            "labelled_rows": self._labelled,
            "accuracy": metrics.accuracy(counts),
            "balanced_accuracy": metrics.balanced_accuracy(counts),
            "positive": None if positive is None else classes[positive],
            "f1": metrics.f1(counts, positive),
            **self._ranking(positive),
            "log_loss": self._log_loss / seen if seen and self._model.has_probabilities else None,
            "classes": classes,
            "by_class": {name: {key: each[key][code] for key in each} for code, name in enumerate(classes)},
            "confusion": counts[:, : len(classes)],
        }

    def _ranking(self, positive: int | None) -> dict[str, float | None]:
        weights, labels, *scores = self._sample.rows().T
        scores = [-scores[0], scores[0]] if len(scores) == 1 else scores
        codes = range(len(scores)) if positive is None else [positive]
        return _ranking([(labels == code, scores[code]) for code in codes], weights)


class OutlierTally(Tally):
    """Of any labels, the positive one marks the anomalies; without one, all but the commonest do."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._rows = self._outliers = 0
        self._labels: list[str] = []
        self._counts: Floats = np.zeros((0, 2))  # for each label, the weight of its inliers and outliers

    def needs(self, chunk: Dataset) -> list[str]:
        return ["prediction", "score"]

    def add(self, chunk: Dataset, *values: Any) -> None:
        self._rows += len(values[0])
        self._outliers += int((values[0] < 0).sum())
        if chunk.targets is not None:
            weights, labels, predicted, scores = self._known(chunk, chunk.targets != EMPTY_LABEL, *values)
            self._labels = chunk.classes  # each chunk's list extends the one before
            self._counts = np.pad(self._counts, [(0, len(chunk.classes) - len(self._counts)), (0, 0)])
            np.add.at(self._counts, (labels, (predicted < 0).astype(int)), weights)
            self._sample.add(weights, labels, -scores)

    def metrics(self) -> dict[str, Any] | None:
        found: dict[str, Any] = {"inliers": self._rows - self._outliers, "outliers": self._outliers}
        if self._positive is not None and self._positive not in self._labels:
            raise InputError(f"No row has the label {self._positive!r}; check --positive and --target.")
        if len(self._labels) < 2:
            return found
        names = np.array(self._labels, object)
        normal = names[self._counts.sum(axis=1).argmax()]
        odd = names != normal if self._positive is None else names == self._positive
        each = metrics.class_scores(np.stack([self._counts[side].sum(axis=0) for side in (~odd, odd)]))
        weights, labels, scores = self._sample.rows().T
        found |= {"labelled_rows": self._labelled, "anomalies": names[odd].tolist()}
        return (
            found
            | {key: each[key][1] for key in each}
            | _ranking([(odd[labels.astype(int)], scores)], weights)
        )


def _ranking(contests: list[tuple[Mask, Floats]], weights: Floats) -> dict[str, float | None]:
    """The mean over the contests of a class against the rest in which both sides have rows."""
    found = [
        metrics.ranking(own, scores, weights)
        for own, scores in contests
        if weights[own].any() and weights[~own].any()
    ]
    area, precision = np.mean(found, axis=0).tolist() if found else (None, None)
    return {"auc": area, "average_precision": precision}


class ErrorTally(Tally):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._center, self._unit = 0.0, 1.0
        self._sums = np.zeros(5)  # weighted, of: 1, the target, its square, the error, its square

    def add(self, chunk: Dataset, *values: Any) -> None:
        if not (known := ~np.isnan(np.asarray(chunk.targets))).any():
            return
        first = not self._labelled
        weights, targets, predicted = self._known(chunk, known, *values)
        with np.errstate(over="ignore", invalid="ignore"):
            if first:  # Sums around the first chunk's centre neither cancel nor overflow.
                self._center = float(targets.min() / 2 + targets.max() / 2)
                self._unit = float(targets.max()) - self._center or 1.0
            errors = np.abs(targets - predicted)
            target, error = (targets - self._center) / self._unit, errors / self._unit
            self._sums += np.stack([np.ones(len(target)), target, target**2, error, error**2]) @ weights
        self._sample.add(errors, weights)

    def metrics(self) -> dict[str, Any] | None:
        total, target, target_square, error, error_square = self._sums.tolist()
        if not total:
            return None
        errors, weights = self._sample.rows().T
        variation = target_square - target * target / total
        lower, upper = (
            sign * np.quantile(sign * errors, 0.5, weights=weights, method="inverted_cdf") for sign in (1, -1)
        )
        return {
            "labelled_rows": self._labelled,
            "r2": 1 - error_square / variation if variation > 0 else None,
            "mean_absolute_error": error / total * self._unit,
            "median_absolute_error": float(lower / 2 + upper / 2),
        }


TALLIES: dict[str, type[Tally]] = {"classes": ClassTally, "none": OutlierTally, "number": ErrorTally}
