"""The odds that a number is wrong, given what was expected. One rule serves targets and cells.

A right number lies near its expectation or, at a rate that is learnt, anywhere among the column's values. A
wrong one is another row's, a zero, a slip of the decimal point, or wild.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Mask
from robust_svm_cli.model.intervals import noise_terms
from robust_svm_cli.training.robust_scale import BREAKDOWN_SHARE

# The prior odds of an error in a row, and the shares of its kinds: another row's value, a zero, a slip, wild.
ERROR_ODDS, _SWAP, _ZERO, _SLIP, _WILD = 0.025, 0.6, 0.2, 0.1, 0.1
# In compressed spreads: no fit is more exact than the first, and wild values range over the second.
_FINEST, _WILD_RANGE = 0.02, 5.0
_LEAST_STRAY = 0.002  # of the right values follow no model
_TAILS = (2.2, 3.2), (10, 3)  # the 95% quantile of the errors, and the degrees of freedom that give it
_WINDOW = 5  # values on either side, from which the column's density is taken
_MANY_ZEROS = 0.02  # more than this share are a part of the column, or else a heap
FEWEST_OF_A_GROUP = 5


def compressed(scaled: Floats) -> Floats:
    """Logarithmic beyond two spreads, where errors grow with the values."""
    return 2 * np.arcsinh(scaled / 2)


@dataclass(frozen=True)
class Column:
    values: Floats  # NaN where unknown
    center: float
    spread: float

    def scaled(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip((values - self.center) / self.spread, -1e9, 1e9)

    def restored(self, places: Floats) -> Floats:
        return self.center + self.spread * 2 * np.sinh(places / 2)

    @cached_property
    def places(self) -> Floats:
        """On the scale of `compressed`, as expectations are."""
        return compressed(self.scaled(self.values))

    @cached_property
    def known(self) -> Mask:
        return ~np.isnan(self.values)

    @cached_property
    def is_mostly_constant(self) -> bool:
        return bool(2 * np.sum(self.values == self.center) > self.known.sum())

    @cached_property
    def has_a_scale(self) -> bool:
        """False where a fifth of the sizes are a hundredfold off the median, so that none can be wild."""
        logs = np.log10(np.abs(self.values[self.known & (self.values != 0)]))
        return not logs.size or np.quantile(np.abs(logs - np.median(logs)), 1 - BREAKDOWN_SHARE) < 2

    @cached_property
    def step(self) -> float:
        """In spreads: how finely the values are written."""
        steps = np.diff(np.unique(self.scaled(self.values[self.known])))
        return float(np.median(steps)) if steps.size else 1.0


class Surprise(NamedTuple):
    ratio: Floats  # of the likelihoods, wrong to right; 0 for an unknown value
    deviation: Floats  # the usual error of such a row, in the column's units


def surprise(
    column: Column, expected: Floats, context: Floats, ordinary: Mask, doubt: Floats | float = 0.0
) -> Surprise:
    """`expected` is compressed, and the noise may vary with the features in `context`.

    Only `ordinary` values are learnt from, or can follow their expectation. `doubt` adds to the noise.
    """
    values = np.where(column.known, column.values, column.center)
    scaled, ordinary = column.scaled(values), ordinary if ordinary.any() else column.known
    places, slopes = compressed(scaled), 1 / np.hypot(1, scaled / 2)
    resolution = np.maximum(column.step * slopes, _FINEST)
    noise = _noise(np.abs(places - expected), np.column_stack([context, expected]), ordinary)
    noise = np.sqrt(noise**2 + (resolution / 2) ** 2 + doubt**2)
    freedom = float(np.interp(np.quantile((np.abs(places - expected) / noise)[ordinary], 0.95), *_TAILS))
    near = ordinary * _student(places - expected, noise, freedom)
    anywhere = _density(places, ordinary, resolution)
    stray = ERROR_ODDS
    for _ in range(2 * _WINDOW):  # EM
        strays = stray * anywhere / (stray * anywhere + (1 - stray) * near)
        stray = max(strays[ordinary].mean(), _LEAST_STRAY)
    wrong = _SWAP * anywhere.clip(max=1) + _WILD * _student(places, _WILD_RANGE, 1)
    is_zero = (values == 0) & (values.min() >= 0)  # where values pass through it, 0 is like any other
    wrong += _ZERO * is_zero / resolution / (1 + (np.mean(values == 0) / _MANY_ZEROS) ** 4)
    for factor in (0.1, 10):
        mended = column.scaled(values.clip(-1e300, 1e300) * factor)
        stretch = factor / np.hypot(1, mended / 2) / slopes
        wrong += _SLIP / 2 * (values != 0) * _student(compressed(mended) - expected, noise, freedom) * stretch
    ratio = wrong / (stray * anywhere + (1 - stray) * near)
    return Surprise(ratio * column.known, noise * np.cosh(expected / 2) * column.spread)


def _student(errors: Floats, scale: Floats | float, freedom: float) -> Floats:
    """The density of Student's t."""
    height = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(
        math.pi * freedom
    )
    return height / scale * (1 + (errors / scale) ** 2 / freedom) ** (-(freedom + 1) / 2)


def _noise(errors: Floats, context: Floats, ordinary: Mask) -> Floats:
    """The scale of each row's error, by ridge regression of its logarithm."""
    design = noise_terms(context)
    design -= design[ordinary].mean(axis=0)
    own, known = errors[ordinary], design[ordinary]
    logs = np.log(own.clip(max=np.quantile(own, 0.98)) + np.median(own) / 3 + _FINEST / 10)
    levels = np.exp(design @ np.linalg.solve(known.T @ known + 10 * np.eye(known.shape[1]), logs @ known))
    return levels * np.median(own / levels[ordinary]) / 0.7  # the median of |t|


def _density(places: Floats, ordinary: Mask, resolution: Floats) -> Floats:
    """Of the ordinary values around each place, without the value itself."""
    ordered = np.sort(places[ordinary])
    left, right = ordered.searchsorted(places), ordered.searchsorted(places, "right")
    low, high = ordered[(left - _WINDOW).clip(min=0)], ordered[(right + _WINDOW).clip(max=len(ordered)) - 1]
    width = np.maximum(high, places) - np.minimum(low, places)
    spread_out = 2 * _WINDOW / (width + resolution) / (1 + width)
    return np.maximum(spread_out, (right - left - ordinary) / resolution) / len(ordered)
