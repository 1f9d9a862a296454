"""Values of one column that lie apart together, and so have one cause, if they are wrong at all."""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Numbers
from robust_svm_cli.diagnostics.audit.values import FEWEST_OF_A_GROUP, Column

# A larger share of the rows is a part of the population, unless it looks like a heap of zeros or a unit.
SMALL = 0.1
# A group lies beyond a gap this many times as wide as the outermost twentieth of the other values.
_GAP, _EDGE = 2.5, 20
# Two units differ by at least this factor, and in one unit a group's errors are at most this many usual ones.
_UNIT = 1.8


class Group(NamedTuple):
    feature: int  # -1 for the target
    rows: Indices
    low: float
    high: float
    ratio: float | None  # to the expected values, if that one ratio explains the group

    @classmethod
    def of(cls, feature: int, rows: Indices, column: Column, expected: Floats) -> Group:
        """`expected` is compressed."""
        own = column.values[rows]
        with np.errstate(all="ignore"):  # what is no positive amount is infinitely far off
            logs = np.nan_to_num(np.log(column.values / column.restored(expected)), nan=np.inf)
            shift = np.median(logs[rows])
            noise = np.median(np.abs(np.delete(logs, rows)[np.delete(column.known, rows)]))
            fits = np.median(np.abs(logs[rows] - shift)) <= _UNIT * noise + np.log(_UNIT) / _EDGE
        is_unit = (
            fits
            and noise < 1
            and len(np.unique(own)) >= FEWEST_OF_A_GROUP
            and np.log(_UNIT) + _GAP * noise < abs(shift) < _EDGE
        )
        return cls(
            feature, rows, float(own.min()), float(own.max()), float(np.exp(shift)) if is_unit else None
        )


def groups_in(column: Column, expected: Floats, feature: int, labels: Numbers | None) -> list[Group]:
    """Those that neither the other columns nor a class explain."""
    if column.is_mostly_constant:
        return []
    groups = [Group.of(feature, rows, column, expected) for rows in _apart(column)]
    if not groups and np.nanmin(column.values) > _EDGE * column.step * column.spread:
        # A second unit may overlap the first, and show only against the expected values.
        ratios = Column(np.log(column.values / column.restored(expected)), 0.0, 1.0)
        groups = [g for rows in _apart(ratios) if (g := Group.of(feature, rows, column, expected)).ratio]

    def is_explained(rows: Indices) -> bool:
        errors, deviations = np.abs(column.places - expected)[rows], np.abs(column.places[rows])
        return are_a_class(rows, labels) or bool(2 * np.median(errors) < np.median(deviations))

    return [
        group
        for group in groups
        if (
            len(group.rows) <= SMALL * len(expected)
            or group.low == group.high == 0
            or (group.ratio and 3 * len(group.rows) < len(expected))
        )
        and not is_explained(group.rows)
    ]


def are_a_class(rows: Indices, labels: Numbers | None) -> bool:
    """Whether most of them are most of one class."""
    if labels is None or not rows.size:
        return False
    counts = np.bincount(labels[rows])
    return bool(2 * counts.max() > max(len(rows), int(np.sum(labels == counts.argmax()))))


def _apart(column: Column) -> list[Indices]:
    """The rows beyond a gap, at either end. A few stragglers may lie in the gap."""
    found = list[Indices]()
    for scaled in (column.scaled(column.values), -column.scaled(column.values)):
        size = len(ordered := np.sort(scaled[column.known]))
        first = np.arange(size // 2 + 1, size - FEWEST_OF_A_GROUP + 1)
        last = first - 1 - (size - first) // (2 * FEWEST_OF_A_GROUP)
        edge = ordered[last] - ordered[(last - max(2 * FEWEST_OF_A_GROUP, size // _EDGE)).clip(min=0)]
        # Neither rounding nor a tie makes a gap, and nor does less than half a spread.
        least = np.maximum(_GAP * np.maximum(edge, 2 * column.step), 0.5)
        if (is_apart := (edge > 0) & (ordered[first] - ordered[last] > least)).any():
            found.append(np.flatnonzero(scaled >= ordered[first[is_apart][0]]))
    return found


def are_grouped(groups: list[Group], size: int) -> Mask:
    grouped = np.zeros(size, bool)
    for group in groups:
        grouped[group.rows] = True
    return grouped
