"""Fit every machine of a model for given parameters: pose its problem, solve it, and publish the result."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.method.problem import Problem, Solution
from robust_svm_cli.method.starts import best_of_starts
from robust_svm_cli.model.model import Machine
from robust_svm_cli.parallel import run_tasks, share
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.batches import Batch, Choice, Machines, Shared, pose, solve_options
from robust_svm_cli.training.fallback import CollapseError, fallbacks, retry
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.space import Space, Term, space_for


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

    machines = Machines.of(sample)
    failures: dict[int, Choice] = {}

    def fit_some(params: Params, numbers: list[int]) -> list[Fit | None]:
        memory = settings.memory_bytes if len(numbers) == 1 else settings.memory_of_a_core
        tiles = machines[np.array(numbers)].tiles(1, memory)
        fits: dict[int, Fit | Choice] = {}
        # A pair gives up where it would have in validation, while there is a larger nu to fall back on.
        hasty = sample.classes > 2 and fall_back and params.nu is None and params.nu_share < 0.9
        own = progress if sample.classes <= 2 else SILENT
        tasks = [
            (sample, space_at(params.gamma).gram, tile, params, settings, memory, loose, hasty, own)
            for tile in tiles
        ]
        for results in run_tasks(_fit_tile, tasks):
            fits |= results
            if sample.classes > 2:
                progress.step("Fitting pairs of classes", len(fits), len(numbers))
        failures.update((number, each) for number, each in fits.items() if isinstance(each, Choice))
        return [each if isinstance(each := fits[number], Fit) else None for number in numbers]

    params, fits = retry(attempts, len(machines), fit_some)
    if not all(fits):
        number = fits.index(None)
        raise CollapseError(number, *failures[number][:3], failures[number].gave_up)
    return Fitted(params, space_at(params.gamma), list(filter(None, fits)))


def _fit_tile(
    sample: TrainingSet,
    gram: Gram,
    tile: Machines,
    params: Params,
    settings: Settings,
    memory: float,
    loose: bool,
    hasty: bool,
    progress: Progress,
) -> dict[int, Fit | Choice]:
    """By machine, its fit; or if it collapsed, the parameters at which it did."""
    shared, label = Shared(tile, gram, 1, memory), f"Fitting {len(gram):,} rows"

    def fit_chunk(machines: Machines) -> list[Fit | Choice]:
        batch = shared.batch(machines)
        problem = batch.problem(sample, sample.weights[batch.rows], settings)
        problem, choices = pose(problem, [params] * len(machines), sample, settings)
        options = solve_options(sample, batch, settings, memory, loose)
        limits = solve_options(sample, batch, settings, memory, loose=True) if hasty else None
        run = best_of_starts(
            problem, batch.windows, replace(options, on_round=lambda: progress.step(label)), limits
        )
        for number in (run.failed & ~run.state.collapsed).nonzero()[0]:
            choices[number] = choices[number]._replace(gave_up=True)
        return list(choices if run.failed.all() else _fits(sample, settings, batch, problem, choices, run))

    return dict(zip(tile.numbers.tolist(), chain(*share(fit_chunk, tile.chunks())), strict=True))


def _fits(
    sample: TrainingSet,
    settings: Settings,
    batch: Batch,
    problem: Problem,
    choices: list[Choice],
    run: Solution,
) -> Iterator[Fit | Choice]:
    published, alpha = batch.published(run, problem, sample, settings.tol), run.alpha_by_row()
    scale, (margins, biases) = problem.to_paper * sample.target_spread, problem.offsets(run.fit)
    terms = map(
        Term,
        *_nonzeros(batch.rows, published.factor[:, None] * alpha),
        published.intercept.tolist(),
        published.unit.tolist(),
    )
    drops = zip(
        *_nonzeros(batch.rows, (problem.weights - run.eta) * problem.weight_unit[:, None]), strict=True
    )
    columns = (
        run.failed,
        run.history,
        (problem.to_paper if settings.scale else scale) ** 2,
        scale * margins,
        run.state.steps.astype(int) + 1,
        run.converged,
        scale * np.sqrt(np.maximum(0.0, np.vecdot(alpha, run.fit.values))),
        scale * batch.machines.orientation * biases + sample.target_center,
    )
    guarantee = cache(_guarantee)
    for choice, term, dropped, *numbers in zip(
        choices, terms, drops, *(each.tolist() for each in columns), strict=True
    ):
        failed, history, to_paper, margin, steps, converged, norm, bias = numbers
        history, (admissible, certified) = [value * to_paper for value in history], guarantee(choice)
        machine = Machine(choice.nu, choice.mu, history[-1], margin, history, steps, converged, admissible)
        yield choice if failed else Fit(machine, term, dropped[0], dropped[1], certified, norm, bias)


def _guarantee(choice: Choice) -> tuple[bool | None, float | None]:
    region, nu, mu = choice[:3]
    if region is None or nu is None or mu is None:
        return None, None
    return region.admissible(nu, mu), region.certified(nu, mu)


def _nonzeros(rows: Indices, values: Floats) -> tuple[list[Indices], list[Floats]]:
    """For each problem, the rows at which it has a value, and those values."""
    filled = values != 0
    rows, values, cuts = (
        rows[filled],
        values[filled],
        list(pairwise([0, *filled.sum(axis=1).cumsum().tolist()])),
    )
    return [rows[start:stop] for start, stop in cuts], [values[start:stop] for start, stop in cuts]
