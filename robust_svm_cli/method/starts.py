"""A whole robust fit: the best of several starts, compared on a subsample and refined on ever more rows."""

from dataclasses import replace

import numpy as np

from robust_svm_cli.kernels.gram import WHOLE_ROWS, Gram, made_whole
from robust_svm_cli.method.problem import Problem, Solution, Start
from robust_svm_cli.method.shrinking import converge, descend
from robust_svm_cli.solver.decomposition import SolveOptions, Status
from robust_svm_cli.solver.state import State

# The tolerance while eta still moves: exact solves would be wasted on it.
LOOSE = 0.05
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


def best_of_starts(problem: Problem, gram: Gram, options: SolveOptions) -> Solution:
    settled = max(_ROUGHLY_SETTLED, options.settled)
    rough = replace(options, tolerance=max(LOOSE, options.tolerance), settled=settled, exact=False)
    if len(gram) <= WHOLE_ROWS:
        gram = made_whole(gram, options.memory)
    runs = []
    if options.sweeps(gram):  # with about as many columns as rows, a subsample says little
        runs += _from_smoother(problem, gram, rough, 0.0)
    elif len(gram) > _COARSEN_FROM:
        runs += _from_coarser(problem, gram, rough)
    if _is_unusable(runs, problem):
        runs += _run_starts(problem, gram, rough)
    if all(run.collapsed for run in runs) and options != rough:
        runs += _from_smoother(problem, gram, rough, 0.5)
    best = min(runs, key=lambda run: (run.collapsed, run.fit.objective))
    if best.collapsed or options == rough:
        return best
    rest = replace(options, max_steps=options.max_steps - best.steps + 1)
    final = converge(problem, best.state, best.eta, replace(rest, exact=False))
    steps = best.steps + final.steps - 1
    if options.exact and final.converged:  # OSQP is costly, so it waits until eta has settled
        last = descend(
            problem, final.state, final.eta, replace(rest, max_steps=options.max_steps - steps + 1)
        )
        final, steps = replace(last, history=final.history[:-1] + last.history), steps + last.steps - 1
        if last.fit.no_better_than_zero:  # what is left of f is the rounding of wild rows
            final.kkt = last.kkt._replace(status=Status.COLLAPSED)
    # Loose values of J are upper bounds, so they belong before the exact ones only while they are higher.
    earlier = [value for value in np.minimum.accumulate(best.history[:-1]) if value > final.history[0]]
    return replace(final, history=earlier + final.history, steps=steps)


def _is_unusable(runs: list[Solution], problem: Problem) -> bool:
    if runs and runs[0].collapsed:
        return len(runs[0].eta) < _SURELY_COLLAPSED
    return not runs or runs[0].fit.objective > problem.ceiling


def _from_coarser(problem: Problem, gram: Gram, options: SolveOptions) -> list[Solution]:
    coarse_problem, rows = problem.coarsened(_COARSENING, _FEWEST_ROWS)
    coarse = best_of_starts(coarse_problem, gram.take(rows), options)
    if coarse.collapsed:
        return [coarse]
    alpha, shuns_far = coarse.alpha_by_row(), coarse.shuns_far
    del coarse  # and with it a quarter of the data
    start = problem.start_from(gram.product(rows[alpha != 0], alpha[alpha != 0]), shuns_far)
    return [_run(problem, gram, start, options, guided=True)]


def _from_smoother(problem: Problem, gram: Gram, options: SolveOptions, further: float) -> list[Solution]:
    """Start from the margins of a fit with a larger nu, which does not collapse so easily."""
    if not problem.budget:
        return []
    run = best_of_starts(problem.smoothed(further), gram, replace(options, tolerance=_GLANCE, max_steps=1))
    if run.collapsed:
        return []
    start = problem.start_from(run.fit.values, shuns_far=True)
    return [converge(problem, run.state, start.eta, options, run.state.gradient.copy())]


def _run_starts(problem: Problem, gram: Gram, options: SolveOptions) -> list[Solution]:
    """A start that needs far more work than a successful one is stuck near f = 0, and is cut short."""
    runs, allowance = [], options.work / 2
    for start in problem.starts(gram):
        runs.append(_run(problem, gram, start, replace(options, work=allowance)))
        if not runs[-1].collapsed and problem.ceiling == np.inf:
            allowance = min(allowance, 2 * runs[-1].state.work + _LEAST_WORK)
    return runs


def _run(problem: Problem, gram: Gram, start: Start, options: SolveOptions, guided: bool = False) -> Solution:
    qp = problem.dual(start.eta)
    zero = np.zeros(len(qp.rows))
    state = State(gram, qp.rows, zero.copy(), qp.gradient(np.zeros(len(gram))), zero)
    guide = None if start.values is None else qp.gradient(start.values)
    if guide is not None:
        state.alpha = qp.fill(guide)
    # A descent that must stay under a ceiling takes only exact steps, unless its result is checked.
    if not guided and problem.ceiling < np.inf:
        run = descend(problem, state, start.eta, options)
    else:
        run = converge(problem, state, start.eta, options, guide if guided else None)
    return replace(run, shuns_far=start.shuns_far)
