"""Which correction each kind of model gets, and from which held-out scores."""

from typing import Any

import numpy as np

from robust_svm_cli.model import voting
from robust_svm_cli.model.model import Model
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.calibration import classes, normality, values
from robust_svm_cli.search.cross_validation import hold_out
from robust_svm_cli.search.grid import Search
from robust_svm_cli.search.halving import Selection
from robust_svm_cli.search.rung import Rung
from robust_svm_cli.search.scoring import RARE, ValueJudge
from robust_svm_cli.search.subsample import pool_of
from robust_svm_cli.training.fit import Fitted
from robust_svm_cli.training.prepare import TrainingSet

# Held-out values may call for a line this much steeper than fitted ones, which have seen the targets.
_STEEPER = 1.25


def _with_probabilities(
    model: Model,
    sample: TrainingSet,
    fitted: Fitted,
    selection: Selection,
    search: Search,
    progress: Progress,
) -> Model:
    settings, rung, totals = model.settings, selection.rung, np.bincount(sample.targets, sample.population)
    saw_all = selection.classes == sample.classes
    # A nu-SVM gives both classes of a pair the same mass, so uneven ones need offsets.
    uneven = rung is not None and (model.balanced or totals.min() < RARE * totals.max())
    if rung and saw_all and fitted.params == selection.best:
        model = classes.calibrated(model, _winners_scores(rung))
    elif settings.proba or settings.threshold or saw_all or uneven:
        pool = pool_of(sample, search.folds, search.validation, len(sample), sample.classes)
        folds, margins = pool.folds[: 1 + classes.ENOUGH_ROWS * len(pool.folds) // len(sample)], None
        if folds:
            label = "Calibrating probabilities"
            held = hold_out(pool.sample, [fitted.params], settings, folds, progress, label, as_margins=True)
            margins = held.decisions[0]
        if margins is None:
            model = classes.by_prior(model, sample.class_factors, _winners_scores(rung) if rung else None)
        else:
            model = classes.calibrated(
                model, classes.Scores.of(pool.sample, held.rows, held.weights, margins)
            )
    if model.sharpness is None:
        return model
    if settings.threshold:
        return model.with_threshold(settings.threshold)
    if settings.class_weight and settings.scale:  # the class with the least expected cost
        costs = 1 / totals if settings.class_weight == "balanced" else np.array(settings.class_weight)
        return model.tilted(np.log(costs / costs.max()) / (2 * model.sharpness))
    return model


def _winners_scores(rung: Rung) -> classes.Scores:
    margins = voting.margins(rung.decisions[rung.order[0]], rung.sample.classes)
    scores = classes.Scores.of(rung.sample, rung.rows, rung.held, margins)
    return scores._replace(factors=rung.factors[rung.order[0]])


def _unbiased(model: Model, sample: TrainingSet, _: Fitted, selection: Selection, *__: Any) -> Model:
    if (rung := selection.rung) is None or not model.settings.scale or not isinstance(rung.judge, ValueJudge):
        return model
    judge, rows, center = rung.judge, rung.sample.features[rung.rows], sample.target_center
    own = model.expansion.evaluator()(selection.pieces.apply(rows) if selection.pieces else rows)
    both = (np.hstack([rung.decisions[rung.order[0]], own]).T - center) / sample.target_spread
    slopes, offsets = values.fit_lines(both, judge.targets, judge.trusted)
    # A fold that lacks part of a small group falls short of it, where the whole fit does not.
    slope = min(slopes[0], max(1.0, _STEEPER * slopes[1]))
    offset = offsets[0] + (slopes[0] - slope) * np.average(both[0], weights=judge.trusted)
    return values.unbiased(model, slope, offset * sample.target_spread + (1 - slope) * center)


def _fenced(model: Model, sample: TrainingSet, fitted: Fitted, *_: Any) -> Model:
    return normality.with_fence(model, sample, fitted)


PUBLISH: dict[str, Any] = {"classes": _with_probabilities, "number": _unbiased, "none": _fenced}
