"""Solve a batch of QPs. Where the matrix is at hand SMO takes them whole, in one compiled call. Otherwise
each round hands a block of the worst KKT violators to a block solver."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.solver import coordinate, kkt, osqp, smo
from robust_svm_cli.solver.newton import MOST_FREE, newton_step
from robust_svm_cli.solver.qp import QP, Box, margin
from robust_svm_cli.solver.state import State

# Solving a little past the tolerance leaves room for the rounding of the next gradient update.
HEADROOM = 0.7
# The exact finish takes the KKT gap to this many units of score, in at most so many rounds and variables.
_EXACT, _FINISHING_ROUNDS, _MOST_FINISHED = 1e-6, 4, 512
# f counts as 0 once the classes' reduced hulls are closer than this share of the data's spread.
_TOUCHING = 1e-6
# A round's own cost in SMO steps, so that rounds of few steps also use up the work.
_ROUND_WORK = 300
# rho is known early, so a negligible one is believed while the gap is still this many times as large.
_DOUBT = 3.0


@dataclass(frozen=True)
class SolveOptions:
    tolerance: float  # on the KKT gap, in units of score
    work: Floats | float  # in SMO steps
    only_osqp: bool = False
    exact: bool = False  # whether to finish each solve exactly
    # f counts as 0 once rho is this small against the data's spread squared; rho is a C-SVM's 1 / C.
    least_rho: float = 0.0
    max_steps: Floats | float = 1000  # of the DC algorithm
    settled: float = 0.0  # eta has settled once no more than this share of the dropped weight would change
    memory: float = 1e9
    history: bool = False  # whether to record J after each DC step
    on_round: Callable[[], None] = lambda: None

    def sweeps(self, gram: Gram) -> bool:
        return not self.only_osqp and gram.sparse_rows is not None


def solve(qp: QP, state: State, options: SolveOptions, wanted: Mask) -> None:
    """Move the `wanted` problems, whose alpha need not be feasible, to their optima."""
    which: Indices = wanted.nonzero()[0]
    qp.box.repair(state.alpha, state.gradient, qp.totals, which)
    while (which := check_kkt(qp, state, options, which)).size:
        options.on_round()
        which = _round(qp.box, state, options, which)
    for problem in (wanted & state.solved).nonzero()[0].tolist() if options.exact else ():
        _finish(qp, state, options, problem)


def check_kkt(qp: QP, state: State, options: SolveOptions, which: Indices) -> Indices:
    """Bring the problems `which` up to date, and list those that need more work and may have it."""
    stale = which
    while stale.size:
        state.sync(stale)
        kkt.measure(qp, state, stale)
        state.unit = np.full(len(state.gap), qp.unit)
        negligible: Floats | float = 0.0
        state.goal = options.tolerance * state.unit
        if qp.can_collapse:
            mass, scale = np.abs(qp.totals).sum(axis=1), state.windows.spread**2
            # At the optimum rho is the larger; far from it, it may even be negative.
            rho = np.maximum(margin(state.multipliers), state.square / mass)
            negligible = options.least_rho * scale
            floor = negligible * np.where(tiny := rho <= negligible, _DOUBT, qp.unit / 2)
            state.unit, state.goal = qp.unit * rho, np.maximum(state.goal * rho, floor)
            state.collapsed = (tiny & (state.gap <= floor)) | (
                state.square <= (_TOUCHING * mass) ** 2 * scale
            )
        # A fit near a negligible rho is not worth float64.
        precision = np.maximum(state.goal, 25 * negligible)
        stale = stale[:0] if qp.partial else state.sharpen(qp.linear, precision)
    state.solved = (state.gap <= state.goal) & ~state.collapsed
    return which[((state.work < options.work) & ~(state.solved | state.collapsed))[which]]


def _round(box: Box, state: State, options: SolveOptions, which: Indices) -> Indices:
    """Returns the problems that moved; in the others, rounding has had the last word."""
    target, size = HEADROOM * state.goal, state.alpha.shape[1]
    left = int((options.work - state.work)[which].max()) + 1
    steps: Floats = np.zeros(len(target))
    limits = np.full(len(target), np.inf)  # at which SMO has stalled
    uses_smo = not (options.only_osqp or options.sweeps(state.gram))
    if uses_smo and state.gram.whole is not None:
        tolerance, limits[:] = np.maximum(target, 1e-3 * state.gap), smo.most_steps(size)
        steps = smo.solve_whole(box, state, which, tolerance, left)
    else:
        for problem in which.tolist():
            solver, most = _block_solver(state, options, problem, left)
            block, complete = kkt.worst(box, state, problem, most)
            # While violators wait outside the block, solving it exactly is wasted.
            tolerance = max(target[problem], (0.02 if complete else 0.1) * state.gap[problem])
            steps[problem] = _solve_block(solver, box, state, problem, block, tolerance)
            limits[problem] = smo.most_steps(len(block)) if uses_smo else np.inf
        steps *= (state.alpha != state.synced).any(axis=1)
    state.work[which] += steps[which] + _ROUND_WORK
    for problem in (steps >= limits).nonzero()[0].tolist():
        state.work[problem] += _cross_valley(box, state, which, problem, target[problem])
    return which[steps[which] > 0]


def _block_solver(state: State, options: SolveOptions, problem: int, steps: int) -> tuple[Any, int]:
    """And the most variables that it takes."""
    if options.only_osqp:
        return osqp.solve_block, osqp.SIZE
    if options.sweeps(state.gram):
        return coordinate.solve_block, state.alpha.shape[1]
    return partial(smo.solve_block, state.windows.typical_norm[problem], steps), smo.SIZE


def _cross_valley(box: Box, state: State, moved: Indices, problem: int, tolerance: float) -> int:
    """SMO has stalled in a flat valley. A solver that moves all the free variables at once can cross it."""
    alpha, own = state.alpha[problem], box.of(problem)
    urgency = 1.0 * ((alpha > own.lower) & (alpha < own.upper))
    if 1 < (free := urgency.nonzero()[0]).size <= osqp.LARGEST:
        state.sync(moved)
        _solve_block(osqp.solve_block, box, state, problem, free, tolerance)
    if len(free) <= MOST_FREE:
        state.sync(moved)
        kkt.favour_ends(urgency, own, alpha, state.gradient[problem], 0)
        _solve_block(lambda *job: (newton_step(*job[:4]), 0), box, state, problem, urgency.nonzero()[0], 0)
    return 1000 + 60 * min(len(free), MOST_FREE)  # about as long as this many SMO steps


def _finish(qp: QP, state: State, options: SolveOptions, problem: int) -> None:
    """Solve for the free and nearly free variables together: by OSQP, unless its cubic cost is too high."""
    which, box = np.array([problem]), qp.box.of(problem)
    first_gap, before = state.gap[problem], state.alpha[problem].copy()
    for _ in range(_FINISHING_ROUNDS):
        if (gap := state.gap[problem]) <= 3 * _EXACT * state.unit[problem]:
            break
        urgency = kkt.violations(
            box, state.alpha[problem], state.gradient[problem], state.multipliers[problem]
        )
        if len(block := np.flatnonzero(urgency >= -3 * gap)) > _MOST_FINISHED:
            break
        if state.gram.rounding > 1e-12 and state.drift[problem] > _EXACT * state.unit[problem]:
            state.refresh(problem, block, qp.linear)
        by_smo = partial(smo.solve_block, state.windows.typical_norm[problem], 2**30)
        solver = osqp.solve_block if len(block) <= osqp.SIZE else by_smo
        _solve_block(solver, qp.box, state, problem, block, _EXACT * state.unit[problem])
        check_kkt(qp, state, options, which)
    if state.gap[problem] > first_gap:
        state.alpha[problem] = before
        check_kkt(qp, state, options, which)


def _solve_block(solver: Any, box: Box, state: State, problem: int, block: Indices, tolerance: float) -> int:
    """By a `solver(matrix, gradient, alpha, box, tolerance)` that returns the new alpha and its work."""
    gram, rows = state.gram, state.windows.rows[problem, block]
    matrix = (gram, rows) if solver is coordinate.solve_block else gram.block(rows)
    gradient = kkt.centred(box, state.gradient[problem], state.multipliers[problem])[block]
    own = box.of(problem).take(block)
    state.alpha[problem, block], work = solver(matrix, gradient, state.alpha[problem, block], own, tolerance)
    return work
