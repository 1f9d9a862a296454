"""Fit every machine of a model for given parameters: pose its problem, solve it, and publish the result."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.method.problem import Problem, Solution
from robust_svm_cli.method.problems import PROBLEMS
from robust_svm_cli.method.starts import LOOSE, best_of_starts
from robust_svm_cli.model.decision import class_pairs
from robust_svm_cli.model.model import Machine
from robust_svm_cli.parallel import core_count, run_tasks, spans, using_cores
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.region import Region
from robust_svm_cli.settings import LEAST_MEMORY, Settings
from robust_svm_cli.solver import osqp, smo
from robust_svm_cli.solver.decomposition import SolveOptions
from robust_svm_cli.training.fallback import CollapseError, fallbacks, retry
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import Subproblem, TrainingSet
from robust_svm_cli.training.space import Space, Term, space_for

# A pair with less work, in rows squared times columns, is mostly Python: threads would fight over the GIL.
_WORTH_A_THREAD = 6e7
# With more classes the exact finish of every pair would take longer than the fit.
_MOST_EXACT_CLASSES = 10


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
    """Raises CollapseError if no fallback helps. A `loose` fit is quick, and not meant to be saved."""
    space_at = lru_cache(1)(lambda gamma: space_for(sample, gamma, settings))
    attempts = list(fallbacks(params, settings)) if fall_back else [params]

    def fit_some(params: Params, numbers: list[int]) -> Iterator[Fit | None]:
        gram, own = space_at(params.gamma).gram, for_each_core(settings) if len(numbers) > 1 else settings
        if sample.classes <= 2:
            yield from _fit_machines(sample, numbers, gram, params, own, loose, progress)
            return
        # Pairs go in batches, because a small one takes less time than handing it to a worker.
        batches = spans(len(numbers), min(len(numbers) // 24, 100))
        tasks = [(sample, numbers[span], gram, params, own, loose, SILENT) for span in batches]
        work = (2 * len(sample) / sample.classes) ** 2 * (30 + sample.features.size / len(sample))
        with using_cores(1 if work < _WORTH_A_THREAD else settings.jobs):
            for span, fits in zip(batches, run_tasks(_fit_machines, tasks), strict=True):
                progress.step("Fitting pairs of classes", span.stop, len(numbers))
                yield from fits

    params, fits = retry(attempts, math.comb(max(2, sample.classes), 2), fit_some)
    if None in fits:
        part = _part(sample, number := fits.index(None))
        _, region, nu, mu = pose(sample, part, sample.weights[part.rows], attempts[-1], settings)
        raise CollapseError(number, region, nu, mu)
    return Fitted(params, space_at(params.gamma), list(filter(None, fits)))


def _part(sample: TrainingSet, number: int) -> Subproblem:
    return sample.part(*class_pairs(sample.classes)[number]) if sample.classes else sample.parts()[0]


def _fit_machines(
    sample: TrainingSet,
    numbers: list[int],
    gram: Gram,
    params: Params,
    settings: Settings,
    loose: bool,
    progress: Progress,
) -> list[Fit | None]:
    fits: list[Fit | None] = []
    for part in (_part(sample, number) for number in numbers):
        posed = pose(sample, part, sample.weights[part.rows], params, settings)
        options = solve_options(settings, len(part.rows), loose)
        exact = options.exact and sample.classes <= _MOST_EXACT_CLASSES
        options = replace(options, exact=exact, on_round=lambda: progress.step(f"Fitting {len(gram):,} rows"))
        run = best_of_starts(posed.problem, gram.take(part.rows) if sample.classes > 2 else gram, options)
        fits.append(None if run.collapsed else _published(run, posed, part, sample, settings))
    return fits


class Posed(NamedTuple):
    problem: Problem
    region: Region | None = None
    nu: float | None = None
    mu: float | None = None


def pose(sample: TrainingSet, part: Subproblem, weights: Floats, params: Params, settings: Settings) -> Posed:
    """`weights` are those of the part's rows; a fold is held out by giving it none."""
    total, plus = float(weights.sum()), float(weights @ (part.targets > 0))
    unit = 2.0 ** round(math.log2(total / np.count_nonzero(weights)))  # a power of two keeps counts exact
    rows = (part.targets, weights / unit, sample.radius[part.rows], settings.bounded)
    problem = PROBLEMS[settings.kind.name](*rows, unit, (params.C or 1.0) * unit, part.guess)
    if not settings.kind.trims:
        return Posed(problem)
    smaller = min(plus, total - plus) if sample.classes else total
    region = settings.kind.region(settings.bounded, total, smaller, sample.whole, sample.classes > 2)
    nu, mu = params.pair_in(region)
    if not region.solvable(nu, mu):  # only in a fold, whose class ratio is a little off the data's
        mu = min(mu, region.ratio / 2)
        nu = region.nu_limit(mu)
    return Posed(replace(problem, nu=nu, budget=region.budget(mu) / unit), region, nu, mu)


def for_each_core(settings: Settings) -> Settings:
    """For fits that run side by side, and so share the memory."""
    return replace(settings, memory=max(LEAST_MEMORY, settings.memory / core_count(settings.jobs)))


def solve_options(settings: Settings, rows: int, loose: bool) -> SolveOptions:
    """Validation and attacks compare signs and ranks, which a `loose` solution already has right."""
    blocks, memory = osqp if settings.solver == "osqp" else smo, settings.memory_bytes
    if loose:  # a fit that needs more work than this is all but collapsed
        return SolveOptions(
            LOOSE, 2e4 + 20 * rows, blocks, False, 7e-4, min(6, settings.max_iter), 0.1, memory
        )
    work, exact = 3e6 + 300 * rows, settings.solver == "auto"  # ordinary fits take under 10 steps a row
    return SolveOptions(settings.tol, work, blocks, exact, max_steps=settings.max_iter, memory=memory)


def term_of(run: Solution, problem: Problem, part: Subproblem, sample: TrainingSet, tol: float) -> Term:
    factor, intercept, unit = problem.rescale(run, tol)
    scale, coef = part.orientation * sample.target_spread, run.alpha_by_row()
    (support,) = coef.nonzero()
    coef, intercept = scale * factor * coef[support], scale * intercept + sample.target_center
    return Term(part.rows[support], coef, intercept, sample.target_spread * unit)


def _published(run: Solution, posed: Posed, part: Subproblem, sample: TrainingSet, settings: Settings) -> Fit:
    (problem, region, nu, mu), admissible, certified = posed, None, None
    if region is not None and nu is not None and mu is not None:
        admissible, certified = region.admissible(nu, mu), region.certified(nu, mu)
    scale, (margin, bias) = problem.to_paper * sample.target_spread, problem.offsets(run.fit)
    history = [value * (problem.to_paper if settings.scale else scale) ** 2 for value in run.history]
    lost = (problem.weights - run.eta) * problem.weight_unit
    return Fit(
        Machine(nu, mu, history[-1], scale * margin, history, run.steps, run.converged, admissible),
        term_of(run, problem, part, sample, settings.tol),
        part.rows[lost != 0],
        lost[lost != 0],
        certified,
        scale * max(0.0, float(run.alpha_by_row() @ run.fit.values)) ** 0.5,
        scale * part.orientation * bias + sample.target_center,
    )
