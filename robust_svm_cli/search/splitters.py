"""Which rows each fold of a validation holds out, and which it trains on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, to_dense
from robust_svm_cli.kernels.functions import RBF, squared_norms
from robust_svm_cli.kernels.neighbours import nearest
from robust_svm_cli.training import robust_scale
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.shards import dealt

# Near-copies lie within this share of the typical distance, and the next row is this many times further off.
_NEAR, _GAP = 0.12, 4.0
# A larger group, or one of fewer groups, is a cluster that new rows will fall into too.
_MOST_NEAR_COPIES, _FEWEST_UNITS = 40, 25
# They are sought in a random projection, among this many rows that are adjacent along one direction.
_DIRECTIONS, _BLOCK_ROWS = 12, 1500
# Equal rows are drawn again by chance, and are no copies, once a row would do so with this probability.
_BY_CHANCE = 0.01


class Fold(NamedTuple):
    """A weight for each row of the training set."""

    held: Floats
    kept: Floats


class Split(NamedTuple):
    folds: list[Fold]  # empty if there are too few rows
    scheme: str = ""  # how they were made, in words
    independence: float = 1.0  # the units that are held out together, as a share of the rows
    has_copies: bool = False  # whether copies and near-copies make up many of those


def split(sample: TrainingSet, wanted: int, join_copies: bool = True) -> Split:
    """Stratified folds, or by time if the rows have one."""
    sizes, counts = sorted(int(sample.counts[run].sum()) for run in sample.runs), sample.counts
    if (count := min(wanted, sizes[-2] if sample.classes else sizes[0] // 2)) < 2:
        return Split([])
    if sample.time is not None and (folds := _trainable(sample, _by_time(sample, sample.time, count))):
        return Split(folds, f"{len(folds)} later periods, each predicted from the rows before it")
    drawn = _repeated_draws(sample) | (not join_copies)
    codes = units(sample, ~drawn)
    # Without groups, the repeats of a row that is drawn again and again go to folds at random.
    spread = drawn & (sample.group is None)
    alone = counts.sum() if sample.group is None else len(np.unique(sample.group))
    if (apart := counts @ spread + len(np.unique(codes[~spread]))) < 2:
        return split(sample, wanted, join_copies=False) if join_copies else Split([])
    count = min(count, int(apart))
    turns, folds = _turns(codes, ~spread, count), []
    # Repeats dealt evenly would make each fold mirror its training rows, and memory would pass for skill.
    repeats = np.random.default_rng(0).multinomial(((counts - 1) * spread).astype(int), [1 / count] * count)
    for fold in range(count):
        own = np.where(spread, dealt(1.0 * spread, fold, count) + repeats[:, fold], counts * (turns == fold))
        folds.append(Fold(own * (sample.weights / counts), (counts - own) * (sample.weights / counts)))
    folds, has_copies = _trainable(sample, folds), bool(apart < 0.9 * alone)
    together = " and ".join(
        name
        for name, kept in {"each group": sample.group is not None, "near-copies": has_copies}.items()
        if kept
    )
    scheme = f"{len(folds)} folds" + (together and f", with {together} kept together")
    # A group may hold rows that differ in every way, but a copy adds no evidence.
    copies = codes if sample.group is None else units(replace(sample, group=None), ~drawn)
    separate = counts @ drawn + len(np.unique(copies[~drawn]))
    return Split(folds, scheme, float(separate / counts.sum()), has_copies)


def units(sample: TrainingSet, may_be_copies: Mask) -> Indices:
    """A code for each row. Rows that share a group or are copies share one, lest memory pass for skill."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, leaders = np.flatnonzero(may_be_copies), np.tile(np.arange(len(sample)), (2, 1))
    if rows.size:
        _, firsts, pattern = np.unique(sample.row_hash[rows], return_index=True, return_inverse=True)
        leaders[0, rows] = rows[firsts[_near_copies(sample, rows[firsts])[pattern]]]
    if sample.group is not None:
        _, firsts, group = np.unique(sample.group, return_index=True, return_inverse=True)
        leaders[1] = firsts[group]
    links = coo_array(
        (np.ones(leaders.size), (np.tile(np.arange(len(sample)), 2), leaders.ravel())), (len(sample),) * 2
    )
    return connected_components(links, directed=False)[1]


def _repeated_draws(sample: TrainingSet) -> Mask:
    """The rows whose features will come again: they are coarse enough, or have come with other targets."""
    _, firsts, pattern = np.unique(sample.row_hash, return_index=True, return_inverse=True)
    if len(firsts) == sample.counts.sum():
        return np.zeros(len(sample), bool)
    lowest, highest = np.full(len(firsts), np.inf), np.full(len(firsts), -np.inf)
    np.minimum.at(lowest, pattern, sample.targets)
    np.maximum.at(highest, pattern, sample.targets)
    return (lowest < highest)[pattern] | recur_by_chance(sample)


def recur_by_chance(sample: TrainingSet) -> bool:
    """Whether the features are so coarse that equal rows need not be copies."""
    firsts = np.unique(sample.row_hash, return_index=True)[1]
    some = firsts[: robust_scale.DISTANCE_ROWS * 10]
    agreeing = 1 - (sample.features[some] != sample.features[np.roll(some, 1)]).sum(axis=0) / (len(some) + 1)
    return bool(len(firsts) * agreeing.prod() > _BY_CHANCE)


def _turns(codes: Indices, dealt: Mask, count: int) -> Indices:
    """The fold of each row that is dealt. Rows are shuffled within their class, so units take turns."""
    _, first_rows, unit = np.unique(codes[dealt], return_index=True, return_inverse=True)
    turns = np.zeros(len(codes), np.intp)
    turns[dealt] = (np.argsort(np.argsort(first_rows)) % count)[unit]
    return turns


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
        positions, squares = nearest(RBF(), points[block], points[block], most + 1)
        inner, outer = squares[:, 1:-1], squares[:, 2:]  # the first is the row itself
        is_a_gap = (inner < _NEAR**2 * typical) & (outer > _GAP**2 * inner)
        reach = np.max(inner, axis=1, where=is_a_gap, initial=-np.inf, keepdims=True) + 1e-12 * typical
        first = np.min(positions, axis=1, where=squares <= reach, initial=len(block) - 1)
        leaders[block] = np.minimum(block, block[first])
    return leaders[leaders]
