"""A whole robust fit: the best of several starts, compared on a subsample and refined on ever more rows."""

from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import WHOLE_ROWS, made_whole
from robust_svm_cli.kernels.windows import Windows
from robust_svm_cli.method.dc import dca
from robust_svm_cli.method.problem import Problem, Solution, Start
from robust_svm_cli.method.shrinking import converge
from robust_svm_cli.method.stop import Stop
from robust_svm_cli.solver.decomposition import SolveOptions
from robust_svm_cli.solver.state import State

# The tolerance while eta still moves: exact solves would be wasted on it.
LOOSE = 0.05
# Over the spread squared; as a C-SVM's C, 500. Below it solving is slow, and was never better on public data.
LEAST_RHO = 2e-3
# Enough for a fit that only ranks the rows.
_GLANCE = 0.3
# Each coarser level has a quarter of the rows, so that all of them together add a fifteenth to the cost.
_COARSENING = 4
# A class is not thinned below this.
_FEWEST_ROWS = 100
# A rough descent ends once less than this share of the dropped weight would change.
_ROUGHLY_SETTLED = 0.02
# The tolerance and that share on the way from coarse to fine, where no starts are compared.
_PASSING, _PASSINGLY_SETTLED = 0.2, 0.1
# If this many rows give f = 0, more of the same rows overlap no less, and other starts are not tried.
_SURELY_COLLAPSED = 5000
# In SMO steps: enough for any start on a small problem.
_LEAST_WORK = 3000
# Up to this many, the starts run side by side.
_FEW_VARIABLES = 1000


def best_of_starts(
    problem: Problem, windows: Windows, options: SolveOptions, limits: SolveOptions | None = None
) -> Solution:
    """The starts are compared within the work and the least rho of `limits`, by default of `options`."""
    windows = replace(windows, gram=windows.gram.for_one_fit())
    settled = max(_ROUGHLY_SETTLED, options.settled)
    rough = replace(options, tolerance=max(LOOSE, options.tolerance), settled=settled, exact=False)
    if limits is not None:
        rough = replace(rough, work=limits.work, least_rho=limits.least_rho)
    best, size = _roughly(problem, windows, rough), problem.weights.shape[1]
    if options == rough and (windows.gram.whole is not None or best.failed.all()):
        return best
    for rescue in (_from_smoother, _from_last_start) if limits is None and not options.least_rho else ():
        if (which := (best.failed & (problem.budget > 0)).nonzero()[0]).size:
            rescued = rescue(problem[which], windows[which], rough) or best[which]
            best = _better(best, which, rescued) if best.eta.shape[1] == size else rescued
    if best.failed.all():
        return best
    best = converge(problem, best.state, best.eta, replace(options, exact=False), earlier=best)
    if options.exact and best.converged.any():  # OSQP is costly, so it waits until eta has settled
        best = dca(problem, best.eta, best.state, options, Stop(problem, options, best, best.converged))
        # What is left of f there is the rounding of wild rows.
        best.state.collapsed = best.state.collapsed | (best.fit.no_better_than_zero & best.state.solved)
    return best


def _roughly(problem: Problem, windows: Windows, options: SolveOptions) -> Solution:
    best = None
    if options.sweeps(windows.gram):  # with about as many columns as rows, a subsample says little
        best = _from_smoother(problem, windows, options, 0.0) if problem.budget.any() else None
    elif windows.gram.whole is None and len(windows.gram) > WHOLE_ROWS:
        best = _from_coarser(problem, windows, options)
    if (
        best is None
        or (best.failed[0] and best.eta.size < _SURELY_COLLAPSED)
        or _above_ceiling(best, problem)
    ):
        return _run_starts(problem, windows, options)
    return best


def _above_ceiling(run: Solution, problem: Problem) -> bool:
    return problem.ceiling is not None and bool((run.fit.objective > problem.ceiling).any())


def _better(best: Solution, which: Indices, rival: Solution) -> Solution:
    """`best`, with the `rival` runs of the problems `which` wherever they have a lower J."""
    wins = ~rival.failed & (best.failed[which] | (rival.fit.objective < best.fit.objective[which]))
    if len(which) == len(best.eta) and wins.all():
        return rival
    return best.merged(which[wins], rival[wins]) if wins.any() else best


