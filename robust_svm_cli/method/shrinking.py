"""Bring a large problem close to its solution by descending on the rows that are still in doubt.

Those are the rows near the margin, and near the score at which rows are dropped. The others keep their
coefficients, and their gradient is updated once for a whole descent. A focus that is still too large for its
matrix is focused in turn. All this only saves time: it ends with `dca` on all the rows.

The constants were tuned on five public sets. Halving or doubling any one changes the time by about a tenth.
"""

from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import made_whole
from robust_svm_cli.method.dc import dca
from robust_svm_cli.method.problem import Problem, Solution
from robust_svm_cli.method.stop import Stop
from robust_svm_cli.solver import kkt
from robust_svm_cli.solver.decomposition import HEADROOM, KKTCheck, SolveOptions, Status, check_kkt
from robust_svm_cli.solver.qp import Box
from robust_svm_cli.solver.state import State

_MOST_ROUNDS = 500
# A focus holds at most this share of the rows, unless its whole matrix can be formed.
_LARGEST_SHARE = 0.25
# Rows beyond the violators, or the free variables, that give the others room to move.
_SPARE_SHARE, _SPARE_ROWS = 0.4, 256
# A row that changes places disturbs the margin enough to move about this many others.
_ROWS_PER_SWAP = 16
# A guide is trusted to within this many units of score, and for all but this share of the support vectors.
_GUIDE_ERROR, _GUIDE_MISSES = 0.4, 0.3
# A focus is solved to this share of the gap outside it; after a guide, to the second figure outright.
_REDUCTION, _GUIDED_TOLERANCE = 0.05, 0.1
# Scores further than this from a solution would drop the wrong rows.
_TRUSTED_GAP = 0.4


def descend(problem: Problem, state: State, eta: Floats, options: SolveOptions) -> Solution:
    """`dca`, and if rounding misled its last step, that step taken back."""
    run = dca(problem, eta, state, options, stop := Stop(problem, options))
    if not stop.misled:
        return run
    run = dca(problem, stop.last_eta, state, options, Stop(problem, replace(options, max_steps=1)))
    return replace(run, settled=True, history=stop.history[:-1] + run.history, steps=len(stop.history))


def converge(
    problem: Problem, state: State, eta: Floats, options: SolveOptions, guide: Floats | None = None
) -> Solution:
    """`dca`, after bringing a large problem close.

    `guide` estimates the final gradient. Just after the coefficients have jumped, the true one would point
    at rows that need not move.
    """
    steps, stop = 0, Stop(problem, options)
    is_large = state.gram.whole is None and not options.sweeps(state.gram)
    for _ in range(_MOST_ROUNDS if is_large else 0):
        qp = problem.dual(eta)
        state.alpha = qp.box.repair(state.alpha, state.gradient, qp.totals)
        if guide is None:
            check = check_kkt(qp, state, options)
        else:
            multipliers = qp.multipliers(guide)
            unit = qp.unit * (abs(qp.margin(multipliers)) if qp.can_collapse else 1)
            check = KKTCheck(None, multipliers, unit, unit * _GUIDED_TOLERANCE / _REDUCTION)
        if check.status in (Status.COLLAPSED, Status.OUT_OF_WORK) or check.unit <= 0:
            break
        dropping = None
        if check.gap <= _TRUSTED_GAP * check.unit and steps + 1 < options.max_steps:
            fit = problem.evaluate(qp, state.alpha, state.gradient, check.multipliers)
            new_eta = problem.update_eta(fit.scores, eta)
            if check.status is Status.SOLVED and stop.barely_moves(eta, new_eta, fit, check):
                break
            dropping = np.where(new_eta != eta, np.inf, problem.nearness_to_dropping(fit.scores, new_eta))
        elif check.status is Status.SOLVED:
            break

        rows, fits_whole = _rows_in_doubt(qp.box, state, guide, check, dropping)
        part = state.restricted(rows)
        if fits_whole:
            part.gram = made_whole(part.gram, options.memory / 2)
        inner = replace(
            options,
            tolerance=max(HEADROOM * options.tolerance, _REDUCTION * check.gap / check.unit),
            max_steps=1 if dropping is None else options.max_steps - steps,
            exact=False,
        )
        own = problem.restricted(rows, eta, part.alpha, check.unit)
        run = (converge if len(rows) < 0.8 * len(eta) else descend)(own, part, eta[rows], inner)
        state.absorb(rows, run.state)
        eta, steps, guide = eta.copy(), steps + run.steps - 1, None
        eta[rows] = run.eta
    run = descend(problem, state, eta, replace(options, max_steps=options.max_steps - steps))
    return replace(run, steps=steps + run.steps)


def _rows_in_doubt(
    box: Box, state: State, guide: Floats | None, check: KKTCheck, dropping: Floats | None
) -> tuple[Indices, bool]:
    """The next focus, and whether to form its matrix. `dropping` is infinite for rows that change places."""
    size, gradient = len(state.gram), state.gradient if guide is None else guide
    urgency = kkt.violations(box, state.alpha, gradient, check.multipliers)
    violators = int(np.count_nonzero(urgency >= 0))
    wanted = (1 + _SPARE_SHARE) * violators + _SPARE_ROWS
    if guide is not None:
        near = int(np.count_nonzero(urgency > -_GUIDE_ERROR * check.unit))
        wanted = max(wanted, near, _GUIDE_MISSES * int(np.count_nonzero(state.alpha)))
    if dropping is not None:
        wanted += _ROWS_PER_SWAP * int(np.count_nonzero(dropping == np.inf))
    # Free variables are solved for again and again, so their matrix repays itself at any size.
    free = np.count_nonzero((state.alpha > box.lower) & (state.alpha < box.upper))
    whole = max(state.gram.whole_rows, (1 + _SPARE_SHARE) * free + _SPARE_ROWS)
    count = int(min(wanted, max(_LARGEST_SHARE * size, whole)))

    kkt.favour_ends(urgency, box, state.alpha, gradient, count if violators > count else 0)
    doubt = urgency.reshape(-1, size).max(axis=0)
    if dropping is not None:
        doubt = np.maximum(doubt, dropping)
    rows = kkt.highest(doubt, max(count, int(np.count_nonzero(doubt == np.inf))))
    return rows, len(rows) <= 1.1 * whole
