"""The one training path: check, prepare, select, fit, package, calibrate."""

from dataclasses import dataclass, replace
from statistics import median_high

import numpy as np

from robust_svm_cli.arrays import Floats, is_sparse
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.errors import NoUsableFitError
from robust_svm_cli.model.drift import Baseline
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.search.calibration.normality import with_fence
from robust_svm_cli.search.calibration.publish import Evidence, unbiased, with_probabilities
from robust_svm_cli.search.grid import Candidate, Search
from robust_svm_cli.search.select import MOST_ROWS, Selection, select
from robust_svm_cli.search.subsample import pool_of
from robust_svm_cli.search.validator import Validator
from robust_svm_cli.settings import GAMMA_RULES, Settings
from robust_svm_cli.training.assemble import package
from robust_svm_cli.training.batches import Effort
from robust_svm_cli.training.collapse import CollapseError
from robust_svm_cli.training.feasibility import check_solvable, regions_from, row_weights
from robust_svm_cli.training.fit import Fitted, fit
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet, prepare
from robust_svm_cli.training.shards import shard_count

# A fit that is expected to take longer than this says so before it starts.
_LONG_SECONDS = 120
_ROUGH_ROWS = 4000
# In multiplications for the kernel matrix, where a value costs as much again as 32 columns. A smaller table
# spends its time in Python, and there threads only take turns.
_WORTH_THREADS = 2.5e7
_SECONDS_PER_PAIR = 0.0001  # of classes, however few their rows


@dataclass(frozen=True)
class Training:
    model: Model
    sample: TrainingSet  # with the chosen weights of columns and classes
    plain: TrainingSet  # without them
    candidate: Params  # the one that was fitted
    selection: Selection


def pair_of(
    candidate: Candidate, plain: TrainingSet, settings: Settings
) -> tuple[float | None, float | None]:
    """A candidate's nu and mu: as in a model, their medians over the pairs of classes."""
    if not settings.kind.trims:
        return None, None
    sample = plain.balanced() if candidate.balanced else plain
    totals = [float(sample.weights[run].sum()) for run in sample.runs]
    regions = regions_from(totals, sample.whole, Settings(task=settings.task, kernel=candidate.kernel))
    nu, mu = zip(*map(candidate.pair_in, regions), strict=True)
    return median_high(nu), median_high(mu)


def cores_for(data: Dataset, settings: Settings) -> int:
    rows = len(data.row_numbers)
    return settings.cores if rows * (data.features.size + 32 * rows) > _WORTH_THREADS else 1


def train(
    data: Dataset, given: Settings, progress: Progress = SILENT, search: Search | None = None
) -> Training:
    """Choose what `given` leaves open and fit it. `search` is `tune`'s wider way of choosing."""
    search = search or Search()
    with using_cores(cores_for(data, given)):
        kernel = "rbf" if search.gamma and given.kernel == "auto" else given.kernel
        weights, first, settings = start(data, replace(given, kernel=kernel), progress)
        selection = select(first, data, replace(settings, kernel=kernel), search, progress)
        best = selection.best
        sample = plain = first.under(best.kernel)
        if best.balanced:
            sample = plain.balanced()
            weights = (
                weights * (sample.class_factors / plain.class_factors)[np.asarray(data.targets, np.intp)]
            )
        if best.weighting and selection.weights:
            sample = sample.weighted(best.weighting * selection.weights.for_all())
        _warn_if_long(sample, best, settings, progress)
        # Among many free support vectors the last digits take most of the time, and change no decision.
        rough = best.sharded and shard_count(sample, best, _ROUGH_ROWS) > 1 and settings.tol == Settings.tol
        model, fitted = finish(
            data,
            weights,
            sample,
            best,
            replace(settings, kernel=best.kernel),
            progress,
            "rough" if rough else "full",
        )
        chosen = {"balanced": best.balanced, "shards": shard_count(sample, best), "rough": rough}
        model = replace(model, baseline=Baseline.of(data), kernel_chosen=given.kernel == "auto", **chosen)  # type: ignore[arg-type]
        if settings.kind.target == "none":
            model = with_fence(model, sample, fitted)
        elif selection.validator or settings.needs_probabilities:
            selection = _of_the_fitted(
                selection, first, replace(best, **vars(fitted.params)), settings, search, progress
            )
            if search.validation and selection.validator and selection.table:
                selection = replace(selection, table=selection.validator.rescored(selection.table, model))
            model = _calibrated(model, sample, selection)
        return Training(model, sample, plain, fitted.params, selection)


