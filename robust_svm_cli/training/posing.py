"""From the user's settings to the problem that the DC loop solves, and back to a decision function."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.method.dc import Solution, SolveOptions
from robust_svm_cli.method.problem import Problem
from robust_svm_cli.method.problems.binary import Binary
from robust_svm_cli.method.problems.one_class import OneClass
from robust_svm_cli.method.problems.ramp import Hinge, Ramp
from robust_svm_cli.method.problems.regression import Regression
from robust_svm_cli.parallel import core_count
from robust_svm_cli.region import Region
from robust_svm_cli.settings import LEAST_MEMORY, Settings
from robust_svm_cli.solver.decomposition import OSQP, SMO, Solver, score_unit
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import Subproblem, TrainingSet

_PROBLEMS: dict[str, Callable[..., Problem]] = {
    "classify": Binary,
    "one-class": OneClass,
    "regress": Regression,
}
# A fit gives up after this many SMO steps, plus so many for each row. Ordinary ones take under 10 a row.
_WORK, _WORK_PER_ROW = 3e6, 300


class Posed(NamedTuple):
    problem: Problem
    unit: float  # the user's weight that the problem counts as 1
    nu: float | None = None
    mu: float | None = None
    region: Region | None = None


def pose(
    sample: TrainingSet, part: Subproblem, weights: Floats, candidate: Params, settings: Settings
) -> Posed:
    """`weights` are those of the part's rows; a fold is held out by giving it none."""
    total = float(weights.sum())
    unit = 2.0 ** round(math.log2(total / np.count_nonzero(weights)))  # a power of two keeps counts exact
    rows = (part.targets, weights / unit, sample.radius[part.rows], settings.bounded)
    cost = (candidate.C or 1.0) * unit
    if settings.loss != "trimmed":
        return Posed((Ramp if settings.loss == "ramp" else Hinge)(*rows, cost=cost), unit)
    plus = float(weights @ (part.targets > 0))
    smaller = min(plus, total - plus) if sample.classes else total
    region = settings.kind.region(settings.bounded, total, smaller, sample.whole, sample.classes > 2)
    nu, mu = candidate.pair_in(region)
    if not region.solvable(nu, mu):  # only in a fold, whose class ratio is a little off the data's
        mu = min(mu, region.ratio / 2)
        nu = region.nu_limit(mu)
    kind = _PROBLEMS[settings.task]
    return Posed(kind(*rows, nu, region.budget(mu) / unit, cost, part.guess), unit, nu, mu, region)


def for_each_core(settings: Settings) -> Settings:
    """For fits that run side by side, and so share the memory."""
    return replace(settings, memory=max(LEAST_MEMORY, settings.memory / core_count(settings.jobs)))


def plan_for(settings: Settings, rows: int) -> SolveOptions:
    """Under `auto`, OSQP finishes the fit and SMO does the rest."""
    solver = Solver(OSQP if settings.solver == "osqp" else SMO, _WORK + _WORK_PER_ROW * rows)
    return SolveOptions(
        solver, settings.tol, settings.max_iter, settings.memory_bytes, settings.solver == "auto"
    )


def loose_plan(settings: Settings, rows: int) -> SolveOptions:
    """For validation and attacks. They compare signs and ranks, which a loose solution already has right."""
    plan = replace(
        plan_for(settings, rows),
        finish=False,
        tolerance=0.05,
        max_steps=min(6, settings.max_iter),
        settled=0.1,
    )
    # A fit that needs more work than this is all but collapsed.
    return replace(plan, solver=replace(plan.solver, work=20_000 + 20 * rows, least_rho=7e-4))


class Term(NamedTuple):
    """A machine's published decision function: sum coef K(row, .) + intercept, over the sample's rows."""

    support: Indices
    coef: Floats
    intercept: float
    unit: float  # the size of a typical value


def term_of(run: Solution, posed: Posed, part: Subproblem, sample: TrainingSet, settings: Settings) -> Term:
    factor, intercept, unit = _publishing(run, posed, part, sample, settings)
    coef = run.coef_by_row()
    (support,) = coef.nonzero()
    return Term(part.rows[support], factor * coef[support], intercept, unit)


def _publishing(
    run: Solution, posed: Posed, part: Subproblem, sample: TrainingSet, settings: Settings
) -> tuple[float, float, float]:
    """The factor on f, the intercept and the unit."""
    result = run.result
    if settings.task == "regress":
        spread = sample.target_spread
        return spread, spread * result.intercept + sample.target_center, spread
    if settings.loss != "trimmed":
        return part.orientation, part.orientation * result.intercept, 1.0
    unit = score_unit(posed.problem.program(run.kept), run.point, result.margin)
    if settings.task == "classify":
        return part.orientation / unit, part.orientation * result.intercept / unit, 1.0
    # Rows on the boundary are inliers, so rho is lowered past the tolerance and the rounding that blur it.
    boundary = result.values[run.point.coef < run.kept].min(initial=result.margin)
    blur = 0.1 * settings.tol * unit + 4 * run.point.drift * run.point.gram.typical_reach
    return posed.unit, -posed.unit * float(boundary - blur), posed.unit * unit
