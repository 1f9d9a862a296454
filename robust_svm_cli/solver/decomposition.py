"""Solve the QP by decomposition: each round hands a block of the worst KKT violators to a block solver."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from robust_svm_cli.arrays import Indices
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.solver import coordinate, kkt, osqp, smo
from robust_svm_cli.solver.qp import QP, Box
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
    work: float  # in SMO steps
    blocks: Any = smo  # a module with `solve_block` and its `SIZE`
    exact: bool = False  # whether to finish each solve exactly
    # f counts as 0 once rho is this small against the data's spread squared; rho is a C-SVM's 1 / C.
    least_rho: float = 0.0
    max_steps: int = 1000  # of the DC algorithm
    settled: float = 0.0  # eta has settled once no more than this share of the dropped weight would change
    memory: float = 1e9
    on_round: Callable[[], None] = lambda: None

    def sweeps(self, gram: Gram) -> bool:
        return self.blocks is smo and gram.sparse_rows is not None


class Status(Enum):
    SOLVED = "solved"
    COLLAPSED = "collapsed"  # f = 0
    OUT_OF_WORK = "out of work"


class KKTCheck(NamedTuple):
    status: Status | None  # None while there is more to do
    multipliers: list[float]
    unit: float  # the gradient that counts as a score of 1
    gap: float


def solve(qp: QP, state: State, options: SolveOptions) -> KKTCheck:
    """Move `state`, which need not be feasible, to the optimum."""
    state.alpha = qp.box.repair(state.alpha, state.gradient, qp.totals)
    while (check := check_kkt(qp, state, options)).status is None:
        options.on_round()
        _round(qp.box, state, check, options)
        if not state.pending:  # rounding has the last word
            return check._replace(status=Status.OUT_OF_WORK)
    return _finish(qp, state, check, options) if options.exact and check.status is Status.SOLVED else check


def check_kkt(qp: QP, state: State, options: SolveOptions) -> KKTCheck:
    """Update the gradient, and see whether the KKT gap is within the tolerance."""
    state.sync()
    multipliers, unit, collapsed = qp.multipliers(state.gradient), qp.unit, False
    gap = kkt.gap(qp.box, state)
    if qp.can_collapse:
        mass, square = sum(map(abs, qp.totals)), float(state.alpha @ state.gradient)
        spread = state.gram.spread
        # At the optimum rho is the larger; far from it, it may even be negative.
        rho = max(qp.margin(multipliers), square / mass)
        collapsed = square <= (_TOUCHING * mass * spread) ** 2 or rho + gap <= options.least_rho * spread**2
        unit *= rho
    if not qp.partial and state.sharpen(qp.linear, options.tolerance * unit):
        return check_kkt(qp, state, options)
    if collapsed or gap <= options.tolerance * unit:
        return KKTCheck(Status.COLLAPSED if collapsed else Status.SOLVED, multipliers, unit, gap)
    return KKTCheck(Status.OUT_OF_WORK if state.work >= options.work else None, multipliers, unit, gap)


def _round(box: Box, state: State, check: KKTCheck, options: SolveOptions) -> None:
    gram, blocks = state.gram, options.blocks
    matrix: Any
    if options.sweeps(gram):
        block, _ = kkt.worst(box, state, check.multipliers, len(state.alpha))
        blocks, matrix, reduction = coordinate, (gram, state.rows[block]), 0.02
    elif len(state.alpha) == len(gram) and blocks is smo and gram.whole is not None:
        block, matrix, reduction = state.rows, gram.whole, 1e-3
    else:
        block, complete = kkt.worst(box, state, check.multipliers, blocks.SIZE)
        # While violators wait outside the block, solving it exactly is wasted.
        matrix, reduction = gram.block(state.rows[block]), 0.01 if complete else 0.1
    tolerance = max(HEADROOM * options.tolerance * check.unit, reduction * check.gap)
    _solve_block(blocks, matrix, box, state, block, check, tolerance)


def _finish(qp: QP, state: State, check: KKTCheck, options: SolveOptions) -> KKTCheck:
    """Solve for the free and nearly free variables together: by OSQP, unless its cubic cost is too high."""
    for _ in range(_FINISHING_ROUNDS):
        urgency = kkt.violations(qp.box, state.alpha, state.gradient, check.multipliers)
        block = np.flatnonzero(urgency >= -2 * check.gap)
        if check.gap <= 3 * _EXACT * check.unit or len(block) > smo.SIZE:
            break
        if state.drift > _EXACT * check.unit and state.gram.rounding > 1e-12:
            state.refresh(block, qp.linear)
        before, matrix = state.alpha.copy(), state.gram.block(state.rows[block])
        blocks = osqp if len(block) <= osqp.SIZE else smo
        _solve_block(blocks, matrix, qp.box, state, block, check, _EXACT * check.unit)
        if not (finished := check_kkt(qp, state, options)).gap < check.gap:
            state.alpha = before
            state.sync()
            break
        check = finished
    return check


def _solve_block(
    blocks: Any, matrix: Any, box: Box, state: State, block: Indices, check: KKTCheck, tolerance: float
) -> None:
    # A constant within a group changes nothing, and without it float32 keeps more digits.
    gradient = state.gradient[block] - np.where(
        block < box.split, check.multipliers[0], check.multipliers[-1]
    )
    own = box if len(block) == len(state.alpha) else box.take(block)
    state.alpha[block], work = blocks.solve_block(matrix, gradient, state.alpha[block], own, tolerance)
    state.work += work + _ROUND_WORK
