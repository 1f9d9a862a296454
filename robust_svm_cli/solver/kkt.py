"""How far a point is from optimal, and which variables are to blame.

A group is optimal when no variable that may fall has a higher gradient than one that may rise.
"""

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
    if count >= len(values):
        return np.arange(len(values))
    return np.sort(np.argpartition(values, -count)[-count:])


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


def worst(box: Box, state: State, problem: int, size: int) -> tuple[Indices, bool]:
    """At most `size` of the worst violators and the nearest others, in order; and whether all are there."""
    box, alpha, gradient = box.of(problem), state.alpha[problem], state.gradient[problem]
    urgency = violations(box, alpha, gradient, state.multipliers[problem])
    counts = np.array([np.count_nonzero(urgency[group] >= 0) for group in box.groups])
    if not (complete := bool(counts.sum() <= size)):
        shuffle(urgency, state.work[problem])
    favour_ends(urgency, box, alpha, gradient, 0 if complete else size)
    wanted = 3 * counts // 2 + 24
    wanted = np.minimum(wanted, wanted * (size - 32) // wanted.sum() + 16)
    parts = zip(box.groups, wanted.tolist(), strict=True)
    return np.concatenate([group.start + highest(urgency[group], count) for group, count in parts]), complete
