"""Which rows each fold of a validation holds out, and which it trains on."""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.training.prepare import TrainingSet


class Fold(NamedTuple):
    """A weight for each row of the training set."""

    held: Floats
    kept: Floats


def _usable_folds(sample: TrainingSet, wanted: int) -> int:
    """0 if the data is too small to validate on."""
    sizes = sorted(map(len, sample.runs))
    folds = min(wanted, sizes[-2] if sample.classes else sizes[0] // 2)
    return folds if folds >= 2 else 0


def split(sample: TrainingSet, wanted: int) -> list[Fold]:
    """Stratified folds; none if there are too few rows. Rows are in random order, so they take turns.

    Equal rows stay together, or a model would be rewarded for remembering them. But where many equal rows
    disagree, they are repeated draws from a few patterns, and each fold needs its share of every pattern.
    """
    folds = _usable_folds(sample, wanted)
    _, pattern, labels = np.unique(sample.row_hash, return_inverse=True, return_counts=True)
    total, weights = sample.weights.sum(), sample.weights
    if sample.whole and weights @ (labels[pattern] > 1) > total / 4 and total > 2 * len(sample):
        ends = [weights.cumsum() + (folds - 1 - fold) for fold in range(folds)]
        held = [end // folds - (end - weights) // folds for end in ends]
    else:
        held = [weights * (np.arange(len(sample)) % folds == fold) for fold in range(folds)]
    for fold in held:
        for run in sample.runs:
            if (fold[run] == weights[run]).all():  # a class cannot be missing from training
                fold[run] = 0
    return [Fold(fold, weights - fold) for fold in held]