def _of_the_fitted(
    found: Selection,
    sample: TrainingSet,
    fitted: Candidate,
    settings: Settings,
    search: Search,
    progress: Progress,
) -> Selection:
    """The search's table will do, if it has one with all classes and the fit did not have to fall back."""
    if not (validator := found.validator) or validator.pool.sample.classes < sample.classes:
        pool = pool_of(sample, search, MOST_ROWS, sample.classes)
        validator, found = Validator(pool, found.weights, settings, progress), replace(found, familiar=None)
    elif found.table and fitted == found.best:
        return found
    return replace(found, validator=validator, table=validator.final_table(fitted))


def _calibrated(model: Model, sample: TrainingSet, found: Selection) -> Model:
    evidence = None
    if found.table and found.validator:
        evidence = Evidence(found.table, found.familiar, found.beats_guessing, found.validator.scheme(sample))
    if sample.classes:
        return with_probabilities(model, sample, evidence)
    return (
        unbiased(model, sample, evidence, found.validator.held_rows())
        if evidence and found.validator
        else model
    )


def start(
    data: Dataset, settings: Settings, progress: Progress = SILENT
) -> tuple[Floats, TrainingSet, Settings]:
    """Each row's weight, the training set, and the settings with auto and gamma's rule resolved."""
    settings = replace(settings, kernel=settings.first_kernel)
    weights = row_weights(data, settings)
    if settings.kind.trims:
        check_solvable(data, weights, settings)
    sample = prepare(data, weights, settings)
    if settings.gamma in GAMMA_RULES:
        settings = replace(settings, gamma=_gamma_by_rule(data, sample, settings))
    return weights, sample, settings


def finish(
    data: Dataset,
    weights: Floats,
    sample: TrainingSet,
    params: Params,
    settings: Settings,
    progress: Progress,
    effort: Effort = "full",
) -> tuple[Model, Fitted]:
    """The model for these parameters, before any calibration."""
    try:
        fitted = fit(sample, params, settings, progress, effort=effort)
    except CollapseError as collapse:
        raise NoUsableFitError(collapse.explain(data.classes, settings)) from None
    return package(data, weights, sample, fitted.space, fitted.params, fitted.fits, settings), fitted


def _gamma_by_rule(data: Dataset, sample: TrainingSet, settings: Settings) -> float:
    cells = sample.scaling.apply(data.features) if settings.scale else data.features
    variance = (cells * cells).mean() - cells.mean() ** 2 if is_sparse(cells) else cells.var()
    return float(1 / (cells.shape[1] * (variance if settings.gamma == "scale" and variance > 0 else 1)))


def _warn_if_long(sample: TrainingSet, params: Params, settings: Settings, progress: Progress) -> None:
    pairs = sample.classes * (sample.classes - 1) // 2
    if (seconds := pairs * _SECONDS_PER_PAIR) > _LONG_SECONDS:
        progress.note(
            f"{sample.classes:,} classes make {pairs:,} pairs to fit, which may take {seconds / 60:,.0f} "
            "minutes or more. Merging rare classes shortens that."
        )
    if not sample.kernel.parameters or settings.landmarks or params.sharded:
        return
    width = sample.features.size / len(sample)
    # A fit computes about 0.7 m^2 kernel values, and two cores give one in (0.15 + 0.01 width) ns.
    seconds = 0.7 * len(sample) ** 2 * (0.15 + 0.01 * width) * 1e-9
    if seconds > _LONG_SECONDS:
        progress.note(
            f"An exact fit of {len(sample.origin):,} rows may take around {seconds / 60:,.0f} minutes. "
            "--landmarks 500 fits a close approximation far sooner."
        )
