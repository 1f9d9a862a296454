"""Fit every machine of a model, for one trial or for many at once: pose, solve, fall back and publish."""

from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from robust_svm_cli.arrays import Floats, Indices, Numbers
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.method.problem import Problem, Solution
from robust_svm_cli.method.starts import best_of_starts
from robust_svm_cli.parallel import share
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.batches import Batch, Effort, Pairs, Shared, pose, solve_options
from robust_svm_cli.training.fits import Fits, by_rows
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet


class Trial(NamedTuple):
    attempts: list[Params]  # of one gamma. Each machine takes the first under which it does not collapse
    weights: Floats  # of the sample's rows; a held-out row has none


class NumberedFits(NamedTuple):
    """Some fits, each with the number of its trial and of its machine."""

    trials: Indices
    machines: Indices
    fits: Fits


def fit_tile(
    sample: TrainingSet,
    gram: Gram,
    tile: Pairs,
    trials: list[Trial],
    settings: Settings,
    memory: float,
    effort: Effort,
    progress: Progress = SILENT,
) -> list[NumberedFits]:
    shared, label = Shared(tile, gram, len(trials), memory), f"Fitting {len(gram):,} rows"
    weights = np.array([each.weights for each in trials])
    attempts = np.array([len(each.attempts) for each in trials])

    def fit_batch(job: tuple[Pairs, Indices]) -> list[NumberedFits]:
        machines, numbers = job
        whole, done, turn = shared.batch(machines), list[NumberedFits](), 0
        trial, place = np.repeat(numbers, len(machines)), np.tile(np.arange(len(machines)), len(numbers))
        while trial.size:
            batch, is_last = whole[place], attempts[trial] == turn + 1
            params = [each.attempts[min(turn, len(each.attempts) - 1)] for each in trials]
            problem = batch.problem(sample, weights[trial[:, None], batch.rows], settings)
            problem, choices = pose(problem, params, trial, sample, settings)
            options = solve_options(sample, batch, settings, memory, effort)
            options = replace(options, on_round=lambda: progress.step(label))
            # One pair of several gives up where it did in validation, while it has a larger nu to turn to.
            may_give_up = sample.classes > 2 and params[0].nu is None and not is_last.any()
            limits = solve_options(sample, batch, settings, memory, "trial") if may_give_up else None
            run = best_of_starts(problem, batch.windows, options, limits)
            fits, again = _published(sample, settings, batch, problem, choices, run), run.failed & ~is_last
            done.append(
                NumberedFits(
                    trial[~again], batch.machines.numbers[~again], fits[~again] if again.any() else fits
                )
            )
            trial, place, turn = trial[again], place[again], turn + 1
        return done

    # Problems whose matrix is not held are solved one by one.
    together = np.arange(len(trials)).reshape((-1, 1) if shared.gram.whole is None else (1, -1))
    jobs = [(machines, numbers) for numbers in together for machines in tile.chunks(len(numbers))]
    return list(chain(*share(fit_batch, jobs)))


def _published(
    sample: TrainingSet, settings: Settings, batch: Batch, problem: Problem, choices: Numbers, run: Solution
) -> Fits:
    if (failed := run.failed).all():  # perhaps already on a subsample
        return _collapsed(sample, choices, run)
    factors, intercepts, units = (sample.target_spread * each for each in problem.rescale(run, settings.tol))
    alpha, sign = run.alpha_by_row(), batch.machines.orientation
    scale, (margins, biases) = problem.to_paper * sample.target_spread, problem.offsets(run.fit)
    to_paper = (problem.to_paper if settings.scale else scale) ** 2
    history = run.history.copy()
    for number in history.nonzero()[0]:
        history[number] = tuple((to_paper[number] * np.array(history[number])).tolist())
    dropped = (problem.weights - run.eta) * problem.weight_unit[:, None]
    fits = Fits(
        choices=choices,
        coef=by_rows(batch.rows, (sign * factors)[:, None] * alpha, len(sample)),
        dropped=by_rows(batch.rows, dropped, len(sample)),
        intercept=sign * intercepts + sample.target_center,
        unit=units,
        norm=scale * np.sqrt(np.maximum(0.0, np.vecdot(alpha, run.fit.values))),
        bias=scale * sign * biases + sample.target_center,
        margin=scale * margins,
        objective=to_paper * run.fit.objective,
        history=history,
        steps=run.state.steps.astype(int) + 1,
        converged=run.converged,
        collapsed=failed,
        gave_up=failed,
    )
    if not failed.any():
        return fits
    return Fits.joined([fits, _collapsed(sample, choices, run)])[np.arange(len(fits)) + len(fits) * failed]


def _collapsed(sample: TrainingSet, choices: Numbers, run: Solution) -> Fits:
    zero, yes = np.zeros(len(choices)), np.ones(len(choices), bool)
    nothing = csr_array((len(choices), len(sample)))
    return Fits(
        choices=choices,
        coef=nothing,
        dropped=nothing,
        intercept=zero,
        unit=zero + 1,
        norm=zero,
        bias=zero,
        margin=zero,
        objective=zero,
        history=np.full(len(choices), None),
        steps=yes.astype(int),
        converged=yes,
        collapsed=yes,
        gave_up=~run.state.collapsed,
    )
