"""What contamination costs: held-out accuracy against the share of bad rows, robust beside plain."""

from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, product

import numpy as np

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.breakdown.attacks import ATTACKS, exams_for
from robust_svm_cli.diagnostics.breakdown.refits import METRICS, Recipe, held_out_folds, without_threshold
from robust_svm_cli.diagnostics.breakdown.spoiling import Rows
from robust_svm_cli.errors import RobustSVMError
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import run_tasks
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.train import Training, train
from robust_svm_cli.settings import Settings

# The first stands for one bad row, which is enough to collapse a plain linear model.
_BAD_SHARES = (0.0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4)
CLEAN, _REFITTED_SHARE = "clean", 0.1
# Dozens of refits stay quick on this many rows, and on the pairs of this many classes.
_MOST_ROWS, _MOST_CLASSES = 1500, 8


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
    # The metric of the user's own fit, search and all: "clean", and with a share of bad rows of each kind.
    refitted: dict[str, float]
    refitted_share: float


def measure_damage(data: Dataset, training: Training, progress: Progress) -> Damage:
    model, sample, recipe = training.model, training.sample, Recipe.of(training)
    metric, attacks = METRICS[model.settings.task], ATTACKS[model.settings.task].everyday
    name = f"class-weighted {metric.name}" if recipe.settings.class_weight else metric.name
    if (fold := next(held_out_folds(data, training.plain), None)) is None:
        return Damage(name, [], 0.0, model.rows, 0, data.classes, None, [], [], {}, _REFITTED_SHARE)
    kept, held = _thinned(fold[0], fold[1].weighted(sample), np.random.default_rng(model.settings.seed))
    if isinstance(factors := recipe.settings.class_weight, tuple):
        recipe = recipe.with_settings(
            class_weight=tuple(factors[data.classes.index(each)] for each in kept.classes)
        )
    rivals, guessing = _rivals(recipe, model), metric.guess(held)
    recipes, clean = zip(*(_settled(kept, rival) for rival in rivals.values()), strict=True)
    curve = _curve(kept, held, recipes, clean, progress)
    progress.step("Fitting contaminated rows as `fit` would")
    given = without_threshold(
        replace(model.settings, kernel="auto") if model.kernel_chosen else model.settings
    )
    if given.class_weight:
        given = replace(given, class_weight=recipe.settings.class_weight)
    elif kept.classes:  # a search that weighs the classes still predicts for all
        own = sample.class_factors[list(map(data.classes.index, kept.classes))]
        held = replace(held, weights=held.weights / own[held.targets])
    count = _bad_rows(kept, _REFITTED_SHARE)
    spoiled = {CLEAN: kept} | {attack: spoil(kept, count) for attack, spoil in attacks.items()}
    scores = run_tasks(_refitted, [(kept, held, *step, given) for step in spoiled.items()])
    return Damage(
        metric=name,
        rivals=list(rivals),
        guessing=guessing,
        training_rows=len(kept.weights),
        held_out_rows=len(held.weights),
        curve_classes=kept.classes,
        plain_nu=clean[-1] and clean[-1].nu,
        curve=curve,
        half_leads=[_half_leads(attack, curve, guessing) for attack in attacks],
        refitted=dict(zip(spoiled, scores, strict=True)),
        refitted_share=count / len(kept.weights),
    )


def _bad_rows(kept: Rows, share: float) -> int:
    """At least one, but never a class's last."""
    size = len(kept.weights)
    return min(size - max(1, len(kept.classes)), max(1, round(share * size)))


