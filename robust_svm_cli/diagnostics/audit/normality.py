"""A row without a label is doubted just where the model flags it. Nothing calibrates the probability."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.diagnostics.audit.judges import Panel
from robust_svm_cli.diagnostics.audit.verdict import LISTED, Verdict

# A row bears another out only if their residuals differ by less than this, in the kernel's exponent.
_NEAR = 4.0
# In steps from the median distance to its 85% quantile: where a row is as likely wrong as right, and the log
# odds that each step adds. Quantiles are uncertain, by the last over the root of the number of rows.
_EVEN, _STEEPNESS, _DOUBT = 4.2, 1.5, 6.0


def judge_normality(panel: Panel) -> Verdict:
    model, scores = panel.model, panel.scores[0, :, 0]
    level = -float(model.expansion.intercepts[0])
    if model.settings.bounded:
        beyond = -np.log1p(np.maximum(scores / level, -1 + 1e-12))
    else:  # the score says only on which side of the data a row lies
        beyond = -scores / (np.median(np.abs(scores)) or 1.0)

    def agrees(rows: Indices, nearest: Indices) -> Mask:
        kernel, width = model.expansion.kernel, model.schema.width
        own, *others = (
            model.scaling.apply(panel.data.features, each)[:, width:] for each in (rows, *nearest.T)
        )
        near = [kernel.gamma * kernel.sizes(own - each) < _NEAR for each in others]
        return np.array(near, bool).reshape(nearest.T.shape).T

    odds = LISTED / (1 - LISTED) * np.exp(np.minimum(beyond, 30))
    chances = np.where(
        scores < 0, np.maximum(odds / (1 + odds), LISTED), np.minimum(odds / (1 + odds), 0.99 * LISTED)
    )
    return Verdict(chances, None, scores, beyond, agrees=agrees)


def remoteness(distances: Floats) -> Floats:
    """A second opinion, from each row's distance to its neighbours."""
    middle, high = np.quantile(distances, [0.5, 0.85])
    steps = (distances - middle) / (high - middle or np.inf)
    return (1 + np.tanh(_STEEPNESS * (steps - _EVEN - _DOUBT / np.sqrt(len(steps))) / 2)) / 2
