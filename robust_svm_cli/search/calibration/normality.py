"""Where a one-class model draws its line. A large nu ranks rows well, but would flag that share of them."""

from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.functions import Kernel
from robust_svm_cli.model.model import Model
from robust_svm_cli.training.fit import Fitted
from robust_svm_cli.training.prepare import TrainingSet

# Rows are flagged beyond the 90% quantile of remoteness, by this many times its distance from the median.
_QUANTILES, _FENCE = (0.5, 0.8, 0.9), 1.25
# On few rows the quantiles are uncertain, by this over the root of their number.
_DOUBT = 3.0
# In the kernel's exponent, beyond the 80% quantile. No row is normal past the first, however many are there,
# and no tight group of dropped rows past the second.
_FURTHEST, _APART = 8.0, 3.0
# With one column f falls off while its rows still go on, so every row within this is normal.
_NEAREST = 12.0
_ENOUGH_ROWS = 20_000


def with_fence(model: Model, sample: TrainingSet, fitted: Fitted) -> Model:
    """Flag the share `contamination` of the training rows, or else those that stand apart from the rest."""
    if model.settings.nu is not None and model.settings.contamination is None:
        return model  # a nu that is given alone draws the line itself
    support, coef = fitted.fits.support(0)
    gram, rows = fitted.space.gram, np.arange(0, len(sample), 1 + len(sample) // _ENOUGH_ROWS)
    values, weights = gram.product(support, coef, rows), sample.weights[rows]
    if (share := model.settings.contamination) is not None:
        order = np.argsort(values)
        flagged = int(weights[order].cumsum().searchsorted(share * weights.sum() * (1 + 1e-9), side="right"))
        level = float(values[order[max(flagged - 1, 0) : flagged + 1]].mean())
    else:
        # A new row has no term of its own, so one copy's share of that is left out.
        squares = fitted.space.kernel.feature_norm(sample.features[rows]) ** 2
        own = np.bincount(support, coef, len(sample))[rows] * squares / np.maximum(weights, 1)
        level = _fence(values - own, weights, fitted.space.kernel, sample.features.shape[1])
        if model.settings.bounded:
            level = max(level, _around_groups(values - own, rows, sample, fitted))
    if not model.settings.bounded:  # the line is a quantile, which the rows beyond it can carry off
        beyond = (1 - _QUANTILES[2] if share is None else share) * weights.sum() / weights.max()
        model = replace(model, estimation_rows=min(max(0, int(beyond) - 1), model.estimation_rows or 0))
    level -= min(0.01 * model.expansion.precision, abs(level) / 2)  # rows on the line are inliers
    return replace(model, expansion=replace(model.expansion, intercepts=np.array([-level])))


def _fence(values: Floats, weights: Floats, kernel: Kernel, width: int) -> float:
    # A radial kernel's f falls exponentially with a power of the distance, which this undoes.
    top = max(float(values.max()), 1e-300)
    remoteness = (
        (-np.log(np.clip(values / top, 1e-20, 1))) ** (1 / kernel.power) if kernel.bounded else -values
    )
    middle, edge, high = np.quantile(remoteness, _QUANTILES, weights=weights, method="inverted_cdf")
    line = high + (_FENCE + _DOUBT / np.sqrt(len(values))) * (high - middle)
    if not kernel.bounded:
        return float(-line)
    edge, line = edge**kernel.power, line**kernel.power
    return float(top * np.exp(-max(min(line, edge + _FURTHEST), edge + _NEAREST * (width == 1))))


def _around_groups(values: Floats, rows: Indices, sample: TrainingSet, fitted: Fitted) -> float:
    """A group moves the quantiles, and so can hide behind them. But it is denser than any tail."""
    weights = sample.weights[rows]
    edge = np.quantile(values, 1 - _QUANTILES[1], weights=weights, method="inverted_cdf")
    if not (apart := (values < edge * np.exp(-_APART)).nonzero()[0]).size:
        return 0.0
    some, gram = rows[:: 1 + len(rows) // _ENOUGH_ROWS * 10], fitted.space.gram
    density = gram.product(some, sample.weights[some], rows) - np.isin(rows, some) * np.minimum(weights, 1)
    grouped = apart[density[apart] > max(np.median(density), 0.005 * sample.weights[some].sum())]
    return float(2 * np.quantile(values[grouped], 0.9)) if grouped.size else 0.0
