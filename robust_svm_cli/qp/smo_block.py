"""Solve one block by sequential minimal optimisation."""

import numpy as np

from robust_svm_cli import compiled
from robust_svm_cli.arrays import Floats
from robust_svm_cli.qp.newton import cross_valley
from robust_svm_cli.qp.program import Box

# A call stays well under a second, so Ctrl-C is seen, and float32 rounding has no time to build up.
_STEPS_PER_VARIABLE = 30
# Keeps the square of a wild target's gradient within float32.
_STEEPEST = 1e12


def solve_block(
    matrix: Floats, gradient: Floats, coef: Floats, box: Box, tolerance: float, work: float
) -> tuple[Floats, int]:
    if matrix.dtype == np.float32:
        gradient = np.minimum(np.maximum(gradient, -_STEEPEST), _STEEPEST)
    coef = coef.copy()
    limit = 1000 + _STEPS_PER_VARIABLE * len(coef)
    working = gradient.astype(matrix.dtype)
    steps = compiled.smo(
        matrix, working, coef, box.lower, box.upper, box.split, tolerance, int(min(limit, max(work, 1)))
    )
    if steps == limit:
        coef = cross_valley(matrix, working.astype(np.float64), coef, box)
        steps *= 2  # the Newton steps take about as long
    return coef, steps
