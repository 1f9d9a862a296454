"""Newton steps for a block on which a first-order solver has stalled.

Low-rank and badly scaled blocks have long flat valleys, which SMO and OSQP both cross in tiny steps.
"""

import numpy as np

from robust_svm_cli.arrays import Floats, Mask
from robust_svm_cli.solver.qp import Box

# Each step is cubic in the free variables; past this many, the first-order solver is the quicker.
MOST_FREE = 400
_OPERATIONS = 5e7
_MOST_STEPS = 60


def newton_step(matrix: Floats, gradient: Floats, alpha: Floats, box: Box) -> Floats:
    """Minimise over the free variables and the worst violators, fixing each one that reaches a bound."""
    can_rise, can_fall = alpha < box.upper, alpha > box.lower
    moving = can_rise & can_fall
    for group in box.groups:
        moving[group.start + np.where(can_rise, gradient, np.inf)[group].argmin()] = True
        moving[group.start + np.where(can_fall, gradient, -np.inf)[group].argmax()] = True
    free = np.flatnonzero(moving & (can_rise | can_fall))
    if not 1 < len(free) <= MOST_FREE:
        return alpha
    alpha, slope = alpha.copy(), gradient[free]
    hessian = matrix[np.ix_(free, free)].astype(np.float64)
    for _ in range(min(_MOST_STEPS, 2 + int(_OPERATIONS / len(free) ** 3))):
        direction = _direction(hessian, slope, free >= box.split, 100 * float(np.finfo(matrix.dtype).eps))
        descent, curvature = -slope @ direction, direction @ hessian @ direction
        if not descent > 0:
            break
        bound = np.where(direction > 0, box.upper[free], box.lower[free])
        room = np.divide(bound - alpha[free], direction, out=np.full(len(free), np.inf), where=direction != 0)
        blocked = int(room.argmin())
        reaches_bound = room[blocked] * curvature <= descent
        length = room[blocked] if reaches_bound else descent / curvature
        alpha[free] = np.clip(alpha[free] + length * direction, box.lower[free], box.upper[free])
        if not reaches_bound:
            break
        alpha[free[blocked]] = bound[blocked]
        rest = np.arange(len(free)) != blocked
        free = free[rest]
        slope = (slope + length * hessian @ direction)[rest]
        hessian = hessian[rest][:, rest]
    return alpha


def _direction(hessian: Floats, slope: Floats, in_second: Mask, ridge: float) -> Floats:
    """The Newton direction that keeps each group's sum."""
    length = np.sqrt(hessian.diagonal())
    scale = 1 / np.maximum(length, np.median(length) or 1.0)
    sums = np.array([scale * member for member in (in_second, ~in_second) if member.any()])
    system = np.zeros((len(slope) + len(sums),) * 2)
    system[: len(slope), : len(slope)] = hessian * np.outer(scale, scale) + ridge * np.eye(len(slope))
    system[len(slope) :, : len(slope)] = sums / sums.max(axis=1, keepdims=True)
    system[: len(slope), len(slope) :] = system[len(slope) :, : len(slope)].T
    direction = scale * np.linalg.solve(system, np.append(-slope * scale, np.zeros(len(sums))))[: len(slope)]
    for member in (in_second, ~in_second):
        if member.any():  # a long step would magnify what rounding left in the sum
            direction[member] -= direction[member].sum() * scale[member] ** 2 / (scale[member] ** 2).sum()
    return direction
