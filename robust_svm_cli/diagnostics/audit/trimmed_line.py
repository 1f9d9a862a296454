"""Least trimmed squares (Rousseeuw), as one more opinion on a small linear regression.

In a small table a few bad rows vouch for one another: hold one out, and the rest still tilt the line its way.
Only a search from many tiny subsets finds the line that the other rows agree on.
"""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.diagnostics.audit.levels import KEPT

_STARTS, _STEPS, _KEPT_SHARE = 300, 4, 0.75
# With more columns hardly any start is free of bad rows, and with more rows the SVR needs no help.
_MOST_COLUMNS, _MOST_ROWS = 15, 100
# A few rows cannot tell errors from heavy tails, so the textbook's rule lists those this far off.
_FITS, _STEEPNESS = 3.0, 8


class TrimmedLine(NamedTuple):
    predicted: Floats  # for each row, by the line through the other good rows
    doubt: Floats


def trimmed_line(features: Floats, targets: Floats) -> TrimmedLine | None:
    """None if the table does not suit."""
    size, width = len(targets), features.shape[1] + 1
    if width > _MOST_COLUMNS or not 3 * width <= size <= _MOST_ROWS:
        return None
    design, kept = np.column_stack([features, np.ones(size)]), int(_KEPT_SHARE * (size - width) + width)
    subsets = np.argsort(targets)[np.random.default_rng(0).random((_STARTS, size)).argsort(axis=1)[:, :width]]
    for _ in range(_STEPS):
        rows = design[subsets]
        slopes = np.linalg.pinv(rows.mT @ rows, hermitian=True) @ (rows.mT @ targets[subsets, None])
        squares = (targets - slopes[:, :, 0] @ design.T) ** 2
        subsets = squares.argsort(axis=1)[:, :kept]
    sums = np.take_along_axis(squares, subsets, axis=1).sum(axis=1)
    # The smallest three quarters of Gaussian errors have 0.37 of their variance.
    good = squares[sums.argmin()] <= _FITS**2 * sums.min() / (kept - width) / 0.37
    inverse = np.linalg.pinv(design[good])
    residuals = targets - design @ (inverse @ targets[good])
    noise = residuals[good] @ residuals[good] / (good.sum() - width) + 1e-6 * targets[good].var() + 1e-300
    leverage = ((design @ inverse) ** 2).sum(axis=1)
    variance = np.where(good, 1 / np.maximum(1 - leverage, 0.05), 1 + leverage)
    residuals[good] *= variance[good]  # as if each were left out
    odds = (np.abs(residuals) / np.sqrt(noise * variance)).clip(max=1e3) ** _STEEPNESS / (
        1.15 * _FITS
    ) ** _STEEPNESS
    return TrimmedLine(targets - residuals, KEPT * odds / (1 + odds))
