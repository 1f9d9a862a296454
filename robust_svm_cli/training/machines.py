"""Fit every machine of a model, for one trial or for many at once: pose, solve, fall back and publish."""

from dataclasses import replace
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.method.problem import Problem, Solution
from robust_svm_cli.method.starts import best_of_starts
from robust_svm_cli.model.model import Machine
from robust_svm_cli.parallel import share
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.batches import Batch, Choice, Effort, Machines, Shared, pose, solve_options
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.space import Term


class Trial(NamedTuple):
    attempts: list[Params]  # of one gamma. Each machine takes the first under which it does not collapse
    weights: Floats  # of the sample's rows; a held-out row has none


class Fit(NamedTuple):
    """One machine, in terms of the sample's rows. If it has collapsed, its decision value is 0."""

    params: Params
    choice: Choice
    machine: Machine
    term: Term
    dropped: Indices
    dropped_weight: Floats
    certified_weight: float | None
    norm: float  # |f|, in the paper's units; for regression, in the target's
    bias: float  # b, likewise
    collapsed: bool = False


def fit_tile(
    sample: TrainingSet,
    gram: Gram,
    tile: Machines,
    trials: list[Trial],
    settings: Settings,
    memory: float,
    effort: Effort,
    progress: Progress = SILENT,
) -> dict[tuple[int, int], Fit]:
    """By the trial's number and the machine's."""
    shared, label = Shared(tile, gram, len(trials), memory), f"Fitting {len(gram):,} rows"
    weights = np.array([trial.weights for trial in trials])

    def fit_batch(job: tuple[Machines, Indices]) -> list[tuple[tuple[int, int], Fit]]:
        machines, numbers = job
        whole, done, turn = shared.batch(machines), list[tuple[tuple[int, int], Fit]](), 0
        trial, place = np.repeat(numbers, len(machines)), np.tile(np.arange(len(machines)), len(numbers))
        while trial.size:
            batch, params = whole[place], [trials[number].attempts[turn] for number in trial]
            turn += 1
            is_last = np.array([len(trials[number].attempts) == turn for number in trial])
            problem = batch.problem(sample, weights[trial[:, None], batch.rows], settings)
            problem, choices = pose(problem, params, sample, settings)
            options = replace(
                solve_options(sample, batch, settings, memory, effort), on_round=lambda: progress.step(label)
            )
            # One pair of several gives up where it did in validation, while it has a larger nu to turn to.
            may_give_up = sample.classes > 2 and params[0].nu is None and not is_last.any()
            limits = solve_options(sample, batch, settings, memory, "trial") if may_give_up else None
            run = best_of_starts(problem, batch.windows, options, limits)
            failed = run.failed.tolist()
            fits = [] if all(failed) else _published(sample, settings, batch, problem, params, choices, run)
            for at, key in enumerate(zip(trial.tolist(), batch.machines.numbers.tolist(), strict=True)):
                fit = (
                    _collapsed(params[at], choices[at], not run.state.collapsed[at])
                    if failed[at]
                    else fits[at]
                )
                done.append((key, fit))
            trial, place = trial[run.failed & ~is_last], place[run.failed & ~is_last]
        return done

    # Problems whose matrix is not held are solved one by one.
    together = np.arange(len(trials)).reshape((-1, 1) if shared.gram.whole is None else (1, -1))
    jobs = [(machines, numbers) for numbers in together for machines in tile.chunks(len(numbers))]
    return dict(chain(*share(fit_batch, jobs)))


def _collapsed(params: Params, choice: Choice, gave_up: bool) -> Fit:
    nothing, (admissible, certified) = (np.zeros(0, np.intp), np.zeros(0)), _guarantee(choice)
    machine = Machine(choice.nu, choice.mu, 0.0, 0.0, [0.0], 1, True, admissible)
    choice = choice._replace(gave_up=gave_up)
    return Fit(params, choice, machine, Term(*nothing, 0.0, 1.0), *nothing, certified, 0, 0, True)


def _published(
    sample: TrainingSet,
    settings: Settings,
    batch: Batch,
    problem: Problem,
    params: list[Params],
    choices: list[Choice],
    run: Solution,
) -> list[Fit]:
    factors, intercepts, units = (sample.target_spread * each for each in problem.rescale(run, settings.tol))
    alpha, sign = run.alpha_by_row(), batch.machines.orientation
    scale, (margins, biases) = problem.to_paper * sample.target_spread, problem.offsets(run.fit)
    terms = map(
        Term,
        *_nonzeros(batch.rows, (sign * factors)[:, None] * alpha),
        (sign * intercepts + sample.target_center).tolist(),
        units.tolist(),
    )
    drops = _nonzeros(batch.rows, (problem.weights - run.eta) * problem.weight_unit[:, None])
    columns = (
        run.history,
        (problem.to_paper if settings.scale else scale) ** 2,
        scale * margins,
        run.state.steps.astype(int) + 1,
        run.converged,
        scale * np.sqrt(np.maximum(0.0, np.vecdot(alpha, run.fit.values))),
        scale * sign * biases + sample.target_center,
    )
    fits, guarantee = [], cache(_guarantee)
    for own, choice, term, dropped, weight, *numbers in zip(
        params, choices, terms, *drops, *(each.tolist() for each in columns), strict=True
    ):
        history, to_paper, margin, steps, converged, norm, bias = numbers
        history, (admissible, certified) = [value * to_paper for value in history], guarantee(choice)
        machine = Machine(choice.nu, choice.mu, history[-1], margin, history, steps, converged, admissible)
        fits.append(Fit(own, choice, machine, term, dropped, weight, certified, norm, bias))
    return fits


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
