"""The DC algorithm: solve the QP for the kept rows, choose the rows to drop, and repeat."""

from dataclasses import dataclass, field

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.kernels.gram import WHOLE_ROWS, Gram, made_whole
from robust_svm_cli.method.problem import Assessment, Problem, Start
from robust_svm_cli.qp.iterate import Iterate
from robust_svm_cli.qp.working_set import Solver, Status, P

# The tolerance while eta still moves: exact solves would be wasted on it.
LOOSE = P("LOOSE", 0.05)
# Each coarser level has a quarter of the rows, so that all of them together add a fifteenth to the cost.
_COARSENING = 4
# A class is not thinned below this.
_FEWEST_ROWS = 100
# On a coarse level, eta has settled once less than this share of the dropped weight changes.
_SETTLED = P("SET", 0.02)


@dataclass(frozen=True)
class Plan:
    solver: Solver
    tolerance: float
    max_steps: int
    memory: float
    finish: bool = False  # whether OSQP does the last round


@dataclass
class Descent:
    """A run of the algorithm. `point` solves the QP for `kept`, and `result` assesses it."""

    point: Iterate
    kept: Floats
    result: Assessment
    status: Status
    shuns_far: bool = False
    settled: bool = False
    history: list[float] = field(default_factory=list)  # J after each step

    @property
    def collapsed(self) -> bool:
        return self.status is Status.COLLAPSED

    @property
    def converged(self) -> bool:
        return self.settled and self.status is Status.SOLVED

    def coef_by_row(self) -> Floats:
        return np.bincount(self.point.rows, self.point.coef, len(self.kept))


def fit(problem: Problem, gram: Gram, plan: Plan) -> Descent:
    """The best of the problem's starts, compared on a subsample and refined on ever more rows."""
    best = rough_fit(problem, gram, plan, _SETTLED)
    if best.collapsed:
        return best
    return descend(problem, best.point, best.kept, plan, plan.tolerance, earlier=best, finish=plan.finish)


def rough_fit(problem: Problem, gram: Gram, plan: Plan, settled: float) -> Descent:
    runs = []
    if len(gram) <= WHOLE_ROWS:
        gram = made_whole(gram, plan.memory)
    else:
        coarse_problem, rows = problem.coarsened(_COARSENING, _FEWEST_ROWS)
        coarse = rough_fit(coarse_problem, gram.take(rows), plan, settled)
        if not coarse.collapsed:
            coef = coarse.coef_by_row()
            values = gram.product(rows[coef != 0], coef[coef != 0])
            runs.append(
                _run(problem, gram, problem.start_from(values, coarse.shuns_far), plan, settled, scaled=True)
            )
    if not runs or runs[0].collapsed or runs[0].result.objective > problem.ceiling:
        runs += [_run(problem, gram, start, plan, settled) for start in problem.starts(gram)]
    return min(runs, key=_rank)


def _rank(run: Descent) -> tuple[bool, float]:
    return run.collapsed, run.result.objective


def _run(
    problem: Problem, gram: Gram, start: Start, plan: Plan, settled: float, scaled: bool = False
) -> Descent:
    program = problem.program(start.kept)
    zero = np.zeros(len(program.rows))
    point = Iterate(gram, program.rows, zero.copy(), program.gradient(np.zeros(len(gram))), zero)
    if start.values is not None:
        guide = program.gradient(start.values)
        point.coef, point.guide = program.fill(guide), guide if scaled else None
    run = descend(problem, point, start.kept, plan, max(LOOSE, plan.tolerance), settled)
    run.shuns_far = start.shuns_far
    return run


def descend(
    problem: Problem,
    point: Iterate,
    kept: Floats,
    plan: Plan,
    tolerance: float,
    settled: float = 0.0,
    *,
    earlier: Descent | None = None,
    finish: bool = False,
) -> Descent:
    """Alternate from `kept` and a warm `point` until eta repeats, or all but the share `settled` of it."""
    history = [] if earlier is None else earlier.history[:-1]
    seen, finishing = set(), False
    while True:
        program = problem.program(kept)
        coef = program.box.repair(point.coef, point.gradient, program.totals)
        if point.guide is None and point.synced.any() and (coef != point.coef).any():
            point.guide = point.gradient
        point.coef = coef
        status = (plan.solver.finish if finishing else plan.solver.solve)(
            program, point, tolerance * (0.7 if finish and not finishing else 1)
        )
        result = problem.assess(program, point.gradient, point.coef)
        if status is Status.OUT_OF_WORK and program.linear is None and result.objective >= 0:
            status = Status.COLLAPSED  # all that work found nothing better than f = 0
        history.append(result.objective)
        seen.add(hash(kept.tobytes()))
        following = problem.next_kept(result.scores, kept)
        moved = np.abs(following - kept).sum() / 2
        done = moved <= settled * (problem.mass - following.sum()) + 1e-9 or hash(following.tobytes()) in seen
        if (
            status is Status.COLLAPSED
            or done
            or status is not Status.SOLVED
            or len(history) >= plan.max_steps
        ):
            if status is Status.COLLAPSED or finishing or not finish:
                return Descent(point, kept, result, status, settled=done, history=history)
            finishing = True
            history.pop()
        else:
            kept = following
