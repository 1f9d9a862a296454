"""What contamination costs: held-out accuracy against the share of bad rows, robust beside plain."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Numbers
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.breakdown.attacks import ATTACKS
from robust_svm_cli.diagnostics.breakdown.spoiling import Rows, scaled_rows
from robust_svm_cli.errors import InputError
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import run_tasks
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.train import Training
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.assemble import package
from robust_svm_cli.training.fallback import CollapseError
from robust_svm_cli.training.feasibility import is_solvable, regions_of
from robust_svm_cli.training.fit import fit
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet, prepare

# Besides these shares, one bad row is tried: that is enough to collapse a plain linear model.
_BAD_SHARES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4)
# Dozens of refits stay quick on this many rows, and a third of them measure accuracy to a point or two.
_MOST_ROWS, _FEWEST_OF_A_CLASS, _HELD_OUT_EVERY = 2250, 30, 3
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


@dataclass(frozen=True, eq=False)
class Damage:
    metric: str
    rivals: list[str]  # the fitted model, then the plain one if that is another
    guessing: float  # the metric of always predicting the largest class, or the median
    training_rows: int
    held_out_rows: int
    plain_nu: float | None  # None for the C-SVMs, and where each pair of classes has its own
    curve: list[CurvePoint]  # empty if there are too few rows to hold any out
    half_leads: list[HalfLead]


class Metric(NamedTuple):
    name: str
    score: Callable[[Rows, Numbers], float]
    guess: Callable[[Rows], float]


def _accuracy(held: Rows, predicted: Numbers) -> float:
    return float(np.average(predicted == held.targets, weights=held.weights))


def _clipped_r2(held: Rows, predicted: Numbers) -> float:
    left, whole = (
        np.minimum(np.abs(held.targets - guess), _LARGEST_ERROR) ** 2 @ held.weights
        for guess in (predicted, 0.0)
    )
    return float(1 - left / (whole or 1.0))


def _largest_class(held: Rows) -> float:
    return float(np.bincount(held.targets, held.weights).max() / held.weights.sum())


_METRICS = {
    "classify": Metric("accuracy", _accuracy, _largest_class),
    "one-class": Metric(
        "balanced accuracy", lambda held, signs: _accuracy(held, signs < 0), lambda held: 0.5
    ),
    "regress": Metric("clipped R^2", _clipped_r2, lambda held: 0.0),
}


def measure_damage(data: Dataset, weights: Floats, training: Training, progress: Progress) -> Damage:
    settings, rivals = training.model.settings, _rivals(training)
    metric, attacks = _METRICS[settings.task], ATTACKS[settings.task].everyday
    kept_rows, held_rows, spared = _split(training.sample, settings.seed)
    size = len(kept_rows)
    if not held_rows.size:
        return Damage(metric.name, list(rivals), 0.0, size, 0, None, [], [])
    kept, held = (scaled_rows(data, weights, training.sample, rows) for rows in (kept_rows, held_rows))
    fixed = [_settled(kept, *rival) for rival in rivals.values()]
    counts = sorted({min(size - spared, count) for count in (0, 1, *(round(s * size) for s in _BAD_SHARES))})
    steps, curve = [(attack, count) for attack in attacks for count in counts], []
    tasks = [(kept, held, attack, count, fixed) for attack, count in steps]
    for (attack, count), scores in zip(steps, run_tasks(_scores, tasks), strict=True):
        curve.append(CurvePoint(attack, count, count / size, scores[0], scores[-1]))
        progress.step("Refitting on contaminated rows", len(curve), len(steps))
    guessing, half_leads = metric.guess(held), []
    for attack in attacks:
        points = [point for point in curve if point.attack == attack]
        robust = _half_lead([(point.share, point.accuracy - guessing) for point in points])
        plain = _half_lead([(point.share, point.plain_accuracy - guessing) for point in points])
        half_leads.append(HalfLead(attack, robust, plain))
    return Damage(
        metric.name, list(rivals), guessing, size, len(held_rows), fixed[-1][0].nu, curve, half_leads
    )


def _split(sample: TrainingSet, seed: int) -> tuple[Indices, Indices, int]:
    """Training rows in random order, held-out rows, and how many of the former, at the end, are spared.

    One row of each class is spared, so that no attack removes a class.
    """
    rng = np.random.default_rng(seed)
    rows = rng.permutation(np.flatnonzero(sample.origin >= 0))
    runs = [rows[sample.targets[sample.origin[rows]] == code] for code in range(sample.classes)] or [rows]
    runs = [run[: max(_FEWEST_OF_A_CLASS, _MOST_ROWS * len(run) // len(rows))] for run in runs]
    held = np.concatenate([run[1::_HELD_OUT_EVERY] for run in runs])
    spared = np.array([run[0] for run in runs])
    victims = rng.permutation(np.setdiff1d(np.concatenate(runs), np.concatenate([held, spared])))
    return np.concatenate([victims, spared]), held, len(spared)


def _rivals(training: Training) -> dict[str, tuple[Params, Settings]]:
    """Pairs of classes each have their own nu and mu, so there the shares of the region are held fixed."""
    model, params, settings = training.model, training.candidate, training.model.settings
    if not settings.kind.trims:
        return {loss: (params, replace(settings, loss=loss)) for loss in (settings.loss, "hinge")}
    if len(model.machines) == 1:
        params = replace(params, nu=model.nu, mu=model.mu)
    plain = {"plain": (replace(params, mu=0.0), settings)}
    return {"robust": (params, settings), **plain} if model.mu else plain


def _settled(clean: Rows, params: Params, settings: Settings) -> tuple[Params, Settings]:
    """A model that collapses even on these fewer clean rows shows nothing, so it takes a nu that does not."""
    settings = replace(settings, gamma=params.gamma)
    if params.nu and clean.classes and refit(clean, params, settings) is None:
        share = params.nu / regions_of(clean, clean.weights, settings)[0].nu_limit(params.mu or 0.0)
        model = refit(clean, replace(params, nu=None, nu_share=share), settings)
        params = replace(params, nu=model.nu) if model else params
    return params, settings


def refit(data: Rows, params: Params, settings: Settings) -> Model | None:
    """A rough fit, with the scaling estimated again. None if it is unsolvable, overflows or collapses."""
    weights = data.weights
    if not all(is_solvable(region, params.nu, params.mu) for region in regions_of(data, weights, settings)):
        return None
    try:
        fitted = fit(sample := prepare(data, weights, settings), params, settings, loose=True)
    except (InputError, CollapseError):
        return None
    return package(data, weights, sample, fitted.space, fitted.params, fitted.fits, settings)


def _scores(
    kept: Rows, held: Rows, attack: str, count: int, rivals: list[tuple[Params, Settings]]
) -> list[float]:
    task = rivals[0][1].task
    metric, contaminate = _METRICS[task], ATTACKS[task].everyday[attack]
    spoiled, exams = contaminate(kept, count), [held]
    if rivals[0][1].kind.target == "none":
        # New bad rows of the same kind, made from training rows that the attack does not reach.
        intruders = contaminate(kept, len(kept.row_numbers)).features[-len(held.row_numbers) :]
        exams.append(replace(held, features=intruders, targets=held.targets + 1))

    def score(model: Model | None) -> float:
        if model is None:
            return metric.guess(held)
        return float(
            np.mean([metric.score(exam, model.read(model.predictions, exam.features, 1)) for exam in exams])
        )

    return [score(refit(spoiled, *rival)) for rival in rivals]


def _half_lead(leads: list[tuple[float, float]]) -> float | None:
    """Where the line through the (share, lead) points first falls to half; 0 if there never was a lead."""
    half = leads[0][1] / 2
    if half <= 0:
        return 0.0
    for (before, high), (after, low) in pairwise(leads):
        if low <= half:
            return max(leads[1][0], before + (after - before) * (high - half) / (high - low))
    return None
