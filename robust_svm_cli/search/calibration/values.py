"""Which regression targets are wild, and the line that makes predictions unbiased on the others.

An SVR predicts something like the median, which on skewed targets lies far below the mean.
"""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Mask
from robust_svm_cli.search.held_out import HeldOut
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.robust_scale import LARGEST, tail_end

# Noise is this quantile of the errors among rows with similar predictions. A bin is too large for
# a cluster of wild targets to pass for its noise.
_BIN_ROWS, _MOST_BINS, _NOISE_QUANTILE = 60, 5, 0.7
# In spreads of the target, and as a share of a prediction's own size. Held-out fits are no more exact.
_LEAST_NOISE, _LEAST_RELATIVE_NOISE = 0.03, 0.1
# Errors up to this many times the noise are never wild.
_ORDINARY = 5.0
# Calibration multiplies no slope, and costly cases no total, by more than this.
_MOST_GROWTH = 10.0


class Line(NamedTuple):
    slope: float = 1.0
    offset: float = 0.0
    lowest: float = -np.inf

    def r2(self, table: HeldOut, wild: Mask) -> float:
        weights, targets = table.weights * ~wild + 1e-100, table.targets
        predicted = (self.slope * table.decisions[:, 0] + self.offset).clip(self.lowest)
        left, whole = (
            (targets - each) ** 2 @ weights for each in (predicted, np.average(targets, weights=weights))
        )
        return float(1 - (left + 1e-9) / (whole + 1e-9))


def line_for(table: HeldOut, settings: Settings) -> Line:
    """By least squares, and never without scaling."""
    if not settings.scale:
        return Line()
    predicted = table.decisions[:, 0]
    # A remote row would decide the slope alone, so it counts only where it beats guessing.
    is_telling = table.trust == 1
    weights = table.weights * (is_telling & ~are_wild(table, settings)) + 1e-60
    center, level = (np.average(each, weights=weights) for each in (predicted, table.targets))
    apart = weights / weights.sum() * (predicted - center)
    slope = np.clip((apart @ table.targets + 1e-12) / (apart @ predicted + 1e-12), 0, _MOST_GROWTH)
    return Line(float(slope), float(level - slope * center))


def are_wild(table: HeldOut, settings: Settings) -> Mask:
    """A plain SVR sets no target aside."""
    return wild_targets(table.decisions[:, 0], table.targets, table.given) & (settings.mu != 0)


def wild_targets(predicted: Floats, targets: Floats, given: Floats) -> Mask:
    """Those that the other rows cannot explain, but for costly cases. The first two are in scaled units."""
    wild = ~explicable(predicted, targets)
    high = wild & (predicted < targets) & (targets < LARGEST)
    return wild & ~high if _are_costly_cases(predicted, given, high, ~wild) else wild


def _are_costly_cases(predicted: Floats, amounts: Floats, high: Mask, ordinary: Mask) -> bool:
    """Large amounts of varied sizes. A code is one value, and a slip of unit follows the prediction."""
    count = int(high.sum())
    if count <= 3 or amounts.min() < 0 or 2 * len(np.unique(amounts[high])) < count:
        return False
    if amounts[high].sum() > _MOST_GROWTH * amounts[ordinary].sum():
        return False
    usual, own = (rank_correlation(predicted[rows], amounts[rows]) for rows in (ordinary, high))
    is_significant = np.arctanh(usual) - np.arctanh(max(own, 0)) > 3 / np.sqrt(count - 3)  # Fisher's test
    return bool(own < usual / 2 and is_significant)


def rank_correlation(first: Floats, second: Floats) -> float:
    ranks = np.array([np.sort(each).searchsorted(each) for each in (first, second)], float)
    return float(np.cov(ranks)[0, 1] / (np.std(ranks, axis=1, ddof=1).prod() + 1))


def explicable(predicted: Floats, targets: Floats) -> Mask:
    return excess(predicted, targets) <= 1


def excess(predicted: Floats, targets: Floats) -> Floats:
    """Each target's error, as a multiple of how far the other errors' tail would go."""
    errors, kept = targets - predicted, np.abs(targets) < LARGEST
    multiples = np.where(kept, 0, LARGEST)
    # Many targets that all equal the centre, as zeros do, say nothing about the noise of the others.
    if not (telling := np.flatnonzero(targets * kept)).size:
        return multiples
    order = telling[np.argsort(predicted[telling], kind="stable")]
    bins = np.array_split(order, np.clip(len(order) // _BIN_ROWS, 1, _MOST_BINS))
    levels = [predicted[rows[len(rows) // 2]] for rows in bins]
    noises = [np.sort(np.abs(errors[rows]))[int(_NOISE_QUANTILE * (len(rows) - 1))] for rows in bins]
    # Past the last bin, noise goes on rising as it did from the first.
    rise = max(0, noises[-1] - noises[0]) / (levels[-1] - levels[0] or np.inf)
    noise = np.interp(predicted, levels, noises) + rise * np.maximum(predicted - levels[-1], 0)
    errors /= np.maximum(noise, _LEAST_NOISE + _LEAST_RELATIVE_NOISE * np.abs(predicted))
    for side in (errors, -errors):
        tail, reach, count = np.sort(side[telling][side[telling] > 0]), _ORDINARY, 0
        while count < (count := int(tail.searchsorted(reach, side="right"))):
            reach = max(reach, tail_end(tail[:count]))
        multiples = np.maximum(multiples, side / reach)
    return multiples
