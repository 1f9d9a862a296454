"""Solve one block of a sparse linear problem by coordinate descent.

Such a problem can have as many free variables as columns, far more than a kernel block could hold.
"""

import numpy as np

from robust_svm_cli import compiled
from robust_svm_cli.arrays import Floats, Matrix
from robust_svm_cli.kernels.kernel import squared_norms
from robust_svm_cli.qp.program import Box

# A call touches at most about this many nonzeros, so that Ctrl-C is seen.
_MOST_ENTRIES = 1.5e8


def solve_block(
    rows: Matrix, gradient: Floats, coef: Floats, box: Box, tolerance: float
) -> tuple[Floats, int]:
    solved, visits = (
        coef.copy(),
        int(min(300 * len(coef), _MOST_ENTRIES * len(coef) / (rows.nnz + len(coef)))),
    )
    data = (rows.indptr, rows.indices, rows.data, rows.shape[1], squared_norms(rows))
    visits = compiled.sweep(*data, gradient, solved, box.lower, box.upper, box.split, tolerance, visits)
    # What the penalty left of each sum is spread over the free variables, where it disturbs least.
    free = (solved > box.lower) & (solved < box.upper)
    for group in box.groups:
        solved[group] += free[group] * (
            (coef[group] - solved[group]).sum() / max(1, np.count_nonzero(free[group]))
        )
    return box.repair(solved, gradient, box.totals(coef)), visits // 4
