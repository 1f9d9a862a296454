"""The rows that a search validates on, with their folds, and the smaller samples of its early rounds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from robust_svm_cli.arrays import Indices, stacked
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.errors import InputError
from robust_svm_cli.kernels.functions import squared_norms
from robust_svm_cli.search.grid import Search
from robust_svm_cli.search.splitters import Fold, split
from robust_svm_cli.training import robust_scale
from robust_svm_cli.training.prepare import TrainingSet, scaled_targets
from robust_svm_cli.training.shards import LEAST_SHARE


@dataclass(frozen=True)
class Pool:
    sample: TrainingSet
    folds: list[Fold]
    scheme: str
    independence: float = 1.0  # these two as in a `Split`
    has_copies: bool = False

    def smaller(self, rows_per_pair: int, most_classes: int) -> Pool:
        """Rows keep their folds, so what one round learns without a fold is fair to use in the next."""
        sample, rows = subsample(self.sample, rows_per_pair, most_classes)
        if sample is self.sample:
            return self
        factors = sample.weights / self.sample.weights[rows]
        folds = [Fold(held[rows] * factors, kept[rows] * factors) for held, kept in self.folds]
        folds = [
            fold for fold in folds if fold.held.any() and all(fold.kept[run].any() for run in sample.runs)
        ]
        return replace(self, sample=sample, folds=folds) if folds else self


def pool_of(sample: TrainingSet, search: Search, rows: int, classes: int, join_copies: bool = True) -> Pool:
    """At most about `rows` to a pair of classes, and at most `classes`."""
    if search.validation is not None:
        return _with_validation_rows(sample, search.validation).smaller(rows, classes)
    smaller, _ = subsample(sample, rows, classes)
    return Pool(smaller, *split(smaller, search.folds, join_copies))


def subsample(sample: TrainingSet, rows_per_pair: int, most_classes: int) -> tuple[TrainingSet, Indices]:
    """A stratified subsample and its rows; of many classes, the ones that are hardest to tell apart."""
    runs = sample.runs
    # More classes are kept if they are so small that all their pairs together cost no more.
    are_small = len(sample) * (sample.classes - 1) <= rows_per_pair * math.comb(most_classes, 2)
    if sample.classes > most_classes * (3 if are_small else 1):
        runs = [runs[code] for code in _most_confusable(sample, most_classes)]
    share = min(1.0, rows_per_pair / sum(sorted(map(len, runs))[-2:]))
    if share > 0.65 and len(runs) == len(sample.runs):
        return sample, np.arange(len(sample))
    runs = sorted(runs, key=lambda run: run[0])
    kept = [run[: round(max(LEAST_SHARE * rows_per_pair, share * len(run)))] for run in runs]
    smaller = sample.take(rows := np.concatenate(kept))
    if not sample.classes:
        return smaller, rows
    factors = [min(1.0, (share * len(run) + 1) / len(own)) for run, own in zip(runs, kept, strict=True)]
    present, codes = np.unique(smaller.targets, return_inverse=True)
    return replace(
        smaller,
        targets=codes,
        weights=smaller.weights * np.repeat(factors, list(map(len, kept))),
        classes=len(runs),
        class_factors=sample.class_factors[present],
        whole=sample.whole and min(factors) == 1,
    ), rows


def _with_validation_rows(sample: TrainingSet, data: Dataset) -> Pool:
    """One fold, which holds out the rows of `data` that have a known label."""
    labels = np.full(len(data.row_numbers), np.nan) if data.targets is None else data.targets
    weights = np.ones(len(labels)) if data.weights is None else data.weights
    if not (
        rows := np.flatnonzero((labels >= 0 if sample.classes else ~np.isnan(labels)) & (weights > 0))
    ).size:
        raise InputError("No row of --validation has a label that the training data has.")
    features, labels, weights = sample.scaling.apply(data.features, rows), labels[rows], weights[rows]
    given = labels
    if sample.classes:
        weights = weights * sample.class_factors[labels.astype(np.intp)]
    else:
        labels = scaled_targets(labels, sample.target_center, sample.target_spread, robust_scale.LARGEST)
    features = stacked([sample.features, features])
    distances = np.sqrt(squared_norms(features[len(sample) :]))
    both = replace(
        sample,
        features=features,
        targets=np.append(sample.targets, labels),
        given=np.append(sample.given, given),
        weights=np.append(sample.weights, weights),
        counts=np.append(sample.counts, np.ones(len(rows))),
        radius=np.append(sample.radius, distances / (np.median(distances) or 1.0)),
        row_hash=np.append(
            sample.row_hash, np.random.default_rng(0).integers(0, 2**64, len(rows), np.uint64)
        ),
        group=None,
        time=None,
    )
    order = np.lexsort((both.row_hash, both.targets * bool(sample.classes)))
    both, held = both.take(order), order >= len(sample)
    return Pool(both, [Fold(both.weights * held, both.weights * ~held)], f"{len(rows):,} validation rows")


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
