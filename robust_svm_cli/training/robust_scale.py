"""Estimates of the columns' centres and spreads, and of a kernel width, that wild rows cannot move."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse, to_dense
from robust_svm_cli.kernels.functions import squared_norms
from robust_svm_cli.method.problem import FAR
from robust_svm_cli.model.scaling import Scaling
from robust_svm_cli.parallel import spans

# Deviations are clipped at 3 times their 80% quantile, so it takes a fifth of the rows to move a spread far.
BREAKDOWN_SHARE = 0.2
_CLIP = 3.0
# A column's spread is at least this share of its typical deviation, or rare values would look wild.
_FLOOR = 0.5
# A column that varies in fewer rows of a subsample than this is measured again on all rows.
_FEWEST_DEVIATIONS = 5
# Sort keys hold the column above the leading bits of a deviation.
_VALUE_BITS = 36
# That second pass takes the columns in pieces, one for this many values of the data.
_PIECE_VALUES = 2**21
# The median distance among this many rows is within a few percent of that among all.
DISTANCE_ROWS = 400


def representatives(weights: Floats, whole: bool, width: int) -> Indices:
    """Rows, with repeats, that stand for the weighted data: all of it while that is cheap."""
    total, most = weights.sum(), int(np.clip(300_000 // width, 1000, 5000))
    count = min(most, round(total) if whole else 4 * len(weights))
    return weights.cumsum().searchsorted((np.arange(count) + 0.5) * (total / count))


def medians(sample: Matrix) -> Floats:
    """The lower median, which is a value of the column and so cannot overflow."""
    size, width = sample.shape
    if not is_sparse(sample):
        return np.sort(np.ascontiguousarray(sample.T))[:, (size - 1) // 2].astype(np.float64)
    filled = np.flatnonzero(np.bincount(sample.indices, minlength=width) >= size // 2 + size % 2)
    center = np.zeros(width)
    center[filled] = medians(to_dense(sample[:, filled]))
    return center


def spreads(features: Matrix, chosen: Indices, everyone: Indices, center: Floats) -> Floats:
    """A robust standard deviation for each column; 0 for a constant one."""
    spread, varying = _clipped_spreads(features[chosen], center)
    if len(chosen) < len(everyone) and (rare := np.flatnonzero(varying < _FEWEST_DEVIATIONS)).size:
        for span in spans(len(rare), len(rare) // (1 + features.size // _PIECE_VALUES) + 1):
            spread[rare[span]] = _clipped_spreads(features[:, rare[span]][everyone], center[rare[span]])[0]
    return spread


def factors(spread: Floats) -> Floats:
    """0 for a constant column."""
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)


def without_far_rows(
    features: Matrix, chosen: Indices, everyone: Indices, center: Floats
) -> tuple[Floats, Floats]:
    """Centres and spreads, measured again without the rows that the first measurement shows to be far."""
    spread = spreads(features, chosen, everyone, center)
    squares = squared_norms(Scaling(center, factors(spread), 1e30).apply(features, chosen))
    near = squares <= FAR**2 * np.median(squares)
    if near.all() or near.mean() < 1 - BREAKDOWN_SHARE:
        return center, spread
    center = medians(features[chosen[near]])
    again, varying = _clipped_spreads(features[chosen[near]], center)
    return center, np.where(varying >= _FEWEST_DEVIATIONS, again, spread)


def _clipped_spreads(sample: Matrix, center: Floats) -> tuple[Floats, Indices]:
    size, width = sample.shape
    columns, deviations = _deviations(sample, center)
    counts = np.bincount(columns, minlength=width)
    if not deviations.size:
        return np.zeros(width), counts
    shift = np.uint64(63 - _VALUE_BITS)
    keys = np.sort(
        columns.astype(np.uint64) << np.uint64(_VALUE_BITS) | np.abs(deviations).view(np.uint64) >> shift
    )
    ends = counts.cumsum()

    def largest_but(skipped: Indices) -> Floats:
        key = keys[np.maximum(ends - 1 - skipped, 0)]
        return np.maximum(((key & np.uint64(2**_VALUE_BITS - 1)) << shift).view(np.float64), 1e-307)

    # In a mostly constant column the quantile is 0, and the median of the other values takes its place.
    typical = largest_but(counts // 2)
    quantile = largest_but(np.minimum(counts // 2, int(BREAKDOWN_SHARE * size)))
    with np.errstate(over="ignore"):
        clipped = np.clip(deviations / quantile[columns], -_CLIP, _CLIP)
    mean, square = (np.bincount(columns, power, width) / size for power in (clipped, clipped * clipped))
    spread = np.maximum(np.sqrt(np.maximum(square - mean**2, 0)) * quantile, _FLOOR * typical)
    return np.where(counts > 0, spread, 0.0), counts


def _deviations(sample: Matrix, center: Floats) -> tuple[Indices, Floats]:
    """The column and value of each nonzero difference from the centre."""
    if is_sparse(sample):
        centred = np.flatnonzero(center)
        columns, values = _deviations(to_dense(sample[:, centred]), center[centred])
        plain = (center[sample.indices] == 0) & (sample.data != 0)
        return np.append(centred[columns], sample.indices[plain]), np.append(values, sample.data[plain])
    with np.errstate(over="ignore"):
        differences = np.clip(sample - center, -1e307, 1e307).ravel()
    where = differences.nonzero()[0]
    return where % max(1, sample.shape[1]), differences[where]


def typical_square_distance(sample: Matrix) -> float:
    """The median squared distance between two different rows, among the first few hundred."""
    rows = sample[:DISTANCE_ROWS]
    rows = rows if is_sparse(rows) else rows - medians(rows)
    sizes = np.add.outer(*[squared_norms(rows)] * 2)
    squares = sizes - 2 * to_dense(rows @ rows.T)
    squares = squares[squares > 1e-12 * sizes]
    return float(np.median(squares)) if squares.size else 1.0
