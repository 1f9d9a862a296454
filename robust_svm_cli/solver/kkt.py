"""How far a point is from optimal, and which variables are to blame.

A group is optimal when no variable that may fall has a higher gradient than one that may rise.
"""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.solver import _loops
from robust_svm_cli.solver.qp import Box
from robust_svm_cli.solver.state import State


def gap(box: Box, state: State) -> float:
    widest, norms = 0.0, state.norms
    # A wild row's gradient is known only roughly. Float32 gets no such pardon: it has float64 to turn to.
    noise = 4 * state.drift if state.gram.rounding < 1e-12 else 0.0
    for group in box.groups:
        parts = (state.gradient[group], state.alpha[group], box.lower[group], box.upper[group], norms[group])
        low, high = _loops.extremes(*parts, noise)
        widest = max(widest, high - low)
    return widest


def violations(box: Box, alpha: Floats, gradient: Floats, multipliers: list[float]) -> Floats:
    """At least 0 for violators and free variables; for the others, minus their distance from the margin."""
    excess = gradient - np.where(np.arange(len(alpha)) < box.split, multipliers[0], multipliers[-1])
    return np.maximum(-excess - 1e300 * (alpha >= box.upper), excess - 1e300 * (alpha <= box.lower))


def highest(values: Floats, count: int) -> Indices:
    """The positions of the `count` highest values, in order of position."""
    if count >= len(values):
        return np.arange(len(values))
    return np.sort(np.argpartition(values, -count)[-count:])


def favour_ends(urgency: Floats, box: Box, alpha: Floats, gradient: Floats, size: int) -> None:
    """Put both ends of each group first, so that a choice of `size` variables has pairs that can move."""
    for group in box.groups:
        for movable, sign in (
            (alpha[group] < box.upper[group], -1.0),
            (alpha[group] > box.lower[group], 1.0),
        ):
            candidates = group.start + movable.nonzero()[0]
            urgency[candidates[highest(sign * gradient[candidates], 1 + size // 8)]] = np.inf


def worst(box: Box, state: State, multipliers: list[float], size: int) -> tuple[Indices, bool]:
    """A block of the worst violators, and whether it has all of them."""
    urgency = violations(box, state.alpha, state.gradient, multipliers)
    count = int(np.count_nonzero(urgency >= 0))
    favour_ends(urgency, box, state.alpha, state.gradient, size if count > size else 0)
    return highest(urgency, min(size, 2 * count + 64)), count <= size
