"""A table of held-out scores gives a model its calibration, its rule for predicting and its validation."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Matrix
from robust_svm_cli.model import metrics, voting
from robust_svm_cli.model.model import Model, Validation
from robust_svm_cli.search.calibration import values
from robust_svm_cli.search.calibration.classes import Calibration, calibrate
from robust_svm_cli.search.calibration.decisions import Rule, rule_for
from robust_svm_cli.search.calibration.intervals import intervals_for
from robust_svm_cli.search.held_out import HeldOut
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.prepare import TrainingSet, scaled_targets

# Below this share of the rows, accuracy says little about a class.
_VERY_RARE = 0.1


class Evidence(NamedTuple):
    table: HeldOut
    familiar: HeldOut | None  # of copies of training rows, if the model is to serve those too
    beats_guessing: bool
    scheme: str

    @property
    def both(self) -> HeldOut:
        return self.table.joined(self.familiar) if self.familiar else self.table


def with_probabilities(model: Model, sample: TrainingSet, evidence: Evidence | None) -> Model:
    """Without evidence, as with too few rows for folds, they rest on priors."""
    totals, positive = np.bincount(sample.targets, sample.population).astype(float), model.positive
    rule = _rule(evidence.both if evidence else None, totals, sample.class_factors, positive, model.settings)
    gains, sharpness, doubt, coupling = rule.calibration
    model = replace(
        model.shifted(gains), sharpness=sharpness, doubt=doubt, coupling=coupling, threshold=rule.threshold
    )
    if evidence is None:
        return model.tilted(rule.tilt)
    table, familiar = evidence.table, evidence.familiar
    metric, counts = _metric(table, model.settings), rule.confusion(table)
    guesses, sizes = np.zeros(counts.shape), counts.sum(axis=1)
    guesses[:, positive if metric == "f1" and sample.classes == 2 else sizes.argmax()] = sizes
    baseline = 0.5 if metric == "auc" else metrics.of_confusion(metric, guesses, positive)
    found = Validation(
        metric, rule.measure(table, metric), baseline, evidence.beats_guessing, evidence.scheme
    )
    if familiar:
        found = replace(found, familiar_score=rule.measure(familiar, metric))
    if rule.threshold:
        each = metrics.class_scores(counts)
        found = replace(
            found, recall=float(each["recall"][positive]), precision=float(each["precision"][positive])
        )
    usual = model.baseline and replace(model.baseline, outcomes=counts.sum(axis=0) / counts.sum())
    return replace(model.tilted(rule.tilt), validation=found, baseline=usual)


def unbiased(model: Model, sample: TrainingSet, evidence: Evidence, features: Matrix) -> Model:
    """`features` are those of the table's rows."""
    settings = model.settings
    center = sample.target_center
    spread = sample.target_spread
    table = evidence.table
    line = values.line_for(evidence.both, settings)
    model = replace(
        model,
        expansion=model.expansion.stretched(line.slope, line.offset * spread + (1 - line.slope) * center),
    )
    # Below its targets a bounded kernel only overshoots. A line may go on, though not from a count's 0.
    if settings.scale and ((lowest := float(sample.given.min())) == 0 or settings.bounded):
        model, line = replace(model, lowest=lowest), line._replace(lowest=(lowest - center) / spread)
    wild = values.are_wild(table, settings)
    sizes = table.weights * (np.abs(table.given) / (np.abs(table.given).max() or 1))
    # A code stands in the table as an absurd target, but here it counts as the number that it is.
    as_given = table._replace(targets=scaled_targets(table.given, center, spread))
    found = Validation(
        "R^2 without wild targets",
        line.r2(table, wild),
        0.0,
        evidence.beats_guessing,
        evidence.scheme,
        set_aside=round(float(table.weights @ wild)),
        set_aside_share=float(sizes @ wild / (sizes.sum() or 1)),
        score_with_wild=line.r2(as_given, np.zeros(len(wild), bool)),
    )
    if familiar := evidence.familiar:
        found = replace(found, familiar_score=line.r2(familiar, values.are_wild(familiar, settings)))
    predicted = center + spread * (line.slope * table.decisions[:, 0] + line.offset).clip(line.lowest)
    cuts = center + spread * np.array([-1.0, 1.0])
    outcomes = np.bincount(cuts.searchsorted(predicted), table.weights, 3) / table.weights.sum()
    return replace(
        model,
        validation=found,
        baseline=model.baseline and replace(model.baseline, outcomes=outcomes, outcome_cuts=cuts),
        intervals=intervals_for(features, predicted, table.given - predicted, table.weights),
    )


def metric_of(table: HeldOut, settings: Settings, positive: int) -> float:
    """What would be printed for the model that this table is of."""
    if not table.classes:
        return values.line_for(table, settings).r2(table, values.are_wild(table, settings))
    totals = np.bincount(table.targets, table.weights, table.classes) + 1e-9
    rule = _rule(
        table, totals, table.factors, positive, replace(settings, min_recall=None, min_precision=None)
    )
    return rule.measure(table, _metric(table, settings))


def _rule(table: HeldOut | None, totals: Floats, factors: Floats, positive: int, settings: Settings) -> Rule:
    calibration = Calibration.of(voting.USUAL_SLOPE, -np.log(factors), 0.0)
    if table:
        calibration = calibrate(table, may_shift=settings.scale or bool(settings.class_weight))
        if settings.scale and table.classes > 2:  # without scaling the pairs vote, as in LIBSVM
            calibration = calibration._replace(coupling=float(calibration.sharpness[0]))
    return rule_for(calibration, table, totals, positive, settings)


def _metric(table: HeldOut, settings: Settings) -> str:
    rarest = np.bincount(table.targets, table.weights, table.classes).min() / table.weights.sum()
    return settings.metric or ("auc" if table.classes == 2 and rarest < _VERY_RARE else "accuracy")
