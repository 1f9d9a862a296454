"""Fit one model for given parameters."""

from dataclasses import replace
from typing import NamedTuple

from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.parallel import run_tasks, share
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.batches import Effort, Machines
from robust_svm_cli.training.collapse import CollapseError
from robust_svm_cli.training.machines import Fit, Trial, fit_tile
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.shards import Shard, deal, mean_of, shard_count
from robust_svm_cli.training.space import Space, space_for


class Fitted(NamedTuple):
    params: Params  # those asked for, unless every machine collapsed under them
    space: Space
    fits: list[Fit]


def fit(
    sample: TrainingSet,
    params: Params,
    settings: Settings,
    progress: Progress = SILENT,
    *,
    effort: Effort = "full",
    fall_back: bool = True,
) -> Fitted:
    """Raises CollapseError if no fallback helps."""
    space = space_for(sample, params.gamma, settings)
    trial = Trial(params.with_fallbacks(settings) if fall_back else [params], sample.weights)
    (fits,) = fit_trials(sample, space.gram, [trial], settings, effort, progress)
    if not are_usable(fits):
        number = [each.collapsed for each in fits].index(True)
        raise CollapseError(number, fits[number].choice)
    used = {replace(each, sharded=params.sharded) for each in {fit.params for fit in fits}}
    return Fitted(min(used, key=trial.attempts.index), space, fits)


def fit_trials(
    sample: TrainingSet,
    gram: Gram,
    trials: list[Trial],
    settings: Settings,
    effort: Effort,
    progress: Progress = SILENT,
) -> list[list[Fit]]:
    """Each trial's machines."""
    machines = Machines.of(sample)
    if (count := shard_count(sample, trials[0].attempts[0])) > 1:
        shards = deal(sample, count)

        def fit_shard(shard: Shard) -> list[list[Fit]]:
            own = [
                Trial([replace(each, sharded=False) for each in attempts], weights[shard.rows] * shard.shares)
                for attempts, weights in trials
            ]
            return fit_trials(shard.of(sample), gram.take(shard.rows), own, settings, effort)

        progress.step(f"Fitting {len(sample):,} rows in {count} shards")
        by_trial = zip(*share(fit_shard, shards), strict=True)
        return [[mean_of(list(fits), shards, sample) for fits in zip(*own, strict=True)] for own in by_trial]
    is_alone = len(machines) == len(trials) == 1
    memory, own = (settings.memory_bytes, progress) if is_alone else (settings.memory_of_a_core, SILENT)
    tasks = [
        (sample, gram, tile, trials, settings, memory, effort, own)
        for tile in machines.tiles(len(trials), memory)
    ]
    found: dict[tuple[int, int], Fit] = {}
    for some in run_tasks(fit_tile, tasks):
        found |= some
        if not is_alone:
            progress.step("Fitting pairs of classes", len(found), len(machines))
    return [[found[trial, number] for number in range(len(machines))] for trial in range(len(trials))]


def are_usable(fits: list[Fit]) -> bool:
    """Two classes that no nu tells apart do not cost the others their model."""
    collapsed = [each.collapsed for each in fits]
    return not (all(collapsed) if fits[0].params.nu is None else any(collapsed))
