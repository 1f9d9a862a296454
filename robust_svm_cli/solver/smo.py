"""Solve one block by sequential minimal optimisation."""

from collections.abc import Iterator

import numpy as np

from robust_svm_cli import compiled
from robust_svm_cli.arrays import Floats
from robust_svm_cli.solver import kkt
from robust_svm_cli.solver.newton import newton_step
from robust_svm_cli.solver.qp import Box

# A call stays well under a second, so Ctrl-C is seen, and float32 rounding has no time to build up.
_STEPS_PER_VARIABLE = 30
# Keeps the square of a wild target's gradient within float32.
_STEEPEST = 1e12
# With a row that reaches this many times further than most, the tolerance falls in stages, by this factor.
_WILD, _STAGE = 30.0, 3.0


def solve_block(
    matrix: Floats, gradient: Floats, coef: Floats, box: Box, tolerance: float, work: float
) -> tuple[Floats, int]:
    if matrix.dtype == np.float32:
        gradient = np.minimum(np.maximum(gradient, -_STEEPEST), _STEEPEST)
    coef = coef.copy()
    limit = 1000 + _STEPS_PER_VARIABLE * len(coef)
    working = gradient.astype(matrix.dtype)
    steps, most = 0, int(min(limit, max(work, 1)))
    for slack, target in _stages(matrix, working, coef, box, tolerance):
        steps += compiled.smo(
            matrix, working, coef, box.lower, box.upper, box.split, slack, target, most - steps
        )
    if steps == limit:
        coef = newton_step(matrix, working.astype(np.float64), coef, box)
        steps *= 2  # the Newton steps take about as long
    return coef, steps


def _stages(
    matrix: Floats, gradient: Floats, coef: Floats, box: Box, tolerance: float
) -> Iterator[tuple[Floats, float]]:
    """The slacks and tolerances to solve for in turn; the last has no slack.

    Each step shakes a wild row's gradient in proportion to its reach, and SMO would do nothing but chase it.
    So such rows are first held only to a tolerance that is as many times wider.
    """
    if matrix.dtype == np.float64:
        squares = matrix.diagonal()
        some = np.sort(squares[:: 1 + len(squares) // 32])
        if 0 < _WILD**2 * some[len(some) // 4] < squares.max():
            excess = np.maximum(np.sqrt(squares / some[len(some) // 4]) - 1, 0)
            violations = kkt.violations(box, coef, gradient, [0.0] * len(box.groups))
            target = float((violations / (1 + excess)).max())
            while target > (last := 0.7 * tolerance):  # settling the wild rows moves the others a little
                target = max(target / _STAGE, last)
                yield target * excess, target
    yield np.zeros_like(gradient), tolerance
