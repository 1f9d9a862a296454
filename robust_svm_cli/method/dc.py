"""THE loop of the DC algorithm: solve the QP for the kept rows, choose the rows to drop, and repeat."""

from dataclasses import dataclass

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.method.problem import Evaluation, Problem
from robust_svm_cli.solver.decomposition import HEADROOM, Solver, Status
from robust_svm_cli.solver.state import State

# Rows that tie are left as they are while they make up no more than this share of the dropped weight.
_FEW = 0.005
# An inexact solve can raise J by a few tolerances, but not by this many.
_NOISE = 20


@dataclass(frozen=True)
class SolveOptions:
    solver: Solver
    tolerance: float
    max_steps: int
    memory: float
    finish: bool = False  # whether OSQP does the last round
    # eta has settled once no more than this share of the dropped weight would change.
    settled: float = 0.0


@dataclass
class Solution:
    """A run of the algorithm. `point` solves the QP for `kept`, and `result` assesses it."""

    point: State
    kept: Floats
    result: Evaluation
    status: Status | None
    settled: bool
    history: list[float]  # J after each step that was solved on all the rows
    steps: int  # every change of eta, plus one
    shuns_far: bool = False

    @property
    def collapsed(self) -> bool:
        return self.status is Status.COLLAPSED

    @property
    def converged(self) -> bool:
        return self.settled and self.status is Status.SOLVED

    def coef_by_row(self) -> Floats:
        return np.bincount(self.point.rows, self.point.coef, len(self.kept)).astype(float, copy=False)


def has_settled(
    problem: Problem, kept: Floats, following: Floats, scores: Floats, unit: float, plan: SolveOptions
) -> bool:
    moved, dropped = np.abs(following - kept).sum() / 2, problem.dropped(following)
    if moved <= plan.settled * dropped + 1e-9:
        return True
    # Among very many rows some always tie within the tolerance, and would trade places for ever.
    return bool(moved <= _FEW * dropped and np.ptp(scores[following != kept]) <= 2 * plan.tolerance * unit)


def dca(problem: Problem, point: State, kept: Floats, plan: SolveOptions) -> Solution:
    """Alternate from `kept` and a warm `point` until eta repeats. Each half step lowers J."""
    history: list[float] = []
    seen, finishing, before = set(), False, None
    while True:
        program = problem.program(kept)
        point.coef = program.box.repair(point.coef, point.gradient, program.totals)
        if finishing:
            survey = plan.solver.finish(program, point, plan.tolerance)
        else:
            survey = plan.solver.solve(program, point, plan.tolerance * (HEADROOM if plan.finish else 1))
        status, result = survey.status, problem.evaluate(program, point.gradient, point.coef, survey.levels)
        if status is Status.OUT_OF_WORK and program.can_collapse and result.objective >= 0:
            status = Status.COLLAPSED  # all that work found nothing better than f = 0
        if before and result.objective - history[-1] > _NOISE * plan.tolerance * abs(history[-1]) + 1e-12:
            # A wild row's score was mere rounding, and misled the last step. Take it back.
            (point, kept), before = before, None
            history.pop()
            continue
        history.append(result.objective)
        following = problem.update_eta(result.scores, kept)
        seen.add(hash(kept.tobytes()))  # scores that tie within the tolerance could send eta in a circle
        repeats = hash(following.tobytes()) in seen
        settled = repeats or has_settled(problem, kept, following, result.scores, survey.unit, plan)
        if status is Status.SOLVED and not settled and len(history) < plan.max_steps:
            before = None if problem.bounded or program.partial else (point.copy(), kept)
            seen.add(hash(following.tobytes()))
            kept = following
        elif plan.finish and not finishing and status is not Status.COLLAPSED:
            finishing, before = True, None
            history.pop()
        else:
            return Solution(point, kept, result, status, settled, history, len(history))
