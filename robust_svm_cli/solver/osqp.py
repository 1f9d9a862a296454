"""Solve one block with OSQP.

OSQP is given the step z from the current point, scaled so that the matrix has a unit diagonal and the
tolerance is 1:

    minimise 1/2 z'Pz + q'z    subject to  bounds on each z_j,  each group's step summing to 0.
"""

import signal
import threading
from functools import lru_cache

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.solver.newton import newton_step
from robust_svm_cli.solver.qp import Box

# The variables in a block, and the most that it takes over from a stalled SMO.
SIZE, LARGEST = 128, 300
# OSQP swaps the SIGINT handler while it solves; overlapping solves would leave Ctrl-C dead.
_one_at_a_time = threading.Lock()
# Its residuals must be well inside our tolerance, because snapping to the bounds adds to them.
_ACCURACY = 0.02
_MOST_ITERATIONS = 1000
_RIDGE = 1e-6  # that OSQP adds to the matrix before it factorises


def solve_block(
    matrix: Floats, gradient: Floats, alpha: Floats, box: Box, tolerance: float
) -> tuple[Floats, int]:
    kernel = matrix.astype(np.float64)
    diagonal = kernel.diagonal()
    typical = float(np.sort(diagonal)[len(diagonal) // 2]) or 1.0
    stride = tolerance / np.sqrt(np.maximum(diagonal, typical) * typical)  # the step that z = 1 stands for
    hessian = kernel * np.outer(stride, stride) * (typical / tolerance**2)
    # Rounding leaves the matrix slightly indefinite. In float32 its diagonal, all ones, shows by how much.
    blur = np.ptp(diagonal) if matrix.dtype == np.float32 else 0.0
    hessian.flat[:: len(alpha) + 1] += 16 * np.finfo(matrix.dtype).eps + 2 * blur
    slope = gradient * stride * (typical / tolerance**2)
    low, high = (box.lower - alpha) / stride, (box.upper - alpha) / stride
    step, pressure, iterations = _call_osqp(hessian, slope, low, high, stride * (typical / tolerance), box)

    at_lower, at_upper = step - low < -pressure, high - step < pressure
    solved: Floats = np.clip(alpha + step * stride, box.lower, box.upper)
    solved[at_lower], solved[at_upper] = box.lower[at_lower], box.upper[at_upper]
    for group in box.groups:
        share = (stride[group] / stride.max()) ** 2 * ~(at_lower | at_upper)[group]
        if share.any():
            solved[group] += (alpha[group] - solved[group]).sum() * share / share.sum()
    solved = box.repair(solved, gradient + kernel @ (solved - alpha), box.totals(alpha))

    # An inexact answer may overshoot: stop where the objective is lowest along the way.
    change = solved - alpha
    descent, curvature = -gradient @ change, change @ kernel @ change
    if descent <= curvature / 2:
        solved = alpha + change * (descent / curvature) if descent > 0 else alpha
    if iterations == _MOST_ITERATIONS or descent <= 0:
        solved = newton_step(matrix, gradient + kernel @ (solved - alpha), solved, box)
    return solved, iterations * len(alpha) // 32


@lru_cache(maxsize=8)
def _upper_triangle(size: int) -> tuple[Indices, Indices, Indices]:
    columns, rows = np.tril_indices(size)
    return rows.astype(np.int32), columns, np.arange(size + 1).cumsum().astype(np.int32)


def _is_convex(hessian: Floats) -> bool:
    try:
        factor = np.linalg.cholesky(hessian + _RIDGE / 2 * np.eye(len(hessian)), upper=True)
    except np.linalg.LinAlgError:
        return False
    return bool(np.isfinite(factor).all())


def _call_osqp(
    hessian: Floats, slope: Floats, low: Floats, high: Floats, in_sum: Floats, box: Box
) -> tuple[Floats, Floats, int]:
    """Return the step, the multipliers of its bounds, and the iterations taken."""
    import osqp  # slow to load, and a loose fit may never need it
    from scipy.sparse import csc_matrix

    size, sums = len(slope), len(box.groups)
    nothing = np.zeros(size), np.zeros(size), _MOST_ITERATIONS
    if not (np.isfinite(slope).all() and (low <= high).all() and _is_convex(hessian)):
        return nothing  # OSQP would refuse it, and say so on standard output
    rows, columns, starts = _upper_triangle(size)
    entries, places = np.ones((size, 2)), np.empty((size, 2), np.int32)
    entries[:, 1], places[:, 0] = in_sum, np.arange(size)
    for number, group in enumerate(box.groups):
        places[group, 1] = size + number
    constraints = (entries.ravel(), places.ravel(), np.arange(0, 2 * size + 1, 2, dtype=np.int32))
    solver = osqp.OSQP(algebra="builtin")
    solver.setup(
        csc_matrix((hessian[rows, columns], rows, starts), shape=(size, size)),
        np.clip(slope, -1e12, 1e12),
        csc_matrix(constraints, shape=(size + sums, size)),
        np.append(low, np.zeros(sums)),
        np.append(high, np.zeros(sums)),
        sigma=_RIDGE,
        eps_abs=_ACCURACY,
        eps_rel=1e-6,
        check_termination=10,
        max_iter=_MOST_ITERATIONS,
        scaling=0,
        adaptive_rho_interval=25,  # a fixed interval, so that results do not depend on timing
        polishing=False,  # it prints to standard output
        verbose=False,
    )
    with _one_at_a_time:
        result = solver.solve(raise_error=False)
        status = result.info.status_val
        if status == osqp.SolverStatus.OSQP_SIGINT:  # OSQP swallowed the signal: hand it on
            signal.raise_signal(signal.SIGINT)
    usable = ("OSQP_SOLVED", "OSQP_SOLVED_INACCURATE", "OSQP_MAX_ITER_REACHED")
    if osqp.SolverStatus(status).name not in usable:
        return nothing
    return result.x, result.y[:size], result.info.iter
