"""A whole robust fit: the best of several starts, compared on a subsample and refined on ever more rows."""

from dataclasses import replace

import numpy as np

from robust_svm_cli.kernels.gram import WHOLE_ROWS, Gram, made_whole
from robust_svm_cli.method.descent import Descent, Plan, descend
from robust_svm_cli.method.focus import LOOSE, converge
from robust_svm_cli.method.problem import Problem, Start
from robust_svm_cli.qp.iterate import Iterate
from robust_svm_cli.qp.working_set import P

# Each coarser level has a quarter of the rows, so that all of them together add a fifteenth to the cost.
_COARSENING = 4
# A class is not thinned below this.
_FEWEST_ROWS = 100
# A rough descent ends once less than this share of the dropped weight would change.
_ROUGHLY_SETTLED = P("SET", 0.02)
# If this many rows give f = 0, more of the same rows overlap no less.
_SURELY_COLLAPSED = 5000
_LEAST_WORK = 10_000


def fit(problem: Problem, gram: Gram, plan: Plan) -> Descent:
    settled = max(_ROUGHLY_SETTLED, plan.settled)
    rough = replace(plan, tolerance=max(LOOSE, plan.tolerance), settled=settled, finish=False)
    runs = []
    if len(gram) <= WHOLE_ROWS:
        gram = made_whole(gram, plan.memory)
    else:
        coarse_problem, rows = problem.coarsened(_COARSENING, _FEWEST_ROWS)
        coarse = fit(coarse_problem, gram.take(rows), rough)
        if coarse.collapsed and len(rows) >= _SURELY_COLLAPSED:
            return coarse
        if not coarse.collapsed:
            coef = coarse.coef_by_row()
            start = problem.start_from(gram.product(rows[coef != 0], coef[coef != 0]), coarse.shuns_far)
            runs.append(_run(problem, gram, start, rough, guided=True))
    if not runs or runs[0].collapsed or runs[0].result.objective > problem.ceiling:
        runs += _run_starts(problem, gram, rough)
    best = min(runs, key=lambda run: (run.collapsed, run.result.objective))
    if best.collapsed or plan == rough:
        return best
    final = converge(problem, best.point, best.kept, replace(plan, max_steps=plan.max_steps - best.steps + 1))
    # Loose values of J are upper bounds, so they belong before the exact ones only while they are higher.
    earlier = [value for value in np.minimum.accumulate(best.history[:-1]) if value > final.history[0]]
    return replace(final, history=earlier + final.history, steps=best.steps + final.steps - 1)


def _run_starts(problem: Problem, gram: Gram, plan: Plan) -> list[Descent]:
    """A start that needs far more work than a successful one is stuck near f = 0, and is cut short."""
    runs, allowance = [], plan.solver.work / 2
    for start in problem.starts(gram):
        solver = replace(plan.solver, work=allowance)
        runs.append(_run(problem, gram, start, replace(plan, solver=solver)))
        if not runs[-1].collapsed and problem.ceiling == np.inf:
            allowance = min(allowance, 3 * (allowance - solver.work) + _LEAST_WORK)
    return runs


def _run(problem: Problem, gram: Gram, start: Start, plan: Plan, guided: bool = False) -> Descent:
    program = problem.program(start.kept)
    zero = np.zeros(len(program.rows))
    point = Iterate(gram, program.rows, zero.copy(), program.gradient(np.zeros(len(gram))), zero)
    guide = None if start.values is None else program.gradient(start.values)
    if guide is not None:
        point.coef = program.fill(guide)
    # A descent that must stay under a ceiling takes only exact steps, unless its result is checked.
    if not guided and problem.ceiling < np.inf:
        return replace(descend(problem, point, start.kept, plan), shuns_far=start.shuns_far)
    return replace(
        converge(problem, point, start.kept, plan, guide if guided else None), shuns_far=start.shuns_far
    )
