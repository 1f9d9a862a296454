"""How good a candidate's held-out decision values are."""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.model import metrics, voting
from robust_svm_cli.search.cross_validation import HeldOut
from robust_svm_cli.training.prepare import TrainingSet

# A row counts by degrees while its margin is within about this share of the typical one. That takes the
# coin-flips out of accuracy without rewarding confidence.
_SOFTNESS = 0.1
# These were chosen on 13 public sets; test accuracy is flat from about half of each to one and a half times.
_NEIGHBOURS = 0.25  # the weight of a candidate one step away
_DOUBT = 0.35  # in standard errors: a candidate this far behind the best is believed 1/e as much
_AGREEMENT = 0.65  # the weight of the good candidates' opinion against the labels
_WILD = 4.0  # times the median distance from the centre
# Errors in regression are clipped at this multiple of the best candidate's 75% quantile.
_CLIP = 3.0


class Marks(NamedTuple):
    """`score` and `merit` have an entry for each candidate, NaN where it has no decision values."""

    score: Floats  # the metric itself
    merit: Floats  # the metric, or a steadier version of it
    baseline: float  # the metric of predicting the largest class, or the median
    consensus: Floats | None = None  # the good candidates' mean decision values


def mark(sample: TrainingSet, held: HeldOut, metric: str, places: Indices) -> Marks:
    """`places` has each candidate's position on the lattice."""
    solved = [number for number, decisions in enumerate(held.decisions) if decisions is not None]
    values = [decisions for decisions in held.decisions if decisions is not None]
    score, labels = np.full(len(held.decisions), np.nan), sample.targets[held.rows]
    weights = held.weights / held.weights.sum()
    if not sample.classes:
        predicted = (np.reshape(values, (-1, len(labels))) - sample.target_center) / sample.target_spread
        score[solved] = _explained(np.abs(predicted - labels), np.abs(labels), weights)
        return Marks(score, score, 0.0)

    def measure(predicted: Indices, margins: Floats) -> float:
        if metric == "auc":
            return metrics.auc(labels, margins[:, 1] if sample.classes == 2 else margins, weights)
        return metrics.FROM_CONFUSION[metric](metrics.confusion(labels, predicted, sample.classes, weights))

    own_margins = np.empty((len(values), len(labels)))
    for position, decisions in enumerate(values):
        margins = voting.margins(decisions, sample.classes)
        score[solved[position]] = measure(voting.winners(decisions, sample.classes), margins)
        own_margins[position] = margins[np.arange(len(labels)), labels]
    largest = np.full(len(labels), np.bincount(labels, weights).argmax())
    baseline, merit = measure(largest, np.zeros((len(labels), sample.classes))), score.copy()
    if not solved:
        return Marks(score, merit, baseline)
    if metric == "accuracy":
        merit[solved], belief = _steady_accuracy(
            own_margins, weights * _credibility(sample)[held.rows], places[solved]
        )
    else:
        belief = np.eye(len(solved))[score[solved].argmax()]
    consensus = np.zeros_like(values[0])
    for share, decisions in zip(belief, values, strict=True):
        consensus += share * np.clip(decisions, -3, 3)
    return Marks(score, merit, baseline, consensus)


def _credibility(sample: TrainingSet) -> Floats:
    """Getting a wild row right is luck, and a tenth of the rows' luck would decide the contest."""
    credibility = np.ones(len(sample))
    for run in sample.runs:
        credibility[run[sample.radius[run] > _WILD * max(1.0, float(np.median(sample.radius[run])))]] = 0.02
    return credibility


def _steady_accuracy(margins: Floats, weights: Floats, places: Indices) -> tuple[Floats, Floats]:
    """Accuracy with some of its noise taken out, and how far each candidate is believed to be the best.

    Rows count by degrees, neighbours on the lattice share their results, and the noisy labels are mixed
    with what the good candidates agree on.
    """
    weights = weights / weights.sum()
    typical = np.median(np.abs(margins), axis=1, keepdims=True) + 1e-100
    rightness = (1 + np.tanh(margins / (2 * _SOFTNESS * typical))) / 2
    accuracy, apart = rightness @ weights, np.abs(places[:, None] - places)
    pull = np.where(apart.max(axis=2) <= 1, _NEIGHBOURS ** apart.sum(axis=2), 0)
    shared = pull @ accuracy / pull.sum(axis=1)
    error = np.sqrt(max(accuracy.max() * (1 - accuracy.max()), 1 / len(weights)) / len(weights))
    belief = np.exp((shared - shared.max()) / (_DOUBT * error))
    belief /= belief.sum()
    agreement = rightness @ (weights * (2 * belief @ rightness - 1))
    return (1 - _AGREEMENT) * shared + _AGREEMENT * agreement, belief


def _explained(errors: Floats, from_median: Floats, weights: Floats) -> Floats:
    """The share of the clipped absolute error of predicting the median that each candidate removes."""
    if not len(errors):
        return np.zeros(0)
    limit = max(_CLIP * float(np.quantile(errors, 0.75, axis=1).min()), 0.5)
    return 1 - np.minimum(errors, limit) @ weights / (np.minimum(from_median, limit) @ weights or 1.0)
