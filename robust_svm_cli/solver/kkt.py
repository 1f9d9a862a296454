"""How far a point is from optimal, and which variables are to blame.

A group is optimal when no variable that may fall has a higher gradient than one that may rise.
"""

import numpy as np

from robust_svm_cli import compiled
from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.solver.qp import Box
from robust_svm_cli.solver.state import State


def gap(box: Box, point: State) -> float:
    widest, reach = 0.0, point.reach
    # A wild row's gradient is known only roughly. Float32 gets no such pardon: it has float64 to turn to.
    noise = 4 * point.drift if point.gram.rounding < 1e-12 else 0.0
    for group in box.groups:
        parts = (point.gradient[group], point.coef[group], box.lower[group], box.upper[group], reach[group])
        low, high = compiled.extremes(*parts, noise)
        widest = max(widest, high - low)
    return widest


def centred(box: Box, gradient: Floats, levels: list[float]) -> Floats:
    out = np.empty(len(gradient))
    for group, level in zip(box.groups, levels, strict=True):
        np.subtract(gradient[group], level, out=out[group])
    return out


def violations(box: Box, coef: Floats, gradient: Floats, levels: list[float]) -> Floats:
    """At least 0 for violators and free variables; for the others, minus their distance from the margin."""
    out = np.empty(len(coef))
    for group, level in zip(box.groups, levels, strict=True):
        compiled.violations(
            gradient[group], level, coef[group], box.lower[group], box.upper[group], out[group]
        )
    return out


def highest(values: Floats, count: int) -> Indices:
    """The positions of the `count` highest values, in order of position."""
    if count >= len(values):
        return np.arange(len(values))
    return np.sort(np.argpartition(values, -count)[-count:])


def favour_ends(urgency: Floats, box: Box, coef: Floats, gradient: Floats, size: int) -> None:
    """Put both ends of each group first, so that a choice of `size` variables has pairs that can move."""
    for group in box.groups:
        for movable, sign in ((coef[group] < box.upper[group], -1.0), (coef[group] > box.lower[group], 1.0)):
            candidates = group.start + movable.nonzero()[0]
            urgency[candidates[highest(sign * gradient[candidates], 1 + size // 8)]] = np.inf


def worst(box: Box, point: State, levels: list[float], size: int) -> tuple[Indices, bool]:
    """A block of the worst violators, and whether it has all of them."""
    urgency = violations(box, point.coef, point.gradient, levels)
    count = int(np.count_nonzero(urgency >= 0))
    favour_ends(urgency, box, point.coef, point.gradient, size if count > size else 0)
    return highest(urgency, min(size, 2 * count + 64)), count <= size
