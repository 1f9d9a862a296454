"""What contamination costs: held-out accuracy against the share of bad rows, robust beside plain."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.breakdown.attacks import ATTACKS, exams_for
from robust_svm_cli.diagnostics.breakdown.refits import METRICS, Recipe, held_out_folds
from robust_svm_cli.diagnostics.breakdown.spoiling import Rows
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import run_tasks
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.train import Training
from robust_svm_cli.training.feasibility import regions_of

# Besides these shares, one bad row is tried: that is enough to collapse a plain linear model.
_BAD_SHARES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4)
# Dozens of refits stay quick on this many rows, and on the pairs of this many classes.
_MOST_ROWS, _MOST_CLASSES, _FEWEST_OF_A_CLASS = 1500, 8, 20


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
    curve_classes: list[str]  # of many classes, the largest few
    plain_nu: float | None  # on the clean rows
    curve: list[CurvePoint]  # empty if there are too few rows to hold any out
    half_leads: list[HalfLead]


def measure_damage(data: Dataset, weights: Floats, training: Training, progress: Progress) -> Damage:
    settings, rivals = training.model.settings, _rivals(training)
    metric, attacks = METRICS[settings.task], ATTACKS[settings.task].everyday
    if (fold := next(held_out_folds(data, weights, training.sample), None)) is None:
        return Damage(metric.name, list(rivals), 0.0, training.model.rows, 0, data.classes, None, [], [])
    kept, held = _thinned(*fold, np.random.default_rng(settings.seed))
    size, recipes = len(kept.weights), [_settled(kept, recipe) for recipe in rivals.values()]
    most = size - max(1, len(kept.classes))
    counts = sorted(
        {min(most, count) for count in (1, *(round(share * size) for share in _BAD_SHARES))} - {0}
    )
    steps = [(attack, count) for attack in attacks for count in counts]
    clean = [model for _, model in recipes]
    scores = {
        (attack, 0): [metric.of(model, exams_for(held, kept, settings, attack)) for model in clean]
        for attack in attacks
    }
    tasks = [(kept, held, attack, count, [recipe for recipe, _ in recipes]) for attack, count in steps]
    for done, (step, pair) in enumerate(zip(steps, run_tasks(_scores, tasks), strict=True), 1):
        scores[step] = pair
        progress.step("Refitting on contaminated rows", done, len(steps))
    guessing, curve, half_leads = metric.guess(held), [], []
    for attack in attacks:
        points = [
            CurvePoint(attack, n, n / size, scores[attack, n][0], scores[attack, n][-1]) for n in (0, *counts)
        ]
        robust = _half_lead([(point.share, point.accuracy - guessing) for point in points])
        plain = _half_lead([(point.share, point.plain_accuracy - guessing) for point in points])
        curve += points
        half_leads.append(HalfLead(attack, robust, plain))
    plain_nu = clean[-1].nu if clean[-1] else None
    return Damage(
        metric.name,
        list(rivals),
        guessing,
        size,
        len(held.weights),
        kept.classes,
        plain_nu,
        curve,
        half_leads,
    )


def _thinned(kept: Rows, held: Rows, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """Few enough rows and classes, in random order. A row of each class comes last, and is never replaced."""
    sizes = np.bincount(held.targets, minlength=len(held.classes)) if held.classes else np.zeros(0)
    codes = np.sort(np.lexsort((rng.random(len(sizes)), -sizes))[:_MOST_CLASSES])

    def thin(part: Rows) -> Rows:
        order = rng.permutation(len(part.weights))
        runs = [order[part.targets[order] == code] for code in codes] or [order]
        runs = [run[: max(_FEWEST_OF_A_CLASS, _MOST_ROWS * len(run) // sum(map(len, runs)))] for run in runs]
        victims = rng.permutation(np.concatenate([run[1:] for run in runs]))
        part = part.take(np.concatenate([victims, *(run[:1] for run in runs)]))
        targets = codes.searchsorted(part.targets) if codes.size else part.targets
        return replace(part, targets=targets, classes=[part.classes[code] for code in codes])

    return thin(kept), thin(held)


def _rivals(training: Training) -> dict[str, Recipe]:
    """A chosen nu or mu keeps its share of the region, and gives way at a collapse as it does in `fit`."""
    model, (params, settings) = training.model, Recipe.of(training)
    if not settings.kind.trims:
        return {loss: Recipe(params, replace(settings, loss=loss)) for loss in (settings.loss, "hinge")}
    plain = {"plain": Recipe(replace(params, mu=0.0), settings)}
    return {"robust": Recipe(params, settings), **plain} if model.mu else plain


def _settled(clean: Rows, recipe: Recipe) -> tuple[Recipe, Model | None]:
    """A model that collapses even on these fewer clean rows shows nothing, so even a given nu gives way."""
    (params, settings), (model, _) = recipe, recipe.fit(clean)
    if model is None and params.nu and clean.classes:
        share = params.nu / regions_of(clean, clean.weights, settings)[0].nu_limit(0.0)
        model, _ = Recipe(replace(params, nu=None, nu_share=share), settings).fit(clean)
        recipe = Recipe(replace(params, nu=model.nu), settings) if model else recipe
    return recipe, model


def _scores(kept: Rows, held: Rows, attack: str, count: int, recipes: list[Recipe]) -> list[float]:
    settings = recipes[0].settings
    with np.errstate(all="ignore"):  # the user's own values may be near the largest float
        spoiled, exams = (
            ATTACKS[settings.task].everyday[attack](kept, count),
            exams_for(held, kept, settings, attack),
        )
    models = [recipe.fit(spoiled)[0] if recipe.solves(spoiled) else None for recipe in recipes]
    return [METRICS[settings.task].of(model, exams) for model in models]


def _half_lead(leads: list[tuple[float, float]]) -> float | None:
    """Where the line through the (share, lead) points first falls to half; 0 if there never was a lead."""
    half = leads[0][1] / 2
    if half <= 0:
        return 0.0
    for (before, high), (after, low) in pairwise(leads):
        if low <= half:
            return max(leads[1][0], before + (after - before) * (high - half) / (high - low))
    return None
