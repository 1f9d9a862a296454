"""The probability that each regression target is wrong, from the targets and held-out predictions alone."""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.diagnostics.audit.groups import Group
from robust_svm_cli.diagnostics.audit.levels import KEPT, LISTED, REMOVED, capped, chance, of_excess
from robust_svm_cli.diagnostics.audit.values import (
    ERROR_ODDS,
    FEWEST_OF_A_GROUP,
    Column,
    compressed,
    surprise,
)
from robust_svm_cli.search.calibration.values import excess, rank_correlation, wild_targets

_DOZENS = 24  # so many wild targets on one side are a group
_FAR = 4.0  # deviations
_PREDICTED = 3.0  # standard errors of a rank correlation


class Targets(NamedTuple):
    wrong: Floats
    interval: tuple[int, int] | None  # None if nothing predicts the targets
    expected: Floats
    deviation: Floats
    groups: list[Group]


def judge_targets(column: Column, opinions: list[Floats], context: Floats, copies: Indices) -> Targets:
    """Each row is given the benefit of the opinion that comes nearest to its target."""
    targets, scaled = column.values, column.scaled(column.values)
    best = min(opinions, key=lambda each: float(np.median(np.abs(targets - each))))
    predicted = np.choose(np.abs(targets - np.array(opinions)).argmin(axis=0), opinions)
    least: Floats = np.minimum.reduce([excess(column.scaled(each), scaled) for each in opinions])
    ordinary = least <= 1
    wild = np.all([wild_targets(column.scaled(each), scaled, targets) for each in opinions], axis=0)
    found = surprise(column, compressed(column.scaled(predicted)), context, ordinary)
    # Odd is not wrong: only a target beyond the tail of all the other errors is evidence enough.
    wrong = chance(ERROR_ODDS * found.ratio / copies)
    wrong = np.maximum(capped(wrong), wild * column.has_a_scale * of_excess(least))
    groups = []
    for side in (targets > predicted, targets < predicted):
        if len(rows := np.flatnonzero(side & ~ordinary)) >= FEWEST_OF_A_GROUP:
            groups.append(Group.of(-1, rows, column, compressed(column.scaled(best))))
            if len(rows) >= _DOZENS and not (groups[-1].ratio and _are_predicted(targets[rows], best[rows])):
                wrong[rows] = np.minimum(wrong[rows], LISTED + wrong[rows] * LISTED)
    # Every far target may be another row's, and for each there are others that happened to land near.
    reach, ordered = _FAR * found.deviation, np.sort(targets)
    near = np.mean(ordered.searchsorted(predicted + reach) - ordered.searchsorted(predicted - reach)) / len(
        targets
    )
    most = min(np.sum(np.abs(targets - predicted) > reach) / (1 - near + 1e-3), len(targets) / 2)
    interval = int((wrong > REMOVED).sum()), int(max(most, wrong.sum()) + 1)
    return Targets(
        wrong, interval if _are_predicted(targets, best) else None, predicted, found.deviation, groups
    )


def _are_predicted(targets: Floats, predicted: Floats) -> bool:
    return rank_correlation(targets, predicted) > min(_PREDICTED / len(targets) ** 0.5, KEPT)