def _curve(
    kept: Rows, held: Rows, recipes: tuple[Recipe, ...], clean: tuple[Model | None, ...], progress: Progress
) -> list[CurvePoint]:
    settings = recipes[0].settings
    metric, attacks = METRICS[settings.task], ATTACKS[settings.task].everyday
    counts = sorted({_bad_rows(kept, share) for share in _BAD_SHARES} - {0})
    results = run_tasks(_scores, [(kept, held, *step, recipes) for step in product(attacks, counts)])
    curve = []
    for attack in attacks:
        untouched = [metric.of(each, exams_for(held, kept, settings, attack)) for each in clean]
        for count, scores in zip([0, *counts], chain([untouched], islice(results, len(counts))), strict=True):
            curve.append(CurvePoint(attack, count, count / len(kept.weights), scores[0], scores[-1]))
            progress.step("Refitting on contaminated rows", len(curve), len(attacks) * (1 + len(counts)))
    return curve


def _thinned(kept: Rows, held: Rows, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """Few enough rows and classes, in random order. A row of each class comes last, and is never replaced."""
    sizes = np.bincount(held.targets, minlength=len(held.classes)) if held.classes else np.zeros(0)
    codes = np.sort(np.lexsort((rng.random(len(sizes)), -sizes))[:_MOST_CLASSES])

    def thin(part: Rows) -> Rows:
        runs = part.runs_within(_MOST_ROWS, codes.tolist(), rng)
        victims = rng.permutation(np.concatenate([run[1:] for run in runs]))
        part = part.take(np.concatenate([victims, *(run[:1] for run in runs)]))
        targets = codes.searchsorted(part.targets) if codes.size else part.targets
        return replace(part, targets=targets, classes=[part.classes[code] for code in codes])

    return thin(kept), thin(held)


def _rivals(recipe: Recipe, model: Model) -> dict[str, Recipe]:
    """A chosen nu or mu keeps its share of the region, and gives way at a collapse as it does in `fit`."""
    if not model.settings.kind.trims:
        return {loss: recipe.with_settings(loss=loss) for loss in (model.settings.loss, "hinge")}
    plain = {"plain": recipe.with_params(mu=0.0)}
    return {"robust": recipe, **plain} if model.mu else plain


def _settled(clean: Rows, recipe: Recipe) -> tuple[Recipe, Model | None]:
    """A model that collapses even on these fewer clean rows shows nothing, so even a given nu gives way."""
    model, nu = recipe.fit(clean)[0], recipe.params.nu
    if model is None and nu and clean.classes:
        model, _ = recipe.with_params(nu=None, nu_share=nu / recipe.regions(clean)[0].nu_limit(0.0)).fit(
            clean
        )
    return recipe.with_params(nu=model.nu) if model and nu else recipe, model


def _scores(kept: Rows, held: Rows, attack: str, count: int, recipes: tuple[Recipe, ...]) -> list[float]:
    settings = recipes[0].settings
    spoiled = ATTACKS[settings.task].everyday[attack](kept, count)
    exams = exams_for(held, kept, settings, attack)
    models = [recipe.fit(spoiled)[0] if recipe.solves(spoiled) else None for recipe in recipes]
    return [METRICS[settings.task].of(model, exams) for model in models]


def _refitted(kept: Rows, held: Rows, attack: str, spoiled: Rows, settings: Settings) -> float:
    """A fit that is refused scores as guessing does."""
    try:
        model = train(spoiled, replace(settings, jobs=1)).model
    except RobustSVMError:
        model = None
    attack = next(iter(ATTACKS[settings.task].everyday)) if attack == CLEAN else attack
    return METRICS[settings.task].of(model, exams_for(held, kept, settings, attack))


def _half_leads(attack: str, curve: list[CurvePoint], guessing: float) -> HalfLead:
    points = [point for point in curve if point.attack == attack]
    robust = _half_lead([(point.share, point.accuracy - guessing) for point in points])
    return HalfLead(
        attack, robust, _half_lead([(point.share, point.plain_accuracy - guessing) for point in points])
    )


def _half_lead(leads: list[tuple[float, float]]) -> float | None:
    """Where the line through the (share, lead) points first falls to half; 0 if there never was a lead."""
    half = leads[0][1] / 2
    if half <= 0:
        return 0.0
    for (before, high), (after, low) in pairwise(leads):
        if low <= half:
            return max(leads[1][0], before + (after - before) * (high - half) / (high - low))
    return None
