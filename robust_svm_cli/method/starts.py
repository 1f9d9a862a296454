"""A whole robust fit: the best of several starts, compared on a subsample and refined on ever more rows."""

from dataclasses import replace

import numpy as np

from robust_svm_cli.kernels.gram import WHOLE_ROWS, Gram, made_whole
from robust_svm_cli.method.dc import Solution, SolveOptions, dca
from robust_svm_cli.method.problem import Problem, Start
from robust_svm_cli.method.shrinking import converge
from robust_svm_cli.solver.state import State

# The tolerance while eta still moves: exact solves would be wasted on it.
_LOOSE = 0.05
# Enough for a fit that only ranks the rows.
_GLANCE = 0.3
# A quarter of this many rows can still tell a good start from a bad one.
_COARSEN_FROM = 1000
# Each coarser level has a quarter of the rows, so that all of them together add a fifteenth to the cost.
_COARSENING = 4
# A class is not thinned below this.
_FEWEST_ROWS = 100
# A rough descent ends once less than this share of the dropped weight would change.
_ROUGHLY_SETTLED = 0.02
# If this many rows give f = 0, more of the same rows overlap no less, and other starts are not tried.
_SURELY_COLLAPSED = 5000
# In SMO steps: enough for any start on a small problem.
_LEAST_WORK = 3000


def fit(problem: Problem, gram: Gram, plan: SolveOptions) -> Solution:
    settled = max(_ROUGHLY_SETTLED, plan.settled)
    rough = replace(plan, tolerance=max(_LOOSE, plan.tolerance), settled=settled, finish=False)
    if len(gram) <= WHOLE_ROWS:
        gram = made_whole(gram, plan.memory)
    runs = []
    if plan.solver.sweeps(gram):  # with about as many columns as rows, a subsample says little
        runs += _from_smoother(problem, gram, rough, 0.0)
    elif len(gram) > _COARSEN_FROM:
        runs += _from_coarser(problem, gram, rough)
    if _is_unusable(runs, problem):
        runs += _run_starts(problem, gram, rough)
    if all(run.collapsed for run in runs) and plan != rough:
        runs += _from_smoother(problem, gram, rough, 0.5)
    best = min(runs, key=lambda run: (run.collapsed, run.result.objective))
    if best.collapsed or plan == rough:
        return best
    final = converge(problem, best.point, best.kept, replace(plan, max_steps=plan.max_steps - best.steps + 1))
    # Loose values of J are upper bounds, so they belong before the exact ones only while they are higher.
    earlier = [value for value in np.minimum.accumulate(best.history[:-1]) if value > final.history[0]]
    return replace(final, history=earlier + final.history, steps=best.steps + final.steps - 1)


def _is_unusable(runs: list[Solution], problem: Problem) -> bool:
    if runs and runs[0].collapsed:
        return len(runs[0].kept) < _SURELY_COLLAPSED
    return not runs or runs[0].result.objective > problem.ceiling


def _from_coarser(problem: Problem, gram: Gram, plan: SolveOptions) -> list[Solution]:
    coarse_problem, rows = problem.coarsened(_COARSENING, _FEWEST_ROWS)
    coarse = fit(coarse_problem, gram.take(rows), plan)
    if coarse.collapsed:
        return [coarse]
    coef, shuns_far = coarse.coef_by_row(), coarse.shuns_far
    del coarse  # and with it a quarter of the data
    start = problem.start_from(gram.product(rows[coef != 0], coef[coef != 0]), shuns_far)
    return [_run(problem, gram, start, plan, guided=True)]


def _from_smoother(problem: Problem, gram: Gram, plan: SolveOptions, further: float) -> list[Solution]:
    """Start from the margins of a fit with a larger nu, which does not collapse so easily."""
    if not problem.budget:
        return []
    run = fit(problem.smoothed(further), gram, replace(plan, tolerance=_GLANCE, max_steps=1))
    if run.collapsed:
        return []
    start = problem.start_from(run.result.values, shuns_far=True)
    return [converge(problem, run.point, start.kept, plan, run.point.gradient.copy())]


def _run_starts(problem: Problem, gram: Gram, plan: SolveOptions) -> list[Solution]:
    """A start that needs far more work than a successful one is stuck near f = 0, and is cut short."""
    runs, allowance = [], plan.solver.work / 2
    for start in problem.starts(gram):
        solver = replace(plan.solver, work=allowance)
        runs.append(_run(problem, gram, start, replace(plan, solver=solver)))
        if not runs[-1].collapsed and problem.ceiling == np.inf:
            allowance = min(allowance, 2 * (allowance - solver.work) + _LEAST_WORK)
    return runs


def _run(problem: Problem, gram: Gram, start: Start, plan: SolveOptions, guided: bool = False) -> Solution:
    program = problem.program(start.kept)
    zero = np.zeros(len(program.rows))
    point = State(gram, program.rows, zero.copy(), program.gradient(np.zeros(len(gram))), zero)
    guide = None if start.values is None else program.gradient(start.values)
    if guide is not None:
        point.coef = program.fill(guide)
    # A descent that must stay under a ceiling takes only exact steps, unless its result is checked.
    if not guided and problem.ceiling < np.inf:
        return replace(dca(problem, point, start.kept, plan), shuns_far=start.shuns_far)
    return replace(
        converge(problem, point, start.kept, plan, guide if guided else None), shuns_far=start.shuns_far
    )
