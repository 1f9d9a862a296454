"""How far a point is from optimal, and which variables are to blame.

A group is optimal when no variable that may fall has a higher gradient than one that may rise.
"""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.solver import _loops
from robust_svm_cli.solver.qp import QP, Box
from robust_svm_cli.solver.state import State


def measure(qp: QP, state: State, which: Indices) -> None:
    """Update the state's multipliers and gap."""
    # A wild row's gradient is known only roughly. Float32 gets no such pardon: it has float64 to turn to.
    noise = state.drift * (4 if state.gram.rounding < 1e-12 else 0)
    point = (state.alpha, state.gradient, state.windows.norms, noise)
    out = (state.multipliers, state.gap, state.square)
    _loops.check(which, point, tuple(qp.box), qp.totals, out, np.empty((2, state.alpha.shape[1] + 1)))


def centred(box: Box, gradient: Floats, multipliers: Floats) -> Floats:
    """The gradient less its group's multiplier."""
    out = gradient - multipliers[..., :1]
    if multipliers.shape[-1] > 1:
        np.subtract(gradient[..., box.split :], multipliers[..., 1:], out=out[..., box.split :])
    return out


def violations(box: Box, alpha: Floats, gradient: Floats, multipliers: Floats) -> Floats:
    """At least 0 for violators and free variables; for the others, minus their distance from the margin."""
    excess = centred(box, gradient, multipliers)
    return np.maximum(-1e300 * (alpha >= box.upper) - excess, excess - 1e300 * (alpha <= box.lower))


def highest(values: Floats, count: int) -> Indices:
    """The positions of the `count` highest values, in order of position."""
    if count >= values.shape[-1]:
        return np.broadcast_to(np.arange(values.shape[-1]), values.shape).copy()
    return np.sort(np.argpartition(values, -count)[..., -count:])


def shuffle(urgency: Floats, seed: float) -> None:
    """Where violators outnumber a block, the worst all err in one direction, and mending them alone upsets
    the others. A random choice of them holds the others in place."""
    (violators,) = (urgency >= 0).nonzero()
    urgency[violators] = np.random.default_rng(int(seed)).random(len(violators))


def favour_ends(urgency: Floats, box: Box, alpha: Floats, gradient: Floats, size: int) -> None:
    """Put both ends of each group first, so that a choice of `size` variables has pairs that can move."""
    for group in box.groups:
        for movable, sign in (
            (alpha[group] < box.upper[group], -1.0),
            (alpha[group] > box.lower[group], 1.0),
        ):
            candidates = group.start + movable.nonzero()[0]
            urgency[candidates[highest(sign * gradient[candidates], 1 + size // 32)]] = np.inf


class Blocks(NamedTuple):
    variables: Indices  # a sorted row for each problem
    split: int  # so many are of the first group
    complete: bool  # whether they have every violator


def worst(box: Box, state: State, which: Indices, size: int) -> Blocks:
    """For each of the problems `which`, at most `size` of its worst violators and the nearest others."""
    box, alpha = Box(box.lower[which], box.upper[which], box.split), state.alpha[which]
    urgency = violations(box, alpha, gradient := state.gradient[which], state.multipliers[which])
    counts = [int(np.count_nonzero(urgency[:, group] >= 0, axis=1).max()) for group in box.groups]
    wanted = np.array([3 * count // 2 + 24 for count in counts])
    if sum(counts) > size // 2:
        for problem, own in enumerate(urgency):
            if sum(counts) > size:
                shuffle(own, state.work[which[problem]])
            favour_ends(own, box.of(problem), alpha[problem], gradient[problem], size * (sum(counts) > size))
    wanted = np.minimum(wanted, wanted * (size - 32) // wanted.sum() + 16)
    parts = [
        group.start + highest(urgency[:, group], count)
        for group, count in zip(box.groups, wanted.tolist(), strict=True)
    ]
    return Blocks(np.hstack(parts), parts[0].shape[1], sum(counts) <= size)
