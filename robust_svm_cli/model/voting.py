"""From the pairs' decision values to one score, and one probability, for each class."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.model.decision import class_machines

# Of the probabilities, against a margin of 1: what holds until held-out rows say otherwise.
USUAL_SLOPE = 1.2


def _leads(decisions: Floats, classes: int) -> Floats:
    """Classes by opponents by rows: each pair's decision value, signed to be positive if the class wins."""
    leads = np.ascontiguousarray(decisions.T)[class_machines(classes)]
    leads *= 2.0 * np.tri(classes, classes - 1, -1)[:, :, None] - 1
    return leads


def pair_gains(gains: Floats) -> Floats:
    """What each machine's decision value gains, given what each class does."""
    first, second = np.triu_indices(len(gains), 1)
    return gains[second] - gains[first]


def class_scores(decisions: Floats, classes: int) -> Floats:
    """Pairs won, plus less than a third for the summed decision values, as in scikit-learn."""
    leads = _leads(decisions, classes)
    # A decision of exactly 0 goes to the first class of the pair.
    least = np.finfo(float).tiny * np.tri(classes, classes - 1, -1)[:, :, None]
    confidence, votes = leads.sum(axis=1), (leads >= least).sum(axis=1)
    return (votes + confidence / (3 * (np.abs(confidence) + 1))).T


def winners(decisions: Floats, classes: int) -> Indices:
    if classes == 2:
        return (decisions[:, 0] > 0).astype(np.intp)
    return class_scores(decisions, classes).argmax(axis=1)


def margins(decisions: Floats, classes: int) -> Floats:
    """Each class's decision value against its strongest opponent; positive only if it wins every pair.

    Without classes, the one decision value.
    """
    return _leads(decisions, classes).min(axis=1).T if classes else decisions


def softmax(values: Floats, axis: int = 1) -> Floats:
    powers = np.exp(values - values.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)


def probabilities(decisions: Floats, sharpness: Floats, doubt: float) -> Floats:
    """`sharpness` holds the slope for each predicted class. The share `doubt` is spread evenly."""
    best, rows = winners(decisions, len(sharpness)), np.arange(len(decisions))
    chances = softmax(margins(decisions, len(sharpness)) * sharpness[best, None])
    # Where no class wins every pair the votes decide, so their winner takes the highest probability.
    top = chances.argmax(axis=1)
    highest = chances[rows, top]
    chances[rows, top] = chances[rows, best]
    chances[rows, best] = np.where(top == best, highest, np.nextafter(highest, 1))
    return (1 - doubt) * chances + doubt / len(sharpness)


def threshold_tilt(threshold: float, positive: int, sharpness: Floats, doubt: float) -> Floats:
    """The gains of two classes, with which `positive` wins wherever its probability is above `threshold`."""
    chance, tilt = np.clip((threshold - doubt / 2) / (1 - doubt), 1e-12, 1 - 1e-12), np.zeros(2)
    side = positive if threshold > 0.5 else 1 - positive  # where the new boundary lies
    tilt[positive] = np.log(1 / chance - 1) / (2 * sharpness[side])
    return tilt
