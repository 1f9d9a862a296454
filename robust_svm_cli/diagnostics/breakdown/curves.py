"""What contamination costs: held-out accuracy against the share of bad rows, robust beside plain."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.breakdown.attacks import CONTAMINATIONS, scaled_rows, targets_of
from robust_svm_cli.errors import InputError
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import run_tasks
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.search.train import Training
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.assemble import package
from robust_svm_cli.training.feasibility import is_solvable, regions_of
from robust_svm_cli.training.fit import CollapseError, fit_machines
from robust_svm_cli.training.posing import Params
from robust_svm_cli.training.prepare import prepare
from robust_svm_cli.training.space import space_for

METRICS = {"classify": "accuracy", "one-class": "balanced accuracy", "regress": "clipped R^2"}

# Besides these shares, one bad row is tried: that is enough to collapse a plain linear model.
_SHARES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4)
# Dozens of refits stay quick on this many rows, and a third of them measure accuracy to a point or two.
_MOST_ROWS, _FEWEST_OF_A_CLASS = 2250, 30
_HELD_OUT_EVERY = 3
# Parameters at the edge of collapse can fail on one part of the clean rows, so this many parts are tried.
_SPLITS = 5
# Dropping rows keeps the classes apart about as well as adding 2 mu to nu does; this allows twice that.
_MOST_NU_STEPS = 4
# Accuracy depends only on signs, which are right long before the default tolerance is reached.
_PATIENT_TOLERANCE = 0.05
# In spreads of the target. The user's own held-out rows may be wild, and one must not decide R^2.
_LARGEST_ERROR = 3.0


@dataclass(frozen=True)
class CurvePoint:
    attack: str
    rows: int  # replaced, of the curves' training rows
    share: float
    accuracy: float  # a fit that is unsolvable or collapses scores as guessing does
    plain_accuracy: float


@dataclass(frozen=True)
class HalfLead:
    """The share of bad rows at which a model has lost half its lead over guessing; None if it never does."""

    attack: str
    share: float | None
    plain_share: float | None


@dataclass(frozen=True)
class Damage:
    metric: str
    guessing: float  # the metric of always predicting the largest class, or the median
    training_rows: int
    held_out_rows: int
    plain_nu: float | None  # None for the C-SVMs, and where each pair of classes has its own
    curve: list[CurvePoint]  # empty if there are too few rows to hold any out
    half_leads: list[HalfLead]


def measure_damage(
    data: Dataset, weights: Floats, training: Training, settings: Settings, progress: Progress
) -> Damage:
    task, contaminations = settings.task, CONTAMINATIONS[settings.task]
    rng, rivals = np.random.default_rng(settings.seed), _rivals(training, settings)
    for _ in range(_SPLITS):
        kept_rows, held_rows, spared = _split(data, weights, task, rng)
        if not held_rows.size:
            return Damage(METRICS[task], 0.0, len(kept_rows), 0, None, [], [])
        kept, held = (
            scaled_rows(data, weights, training.sample, rows, task) for rows in (kept_rows, held_rows)
        )
        if _refit(kept, *rivals[0], checked=False) is not None:
            break
    rivals[1:] = [_with_room(kept, *plain, training.model.mu) for plain in rivals[1:]]
    size, guessing = len(kept_rows), _guessing(held, task)
    counts = sorted({min(size - spared, count) for count in (0, 1, *(round(s * size) for s in _SHARES))})
    steps = [(attack, count) for attack in contaminations for count in counts]
    curve = []
    tasks = [(kept, held, attack, count, rivals) for attack, count in steps]
    for (attack, count), scores in zip(steps, run_tasks(_scores, tasks), strict=True):
        curve.append(CurvePoint(attack, count, count / size, scores[0], scores[-1]))
        progress.step("Refitting on contaminated rows", len(curve), len(steps))
    half_leads = []
    for attack in contaminations:
        points = [point for point in curve if point.attack == attack]
        robust = _half_lead([(point.share, point.accuracy - guessing) for point in points])
        plain = _half_lead([(point.share, point.plain_accuracy - guessing) for point in points])
        half_leads.append(HalfLead(attack, robust, plain))
    return Damage(METRICS[task], guessing, size, len(held_rows), rivals[-1][0].nu, curve, half_leads)


def _split(
    data: Dataset, weights: Floats, task: str, rng: np.random.Generator
) -> tuple[Indices, Indices, int]:
    """Training rows in random order, held-out rows, and how many of the former, at the end, are spared.

    One row of each class is spared, so that no attack removes a class.
    """
    rows = rng.permutation(np.flatnonzero(weights))
    runs = [rows]
    if task == "classify":
        runs = [rows[targets_of(data)[rows] == code] for code in range(len(data.classes))]
    runs = [run[: max(_FEWEST_OF_A_CLASS, _MOST_ROWS * len(run) // len(rows))] for run in runs]
    held = np.concatenate([run[1::_HELD_OUT_EVERY] for run in runs])
    spared = np.array([run[0] for run in runs])
    victims = rng.permutation(np.setdiff1d(np.concatenate(runs), np.concatenate([held, spared])))
    return np.concatenate([victims, spared]), held, len(spared)


def _rivals(training: Training, settings: Settings) -> list[tuple[Params, Settings]]:
    """The fitted parameters, then the same without the robustness if that is another model.

    Pairs of classes each have their own nu and mu, so there the shares of the region are held fixed.
    """
    model, candidate = training.model, training.candidate
    if len(model.machines) == 1:
        candidate = replace(candidate, nu=model.nu, mu=model.mu)
    if settings.loss == "ramp":
        return [(candidate, settings), (candidate, replace(settings, loss="hinge"))]
    return [(candidate, settings)] + [(replace(candidate, mu=0.0), settings)] * bool(model.mu)


def _with_room(kept: Dataset, plain: Params, settings: Settings, mu: float | None) -> tuple[Params, Settings]:
    """A plain model that collapses even on clean rows is no rival, so its nu grows in steps of mu."""
    if plain.nu is not None and mu:
        for steps in range(_MOST_NU_STEPS + 1):
            larger = replace(plain, nu=plain.nu + steps * mu)
            if _refit(kept, larger, settings, checked=steps > 0) is not None:
                return larger, settings
    return plain, settings


def _scores(
    kept: Dataset, held: Dataset, attack: str, count: int, rivals: list[tuple[Params, Settings]]
) -> list[float]:
    task = rivals[0][1].task
    contaminate = CONTAMINATIONS[task][attack]
    spoiled, scores = contaminate(kept, count), []
    for candidate, settings in rivals:
        if (model := _refit(spoiled, candidate, settings, checked=count > 0)) is None:
            scores.append(_guessing(held, task))
            continue
        predicted = model.read(model.predictions, held.features, jobs=1)
        if task == "one-class":
            # New bad rows of the same kind, made from training rows that the attack does not reach.
            intruders = contaminate(kept, len(kept.row_numbers)).features[-len(predicted) :]
            caught = model.read(model.predictions, intruders, jobs=1) < 0
            scores.append(float(np.average(predicted > 0, weights=held.weights) + caught.mean()) / 2)
        elif task == "regress":
            scores.append(1 - _clipped_error(held, predicted) / (_clipped_error(held, 0.0) or 1.0))
        else:
            scores.append(float(np.average(predicted == held.targets, weights=held.weights)))
    return scores


def _refit(data: Dataset, candidate: Params, settings: Settings, *, checked: bool) -> Model | None:
    """The last steps of `train`, which estimate the scaling again. None if they give no model."""
    weights = data.weights
    assert weights is not None
    if checked and settings.loss == "trimmed":
        regions = regions_of(data, weights, settings)
        if not all(is_solvable(region, candidate.nu, candidate.mu) for region in regions):
            return None
    try:
        sample = prepare(data, weights, settings)
        space = space_for(sample, candidate.gamma, settings)
    except InputError:  # the bad rows overflow the kernel
        return None
    # A loose fit also gives up on some that are only near collapse, so a patient one has the last word.
    patient = replace(settings, tol=max(settings.tol, _PATIENT_TOLERANCE))
    for options, loose in ((settings, True), (patient, False)):
        with suppress(CollapseError):
            fits = fit_machines(sample, space, candidate, options, SILENT, loose)
            return package(data, weights, sample, space, candidate, fits, settings)
    return None


def _clipped_error(held: Dataset, predicted: Indices | Floats | float) -> float:
    errors = np.minimum(np.abs(targets_of(held) - predicted), _LARGEST_ERROR)
    return float(np.average(errors**2, weights=held.weights))


def _guessing(held: Dataset, task: str) -> float:
    if task != "classify":
        return 0.5 if task == "one-class" else 0.0
    totals = np.bincount(targets_of(held), held.weights)
    return float(totals.max() / totals.sum())


def _half_lead(leads: list[tuple[float, float]]) -> float | None:
    """Where the line through the (share, lead) points first falls to half; 0 if there never was a lead."""
    half = leads[0][1] / 2
    if half <= 0:
        return 0.0
    for (before, high), (after, low) in pairwise(leads):
        if low <= half:
            return max(leads[1][0], before + (after - before) * (high - half) / (high - low))
    return None
