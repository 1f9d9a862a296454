"""Solve a batch of QPs. Where the matrix is at hand SMO takes them whole, in one compiled call. Otherwise
each round hands a block of the worst KKT violators to a block solver."""

from collections.abc import Callable
from dataclasses import dataclass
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
# The exact finish takes the KKT gap to this many units of score, in at most so many rounds.
_EXACT, _FINISHING_ROUNDS = 1e-6, 3
# f counts as 0 once the classes' reduced hulls are closer than this share of the data's spread.
_TOUCHING = 1e-6
# A round's own cost in SMO steps, so that rounds of few steps also use up the work.
_ROUND_WORK = 300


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
        if qp.can_collapse:
            mass, scale = np.abs(qp.totals).sum(axis=1), state.windows.spread**2
            # At the optimum rho is the larger; far from it, it may even be negative.
            rho = np.maximum(margin(state.multipliers), state.square / mass)
            touching = state.square <= (_TOUCHING * mass) ** 2 * scale
            state.collapsed, state.unit = (
                touching | (rho + state.gap <= options.least_rho * scale),
                qp.unit * rho,
            )
        stale = stale[:0] if qp.partial else state.sharpen(qp.linear, options.tolerance * state.unit)
    state.solved = (state.gap <= options.tolerance * state.unit) & ~state.collapsed
    return which[((state.work < options.work) & ~(state.solved | state.collapsed))[which]]


def _round(box: Box, state: State, options: SolveOptions, which: Indices) -> Indices:
    """Returns the problems that moved; in the others, rounding has had the last word."""
    target, stalled = HEADROOM * options.tolerance * state.unit, np.zeros(len(state.gap), bool)
    if state.gram.whole is not None and not options.only_osqp:
        steps, stalled = smo.solve_batch(box, state, which, np.maximum(target, 1e-3 * state.gap))
        idle = steps[which] == 0
    else:
        steps, sweeps = np.zeros(len(state.gap)), options.sweeps(state.gram)
        for problem in which:
            size = state.alpha.shape[1] if sweeps else osqp.SIZE if options.only_osqp else smo.SIZE
            block, complete = kkt.worst(box, state, problem, size)
            # While violators wait outside the block, solving it exactly is wasted.
            reduction = 0.02 if sweeps else 0.01 if complete else 0.1
            job = box, state, problem, block, max(target[problem], reduction * state.gap[problem])
            if sweeps or options.only_osqp:
                steps[problem] = _solve_block(coordinate.solve_block if sweeps else osqp.solve_block, *job)
            else:
                steps[problem], stalled[problem] = smo.solve_block(*job)
        idle = (state.alpha == state.synced).all(axis=1)[which]
    state.work[which] += steps[which] * (1 + stalled[which]) + _ROUND_WORK
    for problem in stalled.nonzero()[0].tolist():
        _cross_valley(box, state, problem, target[problem])
    return which[~idle]


def _cross_valley(box: Box, state: State, problem: int, tolerance: float) -> None:
    """SMO has stalled in a flat valley. A solver that moves all the free variables at once can cross it."""
    alpha, own = state.alpha[problem], box.of(problem)
    urgency = 1.0 * ((alpha > own.lower) & (alpha < own.upper))
    if 1 < (free := urgency.nonzero()[0]).size <= osqp.LARGEST:
        state.sync(np.array([problem]))
        _solve_block(osqp.solve_block, box, state, problem, free, tolerance)
    if len(free) <= MOST_FREE:
        state.sync(np.array([problem]))
        kkt.favour_ends(urgency, own, alpha, state.gradient[problem], 0)
        _solve_block(lambda *job: (newton_step(*job[:4]), 0), box, state, problem, urgency.nonzero()[0], 0)


def _finish(qp: QP, state: State, options: SolveOptions, problem: int) -> None:
    """Solve for the free and nearly free variables together: by OSQP, unless its cubic cost is too high."""
    which, box = np.array([problem]), qp.box.of(problem)
    for _ in range(_FINISHING_ROUNDS):
        gap, target, before = state.gap[problem], _EXACT * state.unit[problem], state.alpha[problem].copy()
        if gap <= 3 * target:
            return
        urgency = kkt.violations(box, before, state.gradient[problem], state.multipliers[problem])
        if len(block := np.flatnonzero(urgency >= -2 * gap)) > smo.SIZE:
            return
        if state.gram.rounding > 1e-12:
            state.refresh(problem, block, qp.linear)
        if len(block) <= osqp.SIZE:
            _solve_block(osqp.solve_block, qp.box, state, problem, block, target)
        else:
            smo.solve_block(qp.box, state, problem, block, target)
        check_kkt(qp, state, options, which)
        if not state.gap[problem] < gap:
            state.alpha[problem] = before
            check_kkt(qp, state, options, which)
            return


def _solve_block(solver: Any, box: Box, state: State, problem: int, block: Indices, tolerance: float) -> int:
    """By a `solver(matrix, gradient, alpha, box, tolerance)` that returns the new alpha and its work."""
    gram, rows = state.gram, state.windows.rows[problem, block]
    matrix = (gram, rows) if solver is coordinate.solve_block else gram.block(rows)
    gradient = kkt.centred(box, state.gradient[problem], state.multipliers[problem])[block]
    own = box.of(problem).take(block)
    state.alpha[problem, block], work = solver(matrix, gradient, state.alpha[problem, block], own, tolerance)
    return work
