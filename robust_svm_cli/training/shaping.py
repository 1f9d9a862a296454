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
        return replace(scaling, curves=_curves(numbers, *_ranks(to_dense(rows[:, numbers]).T), _BEYOND))
    if residuals := _residuals(numbers, np.sinh(to_dense(rows[:, numbers]))):
        numbers = np.append(numbers, rows.shape[1] + np.arange(len(residuals.columns)))
        rows = residuals.apply(rows)
    jump = _FAR_CELL * robust_scale.typical_distance(rows, Laplace())
    knots = np.array([_fence_knots(column) for column in to_dense(rows[:, numbers]).T])
    values = knots + jump * np.array([-1, 0, 0, 0, 1])
    return replace(scaling, residuals=residuals, curves=_curves(numbers, knots, values, 1.0))


def _ranks(columns: Floats) -> tuple[Floats, Floats]:
    """A row of knots for each of `columns`, and the values there. Knots may repeat."""
    (count, size), ordered = columns.shape, np.sort(columns)
    quantiles = ordered[:, np.linspace(0, size - 1, _KNOTS).astype(int)].round(6)
    knots = np.sort(np.column_stack([quantiles, np.zeros(count)]))
    # The columns are laid end to end, so that one search serves them all.
    starts = 2 * CURVE_END * np.arange(count)[:, None]
    line = (ordered + starts).ravel()

    def rank(points: Floats) -> Floats:
        return (line.searchsorted(points - 1e-6) + line.searchsorted(points + 1e-6)) / 2

    return knots, knots / 2 + _RANK_RANGE * (rank(starts + knots) - rank(starts)) / size


def _fence_knots(column: Floats) -> list[float]:
    sizes = np.sort(np.sinh(np.abs(column[column != 0])))
    fence = np.arcsinh(max(_LEAST_FENCE, robust_scale.tail_end(sizes)))
    return [-fence - 0.3, -fence, 0, fence, fence + 0.3]


def _curves(columns: Indices, knots: Floats, values: Floats, slope: float) -> Curves:
    """Each goes on beyond its knots with this slope. Knots must rise, so those that repeat move out there."""
    repeats = np.diff(knots, prepend=-np.inf) == 0
    counts = (~repeats).sum(axis=1, keepdims=True)
    places = np.arange(-1, counts.max() + 1)
    chosen = np.take_along_axis(np.argsort(repeats, kind="stable"), places.clip(0, counts - 1), axis=1)
    knots, values = (np.take_along_axis(each, chosen, axis=1) for each in (knots, values))
    beyond = (CURVE_END - knots) * ((places - counts + 1) / (places[-1] - counts + 1)).clip(min=0)
    beyond[:, 0] = -CURVE_END - knots[:, 0]
    return Curves(columns, knots + beyond, values + slope * beyond)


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
