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


def class_scores(decisions: Floats, classes: int, coupling: float | None = None) -> Floats:
    """The coupled margins; or as in scikit-learn, pairs won plus under a third for the summed values."""
    if coupling:
        return margins(decisions, classes, coupling)
    leads = _leads(decisions, classes)
    # A decision of exactly 0 goes to the first class of the pair.
    least = np.finfo(float).tiny * np.tri(classes, classes - 1, -1)[:, :, None]
    confidence, votes = leads.sum(axis=1), (leads >= least).sum(axis=1)
    return (votes + confidence / (3 * (np.abs(confidence) + 1))).T


def winners(decisions: Floats, classes: int, coupling: float | None = None) -> Indices:
    if classes == 2:
        return (decisions[:, 0] > 0).astype(np.intp)
    return class_scores(decisions, classes, coupling).argmax(axis=1)


def margins(decisions: Floats, classes: int, coupling: float | None = None) -> Floats:
    """Each class's decision value against its strongest opponent. Without classes, the one decision value.

    With `coupling`, a pair's log odds are twice that times its value, and a class meets all its opponents at
    once: p = 1 / (1 + the sum of the odds against it), after Price et al. Only the likeliest is positive.
    """
    if not classes:
        return decisions
    leads = _leads(decisions, classes)
    if not coupling or classes == 2:
        return leads.min(axis=1).T
    leads *= -2 * coupling
    worst = leads.max(axis=1).clip(min=0)
    leads -= worst[:, None]
    odds = np.exp(leads.clip(min=-700, out=leads), out=leads).sum(axis=1)
    logs = -(worst + np.log(np.exp(-worst) + odds)).T
    return (logs - np.sort(logs)[:, -2:].mean(axis=1, keepdims=True)) / coupling


def softmax(values: Floats, axis: int = 1) -> Floats:
    powers = np.exp(values - values.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)


def probabilities(decisions: Floats, sharpness: Floats, doubt: float, coupling: float | None) -> Floats:
    """`sharpness` holds the slope for each predicted class. The share `doubt` is spread evenly."""
    if coupling:
        chances = softmax(coupling * margins(decisions, len(sharpness), coupling))
    else:
        chances = _by_votes(decisions, sharpness)
    return (1 - doubt) * chances + doubt / len(sharpness)


def _by_votes(decisions: Floats, sharpness: Floats) -> Floats:
    best, rows = winners(decisions, len(sharpness)), np.arange(len(decisions))
    chances = softmax(margins(decisions, len(sharpness)) * sharpness[best, None])
    # Where no class wins every pair the votes decide, so their winner takes the highest probability.
    top = chances.argmax(axis=1)
    highest = chances[rows, top]
    chances[rows, top] = chances[rows, best]
    chances[rows, best] = np.where(top == best, highest, np.nextafter(highest, 1))
    return chances


def threshold_tilt(threshold: float, positive: int, sharpness: Floats, doubt: float) -> Floats:
    """The gains of two classes, with which `positive` wins wherever its probability is above `threshold`."""
    chance, tilt = np.clip((threshold - doubt / 2) / (1 - doubt), 1e-12, 1 - 1e-12), np.zeros(2)
    side = positive if threshold > 0.5 else 1 - positive  # where the new boundary lies
    tilt[positive] = np.log(1 / chance - 1) / (2 * sharpness[side])
    return tilt
