"""Which rows each fold of a validation holds out, and which it trains on."""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, to_dense
from robust_svm_cli.kernels.functions import squared_norms
from robust_svm_cli.training.prepare import TrainingSet

# Near-copies lie within this share of the typical distance, and the next row is this many times further off.
_NEAR, _GAP = 0.12, 4.0
# A larger group, or one of fewer groups, is a cluster that new rows will fall into too.
_MOST_NEAR_COPIES, _FEWEST_UNITS = 40, 25
# They are sought in a random projection, among this many rows that are adjacent along one direction.
_DIRECTIONS, _BLOCK_ROWS = 12, 1500
# A pattern of features with this share of the rows is bound to come again.
_COMMON = 0.02


class Fold(NamedTuple):
    """A weight for each row of the training set."""

    held: Floats
    kept: Floats


def split(sample: TrainingSet, wanted: int) -> list[Fold]:
    """Stratified folds, or by time if the rows have one. Empty if there are too few rows."""
    return folds_and_scheme(sample, wanted)[0]


def folds_and_scheme(sample: TrainingSet, wanted: int) -> tuple[list[Fold], str]:
    """The folds, and how they were made, in words."""
    sizes, weights = sorted(map(len, sample.runs)), sample.weights
    if (count := min(wanted, sizes[-2] if sample.classes else sizes[0] // 2)) < 2:
        return [], ""
    if sample.time is not None and (folds := _trainable(sample, _by_time(sample, sample.time, count))):
        return folds, f"{len(folds)} later periods, each predicted from the rows before it"
    drawn, codes = _repeated_draws(sample), units(sample)
    if (apart := codes.max() + 1) < 2 and not drawn.any():
        return [], ""
    count = count if drawn.any() else min(count, apart)
    turns, ends = (
        _turns(codes, count),
        [(weights * drawn).cumsum() + (count - 1 - fold) for fold in range(count)],
    )
    held = [
        np.where(drawn, end // count - (end - weights) // count, weights * (turns == fold))
        for fold, end in enumerate(ends)
    ]
    together = ", with near-copies kept together" if apart < 0.9 * len(np.unique(sample.row_hash)) else ""
    together = together if sample.group is None else ", with each group kept together"
    folds = _trainable(sample, [Fold(fold, weights - fold) for fold in held])
    return folds, f"{len(folds)} folds{together}"


def units(sample: TrainingSet) -> Indices:
    """A code from 0 for each row. Rows that share one are held out together, lest memory pass for skill."""
    if sample.group is not None:
        return np.unique(sample.group, return_inverse=True)[1]
    _, firsts, pattern = np.unique(sample.row_hash, return_index=True, return_inverse=True)
    return np.unique(_near_copies(sample, firsts), return_inverse=True)[1][pattern]


def _repeated_draws(sample: TrainingSet) -> Mask:
    """The rows of which each fold needs its share.

    Equal rows that disagree on the label are no copies. If they are many, new rows will be like them too.
    """
    _, pattern, labels = np.unique(sample.row_hash, return_inverse=True, return_counts=True)
    disagree, total = (labels[pattern] > 1) & (sample.whole and sample.group is None), sample.weights.sum()
    few_patterns = sample.weights @ disagree > total / 4 and total > 2 * len(sample)
    return few_patterns | disagree & (np.bincount(pattern, sample.weights)[pattern] > max(4, _COMMON * total))


def _turns(codes: Indices, count: int) -> Indices:
    """Each row's fold. Rows are in random order within their class, so their units take turns."""
    first_rows = np.unique(codes, return_index=True)[1]
    return (np.argsort(np.argsort(first_rows)) % count)[codes]


def _by_time(sample: TrainingSet, time: Floats, count: int) -> list[Fold]:
    """The later half of the rows, in periods from the latest back."""
    edges = np.unique(np.quantile(time, np.linspace(0.5, 1, count + 1)[:-1], method="higher"))
    edges = edges[edges > time.min()] if edges[-1] > time.min() else np.unique(time)[1:2]
    periods = zip(edges, [*edges[1:], np.inf], strict=False)
    weights = sample.weights
    return [
        Fold(weights * ((start <= time) & (time < end)), weights * (time < start)) for start, end in periods
    ][::-1]


def _trainable(sample: TrainingSet, folds: list[Fold]) -> list[Fold]:
    """A class cannot be missing from training, so one that would be is not held out."""
    for held, kept in folds:
        for run in sample.runs:
            if not kept[run].any():
                held[run], kept[run] = 0, sample.weights[run]
    return [fold for fold in folds if fold.held.any()]


def _near_copies(sample: TrainingSet, rows: Indices) -> Indices:
    """For each of `rows`, the position among them of the first that it nearly repeats; else its own."""
    points, leaders = sample.features[rows], np.arange(len(rows))
    if (width := points.shape[1]) > _DIRECTIONS:
        points = points @ np.random.default_rng(0).standard_normal((width, _DIRECTIONS), np.float32)
    points = np.clip(to_dense(points), -1e100, 1e100)
    typical = np.median(squared_norms(points - np.roll(points, 1, axis=0)))
    order = np.argsort(points.sum(axis=1), kind="stable")
    for block in map(np.sort, np.array_split(order, -(-len(rows) // _BLOCK_ROWS))):
        if (most := min(_MOST_NEAR_COPIES, len(block) // _FEWEST_UNITS)) < 2:
            continue
        norms = squared_norms(own := points[block])
        squares = own @ (-2 * own.T)
        squares += norms
        squares += norms[:, None]
        (close,) = (np.count_nonzero(squares < _NEAR**2 * typical, axis=1) > 1).nonzero()
        nearest = np.sort(np.partition(squares[close], most, axis=1)[:, : most + 1], axis=1)[:, 1:]
        gaps = (nearest[:, :-1] < _NEAR**2 * typical) & (nearest[:, 1:] > _GAP**2 * np.abs(nearest[:, :-1]))
        reach = np.max(nearest[:, :-1], axis=1, where=gaps, initial=-np.inf)
        close, reach = close[gaps.any(axis=1)], reach[gaps.any(axis=1)]
        leaders[block[close]] = block[
            (squares[close] <= np.abs(reach[:, None]) + 1e-12 * typical).argmax(axis=1)
        ]
    return leaders[leaders]
