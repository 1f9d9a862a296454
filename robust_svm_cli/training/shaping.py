"""How the Laplace kernel sees numbers: by their ranks, or for one-class with far cells and residuals."""

from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, to_dense
from robust_svm_cli.kernels.functions import Laplace, squared_norms
from robust_svm_cli.model.scaling import Scaling
from robust_svm_cli.model.stages import CURVE_END, Curves, Residuals
from robust_svm_cli.training import robust_scale

# A rank runs from 0 to this, and is added to half of the value: crowded values part, and far ones stay far.
_RANK_RANGE, _KNOTS = 1.7, 32
# Past the training values the curve is nearly flat, so a forecast stays at the last level instead of fading.
_BEYOND = 0.01
# A column that fewer rows fill is little more than a flag.
_FILLED = 0.05
# One cell is lost in a sum over many columns. So beyond its column's tail, and this many spreads, it adds
# this share of a typical distance.
_LEAST_FENCE, _FAR_CELL = 7.5, 0.4
# A column gets a residual if the others explain all but this share of its variance, from so many rows each.
_UNEXPLAINED, _ROWS_PER_COLUMN = 0.05, 10


def shaped(scaling: Scaling, rows: Matrix, one_class: bool) -> Scaling:
    """`rows` are scaled rows that stand for the data, in random order."""
    assert scaling.compressed is not None
    numbers = np.flatnonzero(scaling.compressed & ((rows != 0).sum(axis=0) >= _FILLED * rows.shape[0]))
    if not numbers.size:
        return scaling
    if not one_class:
        return replace(
            scaling, curves=_curves(numbers, list(map(_ranks, to_dense(rows[:, numbers]).T)), _BEYOND)
        )
    if residuals := _residuals(numbers, np.sinh(to_dense(rows[:, numbers]))):
        numbers = np.append(numbers, rows.shape[1] + np.arange(len(residuals.columns)))
        rows = residuals.apply(rows)
    jump = _FAR_CELL * robust_scale.typical_distance(rows, Laplace())
    fences = [_fences(column, jump) for column in to_dense(rows[:, numbers]).T]
    return replace(scaling, residuals=residuals, curves=_curves(numbers, fences, 1.0))


def _ranks(column: Floats) -> tuple[Floats, Floats]:
    ordered = np.sort(column)
    knots = np.union1d(ordered[np.linspace(0, len(column) - 1, _KNOTS).astype(int)].round(6), [0])
    ranks = (ordered.searchsorted(knots - 1e-6) + ordered.searchsorted(knots + 1e-6)) / (2 * len(column))
    return knots, knots / 2 + _RANK_RANGE * (ranks - ranks[knots == 0])


def _fences(column: Floats, jump: float) -> tuple[Floats, Floats]:
    sizes = np.sort(np.sinh(np.abs(column[column != 0])))
    fence = np.arcsinh(max(_LEAST_FENCE, robust_scale.tail_end(sizes)))
    knots = np.array([-fence - 0.3, -fence, 0, fence, fence + 0.3])
    return knots, knots + jump * np.array([-1, 0, 0, 0, 1])


def _curves(columns: Indices, points: list[tuple[Floats, Floats]], slope: float) -> Curves:
    """Each goes on beyond its points with this slope, and is given as many as the longest."""
    most, knots, values = max(len(xs) for xs, _ in points), [], []
    for xs, ys in points:
        knots.append(all_xs := np.r_[-CURVE_END, xs[:-1], np.linspace(xs[-1], CURVE_END, most - len(xs) + 2)])
        values.append(np.interp(all_xs, xs, ys) + (all_xs - all_xs.clip(xs[0], xs[-1])) * slope)
    return Curves(columns, np.array(knots), np.array(values))


def _residuals(numbers: Indices, values: Floats) -> Residuals | None:
    """Of each column's least-squares fit from the others, on the rows that are not the furthest."""
    radii = squared_norms(values)
    near = values[radii <= np.quantile(radii, 1 - robust_scale.BREAKDOWN_SHARE)]
    if not 1 < len(numbers) <= len(near) / _ROWS_PER_COLUMN:
        return None
    covariance = np.cov(near.T) + 1e-4 * np.eye(len(numbers))
    precision = np.linalg.inv(covariance)
    if not (tied := precision.diagonal() * covariance.diagonal() > 1 / _UNEXPLAINED).any():
        return None
    mixing = precision[:, tied] / np.sqrt(precision.diagonal()[tied])
    return Residuals(numbers[tied], numbers, mixing, np.median(values @ mixing, axis=0))
