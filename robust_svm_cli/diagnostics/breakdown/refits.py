"""Fitting other rows with the parameters that were chosen, and scoring such a model on rows it never saw."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Numbers
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.breakdown.spoiling import Rows
from robust_svm_cli.errors import InputError
from robust_svm_cli.model.model import Model
from robust_svm_cli.model.stages import Weights
from robust_svm_cli.region import Region
from robust_svm_cli.search.calibration.normality import with_fence
from robust_svm_cli.search.splitters import split
from robust_svm_cli.search.train import Training
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.assemble import package
from robust_svm_cli.training.batches import Effort
from robust_svm_cli.training.collapse import CollapseError
from robust_svm_cli.training.feasibility import is_solvable, regions_of, row_weights
from robust_svm_cli.training.fit import fit
from robust_svm_cli.training.fits import Fits
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet, prepare
from robust_svm_cli.training.space import Space, space_for

# So many rows measure an error rate to about a point.
_FOLDS, _ENOUGH_SCORED = 3, 700
# In spreads of the target. The user's own held-out rows may be wild, and one must not decide R^2.
_LARGEST_ERROR = 3.0


def without_threshold(settings: Settings) -> Settings:
    """A refit predicts the likeliest class."""
    return replace(settings, positive=None, threshold=None, min_recall=None, min_precision=None)


@dataclass(frozen=True)
class Recipe:
    """All that a search chose."""

    params: Params
    settings: Settings
    weights: Weights | None  # of the columns

    @classmethod
    def of(cls, training: Training) -> Recipe:
        model, params = training.model, replace(training.candidate, sharded=False)
        class_weight = "balanced" if model.balanced else model.settings.class_weight
        settings = replace(without_threshold(model.settings), gamma=params.gamma, class_weight=class_weight)
        return cls(params, settings, model.scaling.weights)

    def with_params(self, **changes: Any) -> Recipe:
        return replace(self, params=replace(self.params, **changes))

    def with_settings(self, **changes: Any) -> Recipe:
        return replace(self, settings=replace(self.settings, **changes))

    def regions(self, rows: Rows) -> list[Region]:
        return regions_of(rows, row_weights(rows, self.settings), self.settings)

    def solves(self, rows: Rows) -> bool:
        return all(is_solvable(region, self.params.nu, self.params.mu) for region in self.regions(rows))

    def fit(self, rows: Rows, effort: Effort = "rough") -> tuple[Model | None, Fits | None]:
        return Refitter(rows, self).fit(self.params, effort)


@dataclass(frozen=True)
class Refitter:
    """Uncalibrated fits of some rows, for one thread: they share a new scaling, and the kernel values."""

    rows: Rows
    recipe: Recipe

    @cached_property
    def _prepared(self) -> tuple[Floats, TrainingSet, Space]:
        recipe, settings = self.recipe, self.recipe.settings
        sample = prepare(self.rows, weights := row_weights(self.rows, settings), settings)
        sample = sample if recipe.weights is None else sample.with_weights(recipe.weights)
        space = space_for(sample, recipe.params.gamma, settings, settings.memory_of_a_core)
        return weights, sample, replace(space, gram=space.gram.stored())

    def fit(self, params: Params, effort: Effort) -> tuple[Model | None, Fits | None]:
        """`params` have the recipe's gamma. There is no model if the fit overflows or collapses."""
        with suppress(InputError, CollapseError):
            (weights, sample, space), settings = self._prepared, self.recipe.settings
            fitted = fit(sample, params, settings, effort=effort, space=space)
            model = package(self.rows, weights, sample, space, fitted.params, fitted.fits, settings)
            return with_fence(model, sample, fitted) if settings.kind.target == "none" else model, fitted.fits
        return None, None


def held_out_folds(data: Dataset, sample: TrainingSet) -> Iterator[tuple[Rows, Rows]]:
    """Rows to train on and rows to score, parted as validation parts them, until enough have been scored."""
    present, scored = np.flatnonzero(sample.origin >= 0), 0

    def part(own: Floats) -> Rows:
        shares = (own / sample.weights)[sample.origin]
        rows = Rows.of(data, sample, chosen := present[shares[present] > 0])
        return replace(rows, weights=rows.weights * shares[chosen])

    for fold in split(sample, _FOLDS).folds:
        if fold.held.any() and scored < _ENOUGH_SCORED:
            scored += int(np.count_nonzero(fold.held))
            yield part(fold.kept), part(fold.held)


class Metric(NamedTuple):
    name: str
    error_name: str  # of 1 less the metric
    score: Callable[[Rows, Numbers], float]
    guess: Callable[[Rows], float]  # the score of the best constant

    def of(self, model: Model | None, exams: list[Rows]) -> float:
        if model is None:
            return self.guess(exams[0])
        return float(
            np.mean([self.score(exam, model.read(model.predictions, exam.features, 1)) for exam in exams])
        )


def _accuracy(held: Rows, predicted: Numbers) -> float:
    return float(np.average(predicted == held.targets, weights=held.weights))


def _clipped_r2(held: Rows, predicted: Floats) -> float:
    median, spread = held.target_scale()
    left, whole = (
        (np.minimum(np.abs(held.targets - guess), _LARGEST_ERROR * spread) / spread) ** 2 @ held.weights
        for guess in (predicted, median)
    )
    return float(1 - left / (whole or 1.0))


def _largest_class(held: Rows) -> float:
    return float(np.bincount(held.targets, held.weights).max() / held.weights.sum())


METRICS = {
    "classify": Metric("accuracy", "error rate", _accuracy, _largest_class),
    "one-class": Metric(
        "balanced accuracy",
        "balanced error rate",
        lambda held, signs: _accuracy(held, signs < 0),
        lambda _: 0.5,
    ),
    "regress": Metric("clipped R^2", "unexplained variance", _clipped_r2, lambda _: 0.0),
}
