"""How well predictions match labels."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices


def confusion(labels: Indices, predicted: Indices, classes: int, weights: Floats | None = None) -> Floats:
    """Labels down, predictions across. Those of several chunks can be added."""
    cells = labels.astype(np.intp) * classes + predicted
    return np.bincount(cells, weights, classes * classes).reshape(classes, classes).astype(np.float64)


def accuracy(counts: Floats) -> float:
    return float(counts.trace() / counts.sum())


def balanced_accuracy(counts: Floats) -> float:
    present = counts.sum(axis=1) > 0
    return float((counts.diagonal()[present] / counts.sum(axis=1)[present]).mean())


def f1(counts: Floats) -> float:
    """Of the second class where there are two, as in scikit-learn; otherwise the mean over the classes."""
    involved = counts.sum(axis=0) + counts.sum(axis=1)
    each = np.divide(2 * counts.diagonal(), involved, out=np.zeros(len(counts)), where=involved > 0)
    return float(each[1] if len(counts) == 2 else each[involved > 0].mean())


def auc(labels: Indices, scores: Floats, weights: Floats) -> float:
    """Of the second class; with a score for every class, the mean of each against the rest."""
    if scores.ndim == 2:
        return float(np.mean([auc(labels == code, scores[:, code], weights) for code in np.unique(labels)]))
    rank = np.unique(scores, return_inverse=True)[1]
    positive, negative = (
        np.bincount(rank, weights * (labels == 1)),
        np.bincount(rank, weights * (labels != 1)),
    )
    pairs = positive.sum() * negative.sum()
    return float(positive @ (negative.cumsum() - negative / 2) / pairs) if pairs else 0.5


FROM_CONFUSION = {"accuracy": accuracy, "balanced-accuracy": balanced_accuracy, "f1": f1}
