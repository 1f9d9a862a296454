"""Wrong class labels. The true class has the probabilities softmax(a weighted sum of the scores + offsets).

An error replaces it by a class that is drawn with the same chances for all rows. For two classes that covers
any pair of flipping rates.
"""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.diagnostics.audit.judges import Panel
from robust_svm_cli.diagnostics.audit.posterior import Density, Gradient, NoiseModel, posterior
from robust_svm_cli.diagnostics.audit.verdict import Verdict
from robust_svm_cli.model.voting import softmax
from robust_svm_cli.parallel import spans

# Added to a class's share of the forest's vote, since no vote at all is no proof.
_STRAY_VOTES = 0.03
# The prior of a judge's say, on standardised scores, and the deviation of a class's offset.
_USUAL_SAY, _SAY_SPREAD, _OFFSET_SPREAD = 0.3, 2.5, 5.0
_USUAL_RATE = 0.3  # nearly a flat prior
_LEAST_CREDENCE = 0.01  # keeps the order among rows that cannot be judged
# An unbounded kernel gives far rows any score. Beyond this many typical ones it says no more.
_LARGEST_SCORE = 4.0
# In standard errors, beyond the best that so many classes reach by luck.
_PREDICTED = 1.8


def judge_labels(panel: Panel) -> Verdict:
    labels, classes = np.asarray(panel.data.targets), len(panel.data.classes)
    rows = np.arange(len(labels))
    scores = _standardised(np.log(_votes(panel, labels, classes) + _STRAY_VOTES), panel.opinions)
    given = (labels == np.arange(classes)[:, None]).astype(np.float32)
    # Fitted says would flatter the scores, so each judge is tested alone.
    lift = (scores * given).mean(axis=2) / (scores.std(axis=2) * given.std(axis=1) + 1e-12)
    luck = (np.sqrt(2 * np.log(classes)) + _PREDICTED) / np.sqrt(panel.independence * len(rows))
    predicted = lift.max(axis=0) > luck

    model = _noise_model(scores, given, panel.weights)._replace(predicted=predicted)
    wrong, interval, parameters = posterior(model, panel.weights, panel.order, panel.independence)
    chances = _chances(scores, parameters)
    wrong = _among_copies(panel, wrong, chances[labels, rows]) * _credence(wrong, labels, predicted)[labels]
    # A doubted row is offered the best other class.
    suggested = np.where(wrong > 0.1, chances - given, chances + given * ~predicted[:, None]).argmax(axis=0)
    return Verdict(
        wrong,
        interval if predicted.any() else None,
        panel.scores[0, rows, labels],
        -chances[labels, rows],
        suggested,
        lambda some, others: labels[others] == labels[some, None],
        unjudged=tuple(np.flatnonzero(~predicted).tolist()),
    )


def _credence(wrong: Floats, labels: Indices, predicted: Mask) -> Floats:
    """For each class, how far its rows' probabilities are believed.

    A class that nothing predicts is either real or swamped by errors. It is doubted only as far as other
    classes show errors enough to swamp it, and never so far that its rows would be removed.
    """
    strays = np.median(np.bincount(labels, wrong)[predicted]) if predicted.any() else 0.0
    return np.where(predicted, 1.0, np.clip(strays / np.bincount(labels), _LEAST_CREDENCE, 0.5))


def _votes(panel: Panel, labels: Indices, classes: int) -> Floats:
    mates, votes = panel.mates([labels]), np.empty((len(labels), classes))
    for span in spans(len(labels), 4096):
        cells = labels[mates[span]] + classes * np.arange(len(votes[span]))[:, None]
        votes[span] = np.bincount(cells.ravel("K"), minlength=votes[span].size).reshape(-1, classes)
    return votes / mates.shape[1]


def _standardised(forest: Floats, svms: Floats) -> Floats:
    """Judges by classes by rows."""
    limits = [_LARGEST_SCORE * np.quantile(np.abs(svm), 0.75) for svm in svms]
    scores = np.array(
        [forest.T, *(svm.T.clip(-most, most) for svm, most in zip(svms, limits, strict=True))], order="C"
    )
    scores -= scores.mean(axis=1, keepdims=True)
    scores -= scores.mean(axis=2, keepdims=True)
    return scores / (scores.std(axis=(1, 2), keepdims=True) + 1e-12)


def _chances(scores: Floats, parameters: Floats) -> Floats:
    """Classes by rows. The parameters are each judge's say, then each class's offset."""
    says, offsets = parameters[: len(scores)], parameters[len(scores) :]
    logits = (says @ scores.reshape(len(says), -1)).reshape(len(offsets), -1) + offsets[:, None]
    return softmax(logits, axis=0)


def _noise_model(scores: Floats, given: Floats, weights: Floats) -> NoiseModel:
    def density_of(rows: Indices) -> Density:
        own, label = scores.take(rows, axis=2), given.take(rows, axis=1).astype(float)

        def density(parameters: Floats) -> tuple[Floats, Gradient]:
            chances = _chances(own, parameters)

            def gradient(counts: Floats) -> Floats:
                slopes = (label - chances) * counts
                return np.append(own.reshape(len(own), -1) @ slopes.ravel(), slopes.sum(axis=1))

            return (chances * label).sum(axis=0), gradient

        return density

    sizes = scores.shape[:2]
    usual = np.append(np.full(len(scores), _USUAL_SAY), np.log(given @ weights / weights.sum()))
    spread, least = np.repeat([_SAY_SPREAD, _OFFSET_SPREAD], sizes), np.repeat([0, -np.inf], sizes)
    return NoiseModel(density_of, usual, spread, least, given, _USUAL_RATE, len(given))


def _among_copies(panel: Panel, wrong: Floats, chance: Floats) -> Floats:
    """Where rows cannot be equal by chance, copies are one record, and only one of their labels is right."""
    sample, rows = panel.sample, panel.order
    _, record, labels = np.unique(sample.row_hash, return_inverse=True, return_counts=True)
    rows = rows[labels[record[sample.origin[rows]]] > 1]
    if not rows.size:
        return wrong
    merged = sample.origin[rows]
    # Each further copy with a label makes that label ten times likelier.
    support = np.zeros(len(sample))
    support[merged] = (chance[rows] + 1e-6) * 10.0 ** np.minimum(np.bincount(merged)[merged], 6)
    rivals = 1 - support[merged] / np.bincount(record, support)[record[merged]]
    wrong[rows] = np.where(panel.near.are_singular(rows), rivals, wrong[rows])
    return wrong
