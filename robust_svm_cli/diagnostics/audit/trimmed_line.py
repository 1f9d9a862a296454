"""Least trimmed squares (Rousseeuw), as one more opinion on a linear regression with few columns.

In a small table a few bad rows vouch for one another: hold one out, and the rest still tilt the line its way.
Only a search from many tiny subsets finds the line that the other rows agree on.
"""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices

_STARTS, _STEPS, _KEPT_SHARE = 300, 4, 0.75
# With more columns hardly any start is free of bad rows, and with more rows the SVR needs no help.
_MOST_COLUMNS, _MOST_ROWS = 15, 500
_FITS = 3.0  # deviations, within which a row is taken back
# A few rows cannot tell errors from heavy tails, so the textbook's rule lists those this many deviations off.
_DOUBTED, _STEEPNESS = 3.3, 8


class Line(NamedTuple):
    predicted: Floats  # for each row, by the line through the other good rows
    doubt: Floats  # a quarter at `_DOUBTED`, and never above a half


def trimmed_line(features: Floats, targets: Floats, known: Indices, least_deviation: float) -> Line | None:
    """None if the table does not suit."""
    width = features.shape[1] + 1
    if width > _MOST_COLUMNS + 1 or not 3 * width <= len(known) <= _MOST_ROWS:
        return None
    design = np.column_stack([features, np.ones(len(targets))])
    x, y, kept = design[known], targets[known], int(_KEPT_SHARE * len(known) + (1 - _KEPT_SHARE) * width)
    subsets = np.random.default_rng(0).random((_STARTS, len(y))).argsort(axis=1)[:, :width]
    for _ in range(_STEPS):
        rows = x[subsets]
        slopes = np.linalg.pinv(rows.mT @ rows, hermitian=True) @ (rows.mT @ y[subsets, None])
        squares = (y - slopes[:, :, 0] @ x.T) ** 2
        subsets = squares.argsort(axis=1)[:, :kept]
    sums = np.take_along_axis(squares, subsets, axis=1).sum(axis=1)
    # The smallest three quarters of Gaussian errors have 0.37 of their variance.
    fitting = squares[sums.argmin()] <= _FITS**2 * sums.min() / (kept - width) / 0.37
    good, inverse = known[fitting], np.linalg.pinv(x[fitting])
    residuals = targets - design @ (inverse @ y[fitting])
    deviation = max(float(np.sqrt(residuals[good] @ residuals[good] / (len(good) - width))), least_deviation)
    leverage = ((design @ inverse) ** 2).sum(axis=1)
    variance = 1 + leverage
    variance[good] = 1 / np.maximum(1 - leverage[good], 0.05)
    residuals[good] *= variance[good]  # as if each were left out
    odds = (np.abs(residuals) / (_DOUBTED * deviation * np.sqrt(variance))) ** _STEEPNESS
    return Line(targets - residuals, odds / (1 + odds) / 2)
