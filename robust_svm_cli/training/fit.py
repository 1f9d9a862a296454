"""Fit every machine of a model for one candidate."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.method import starts as dc
from robust_svm_cli.model.decision import class_pairs
from robust_svm_cli.model.model import Machine
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.fallback import CollapseError, fallbacks, retry
from robust_svm_cli.training.posing import (
    Params,
    Term,
    loose_plan,
    plan_for,
    pose,
    term_of,
)
from robust_svm_cli.training.prepare import Subproblem, TrainingSet
from robust_svm_cli.training.space import Space, space_for


@dataclass(frozen=True)
class Fit:
    """One machine, in terms of the sample's rows."""

    machine: Machine
    term: Term
    dropped: Indices
    dropped_weight: Floats
    certified_weight: float | None
    norm: float  # |f|, in the paper's units; for regression, in the target's
    bias: float  # b, likewise


class Fitted(NamedTuple):
    params: Params  # those asked for, unless they collapsed
    space: Space
    fits: list[Fit]


def fit(
    sample: TrainingSet,
    params: Params,
    settings: Settings,
    progress: Progress = SILENT,
    *,
    loose: bool = False,
    fall_back: bool = True,
) -> Fitted:
    """Fit every machine, falling back where one collapses; raise CollapseError if nothing helps.

    A `loose` fit is quick and rough, and not meant to be saved.
    """
    space_at = lru_cache(1)(lambda gamma: space_for(sample, gamma, settings))
    pairs, failures = class_pairs(max(2, sample.classes)), []

    def fit_one(params: Params, number: int) -> Fit | None:
        part = sample.part(*pairs[number]) if sample.classes else sample.parts()[0]
        gram = space_at(params.gamma).gram
        own = gram.take(part.rows) if len(pairs) > 1 else gram
        try:
            return _fit(sample, part, number, own, params, settings, loose, progress)
        except CollapseError as failure:
            failures.append(failure)
            return None

    params, fits = retry(
        fallbacks(params, settings) if fall_back else [params],
        len(pairs),
        lambda p, some: [fit_one(p, n) for n in some],
    )
    if not all(fits):
        raise failures[-1]
    return Fitted(params, space_at(params.gamma), list(filter(None, fits)))


def fit_machines(
    sample: TrainingSet, _: Space, params: Params, settings: Settings, progress: Progress, loose: bool = False
) -> list[Fit]:
    return fit(sample, params, replace(settings, gamma=params.gamma), progress, loose=loose).fits


def _fit(
    sample: TrainingSet,
    part: Subproblem,
    number: int,
    gram: Gram,
    params: Params,
    settings: Settings,
    loose: bool,
    progress: Progress,
) -> Fit:
    posed = pose(sample, part, sample.weights[part.rows], params, settings)
    problem, unit, nu, mu, region = posed
    plan = loose_plan(settings, len(gram)) if loose else plan_for(settings, len(gram))
    plan.solver.on_round = lambda: progress.step(f"Fitting {len(part.rows):,} rows")
    run = dc.fit(problem, gram, plan)
    if run.collapsed:
        raise CollapseError(number, region, nu, mu)
    norm = max(0.0, float(run.coef_by_row() @ run.result.values)) ** 0.5
    scale = sample.target_spread if nu is None or settings.task == "regress" else 1 / problem.mass
    bias = 0.0 if settings.task == "one-class" else part.orientation * run.result.intercept * scale

    # From the QP's units to the paper's.
    to_j, margin = 1.0, 1.0
    if settings.task == "regress":
        to_j = 1.0 if settings.scale else sample.target_spread**2
        margin = max(0.0, -run.result.margin) * sample.target_spread
    elif region is not None:
        to_j, margin = problem.mass**-2, run.result.margin / problem.mass
    admissible = certified = None
    if region is not None and nu is not None and mu is not None:
        admissible, certified = region.admissible(nu, mu), region.certified(nu, mu)
    history = [objective * to_j for objective in run.history]
    machine = Machine(nu, mu, history[-1], margin, history, run.steps, run.converged, admissible)

    lost = (problem.weights - run.kept) * unit
    (dropped,) = lost.nonzero()
    return Fit(
        machine,
        term_of(run, posed, part, sample, settings),
        part.rows[dropped],
        lost[dropped],
        certified,
        norm * scale,
        bias + sample.target_center,
    )
