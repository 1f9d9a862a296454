"""Solve the QP by decomposition: an active set of rows near the margin, and blocks within it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from robust_svm_cli import compiled
from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.qp import osqp_block, smo_block
from robust_svm_cli.qp.iterate import Iterate
from robust_svm_cli.qp.program import Box, Program

import os

P = lambda k, v: float(os.environ.get(k, v))


class BlockSolver(NamedTuple):
    """`solve(matrix, gradient, coef, box, tolerance)` returns the new coefficients and the work done."""

    solve: Callable[[Floats, Floats, Floats, Box, float], tuple[Floats, int]]
    size: int  # variables in a block
    largest: int  # an active set up to this size is solved as one block


SMO = BlockSolver(smo_block.solve_block, int(P("B", 1024)), int(P("L", 2048)))
OSQP = BlockSolver(osqp_block.solve_block, 128, 192)
# OSQP's finishing block takes only the worst violators, since its cost is cubic in their number.
_FINISHING_SIZE = 32
# Rounds on an active set before the other rows are looked at again.
_INNER_ROUNDS = int(P("R", 12))
GS, GF, AG, IT, FB = P("GS", 0.3), P("GF", 2), P("AG", 1.5), P("IT", 0.02), P("FB", 0.3)


class Status(Enum):
    SOLVED = "solved"
    COLLAPSED = "collapsed"  # f = 0
    OUT_OF_WORK = "out of work"


@dataclass
class Solver:
    """How to solve, and how much work is left to do it with."""

    blocks: BlockSolver
    work: float  # in SMO steps
    # f counts as 0 when the classes' reduced hulls are closer than this share of the data's spread.
    collapse: float = 1e-6
    on_round: Callable[[int], None] = lambda rows: None

    def solve(self, program: Program, point: Iterate, tolerance: float) -> Status:
        """Improve `point` until its KKT gap over all rows is within `tolerance` of a unit score."""
        if point.guide is not None:
            self._follow_guide(program, point, point.guide, tolerance)
            point.guide = None
        while True:
            point.sync()
            levels = program.levels(point.gradient)
            target = tolerance * score_unit(program, point, program.margin(levels))
            if _sharpen(program, point, target):
                continue
            if self._collapsed(program, point):
                return Status.COLLAPSED
            gap = _gap(program.box, point)
            if gap <= target:
                return Status.SOLVED
            if self.work <= 0:
                return Status.OUT_OF_WORK
            self.on_round(len(point.gram))
            active = None
            if not self._takes_whole(point):
                urgency = _violations(program.box, point, levels)
                active = _most_urgent(urgency, int(AG * np.count_nonzero(urgency >= 0)) + 64)
            self._improve(
                program.box,
                point,
                active,
                levels,
                max(0.7 * target, (IT if active is not None else 1e-3) * gap),
            )

    def finish(self, program: Program, point: Iterate, tolerance: float) -> Status:
        """Like `solve`, but the last round, on the worst violators that remain, is OSQP's."""
        headroom = 0.7
        while (status := self.solve(program, point, headroom * tolerance)) is not Status.COLLAPSED:
            levels = program.levels(point.gradient)
            target = tolerance * score_unit(program, point, program.margin(levels))
            block = _block(program.box, point, levels, _FINISHING_SIZE)
            self._solve_block(OSQP, program.box, point, block, levels, target / 4)
            point.sync()
            if status is not Status.SOLVED or _gap(program.box, point) <= target:
                break
            headroom /= 2
        return status

    def _takes_whole(self, point: Iterate) -> bool:
        return len(point.coef) == len(point.gram) <= self.blocks.largest and point.gram.whole() is not None

    def _follow_guide(self, program: Program, point: Iterate, guide: Floats, tolerance: float) -> None:
        """Start on the rows that the guide puts near the margin.

        Just after coefficients have jumped, the true gradient would point at rows that need not move.
        """
        if self._takes_whole(point):
            return
        box, levels = program.box, program.levels(guide)
        urgency = -np.abs(_centred(box, guide, levels))
        urgency[box.lower == box.upper] = -np.inf
        free = (point.coef > box.lower) & (point.coef < box.upper)
        urgency[free] = 0
        moved = np.count_nonzero(point.coef != point.synced)
        size = GF * np.count_nonzero(free) + min(8 * moved, GS * np.count_nonzero(point.coef)) + 256
        unit = program.unit * (abs(program.margin(levels)) if program.linear is None else 1)
        if unit > 0:
            self._improve(box, point, _most_urgent(urgency, int(size)), levels, 0.7 * tolerance * unit)

    def _improve(
        self, box: Box, point: Iterate, active: Indices | None, levels: list[float], tolerance: float
    ) -> None:
        if active is None or len(active) <= self.blocks.largest:
            self._solve_block(self.blocks, box, point, active, levels, tolerance)
            return
        coef, inner_box = point.coef[active], box.take(active)
        gram = point.gram.take(point.rows[active])
        inner = Iterate(gram, np.arange(len(active)), coef, point.gradient_at(active), coef.copy())
        totals = inner_box.totals(coef)
        for _ in range(_INNER_ROUNDS * -(-len(active) // self.blocks.size)):
            inner.sync()
            gap = _gap(inner_box, inner)
            if gap <= tolerance or self.work <= 0:
                break
            self.on_round(len(point.gram))
            parts = zip(inner_box.groups, totals, strict=True)
            levels = [inner_box.level(inner.gradient, group, total, 1.0) for group, total in parts]
            block = _block(inner_box, inner, levels, self.blocks.size, FB * gap)
            self._solve_block(
                self.blocks, inner_box, inner, block, levels, max(0.7 * tolerance, P("BT", 0.1) * gap)
            )
        point.coef[active] = inner.coef

    def _solve_block(
        self,
        blocks: BlockSolver,
        box: Box,
        point: Iterate,
        block: Indices | None,
        levels: list[float],
        tolerance: float,
    ) -> None:
        """Solve for the variables in `block`, or for all of them."""
        matrix, gradient, chosen = point.gram.whole(), point.gradient, slice(None) if block is None else block
        if block is not None:
            matrix, gradient, box = (
                point.gram.block(point.rows[block]),
                point.gradient_at(block),
                box.take(block),
            )
            if len(levels) > len(box.groups):
                levels = levels[:1] if box.split else levels[1:]
        assert matrix is not None
        # A constant within a group changes nothing, and without it float32 keeps more digits.
        solved, work = blocks.solve(
            matrix, _centred(box, gradient, levels), point.coef[chosen], box, tolerance
        )
        point.coef[chosen] = solved
        self.work -= work + _ROUND_WORK

    def _collapsed(self, program: Program, point: Iterate) -> bool:
        if program.linear is not None:
            return False
        mass = sum(map(abs, program.totals))
        return bool(point.coef @ point.gradient <= (self.collapse * mass * point.gram.spread) ** 2)


# A round's own cost in SMO steps, so that rounds without progress also use up the work.
_ROUND_WORK = 1000


def score_unit(program: Program, point: Iterate, rho: float) -> float:
    if program.linear is not None:
        return program.unit
    # At the optimum rho is the larger; far from it, it may even be negative.
    least_rho = float(point.coef @ point.gradient) / sum(map(abs, program.totals))
    return program.unit * max(rho, least_rho)


def _sharpen(program: Program, point: Iterate, target: float) -> bool:
    """Recompute the gradient, at a higher precision if need be, once its rounding nears the target."""
    allowed = max(target, 0.0) / 2 / (point.gram.typical_reach or 1.0)
    if point.drift <= allowed:
        return False
    fresh = point.rounding_of(point.rows, point.coef)
    if fresh > allowed / 2 and (finer := point.gram.finer()) is not None:
        point.refresh(finer, program.linear)
    elif point.drift > 2 * fresh:
        point.refresh(point.gram, program.linear)
    else:
        return False
    return True


def _gap(box: Box, point: Iterate) -> float:
    gap, reach = 0.0, point.reach
    noise = 4 * point.drift if point.gram.rounding < 1e-12 else 0.0  # float32 has float64 to turn to
    for group in box.groups:
        low, high = compiled.extremes(
            point.gradient[group], point.coef[group], box.lower[group], box.upper[group], reach[group], noise
        )
        gap = max(gap, high - low)
    return gap


def _centred(box: Box, gradient: Floats, levels: list[float]) -> Floats:
    centred = np.empty(len(gradient))
    for group, level in zip(box.groups, levels, strict=True):
        np.subtract(gradient[group], level, out=centred[group])
    return centred


def _violations(box: Box, point: Iterate, levels: list[float]) -> Floats:
    out = np.empty(len(point.coef))
    for group, level in zip(box.groups, levels, strict=True):
        compiled.violations(
            point.gradient[group], level, point.coef[group], box.lower[group], box.upper[group], out[group]
        )
    return out


def _most_urgent(urgency: Floats, size: int) -> Indices:
    if size >= len(urgency):
        return np.arange(len(urgency))
    return np.sort(np.argpartition(urgency, -size)[-size:])


def _block(box: Box, point: Iterate, levels: list[float], size: int, bonus: float = 0.0) -> Indices:
    """The worst violators, from both ends of each group. Free variables get `bonus`, against zigzags."""
    urgency = _violations(box, point, levels)
    can_rise, can_fall = point.coef < box.upper, point.coef > box.lower
    if bonus:
        urgency += bonus * (can_rise & can_fall)
    for group in box.groups:
        for movable, sign in ((can_rise, -1.0), (can_fall, 1.0)):
            candidates = group.start + movable[group].nonzero()[0]
            urgency[candidates[_most_urgent(sign * point.gradient[candidates], size // 8)]] = np.inf
    return _most_urgent(urgency, size)
