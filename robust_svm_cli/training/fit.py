"""Fit one model for given parameters."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.parallel import run_tasks, share
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.batches import Effort, Pairs
from robust_svm_cli.training.collapse import CollapseError
from robust_svm_cli.training.fits import Fits
from robust_svm_cli.training.machines import NumberedFits, Trial, fit_tile
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.shards import Shard, deal, mean_of, shard_count
from robust_svm_cli.training.space import Space, space_for


class Fitted(NamedTuple):
    params: Params  # those asked for, unless every machine collapsed under them
    space: Space
    fits: Fits


def fit(
    sample: TrainingSet,
    params: Params,
    settings: Settings,
    progress: Progress = SILENT,
    *,
    effort: Effort = "full",
    fall_back: bool = True,
    space: Space | None = None,
) -> Fitted:
    """Raises CollapseError if no fallback helps. Fits with one gamma may share their `space`."""
    space = space or space_for(sample, params.gamma, settings, settings.memory_bytes)
    trial = Trial(params.with_fallbacks(settings) if fall_back else [params], sample.weights)
    fits = fit_trials(sample, space.gram, [trial], settings, effort, progress)
    if not fits.are_usable(np.arange(len(fits))):
        number = int(fits.collapsed.argmax())
        raise CollapseError(number, fits.choices[number], fits.gave_up[number])
    unsharded = [replace(each, sharded=False) for each in trial.attempts]
    distinct = {id(choice): choice.params for choice in fits.choices}
    first = min(unsharded.index(replace(each, sharded=False)) for each in set(distinct.values()))
    return Fitted(trial.attempts[first], space, fits)


def fit_trials(
    sample: TrainingSet,
    gram: Gram,
    trials: list[Trial],
    settings: Settings,
    effort: Effort,
    progress: Progress = SILENT,
) -> Fits:
    """The machines of one trial after another."""
    machines = Pairs.of(sample)
    if (count := shard_count(sample, trials[0].attempts[0])) > 1:
        shards = deal(sample, count)

        def fit_shard(shard: Shard) -> Fits:
            own = [
                Trial([replace(each, sharded=False) for each in attempts], weights[shard.rows] * shard.shares)
                for attempts, weights in trials
            ]
            return fit_trials(shard.of(sample), gram.take(shard.rows), own, settings, effort)

        progress.step(f"Fitting {len(sample):,} rows in {count} shards")
        return mean_of(share(fit_shard, shards), shards, sample)
    is_alone = len(machines) == len(trials) == 1
    memory, own = (settings.memory_bytes, progress) if is_alone else (settings.memory_of_a_core, SILENT)
    tasks = [
        (sample, gram, tile, trials, settings, memory, effort, own)
        for tile in machines.tiles(len(trials), memory)
    ]
    parts: list[NumberedFits] = []
    for done, some in enumerate(run_tasks(fit_tile, tasks), 1):
        parts += some
        if not is_alone:
            progress.step("Fitting pairs of classes", done, len(tasks))
    fits = Fits.joined([part.fits for part in parts])
    order = np.argsort(np.concatenate([part.trials * len(machines) + part.machines for part in parts]))
    return fits if (np.diff(order) > 0).all() else fits[order]
