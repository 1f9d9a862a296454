"""The smaller samples that the early rounds of a search run on."""

from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Indices
from robust_svm_cli.kernels.functions import squared_norms
from robust_svm_cli.training import robust_scale
from robust_svm_cli.training.prepare import TrainingSet

# A rare class is not thinned below this; it is weighted down instead.
_FEWEST_ROWS = 60


def subsample(sample: TrainingSet, rows_per_pair: int, most_classes: int) -> TrainingSet:
    """A stratified subsample; of many classes, the ones that are hardest to tell apart."""
    runs = sample.runs
    if sample.classes > most_classes:
        runs = [runs[code] for code in _most_confusable(sample, most_classes)]
    share = min(1.0, rows_per_pair / sum(sorted(map(len, runs))[-2:]))
    if share > 0.65 and len(runs) == len(sample.runs):
        return sample
    runs = sorted(runs, key=lambda run: run[0])
    kept = [run[: max(_FEWEST_ROWS, round(share * len(run)))] for run in runs]
    counts = list(map(len, kept))
    smaller = sample.take(np.concatenate(kept))
    if not sample.classes:
        return smaller
    factors = [
        share * len(run) / count if count <= _FEWEST_ROWS else 1.0
        for run, count in zip(runs, counts, strict=True)
    ]
    codes = np.unique(smaller.targets, return_inverse=True)[1]
    weights = smaller.weights * np.repeat(factors, counts)
    return replace(
        smaller, targets=codes, weights=weights, classes=len(runs), whole=sample.whole and min(factors) == 1
    )


def _most_confusable(sample: TrainingSet, count: int) -> Indices:
    """Large classes with close centres, since most errors will be between those."""
    centres = np.array([robust_scale.medians(sample.features[run[:200]]) for run in sample.runs])
    sizes = np.array([sample.weights[run].sum() for run in sample.runs])
    squares = np.add.outer(*[squared_norms(centres)] * 2) - 2 * centres @ centres.T
    confusion = np.minimum.outer(sizes, sizes) / (np.maximum(squares, 0) + 0.1 * (np.median(squares) or 1.0))
    np.fill_diagonal(confusion, 0)
    chosen = list(np.unravel_index(confusion.argmax(), confusion.shape))
    while len(chosen) < count:
        pull = confusion[chosen].max(axis=0)
        pull[chosen] = -1
        chosen.append(pull.argmax())
    return np.array(chosen)
