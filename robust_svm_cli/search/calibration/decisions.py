"""From probabilities to predictions: the costs of errors, the threshold, and how well they do."""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Mask
from robust_svm_cli.errors import InputError, NoUsableFitError
from robust_svm_cli.model import metrics, voting
from robust_svm_cli.search.calibration.classes import Calibration
from robust_svm_cli.search.held_out import HeldOut
from robust_svm_cli.settings import Settings


class Rule(NamedTuple):
    """The prediction is the winner once each class has its calibrated gain and its tilt."""

    calibration: Calibration
    tilt: Floats
    positive: int
    threshold: float | None

    def chances(self, table: HeldOut) -> Floats:
        gains, sharpness, doubt, coupling = self.calibration
        return voting.probabilities(table.decisions + voting.pair_gains(gains), sharpness, doubt, coupling)

    def confusion(self, table: HeldOut) -> Floats:
        decisions = table.decisions + voting.pair_gains(self.calibration.gains + self.tilt)
        winners = voting.winners(decisions, table.classes, self.calibration.coupling)
        return metrics.confusion(table.targets, winners, table.classes, table.weights)

    def measure(self, table: HeldOut, metric: str) -> float:
        if metric == "auc":
            scores = table.decisions[:, 0] if table.classes == 2 else self.chances(table)
            return metrics.auc(table.targets, scores, table.weights)
        return metrics.of_confusion(metric, self.confusion(table), self.positive)


def rule_for(
    calibration: Calibration, table: HeldOut | None, totals: Floats, positive: int, settings: Settings
) -> Rule:
    """`totals` are the classes' weights in the population."""
    rule, threshold = Rule(calibration, np.zeros(len(totals)), positive, None), settings.threshold
    if (
        table
        and len(totals) == 2
        and not threshold
        and (settings.min_recall or settings.min_precision or settings.metric == "f1")
    ):
        threshold = _best_threshold(
            rule.chances(table)[:, positive], table.targets == positive, table.weights, settings
        )
    if not table and (settings.min_recall or settings.min_precision):
        raise InputError("The rows are too few to choose a threshold on held-out ones. Give --threshold.")
    if threshold:
        tilt = voting.threshold_tilt(threshold, positive, calibration.sharpness, calibration.doubt)
        return rule._replace(tilt=tilt, threshold=threshold)
    if settings.class_weight and not settings.scale:  # the weighted fit's own boundary, as in LIBSVM
        return rule._replace(tilt=-calibration.gains)
    costs = (
        np.array(settings.class_weight) if isinstance(settings.class_weight, tuple) else np.ones(len(totals))
    )
    if settings.class_weight == "balanced" or (
        settings.metric == "balanced-accuracy" and not settings.class_weight
    ):
        costs = 1 / totals
    return rule._replace(tilt=np.log(costs / costs.max()) / (2 * calibration.sharpness))


def _best_threshold(chances: Floats, is_positive: Mask, weights: Floats, settings: Settings) -> float:
    """Given one least value, the other is made as large as it can be. Otherwise F1 is."""
    levels, rank = np.unique(-chances, return_inverse=True)
    found, listed = (np.bincount(rank, each).cumsum() for each in (weights * is_positive, weights))
    recall, precision = found / (found[-1] or 1), found / listed
    allowed = (recall >= (settings.min_recall or 0) - 1e-9) & (
        precision >= (settings.min_precision or 0) - 1e-9
    )
    if not allowed.any():
        best = precision[recall >= (settings.min_recall or 0) - 1e-9].max(initial=0)
        raise NoUsableFitError(
            f"No threshold meets --min-precision {settings.min_precision} on held-out rows: "
            f"the most is {best:.3f}. Try a lower value."
        )
    gain = found / (found[-1] + listed)
    if bool(settings.min_recall) != bool(settings.min_precision):
        gain = precision if settings.min_recall else recall
    last = int(np.where(allowed, gain, -1).argmax())
    return float(-np.append(levels, 0)[last : last + 2].mean())
