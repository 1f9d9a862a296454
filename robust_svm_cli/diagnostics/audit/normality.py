"""Rows without a label can only be remote. Nothing calibrates that, so the probability is a rule of thumb."""

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.diagnostics.audit.judges import Panel
from robust_svm_cli.diagnostics.audit.verdict import Verdict

# In steps from the median to the 85% quantile: where a row is as likely wrong as right, and the log odds that
# each step adds. On few rows the quantiles are uncertain, by the last over the root of their number.
_EVEN, _STEEPNESS, _DOUBT = 4.2, 1.5, 6.0
# An RBF model's score levels off far from the data, so it mostly orders the rows that are not far.
_SCORE_SAY = 0.5


def judge_normality(panel: Panel) -> Verdict:
    scores = panel.scores[0, :, 0]
    remoteness = _in_steps(panel.near.distances)
    if panel.model.settings.bounded:  # otherwise the score says on which side of the data a row lies
        remoteness = _in_steps(remoteness + _SCORE_SAY * _in_steps(-scores))
    log_odds = _STEEPNESS * (remoteness - _EVEN - _DOUBT / np.sqrt(len(scores)))
    return Verdict((1 + np.tanh(log_odds / 2)) / 2, None, scores, remoteness)


def _in_steps(values: Floats) -> Floats:
    middle, high = np.quantile(values, [0.5, 0.85])
    return (values - middle) / (high - middle or np.inf)
