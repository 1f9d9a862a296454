"""Solve one block by sequential minimal optimisation."""

from collections.abc import Iterator

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.solver import _loops, kkt, osqp
from robust_svm_cli.solver.newton import newton_step
from robust_svm_cli.solver.qp import Box

SIZE = 1024  # variables in a block
# A call stays well under a second, so Ctrl-C is seen, and float32 rounding has no time to build up.
_STEPS_PER_VARIABLE = 30
# Keeps the square of a wild target's gradient within float32.
_STEEPEST = 1e12
# With a feature norm this many times the usual, the tolerance falls in stages, by this factor.
_NORM_RATIO, _STAGE = 30.0, 3.0


def solve_block(
    matrix: Floats, gradient: Floats, alpha: Floats, box: Box, tolerance: float
) -> tuple[Floats, int]:
    if matrix.dtype == np.float32:
        gradient = np.minimum(np.maximum(gradient, -_STEEPEST), _STEEPEST)
    alpha = alpha.copy()
    limit = 1000 + _STEPS_PER_VARIABLE * len(alpha)
    working = gradient.astype(matrix.dtype)
    steps = 0
    for slack, target in _stages(matrix, working, alpha, box, tolerance):
        steps += _loops.smo(matrix, working, alpha, tuple(box), slack, target, limit - steps)
    if steps < limit:
        return alpha, steps
    # Stalled in a flat valley, which a solver that moves all the free variables at once can cross.
    free, gradient = np.flatnonzero((alpha > box.lower) & (alpha < box.upper)), working.astype(np.float64)
    if 1 < len(free) <= osqp.LARGEST:
        own = (matrix[np.ix_(free, free)], gradient[free], alpha[free], box.take(free))
        solved, _ = osqp.solve_block(*own, tolerance)
        gradient, alpha[free] = gradient + (solved - alpha[free]) @ matrix[free], solved
    return newton_step(matrix, gradient, alpha, box), 2 * steps  # this also frees the worst violators


def _stages(
    matrix: Floats, gradient: Floats, alpha: Floats, box: Box, tolerance: float
) -> Iterator[tuple[Floats, float]]:
    """The slacks and tolerances to solve for in turn; the last has no slack.

    Each step shakes a wild row's gradient in proportion to its norm, and SMO would do nothing but chase it.
    So such rows are first held only to a tolerance that is as many times wider.
    """
    if matrix.dtype == np.float64:
        squares = matrix.diagonal()
        some = np.sort(squares[:: 1 + len(squares) // 32])
        if 0 < _NORM_RATIO**2 * some[len(some) // 4] < squares.max():
            excess = np.maximum(np.sqrt(squares / some[len(some) // 4]) - 1, 0)
            violations = kkt.violations(box, alpha, gradient, [0.0] * len(box.groups))
            target = float((violations / (1 + excess)).max())
            while target > (last := 0.7 * tolerance):  # settling the wild rows moves the others a little
                target = max(target / _STAGE, last)
                yield target * excess, target
    yield np.zeros_like(gradient), tolerance
