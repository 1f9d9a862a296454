"""Bring a large problem close to its solution by descending on the rows that are still in doubt.

Those are the rows near the margin, and near the score at which rows are dropped. The others keep their
coefficients, and their gradient is updated once for a whole descent. This only saves time: the caller ends
with `descend` on all the rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import made_whole
from robust_svm_cli.method.descent import Descent, Plan, descend, has_settled
from robust_svm_cli.method.problem import Problem
from robust_svm_cli.qp import kkt
from robust_svm_cli.qp.iterate import Iterate
from robust_svm_cli.qp.program import Program
from robust_svm_cli.qp.working_set import HEADROOM, Status, P

# The tolerance while eta still moves: exact solves would be wasted on it.
LOOSE = P("LOOSE", 0.05)
_MOST_ROUNDS = 500
GS, GD, GF, AG, AD, OT, WH, G0, CAP, PT = (
    P("GS", 0.3),
    P("GD", 0.3),
    P("GF", 1.5),
    P("AG", 2),
    P("AD", 256),
    P("OT", 0.01),
    P("WH", 1600),
    P("G0", 0.05),
    P("CAP", 3),
    P("PT", 0.1),
)


def converge(
    problem: Problem, point: Iterate, kept: Floats, plan: Plan, guide: Floats | None = None
) -> Descent:
    """`descend`, after bringing a large problem close.

    `guide` estimates the final gradient. Just after the coefficients have jumped, the true one would point
    at rows that need not move.
    """
    steps, tolerance = 0, plan.tolerance * (HEADROOM if plan.finish else 1)
    for _ in range(_MOST_ROUNDS if point.gram.whole() is None and not plan.solver.sweeps(point.gram) else 0):
        program = problem.program(kept)
        point.coef = program.box.repair(point.coef, point.gradient, program.totals)
        if guide is None:
            (status, levels, unit, gap), gradient = (
                plan.solver.survey(program, point, tolerance),
                point.gradient,
            )
        else:
            status, levels, gradient, gap = None, program.levels(guide), guide, 0.0
            unit = program.unit * (abs(program.margin(levels)) if program.can_collapse else 1)
        if status in (Status.COLLAPSED, Status.OUT_OF_WORK) or unit <= 0:
            break
        # Scores far from a solution would drop the wrong rows.
        may_drop = guide is None and gap <= P("DG", 0.2) * unit and steps + 1 < plan.max_steps
        scores = problem.assess(program, gradient, point.coef, levels).scores
        following = problem.next_kept(scores, kept) if may_drop else kept
        if status is Status.SOLVED and has_settled(problem, kept, following, scores, unit, plan):
            break

        box = program.box
        urgency = kkt.violations(box, point.coef, gradient, levels)
        free = np.count_nonzero((point.coef > box.lower) & (point.coef < box.upper))
        whole_rows = max(point.gram.whole_rows, GF * free + AD)
        violators, most = np.count_nonzero(urgency >= 0), max(len(kept) / CAP, whole_rows)
        size, inner_tolerance = AG * violators + AD, (OT if violators <= most else PT) * gap / unit
        if guide is not None:
            size, inner_tolerance = (
                max(GS * np.count_nonzero(point.coef), np.count_nonzero(urgency > -GD * unit), AD),
                G0,
            )
        size = int(min(size + P("MV", 12) * np.count_nonzero(following != kept), most))
        kkt.favour_ends(urgency, box, point.coef, gradient, size if violators > size else 0)
        doubt = urgency.reshape(-1, len(kept)).max(axis=0)
        if may_drop:
            doubt = np.maximum(doubt, problem.nearness_to_dropping(scores, following))
            doubt[following != kept] = np.inf
        rows = kkt.highest(doubt, max(size, np.count_nonzero(doubt == np.inf)))

        part = point.restricted(rows)
        if len(rows) <= whole_rows * 1.1:
            part.gram = made_whole(part.gram, plan.memory / 2)
        inner_plan = replace(
            plan,
            tolerance=max(HEADROOM * tolerance, inner_tolerance),
            max_steps=min(P("MS", 100), plan.max_steps - steps) if may_drop else 1,
            finish=False,
        )
        own = problem.restricted(rows, kept[rows], part.coef, unit)
        run = (converge if len(rows) < 0.8 * len(kept) else descend)(own, part, kept[rows], inner_plan)
        point.absorb(rows, part)
        kept, steps, guide = kept.copy(), steps + run.steps - 1, None
        kept[rows] = run.kept
    run = descend(problem, point, kept, replace(plan, max_steps=plan.max_steps - steps))
    return replace(run, steps=steps + run.steps)
