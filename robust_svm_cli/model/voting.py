"""From the pairs' decision values to one score, and one probability, for each class."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.model.expansion import class_pairs


def _sides(classes: int) -> Floats:
    """Machines by classes: +1 for the class that a machine is positive for, -1 for its opponent."""
    pairs = np.array(class_pairs(classes))
    return np.eye(classes)[pairs[:, 1]] - np.eye(classes)[pairs[:, 0]]


def class_scores(decisions: Floats, classes: int) -> Floats:
    """Pairs won, plus less than a third for the summed decision values, as in scikit-learn."""
    sides = _sides(classes)
    confidence = decisions @ sides
    votes = (decisions > 0) @ sides + (sides < 0).sum(axis=0)
    return votes + confidence / (3 * (np.abs(confidence) + 1))


def winners(decisions: Floats, classes: int) -> Indices:
    if classes == 2:
        return (decisions[:, 0] > 0).astype(np.intp)
    return class_scores(decisions, classes).argmax(axis=1)


def class_margins(decisions: Floats, classes: int) -> Floats:
    """Each class's decision value against its strongest opponent; positive only if it wins every pair."""
    return np.column_stack(
        [(decisions[:, side != 0] * side[side != 0]).min(axis=1) for side in _sides(classes).T]
    )


def softmax(margins: Floats) -> Floats:
    powers = np.exp(margins - margins.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def probabilities(decisions: Floats, sharpness: Floats) -> Floats:
    """`sharpness` holds the calibrated slope for each predicted class."""
    best, rows = winners(decisions, len(sharpness)), np.arange(len(decisions))
    chances = softmax(class_margins(decisions, len(sharpness)) * sharpness[best, None])
    # Where no class wins every pair the votes decide, so their winner takes the highest probability.
    top = chances.argmax(axis=1)
    highest = chances[rows, top]
    chances[rows, top] = chances[rows, best]
    chances[rows, best] = np.where(top == best, highest, np.nextafter(highest, 1))
    return chances
