"""Bring a large problem close to its solution by descending on the rows that are still in doubt.

Those are the rows near the margin, and near the score at which rows are dropped. The others keep their
coefficients, and their gradient is updated once for a whole descent. A focus that is still too large for its
matrix is focused in turn. All this only saves time: it ends with `dca` on all the rows.

The constants were tuned on five public sets. Halving or doubling any one changes the time by about a tenth.
"""

from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.method.dc import dca
from robust_svm_cli.method.problem import Problem, Solution
from robust_svm_cli.method.stop import PATIENCE, Stop, barely_moves
from robust_svm_cli.solver import kkt
from robust_svm_cli.solver.decomposition import HEADROOM, SolveOptions, check_kkt
from robust_svm_cli.solver.qp import Box, margin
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


def converge(
    problem: Problem,
    state: State,
    eta: Floats,
    options: SolveOptions,
    guide: Floats | None = None,
    earlier: Solution | None = None,
) -> Solution:
    """`dca`, after bringing a large problem close.

    `guide` estimates the final gradient. Just after the coefficients have jumped, the true one would point
    at rows that need not move.
    """
    running = None if earlier is None else ~earlier.failed
    is_large = state.gram.whole is None and not options.sweeps(state.gram)
    objectives: list[float] = []
    for _ in range(_MOST_ROUNDS if is_large else 0):
        qp = problem.dual(eta)
        qp.box.repair(state.alpha, state.gradient, qp.totals)
        if guide is None:
            if not check_kkt(qp, state, options, np.arange(1)).size and not state.solved[0]:
                break
        else:
            state.multipliers, state.solved = qp.multipliers(guide), np.zeros(1, bool)
            state.unit = qp.unit * (abs(margin(state.multipliers)) if qp.can_collapse else np.ones(1))
            state.gap = state.unit * _GUIDED_TOLERANCE / _REDUCTION
        if (unit := float(state.unit[0])) <= 0:
            break
        dropping, gap = None, float(state.gap[0]) / unit
        if gap <= _TRUSTED_GAP and (state.steps + 1 < options.max_steps).all():
            fit = problem.evaluate(qp, state.alpha, state.gradient, state.multipliers)
            new_eta = problem.update_eta(fit.scores, eta)
            if state.solved[0] and barely_moves(problem, eta, new_eta, fit, state, options)[0]:
                break
            objectives.append(float(fit.objective[0]))
            if len(objectives) - int(np.argmin(objectives)) > PATIENCE:
                break
            dropping = np.where(new_eta != eta, np.inf, problem.nearness_to_dropping(fit.scores, new_eta))[0]
        elif state.solved[0]:
            break

        rows, fits_whole = _rows_in_doubt(qp.box.of(0), state, guide, dropping)
        part = state.restricted(rows, options.memory / 2 if fits_whole else 0)
        tolerance = max(HEADROOM * options.tolerance, _REDUCTION * gap)
        inner = replace(options, tolerance=tolerance, max_steps=0 if dropping is None else options.max_steps)
        own = problem.restricted(rows, eta, part.alpha, unit)
        if len(rows) < 0.8 * eta.size:
            run = converge(own, part, eta.take(rows, axis=1), inner)
        else:
            run = dca(own, eta.take(rows, axis=1), part, inner, Stop(own, inner))
        state.absorb(rows, run.state)
        eta, guide = eta.copy(), None
        eta[0, rows] = run.eta[0]
    return dca(problem, eta, state, options, Stop(problem, options, earlier, running))


def _rows_in_doubt(
    box: Box, state: State, guide: Floats | None, dropping: Floats | None
) -> tuple[Indices, bool]:
    """The next focus, and whether to form its matrix. `dropping` is infinite for rows that change places."""
    size, alpha, gradient = len(state.gram), state.alpha[0], (state.gradient if guide is None else guide)[0]
    urgency = kkt.violations(box, alpha, gradient, state.multipliers[0])
    violators = int(np.count_nonzero(urgency >= 0))
    wanted = (1 + _SPARE_SHARE) * violators + _SPARE_ROWS
    if guide is not None:
        near = int(np.count_nonzero(urgency > -_GUIDE_ERROR * state.unit[0]))
        wanted = max(wanted, near, _GUIDE_MISSES * int(np.count_nonzero(alpha)))
    if dropping is not None:
        wanted += _ROWS_PER_SWAP * int(np.count_nonzero(dropping == np.inf))
    # Free variables are solved for again and again, so their matrix repays itself at any size.
    free = np.count_nonzero((alpha > box.lower) & (alpha < box.upper))
    whole = max(state.gram.whole_rows, (1 + _SPARE_SHARE) * free + _SPARE_ROWS)
    count = int(min(wanted, max(_LARGEST_SHARE * size, whole)))

    if violators > count and guide is None:
        kkt.shuffle(urgency, state.work[0])
    kkt.favour_ends(urgency, box, alpha, gradient, count if violators > count else 0)
    doubt = urgency.reshape(-1, size).max(axis=0)
    if dropping is not None:
        doubt = np.maximum(doubt, dropping)
    rows = kkt.highest(doubt, max(count, int(np.count_nonzero(doubt == np.inf))))
    return rows, len(rows) <= 1.1 * whole
