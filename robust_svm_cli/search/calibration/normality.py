"""Where a one-class model draws its line. A large nu ranks rows well, but would flag that share of them."""

from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.model.model import Model
from robust_svm_cli.training.fit import Fitted
from robust_svm_cli.training.prepare import TrainingSet

# Rows are flagged beyond the 85% quantile of remoteness, by this many times its distance from the median.
_QUANTILES, _FENCE = (0.5, 0.85), 1.8
# On few rows the quantiles are uncertain, by this over the root of their number.
_DOUBT = 6.0
# In a long tail that step would pass rows with no neighbour at all, so it stops here, in kernel widths.
_LONGEST_STEP = 1.5
_ENOUGH_ROWS = 20_000


def with_fence(model: Model, sample: TrainingSet, fitted: Fitted) -> Model:
    """Flag the share `contamination` of the training rows, or else those that stand apart from the rest."""
    if model.settings.nu is not None and model.settings.contamination is None:
        return model  # a nu that is given alone draws the line itself
    term = fitted.fits[0].term
    gram, rows = fitted.space.gram, np.arange(0, len(sample), 1 + len(sample) // _ENOUGH_ROWS)
    values, weights = gram.product(term.support, term.coef, rows), sample.weights[rows]
    if (share := model.settings.contamination) is not None:
        order = np.argsort(values)
        flagged = int(weights[order].cumsum().searchsorted(share * weights.sum() * (1 + 1e-9), side="right"))
        level = values[order[max(flagged - 1, 0) : flagged + 1]].mean()
    else:
        # A new row has no term of its own, so one copy's share of that is left out.
        squares = fitted.space.kernel.feature_norm(sample.features[rows]) ** 2
        own = np.bincount(term.support, term.coef, len(sample))[rows] * squares / np.maximum(weights, 1)
        level = _fence(values - own, weights, model.settings.bounded)
    if not model.settings.bounded:  # the line is a quantile, which the rows beyond it can carry off
        beyond = (1 - _QUANTILES[1] if share is None else share) * weights.sum() / weights.max()
        model = replace(model, estimation_rows=min(max(0, int(beyond) - 1), model.estimation_rows or 0))
    level -= min(0.01 * model.expansion.precision, abs(level) / 2)  # rows on the line are inliers
    return replace(model, expansion=replace(model.expansion, intercepts=np.array([-level])))


def _fence(values: Floats, weights: Floats, bounded: bool) -> float:
    # An RBF's f falls like a Gaussian of the distance, which this undoes.
    top = max(float(values.max()), 1e-300)
    remoteness = np.sqrt(-np.log(np.clip(values / top, 1e-20, 1))) if bounded else -values
    middle, high = np.quantile(remoteness, _QUANTILES, weights=weights, method="inverted_cdf")
    step = (_FENCE + _DOUBT / np.sqrt(len(values))) * (high - middle)
    return float(top * np.exp(-((high + min(step, _LONGEST_STEP)) ** 2)) if bounded else -(high + step))
