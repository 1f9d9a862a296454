"""Which regression targets are wild, and the line that makes predictions unbiased on the others.

An SVR predicts something like the median, which on skewed targets lies far below the mean.
"""

from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats, Mask
from robust_svm_cli.model.model import Model
from robust_svm_cli.training.robust_scale import LARGEST

# Noise is measured among this many rows with similar predictions, as this quantile of their errors.
_BIN_ROWS, _MOST_BINS, _NOISE_QUANTILE = 60, 20, 0.7
# In spreads of the target, and as a share of a prediction's own size. Held-out fits are no more exact.
_LEAST_NOISE, _LEAST_RELATIVE_NOISE = 0.03, 0.1
# Errors up to this many times the noise are never wild.
_ORDINARY = 5.0
# A tail may go on from its 95% quantile by its last ratio of quantiles to this power. That keeps Gaussian
# errors up to 5 deviations and nearly all of a log-normal's mean, but does not reach across a gap.
_TAIL_QUANTILES, _TAIL_POWER, _STEEPEST_TAIL = (0.6, 0.9), 1.75, 4.5
_STEEPEST_LINE = 10.0


def explicable(predicted: Floats, targets: Floats) -> Mask:
    """False for targets further from their held-out predictions than the other errors' tail would go."""
    errors, kept = targets - predicted, np.abs(targets) < LARGEST
    # Many targets that all equal the centre, as zeros do, say nothing about the noise of the others.
    if not (telling := np.flatnonzero(targets * kept)).size:
        return kept
    order = telling[np.argsort(predicted[telling], kind="stable")]
    bins = np.array_split(order, np.clip(len(order) // _BIN_ROWS, 1, _MOST_BINS))
    levels = [predicted[rows[len(rows) // 2]] for rows in bins]
    noises = [np.sort(np.abs(errors[rows]))[int(_NOISE_QUANTILE * (len(rows) - 1))] for rows in bins]
    least = _LEAST_NOISE + _LEAST_RELATIVE_NOISE * np.abs(predicted)
    errors /= np.maximum(np.interp(predicted, levels, noises), least)
    for side in (errors, -errors):
        tail, reach, count = np.sort(side[telling][side[telling] > 0]), _ORDINARY, 0
        while count < (count := int(tail.searchsorted(reach, side="right"))):
            low, high = (tail[int(share * (count - 1))] for share in _TAIL_QUANTILES)
            reach = max(reach, high * min(high / low, _STEEPEST_TAIL) ** _TAIL_POWER)
        kept &= side <= reach
    return kept


def fit_lines(predicted: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Slopes and offsets for fits by rows. Each leaves the identity only as far as its evidence goes."""
    shares = weights / weights.sum()
    rows, centers, errors = 1 / (shares @ shares), predicted @ shares, targets - predicted
    apart, biases = predicted - centers[:, None], errors @ shares
    errors = errors - biases[:, None]
    variances = apart**2 @ shares + 1e-12
    tilts = (apart * errors) @ shares / variances
    noise = (errors - tilts[:, None] * apart) ** 2
    tilts = _shrunk(tilts, (noise * apart**2) @ shares / variances**2 / rows)
    slopes = np.clip(1 + tilts, 0, _STEEPEST_LINE)
    return slopes, _shrunk(biases, noise @ shares / rows) + (1 - slopes) * centers


def _shrunk(estimates: Floats, variances: Floats) -> Floats:
    """James and Stein's positive part."""
    return estimates * np.maximum(0, 1 - variances / (estimates**2 + 1e-300))


def unbiased(model: Model, slope: float, offset: float) -> Model:
    """The model whose values are slope * its own + offset."""
    old = model.expansion
    weights = None if old.weights is None else slope * old.weights
    new = replace(
        old, weights=weights, dual_coef=slope * old.dual_coef, intercepts=slope * old.intercepts + offset
    )
    return replace(model, expansion=new)
