"""Sequential minimal optimisation of a batch of problems: whole, or a block of one."""

from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.jit import LANES, aligned
from robust_svm_cli.kernels.gram import WILD_NORM
from robust_svm_cli.parallel import share, spans
from robust_svm_cli.solver import _loops, kkt
from robust_svm_cli.solver.qp import Box
from robust_svm_cli.solver.state import State

SIZE = 1024  # the most variables in a block
# With wild rows the tolerance falls in stages, by this factor.
_STAGE = 3.0


def most_steps(size: int) -> int:
    """Of one call. It takes well under a second, so Ctrl-C is seen and float32 rounding cannot build up."""
    return 1000 + 30 * size


def solve_whole(box: Box, state: State, which: Indices, tolerance: Floats, most: int) -> Floats:
    """Returns the steps that each problem took."""
    windows = state.windows
    kernel = state.gram.whole, windows.runs, windows.norms
    point = state.alpha, state.gradient, state.multipliers
    steps, travel = _solve(which, kernel, point, box, windows.typical_norm, tolerance, most)
    eps = 6e-8 if state.gram.rounding > 1e-12 else 1e-16
    shaken = steps * (eps * state.gap / windows.typical_norm) ** 2 + travel * state.gram.rounding**2
    state.drift, state.synced[:] = np.sqrt(state.drift**2 + shaken), state.alpha
    return steps


def solve_block(
    typical_norm: float,
    most: int,
    matrix: Floats,
    gradient: Floats,
    alpha: Floats,
    box: Box,
    tolerance: float,
) -> tuple[Floats, int]:
    """As a batch of one. The gradient is centred."""
    first, split, solved = np.zeros(1, np.intp), box.split, alpha.copy()
    runs = np.array([[[0, 0, split], [split, split, len(alpha) - split]]])
    kernel = matrix, runs, np.sqrt(matrix.diagonal(), dtype=np.float64)[None]
    point = solved[None], gradient[None], np.zeros((1, len(box.groups)))
    batch = Box(box.lower[None], box.upper[None], split)
    steps, _ = _solve(first, kernel, point, batch, np.array([typical_norm]), np.array([tolerance]), most)
    return solved, int(steps[0])


def _solve(
    which: Indices, kernel: Any, point: Any, box: Box, typical_norm: Floats, tolerance: Floats, most: int
) -> Floats:
    """The steps, and the sum of their squares in feature space."""
    (matrix, _, norms), (count, size) = kernel, box.lower.shape
    out, single = np.zeros((2, count)), matrix.dtype == np.float32
    most = min(most, most_steps(size))
    limits = (most, 1e37, 1e-7) if single else (most, 1e300, 1e-15)

    def run(which: Indices, target: Floats, slack: Floats) -> None:
        def some(span: slice) -> None:
            goal, work = (target, slack, *limits), _workspace(size, matrix.dtype)
            _loops.smo(which[span], kernel, point, tuple(box), goal, out, work)

        share(some, spans(len(which), 2**22 // size**2))

    # Each step shakes a wild row's gradient in proportion to its norm, and SMO would do nothing but chase
    # it. So such rows are first held only to a tolerance that is as many times wider.
    if not single and (wild := which[(norms.max(axis=1) > WILD_NORM * typical_norm)[which]]).size:
        widths = np.maximum(norms / typical_norm[:, None], 1)
        target = (kkt.violations(box, *point) / widths).max(axis=1)
        last = 0.7 * tolerance  # settling the wild rows moves the others a little
        while (wild := wild[((target > last) & (out[0] < most))[wild]]).size:
            target = np.maximum(target / _STAGE, last)
            run(wild, target, target[:, None] * (widths - 1))
    run(which, tolerance, np.zeros((count, size)))
    return out


def _workspace(size: int, dtype: np.dtype) -> Floats:
    """What `_loops.smo` works in."""
    work = aligned((5, (size // LANES + 3) * LANES), dtype)
    work[4] = np.arange(work.shape[1])
    return work
