"""How well predictions match labels."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask


def confusion(labels: Indices, predicted: Indices, classes: int, weights: Floats | None = None) -> Floats:
    """Labels down, predictions across. Those of several chunks can be added."""
    cells = labels.astype(np.intp) * classes + predicted
    return np.bincount(cells, weights, classes * classes).reshape(classes, classes).astype(np.float64)


def accuracy(counts: Floats) -> float:
    return float(counts.trace() / counts.sum())


def balanced_accuracy(counts: Floats) -> float:
    present = counts.sum(axis=1) > 0
    return float((counts.diagonal()[present] / counts.sum(axis=1)[present]).mean())


def class_scores(counts: Floats) -> dict[str, Floats]:
    """Each class's precision, recall and F1; 0 where there is nothing to divide by, as in scikit-learn."""
    predicted, given = counts.sum(axis=0), counts.sum(axis=1)
    totals = {"precision": predicted, "recall": given, "f1": (predicted + given) / 2}
    return {name: counts.diagonal() / np.where(total > 0, total, 1) for name, total in totals.items()}


def f1(counts: Floats, positive: int | None = None) -> float:
    """Of two classes, that of `positive` or else the rarer; of more, the mean."""
    each, given = class_scores(counts)["f1"], counts.sum(axis=1)
    if positive is None and len(counts) == 2:
        positive = int(given[1] <= given[0])
    return float(each[counts.sum(axis=0) + given > 0].mean() if positive is None else each[positive])


def auc(labels: Indices, scores: Floats, weights: Floats) -> float:
    """Of the second class; with a score for every class, the mean of each against the rest."""
    if scores.ndim == 2:
        return float(np.mean([auc(labels == code, scores[:, code], weights) for code in np.unique(labels)]))
    return ranking(labels == 1, scores, weights)[0]


def ranking(own: Mask, scores: Floats, weights: Floats) -> tuple[float, float]:
    """The AUC and the average precision of a class that should score high, from one sort."""
    rank = np.unique(-scores, return_inverse=True)[1]
    positive, negative = (np.bincount(rank, weights * side) for side in (own, ~own))
    found, listed = positive.cumsum(), (positive + negative).cumsum()
    pairs = found[-1] * negative.sum()
    area = negative @ (found - positive / 2) / pairs if pairs else 0.5
    return float(area), float(positive @ (found / np.where(listed > 0, listed, 1)) / (found[-1] or 1))


def of_confusion(metric: str, counts: Floats, positive: int) -> float:
    if metric == "f1":
        return f1(counts, positive if len(counts) == 2 else None)
    return accuracy(counts) if metric == "accuracy" else balanced_accuracy(counts)
