"""Solve the QP by decomposition: each round hands a block of the worst KKT violators to a block solver."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from robust_svm_cli.arrays import Floats, Indices, Matrix
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.solver import coordinate, kkt
from robust_svm_cli.solver import osqp as osqp_block
from robust_svm_cli.solver import smo as smo_block
from robust_svm_cli.solver.qp import QP, Box
from robust_svm_cli.solver.state import State


class BlockSolver(NamedTuple):
    """`solve(matrix, gradient, coef, box, tolerance, work_left)` returns coefficients and work done."""

    solve: Callable[[Any, Floats, Floats, Box, float, float], tuple[Floats, int]]
    size: int  # variables in a block
    largest: int  # a problem up to this size, whose matrix is at hand, is one block


SMO = BlockSolver(smo_block.solve_block, 1024, 30_000)
OSQP = BlockSolver(osqp_block.solve_block, 128, 128)
_SWEEPS = BlockSolver(coordinate.solve_block, 0, 0)
# OSQP's finishing block takes only the worst violators, since its cost is cubic in their number.
_FINISHING_SIZE = 32
# Solving a little past the tolerance leaves room for the rounding of the next gradient update.
HEADROOM = 0.7
# f counts as 0 once the classes' reduced hulls are closer than this share of the data's spread.
_TOUCHING = 1e-6
# A round's own cost in SMO steps, so that rounds of few steps also use up the work.
_ROUND_WORK = 300


class Status(Enum):
    SOLVED = "solved"
    COLLAPSED = "collapsed"  # f = 0
    OUT_OF_WORK = "out of work"


class KKTCheck(NamedTuple):
    status: Status | None  # None while there is more to do
    levels: list[float]
    unit: float
    gap: float


@dataclass
class Solver:
    """How to solve, and how much work is left to do it with."""

    blocks: BlockSolver
    work: float  # in SMO steps
    # f counts as 0 once rho is this small against the data's spread squared; rho is a C-SVM's 1 / C.
    least_rho: float = 0.0
    on_round: Callable[[], None] = lambda: None

    def survey(self, program: QP, point: State, tolerance: float) -> KKTCheck:
        """Update the gradient, and see whether the KKT gap is within `tolerance` of a unit score."""
        point.sync()
        while True:
            levels = program.levels(point.gradient)
            unit = score_unit(program, point, program.margin(levels))
            if program.partial or not point.sharpen(program.linear, tolerance * unit):
                break
        gap, status = kkt.gap(program.box, point), None
        if self._collapsed(program, point, unit / program.unit + gap):
            status = Status.COLLAPSED
        elif gap <= tolerance * unit:
            status = Status.SOLVED
        elif self.work <= 0:
            status = Status.OUT_OF_WORK
        return KKTCheck(status, levels, unit, gap)

    def solve(self, program: QP, point: State, tolerance: float) -> KKTCheck:
        while (survey := self.survey(program, point, tolerance)).status is None:
            self.on_round()
            self._round(program.box, point, survey, HEADROOM * tolerance * survey.unit)
            if not point.pending:  # rounding has the last word
                return survey._replace(status=Status.OUT_OF_WORK)
        return survey

    def finish(self, program: QP, point: State, tolerance: float) -> KKTCheck:
        """Like `solve`, but the last round, on the worst violators that remain, is OSQP's."""
        headroom = HEADROOM
        while (survey := self.solve(program, point, headroom * tolerance)).status is not Status.COLLAPSED:
            block, _ = kkt.worst(program.box, point, survey.levels, _FINISHING_SIZE)
            matrix = point.gram.block(point.rows[block])
            self._solve_block(
                OSQP, matrix, program.box, point, block, survey.levels, tolerance * survey.unit / 4
            )
            finished = self.survey(program, point, tolerance)
            if finished.status is not None or survey.status is Status.OUT_OF_WORK:
                return finished._replace(status=finished.status or Status.OUT_OF_WORK)
            headroom /= 2
        return survey

    def _round(self, box: Box, point: State, survey: KKTCheck, target: float) -> None:
        gram, blocks = point.gram, self.blocks
        matrix: Any
        block: Indices | None
        if self.sweeps(gram):
            block, _ = kkt.worst(box, point, survey.levels, len(point.coef))
            blocks, matrix, reduction = _SWEEPS, (gram, point.rows[block]), 0.02
        elif len(point.coef) == len(gram) <= blocks.largest and gram.whole() is not None:
            block, matrix, reduction = None, gram.whole(), 1e-3
        else:
            block, complete = kkt.worst(box, point, survey.levels, blocks.size)
            # While violators wait outside the block, solving it exactly is wasted.
            matrix, reduction = gram.block(point.rows[block]), 0.01 if complete else 0.1
        self._solve_block(
            blocks, matrix, box, point, block, survey.levels, max(target, reduction * survey.gap)
        )

    def _solve_block(
        self,
        blocks: BlockSolver,
        matrix: Matrix,
        box: Box,
        point: State,
        block: Indices | None,
        levels: list[float],
        tolerance: float,
    ) -> None:
        """Solve for the variables in `block`, or for all of them."""
        # A constant within a group changes nothing, and without it float32 keeps more digits.
        gradient = kkt.centred(box, point.gradient, levels)
        if block is None:
            point.coef, work = blocks.solve(matrix, gradient, point.coef, box, tolerance, self.work)
        else:
            point.coef[block], work = blocks.solve(
                matrix, gradient[block], point.coef[block], box.take(block), tolerance, self.work
            )
        self.work -= work + _ROUND_WORK

    def sweeps(self, gram: Gram) -> bool:
        return self.blocks is SMO and gram.sparse_rows() is not None

    def _collapsed(self, program: QP, point: State, most_rho: float) -> bool:
        if not program.can_collapse:
            return False
        mass = sum(map(abs, program.totals))
        hulls_meet = point.coef @ point.gradient <= (_TOUCHING * mass * point.gram.spread) ** 2
        return bool(hulls_meet or most_rho <= self.least_rho * point.gram.spread**2)


def score_unit(program: QP, point: State, rho: float) -> float:
    """The gradient that counts as a score of 1."""
    if not program.can_collapse:
        return program.unit
    # At the optimum rho is the larger; far from it, it may even be negative.
    least_rho = float(point.coef @ point.gradient) / sum(map(abs, program.totals))
    return program.unit * max(rho, least_rho)
