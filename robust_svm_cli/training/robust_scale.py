"""Estimates of the columns' centres and spreads, and of a kernel width, that wild rows cannot move."""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Matrix, is_sparse, to_dense
from robust_svm_cli.kernels.functions import Kernel, squared_norms
from robust_svm_cli.parallel import spans

# Deviations are clipped at 3 times their 80% quantile, so it takes a fifth of the rows to move a spread far.
BREAKDOWN_SHARE = 0.2
_CLIP = 3.0
# A column's spread is at least this share of its typical deviation, or rare values would look wild.
_FLOOR = 0.5
# Two values of a mostly constant column that differ by this factor are not measurements of one kind.
_ABSURD = 300.0
# No scaled cell or target lies further out, so scores stay bounded whatever bad rows do to a spread.
LARGEST = 1e4
# A column that varies in fewer rows of a subsample than this is measured again on all rows.
_FEWEST_DEVIATIONS = 5
# Sort keys hold the column above the leading bits of a deviation.
_VALUE_BITS = 36
# That second pass takes the columns in pieces, one for this many values of the data.
_PIECE_VALUES = 2**21
# The median distance among this many rows is within a few percent of that among all.
DISTANCE_ROWS = 200
# A tail may go on from its upper quantile by the ratio of the two to this power. That keeps Gaussian
# values up to 5 deviations and nearly all of a log-normal's mean, but does not reach across a gap.
_TAIL_QUANTILES, _TAIL_POWER, _STEEPEST_TAIL = (0.6, 0.9), 1.75, 4.5


class Spreads(NamedTuple):
    """An entry for each column."""

    spread: Floats  # a robust standard deviation; 0 for a constant column
    varying: Indices  # how many of the measured rows differ from the centre
    two_valued: Mask  # nearly all of those by the same amount, which is then twice the spread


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


def factors(spread: Floats) -> Floats:
    """0 for a constant column."""
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)


def limits(scaled: Matrix, mostly_constant: Mask) -> Floats:
    """Where to clip each scaled column.

    The spread of a mostly constant column rests on few rows, so a few more can make its true values look
    absurd. Such values are held just beyond the others, where they still tell their rows apart.
    """
    largest, cells = np.full(scaled.shape[1], LARGEST), scaled.data if is_sparse(scaled) else scaled
    if not (mostly_constant.any() and cells.size and max(cells.max(), -cells.min()) > _ABSURD):
        return largest
    suspect = np.flatnonzero(mostly_constant & (to_dense(abs(scaled).max(axis=0)).ravel() > _ABSURD))
    columns, values = _deviations(scaled[:, suspect], np.zeros(len(suspect)))
    ordinary = np.ones(len(suspect))
    np.maximum.at(ordinary, columns, np.abs(values) * (np.abs(values) <= _ABSURD))
    largest[suspect] = _CLIP * ordinary
    return largest


def tail_end(ordered: Floats) -> float:
    """How far these positive values would go on."""
    low, high = (ordered[int(share * (len(ordered) - 1))] for share in _TAIL_QUANTILES)
    return float(high * min(high / low, _STEEPEST_TAIL) ** _TAIL_POWER)


def have_unit_length(sample: Matrix) -> bool:
    """Such rows, as from TF-IDF or an embedding, share one scale already. A lone 1 is a category."""
    squares = squared_norms(sample)
    are_units = (np.abs(squares - 1) < 0.02) & ((sample != 0).sum(axis=1) > 1)
    return sample.shape[1] > 2 and bool(are_units.sum() > 0.75 * np.count_nonzero(squares))


def target_scale(targets: Floats, weights: Floats, chosen: Indices) -> tuple[float, float, float]:
    """The centre and spread of a regression's target, and the weight of bad rows that they withstand."""
    center = medians(targets[chosen, None])
    measured = measure(targets[:, None], chosen, np.arange(len(targets)), center, distrust_large=False)
    # Where most targets are equal, the spread rests on the others.
    withstood = BREAKDOWN_SHARE * (weights @ (targets != center))
    return float(center[0]), float(measured.spread[0]) or 1.0, float(withstood)


def measure(
    features: Matrix, chosen: Indices, everyone: Indices, center: Floats, distrust_large: bool = True
) -> Spreads:
    found = _clipped_spreads(features[chosen], center, distrust_large)
    if len(chosen) < len(everyone) and (rare := np.flatnonzero(found.varying < _FEWEST_DEVIATIONS)).size:
        for span in spans(len(rare), len(rare) // (1 + features.size // _PIECE_VALUES) + 1):
            again = _clipped_spreads(features[:, rare[span]][everyone], center[rare[span]], distrust_large)
            found.spread[rare[span]], found.two_valued[rare[span]] = again.spread, again.two_valued
    return found


def _clipped_spreads(sample: Matrix, center: Floats, distrust_large: bool = True) -> Spreads:
    size, width = sample.shape
    columns, deviations = _deviations(sample, center)
    counts = np.bincount(columns, minlength=width)
    if not deviations.size:
        return Spreads(np.zeros(width), counts, counts > 0)
    shift = np.uint64(63 - _VALUE_BITS)
    keys = np.sort(
        columns.astype(np.uint64) << np.uint64(_VALUE_BITS) | np.abs(deviations).view(np.uint64) >> shift
    )
    ends = counts.cumsum()

    def largest_but(skipped: Indices) -> Floats:
        key = keys[np.maximum(ends - 1 - skipped, 0)]
        return np.maximum(((key & np.uint64(2**_VALUE_BITS - 1)) << shift).view(np.float64), 1e-307)

    # In a mostly constant column the quantile is 0, and the median of the other values takes its place.
    typical, low = largest_but(counts // 2), largest_but(3 * counts // 4)
    quantile = largest_but(np.minimum(counts // 2, int(BREAKDOWN_SHARE * size)))
    two_valued = (counts > 0) & (low == largest_but(counts // 8))
    if distrust_large:  # too small a spread is mended by `limits`, but too large a one mutes the column
        outnumbered = (2 * counts < size) & (typical / _ABSURD > low)
        typical, quantile = np.where(outnumbered, low, typical), np.where(outnumbered, low, quantile)
    with np.errstate(over="ignore"):
        clipped = np.clip(deviations / quantile[columns], -_CLIP, _CLIP)
    mean, square = (np.bincount(columns, power, width) / size for power in (clipped, clipped * clipped))
    spread = np.maximum(np.sqrt(np.maximum(square - mean**2, 0)) * quantile, _FLOOR * typical)
    return Spreads(np.where(counts > 0, spread, 0.0), counts, two_valued)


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


def typical_distance(sample: Matrix, kernel: Kernel) -> float:
    """The median of the kernel's distance, squared but for Laplace, among the first few rows that differ."""
    rows = sample[:DISTANCE_ROWS]
    rows = rows if is_sparse(rows) else rows - medians(rows)
    sizes = np.add.outer(*[kernel.sizes(rows)] * 2)
    distances = sizes - 2 * kernel.overlaps(rows, rows)
    distances = distances[distances > 1e-12 * sizes]
    return float(np.median(distances)) if distances.size else 1.0
