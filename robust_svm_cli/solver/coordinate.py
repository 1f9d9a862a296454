"""Solve one block of a sparse linear problem by coordinate descent.

Such a problem can have as many free variables as columns, far more than a kernel block could hold.
"""

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.solver import _loops
from robust_svm_cli.solver.qp import Box

# A call touches at most about this many nonzeros, so that Ctrl-C is seen.
_MOST_ENTRIES = 2e8


def solve_block(
    source: tuple[Gram, Indices], gradient: Floats, alpha: Floats, box: Box, tolerance: float
) -> tuple[Floats, int]:
    """In place of a matrix, `source` names the block's rows."""
    (gram, rows), solved = source, alpha.copy()
    features = gram.sparse_rows
    assert features is not None
    visits = int(min(300 * len(alpha), _MOST_ENTRIES / (features.nnz / len(gram) + 10)))
    extents = features.indptr[rows], features.indptr[rows + 1]
    data = (*extents, features.indices, features.data, features.shape[1], gram.norms[rows] ** 2)
    visits = _loops.sweep(data, gradient, solved, tuple(box), tolerance, visits)
    # What the penalty left of each sum is spread over the free variables, where it disturbs least.
    free = (solved > box.lower) & (solved < box.upper)
    for group in box.groups:
        solved[group] += free[group] * ((alpha[group] - solved[group]).sum() / (free[group].sum() or 1))
    return box.repair(solved, gradient, box.totals(alpha)), visits // 4
