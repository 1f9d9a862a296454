"""The one training path: check, prepare, select, fit, package."""

from dataclasses import dataclass, replace
from statistics import median_high

import numpy as np

from robust_svm_cli.arrays import Floats, is_sparse
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.errors import NoUsableFitError
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.search.calibration.publish import PUBLISH
from robust_svm_cli.search.grid import Candidate, Search
from robust_svm_cli.search.halving import Selection, select
from robust_svm_cli.settings import GAMMA_RULES, Settings
from robust_svm_cli.training.assemble import package
from robust_svm_cli.training.fallback import CollapseError
from robust_svm_cli.training.feasibility import check_solvable, regions_from, row_weights
from robust_svm_cli.training.fit import Fitted, fit
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet, prepare

# A fit that is expected to take longer than this says so before it starts.
_LONG_SECONDS = 120
_SECONDS_PER_PAIR = 0.0001  # of classes, however few their rows


@dataclass(frozen=True)
class Training:
    model: Model
    sample: TrainingSet  # with the chosen weights of columns and classes
    plain: TrainingSet  # without them
    candidate: Params  # the one that was fitted
    selection: Selection

    def pair_of(self, candidate: Candidate) -> tuple[float, float]:
        """A candidate's nu and mu: as in a model, their medians over the pairs of classes."""
        settings, sample = self.model.settings, self.plain.balanced() if candidate.balanced else self.plain
        totals = [float(sample.weights[run].sum()) for run in sample.runs]
        nu, mu = zip(*map(candidate.pair_in, regions_from(totals, sample.whole, settings)), strict=True)
        return median_high(nu), median_high(mu)


def train(
    data: Dataset, settings: Settings, progress: Progress = SILENT, search: Search | None = None
) -> Training:
    """Choose what `settings` leaves open and fit it. `search` is `tune`'s wider way of choosing."""
    search = search or Search()
    with using_cores(settings.cores):
        weights, plain, settings = start(data, settings, progress)
        selection = select(plain, data, settings, search, progress)
        weights, sample = _as_chosen(data, weights, plain, selection)
        rung = selection.rung
        if rung and rung.sample is plain and plain.classes and len(rung.rows) >= 0.99 * len(plain):
            sample = replace(sample, guess=rung.consensus())
        model, fitted = finish(data, weights, sample, selection.best, settings, progress)
        model = replace(model, balanced=selection.best.balanced, validation=selection.validation)
        model = PUBLISH[settings.kind.target](model, sample, fitted, selection, search, progress)
        return Training(model, replace(sample, guess=None), plain, fitted.params, selection)


def start(
    data: Dataset, settings: Settings, progress: Progress = SILENT
) -> tuple[Floats, TrainingSet, Settings]:
    """Each row's weight, the training set, and the settings with a number for a rule of gamma."""
    weights = row_weights(data, settings)
    if settings.kind.trims:
        check_solvable(data, weights, settings)
    sample = prepare(data, weights, settings)
    if settings.gamma in GAMMA_RULES:
        settings = replace(settings, gamma=_gamma_by_rule(data, sample, settings))
    _warn_if_long(sample, settings, progress)
    return weights, sample, settings


def finish(
    data: Dataset,
    weights: Floats,
    sample: TrainingSet,
    params: Params,
    settings: Settings,
    progress: Progress,
    loose: bool = False,
) -> tuple[Model, Fitted]:
    """The model for these parameters, before any calibration."""
    try:
        fitted = fit(sample, params, settings, progress, loose=loose)
    except CollapseError as collapse:
        raise NoUsableFitError(collapse.explain(data.classes, settings)) from None
    return package(data, weights, sample, fitted.space, fitted.params, fitted.fits, settings), fitted


def _as_chosen(
    data: Dataset, weights: Floats, sample: TrainingSet, selection: Selection
) -> tuple[Floats, TrainingSet]:
    if selection.best.balanced:
        given, sample = sample.class_factors, sample.balanced()
        weights = weights * (sample.class_factors / given)[np.asarray(data.targets, np.intp)]
    return weights, sample if selection.pieces is None else sample.cut_into(selection.pieces)


def _gamma_by_rule(data: Dataset, sample: TrainingSet, settings: Settings) -> float:
    cells = sample.scaling.apply(data.features) if settings.scale else data.features
    variance = (cells * cells).mean() - cells.mean() ** 2 if is_sparse(cells) else cells.var()
    return float(1 / (cells.shape[1] * (variance if settings.gamma == "scale" and variance > 0 else 1)))


def _warn_if_long(sample: TrainingSet, settings: Settings, progress: Progress) -> None:
    pairs = sample.classes * (sample.classes - 1) // 2
    if (seconds := pairs * _SECONDS_PER_PAIR) > _LONG_SECONDS:
        progress.note(
            f"{sample.classes:,} classes make {pairs:,} pairs to fit, which may take {seconds / 60:,.0f} "
            "minutes or more. Merging rare classes shortens that."
        )
    if settings.kernel == "linear" or settings.landmarks:
        return
    width = sample.features.size / len(sample)
    # A fit computes about 0.7 m^2 kernel values, and two cores give one in (0.15 + 0.01 width) ns.
    seconds = 0.7 * len(sample) ** 2 * (0.15 + 0.01 * width) * 1e-9
    if seconds > _LONG_SECONDS:
        progress.note(
            f"An exact fit of {len(sample.origin):,} rows may take around {seconds / 60:,.0f} minutes. "
            "--landmarks 500 fits a close approximation far sooner."
        )