def _from_coarser(problem: Problem, windows: Windows, options: SolveOptions) -> Solution:
    """If the coarser fit fails, that is what is returned."""
    coarser, rows = problem.coarsened(_COARSENING, _FEWEST_ROWS)
    gram = made_whole(windows.gram.take(rows), options.memory if len(rows) <= WHOLE_ROWS else 0)
    coarse = _roughly(coarser, windows.all_of(gram, coarser.split), options)
    if coarse.failed[0]:
        return coarse
    alpha, shuns_far = coarse.alpha_by_row()[0], bool(coarse.shuns_far)
    # A regression whose tube has closed spends most of its mass on a and a* that cancel. From a vertex, far
    # beyond the solution, it would take far longer than from f = 0.
    cancels = 2 * np.abs(alpha).sum() < np.abs(coarse.state.alpha).sum()
    del coarse, gram  # and with them a quarter of the data
    start = problem.start_from(windows.gram.product(rows[alpha != 0], alpha[alpha != 0])[None], shuns_far)
    if cancels:
        start = Start(start.eta, None, shuns_far, problem.dual(start.eta).centre())
    tolerance, settled = max(_PASSING, options.tolerance), max(_PASSINGLY_SETTLED, options.settled)
    return _run(problem, windows, start, replace(options, tolerance=tolerance, settled=settled), guided=True)


def _from_smoother(
    problem: Problem, windows: Windows, options: SolveOptions, further: float = 0.5
) -> Solution:
    """Start from the margins of a fit with a larger nu, which does not collapse so easily."""
    run = best_of_starts(problem.smoothed(further), windows, replace(options, tolerance=_GLANCE, max_steps=1))
    if run.failed.all():
        return run
    eta, guide = problem.start_from(run.fit.values, shuns_far=True).eta, run.state.gradient.copy()
    return replace(converge(problem, run.state, eta, options, guide), shuns_far=np.ones(len(problem), bool))


def _from_last_start(problem: Problem, windows: Windows, options: SolveOptions) -> Solution | None:
    start = problem.last_start(windows)
    return start and _run(problem, windows, start, replace(options, work=options.work / 2))


def _run_starts(problem: Problem, windows: Windows, options: SolveOptions) -> Solution:
    """A start that needs far more work than a successful one is stuck near f = 0, and is cut short."""
    starts = problem.starts(windows)
    allowance = np.full(len(problem), options.work / (1 if options.least_rho else 2))
    if len(starts) > 1 and problem.weights.size <= _FEW_VARIABLES and windows.gram.whole is not None:
        work = np.minimum(allowance[0], _LEAST_WORK + 10 * problem.weights.shape[1])
        if together := _run_together(
            problem, windows, starts, replace(options, work=work, least_rho=LEAST_RHO)
        ):
            return together
    best = _run(problem, windows, starts[0], replace(options, work=allowance))
    if not best.failed.any() and (best.fit.margin > 2 * LEAST_RHO * windows.spread**2).all():
        options = replace(options, least_rho=LEAST_RHO)  # a start that comes so near to f = 0 will not win
    for number, start in enumerate(starts[1:], 1):
        if problem.ceiling is None:
            allowance = np.minimum(
                allowance, np.where(best.failed, np.inf, 2 * best.state.work + _LEAST_WORK)
            )
        is_new = np.all([(start.eta != earlier.eta).any(axis=1) for earlier in starts[:number]], axis=0)
        if start.eta is problem.weights:  # more rows only bring the classes closer
            is_new &= ~best.failed
        if (which := is_new.nonzero()[0]).size:
            own = Start(
                start.eta[which], None if start.values is None else start.values[which], start.shuns_far
            )
            some = (problem, windows) if is_new.all() else (problem[which], windows[which])
            best = _better(best, which, _run(*some, own, replace(options, work=allowance[which])))
    return best


def _run_together(
    problem: Problem, windows: Windows, starts: list[Start], options: SolveOptions
) -> Solution | None:
    """The starts as one batch, where Python costs more than solving. None without a clear winner."""
    count, guesses = len(problem), [start.values for start in starts if start.values is not None]
    copies, eta = np.tile(np.arange(count), len(starts)), np.concatenate([start.eta for start in starts])
    start = Start(eta, np.concatenate(guesses) if len(guesses) == len(starts) else None)
    runs = _run(problem[copies], windows[copies], start, options)
    runs.shuns_far = np.repeat([start.shuns_far for start in starts], count)
    objectives = np.where(runs.failed, np.inf, runs.fit.objective).reshape(-1, count)
    best = runs[objectives.argmin(axis=0) * count + np.arange(count)]
    clear = runs.state.solved if problem.ceiling is not None else best.state.solved
    return best if clear.all() else None


def _run(
    problem: Problem, windows: Windows, start: Start, options: SolveOptions, guided: bool = False
) -> Solution:
    qp = problem.dual(start.eta)
    state = State.at_zero(windows, qp)
    guide: Floats | None = None if start.values is None else qp.gradient(start.values)
    if guide is not None:
        state.alpha = qp.fill(guide)
    elif start.alpha is not None:
        state.alpha = start.alpha
    # A descent that must stay under a ceiling takes only exact steps, unless its result is checked.
    if not guided and problem.ceiling is not None:
        run = dca(problem, start.eta, state, options, Stop(problem, options))
    else:
        run = converge(problem, state, start.eta, options, guide if guided else None)
    run.shuns_far = np.full(len(problem), start.shuns_far)
    return run
