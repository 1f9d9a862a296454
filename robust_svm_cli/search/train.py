"""The one training path: check, prepare, select, fit, package."""

from dataclasses import dataclass, replace

from robust_svm_cli.arrays import is_sparse
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.errors import NoUsableFitError
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.search.calibration import calibrate
from robust_svm_cli.search.grid import Search
from robust_svm_cli.search.halving import Selection, select
from robust_svm_cli.settings import GAMMA_RULES, Settings
from robust_svm_cli.training.assemble import package
from robust_svm_cli.training.fallback import CollapseError
from robust_svm_cli.training.feasibility import check_solvable, row_weights
from robust_svm_cli.training.fit import fit
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet, prepare

# A fit that is expected to take longer than this says so before it starts.
_LONG_SECONDS = 120
_SECONDS_PER_PAIR = 0.0015  # of classes, however few their rows


@dataclass(frozen=True)
class Training:
    model: Model
    sample: TrainingSet
    candidate: Params  # the one that was fitted
    selection: Selection


def train(
    data: Dataset, settings: Settings, progress: Progress = SILENT, search: Search | None = None
) -> Training:
    """Choose what `settings` leaves open and fit it. `search` is `tune`'s wider way of choosing."""
    weights = row_weights(data, settings)
    if settings.loss == "trimmed":
        check_solvable(data, weights, settings)
    with using_cores(settings.jobs):
        sample = prepare(data, weights, settings)
        if settings.gamma in GAMMA_RULES:
            settings = replace(settings, gamma=_gamma_by_rule(data, sample, settings))
        _warn_if_long(sample, settings, progress)
        selection = select(sample, settings, search or Search(), progress)
        try:
            params, space, fits = fit(
                replace(sample, guess=selection.guess), selection.best, settings, progress
            )
        except CollapseError as collapse:
            raise NoUsableFitError(collapse.explain(data.classes, settings)) from None
        model = package(data, weights, sample, space, params, fits, settings)
        if settings.proba:
            model = replace(model, sharpness=calibrate(sample, params, settings, progress))
        return Training(model, sample, params, selection)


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
