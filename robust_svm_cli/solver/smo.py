"""Sequential minimal optimisation, on a batch of problems whose matrix is at hand or on one block."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.jit import LANES
from robust_svm_cli.kernels.gram import WholeGram
from robust_svm_cli.parallel import share, spans
from robust_svm_cli.solver import _loops, kkt
from robust_svm_cli.solver.qp import QP, Box
from robust_svm_cli.solver.state import State

SIZE = 1024  # variables in a block
# A problem takes well under a second, so Ctrl-C is seen, and float32 rounding has no time to build up.
_STEPS_PER_VARIABLE = 30
# With a feature norm this many times the usual, the tolerance falls in stages, by this factor.
_NORM_RATIO, _STAGE = 30.0, 3.0


def solve_batch(box: Box, state: State, which: Indices, tolerance: Floats) -> tuple[Floats, Mask]:
    """Returns the steps that each problem took, and whether it stalled."""
    matrix, windows, (count, size) = state.gram.whole, state.windows, state.alpha.shape
    assert matrix is not None
    most, single = 1000 + _STEPS_PER_VARIABLE * size, matrix.dtype == np.float32
    huge, flatness, eps = (1e37, 1e-7, 6e-8) if single else (1e300, 1e-15, 1e-16)
    kernel, point = (matrix, windows.runs, windows.norms), (state.alpha, state.gradient, state.multipliers)
    out = np.zeros((2, count))

    def run(which: Indices, target: Floats, slack: Floats) -> None:
        def some(span: slice) -> None:
            goal, work = (target, slack, most, huge, flatness), _workspace(size, matrix.dtype)
            _loops.smo(which[span], kernel, point, tuple(box), goal, taken, work)

        taken = np.zeros(count), np.zeros(count)
        share(some, spans(len(which), 2**21 // size**2))
        out[:] += taken

    # Each step shakes a wild row's gradient in proportion to its norm, and SMO would do nothing but chase
    # it. So such rows are first held only to a tolerance that is as many times wider.
    if (
        not single
        and (wild := which[windows.norms[which].max(axis=1) > _NORM_RATIO * windows.typical_norm[which]]).size
    ):
        widths = np.maximum(windows.norms / windows.typical_norm[:, None], 1)
        target = (kkt.violations(box, state.alpha, state.gradient, state.multipliers) / widths).max(axis=1)
        last = 0.7 * tolerance  # settling the wild rows moves the others a little
        while (wild := wild[(target[wild] > last[wild]) & (out[0, wild] < most)]).size:
            target = np.maximum(target / _STAGE, last)
            run(wild, target, target[:, None] * (widths - 1))
    run(which[out[0, which] < most], tolerance, np.zeros((count, size)))
    steps, travel = out
    shaken = steps * (eps * state.gap / windows.typical_norm) ** 2 + travel * state.gram.rounding**2
    state.drift, state.synced[:] = np.sqrt(state.drift**2 + shaken), state.alpha
    return steps, steps >= most


def solve_block(box: Box, state: State, problem: int, block: Indices, tolerance: float) -> tuple[float, bool]:
    """Move the variables `block` of one problem, and leave its gradient to the next sync."""
    windows, own = state.windows[problem : problem + 1], box.of(problem).take(block)
    windows = windows.all_of(WholeGram(state.gram, windows.rows[0, block]), own.split)
    qp = QP(Box(own.lower[None], own.upper[None], own.split), None, np.zeros((1, len(own.groups))))
    part = State.at_zero(windows, qp)
    part.alpha[0], part.gradient[0] = state.alpha[problem, block], state.gradient[problem, block]
    part.multipliers[0] = state.multipliers[problem, (block[[0, -1]] >= box.split)[: len(own.groups)] * 1]
    steps, stalled = solve_batch(qp.box, part, np.arange(1), np.array([tolerance]))
    state.alpha[problem, block] = part.alpha[0]
    return steps[0], stalled[0]


def _workspace(size: int, dtype: np.dtype) -> Floats:
    """What `_loops.smo` works in, aligned to the cache's lines."""
    width = (size // LANES + 3) * LANES
    memory = np.empty(5 * width + LANES, dtype)
    start = -memory.__array_interface__["data"][0] % 64 // dtype.itemsize
    work = memory[start : start + 5 * width].reshape(5, width)
    work[4] = np.arange(width)
    return work
