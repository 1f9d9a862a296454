"""Each row's score from a model that never saw it: that which `fit` would choose, or the user's own."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.grid import Candidate, Grid, Search
from robust_svm_cli.search.select import select
from robust_svm_cli.search.splitters import split
from robust_svm_cli.search.subsample import Pool
from robust_svm_cli.search.train import pair_of, start, train
from robust_svm_cli.search.validator import Validator
from robust_svm_cli.settings import FOLDS, Settings
from robust_svm_cli.training.prepare import TrainingSet

# Where a fit costs more than the search, in rows times classes, there are fewer folds.
_LARGE, _FEW_FOLDS = 20_000, 3
# Added to each of another model's probabilities, over the number of classes. A 0 is no proof.
_DOUBT = 0.06


class Scores(NamedTuple):
    sample: TrainingSet  # with the columns' weights, if any were learnt
    values: Floats  # models by the user's rows by classes; or their predicted targets, or one-class scores
    independence: float = 1.0  # the share of the rows that are separate evidence
    parameters: tuple[float | None, ...] = (None,) * 4  # nu, mu, C and gamma


def held_out_scores(data: Dataset, given: Settings, progress: Progress, chances: Floats | None) -> Scores:
    """`chances` are another model's held-out probabilities."""
    if data.weights is not None:  # a row without weight is judged too, so it must be among those held out
        data = replace(data, weights=data.weights.clip(min=data.weights[data.weights > 0].min()))
    if data.targets is None:
        return _one_class(data, given, progress)
    _, sample, settings = start(data := replace(data, times=None), given, progress)
    folds = FOLDS if len(sample) * max(2, sample.classes) <= _LARGE else _FEW_FOLDS
    pool = Pool(sample, *split(sample, folds))
    if chances is not None:
        return Scores(sample, np.log(chances + _DOUBT / sample.classes)[None], pool.independence)
    found = select(sample, data, replace(settings, kernel=given.kernel), Search(), progress)
    candidates = [best := found.best]
    if sample.classes and folds == FOLDS:
        candidates.append(_smoothest(best, sample, settings))
    values = np.full((1, len(sample), max(1, sample.classes)), np.nan)
    if pool.folds:
        validator = Validator(pool, found.weights, settings, progress)
        values = np.array(list(map(validator.margins, dict.fromkeys(candidates))))
    values = np.nan_to_num(values, nan=sample.target_center)[:, sample.origin]
    parameters = *pair_of(best, sample, settings), sample.published_cost(best.C), best.gamma
    if found.weights:
        sample = sample.weighted(found.weights.for_halves(1)[0] / 2)
    return Scores(sample, values, pool.independence, parameters)


def _smoothest(best: Candidate, sample: TrainingSet, settings: Settings) -> Candidate:
    """A hinge piles scores up at the margin, where noise looks like overlap. These go on beyond it."""
    grid = Grid(sample, settings, Search(), bool(best.weighting), rival=False)
    return grid.moved(grid.home(), {"gamma": -1, "nu_share": -1, "C": -2, "balanced": 1})


def _one_class(data: Dataset, settings: Settings, progress: Progress) -> Scores:
    """The very model of `fit`, so that both flag the same rows. A score is a share of the level of f."""
    training = train(data, settings, progress)
    model = training.model
    values = model.read(model.margins, data.features, settings.jobs)
    level = -model.expansion.intercepts[0] if model.settings.bounded else np.abs(values).max()
    return Scores(
        training.plain, values[None] / (level or 1.0), 1.0, (model.nu, model.mu, model.C, model.gamma)
    )
