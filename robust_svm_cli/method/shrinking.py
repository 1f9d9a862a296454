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
from robust_svm_cli.method.dc import Solution, SolveOptions, dca, has_settled
from robust_svm_cli.method.problem import Problem
from robust_svm_cli.solver import kkt
from robust_svm_cli.solver.decomposition import HEADROOM, KKTCheck, Status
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


def converge(
    problem: Problem, point: State, kept: Floats, plan: SolveOptions, guide: Floats | None = None
) -> Solution:
    """`dca`, after bringing a large problem close.

    `guide` estimates the final gradient. Just after the coefficients have jumped, the true one would point
    at rows that need not move.
    """
    steps, tolerance = 0, plan.tolerance * (HEADROOM if plan.finish else 1)
    is_large = point.gram.whole() is None and not plan.solver.sweeps(point.gram)
    for _ in range(_MOST_ROUNDS if is_large else 0):
        program = problem.program(kept)
        point.coef = program.box.repair(point.coef, point.gradient, program.totals)
        if guide is None:
            survey = plan.solver.survey(program, point, tolerance)
        else:
            levels = program.levels(guide)
            unit = program.unit * (abs(program.margin(levels)) if program.can_collapse else 1)
            survey = KKTCheck(None, levels, unit, unit * _GUIDED_TOLERANCE / _REDUCTION)
        if survey.status in (Status.COLLAPSED, Status.OUT_OF_WORK) or survey.unit <= 0:
            break
        following, dropping = kept, None
        if survey.gap <= _TRUSTED_GAP * survey.unit and steps + 1 < plan.max_steps:
            scores = problem.evaluate(program, point.gradient, point.coef, survey.levels).scores
            following = problem.update_eta(scores, kept)
            if survey.status is Status.SOLVED and has_settled(
                problem, kept, following, scores, survey.unit, plan
            ):
                break
            dropping = np.where(following != kept, np.inf, problem.nearness_to_dropping(scores, following))
        elif survey.status is Status.SOLVED:
            break

        rows, fits_whole = _rows_in_doubt(program.box, point, guide, survey, dropping)
        part = point.restricted(rows)
        if fits_whole:
            part.gram = made_whole(part.gram, plan.memory / 2)
        inner_plan = replace(
            plan,
            tolerance=max(HEADROOM * tolerance, _REDUCTION * survey.gap / survey.unit),
            max_steps=1 if dropping is None else plan.max_steps - steps,
            finish=False,
        )
        own = problem.restricted(rows, kept, part.coef, survey.unit)
        run = (converge if len(rows) < 0.8 * len(kept) else dca)(own, part, kept[rows], inner_plan)
        point.absorb(rows, run.point)
        kept, steps, guide = kept.copy(), steps + run.steps - 1, None
        kept[rows] = run.kept
    run = dca(problem, point, kept, replace(plan, max_steps=plan.max_steps - steps))
    return replace(run, steps=steps + run.steps)


def _rows_in_doubt(
    box: Box, point: State, guide: Floats | None, survey: KKTCheck, dropping: Floats | None
) -> tuple[Indices, bool]:
    """The next focus, and whether to form its matrix. `dropping` is infinite for rows that change places."""
    size, gradient = len(point.gram), point.gradient if guide is None else guide
    urgency = kkt.violations(box, point.coef, gradient, survey.levels)
    violators = int(np.count_nonzero(urgency >= 0))
    wanted = (1 + _SPARE_SHARE) * violators + _SPARE_ROWS
    if guide is not None:
        near = int(np.count_nonzero(urgency > -_GUIDE_ERROR * survey.unit))
        wanted = max(wanted, near, _GUIDE_MISSES * int(np.count_nonzero(point.coef)))
    if dropping is not None:
        wanted += _ROWS_PER_SWAP * int(np.count_nonzero(dropping == np.inf))
    # Free variables are solved for again and again, so their matrix repays itself at any size.
    free = np.count_nonzero((point.coef > box.lower) & (point.coef < box.upper))
    whole = max(point.gram.whole_rows, (1 + _SPARE_SHARE) * free + _SPARE_ROWS)
    count = int(min(wanted, max(_LARGEST_SHARE * size, whole)))

    kkt.favour_ends(urgency, box, point.coef, gradient, count if violators > count else 0)
    doubt = urgency.reshape(-1, size).max(axis=0)
    if dropping is not None:
        doubt = np.maximum(doubt, dropping)
    rows = kkt.highest(doubt, max(count, int(np.count_nonzero(doubt == np.inf))))
    return rows, len(rows) <= 1.1 * whole
