"""How good a candidate's held-out decision values are."""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.model import metrics, voting
from robust_svm_cli.workflows.sample import Sample
from robust_svm_cli.workflows.validation import HeldOut

# A row counts by degrees while its margin is within about this share of the typical one. That takes the
# coin-flips out of accuracy without rewarding confidence.
_SOFTNESS = 0.1
# Errors in regression are clipped at this multiple of the best candidate's 75% quantile.
_CLIP = 3.0


class Marks(NamedTuple):
    """For each candidate; NaN where it has no decision values."""

    score: Floats  # the metric itself
    merit: Floats  # what selection goes by: the metric, or a steadier version of it
    baseline: float  # the metric of predicting the largest class, or the median
    rightness: Floats | None = None  # candidates by rows, from 0 to 1


def mark(sample: Sample, held: HeldOut, metric: str) -> Marks:
    solved = [number for number, decisions in enumerate(held.decisions) if decisions is not None]
    values = [decisions for decisions in held.decisions if decisions is not None]
    score, labels = np.full(len(held.decisions), np.nan), sample.targets[held.rows]
    weights = held.weights / held.weights.sum()
    if not sample.classes:
        errors = [
            np.abs((each[:, 0] - sample.target_center) / sample.target_spread - labels) for each in values
        ]
        score[solved] = _explained(np.array(errors), np.abs(labels), weights)
        return Marks(score, score, 0.0)

    def measure(predicted: Floats, scores: Floats) -> float:
        if metric == "auc":
            return metrics.auc(labels, scores, weights)
        return metrics.FROM_CONFUSION[metric](metrics.confusion(labels, predicted, sample.classes, weights))

    rightness = np.full((len(score), len(labels)), np.nan, np.float32)
    for number, decisions in zip(solved, values, strict=True):
        margins = voting.class_margins(decisions, sample.classes)
        score[number] = measure(
            voting.winners(decisions, sample.classes), margins[:, 1] if sample.classes == 2 else margins
        )
        own = margins[np.arange(len(labels)), labels]
        rightness[number] = (1 + np.tanh(own / (2 * _SOFTNESS * np.median(np.abs(own)) + 1e-300))) / 2
    baseline = measure(np.full(len(labels), np.bincount(labels, weights).argmax()), np.zeros(len(labels)))
    if metric != "accuracy":
        return Marks(score, score, 0.5 if metric == "auc" else baseline)
    return Marks(score, rightness @ weights, baseline, rightness)


def _explained(errors: Floats, from_median: Floats, weights: Floats) -> Floats:
    """The share of the clipped absolute error of predicting the median that each candidate removes."""
    if not len(errors):
        return errors
    limit = max(_CLIP * float(np.quantile(errors, 0.75, axis=1).min()), 0.5)
    return 1 - np.minimum(errors, limit) @ weights / (np.minimum(from_median, limit) @ weights or 1.0)
