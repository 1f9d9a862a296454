"""How surprising each number is, given the rest of its row. No label is needed."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit import expectations
from robust_svm_cli.diagnostics.audit.far_rows import far_rows, odd_as_a_whole
from robust_svm_cli.diagnostics.audit.groups import Group, are_a_class, are_grouped, groups_in
from robust_svm_cli.diagnostics.audit.levels import KEPT, LISTED, REMOVED, capped, chance, of_excess
from robust_svm_cli.diagnostics.audit.table import Numeric, rare_categories
from robust_svm_cli.diagnostics.audit.values import (
    ERROR_ODDS,
    FEWEST_OF_A_GROUP,
    Column,
    compressed,
    surprise,
)
from robust_svm_cli.parallel import share
from robust_svm_cli.search.calibration.values import excess
from robust_svm_cli.training.prepare import TrainingSet

# With more columns of numbers, lines alone predict them well, and an SVR for each would take too long.
_MOST_SVRS = 20
_UNKNOWN_TAIL = 30  # times as far out, in a mostly constant column, is as odd
# An error is odd this far beyond the tail of the others, unless more than this share of them are beyond it.
_ODD, _FEW = 1.5, 0.01
_ALIKE = 0.25  # far values differ by less than this share, if they have one cause


class Cell(NamedTuple):
    row: int
    feature: int
    value: float
    expected: float
    deviation: float
    suspicion: float
    is_wild: bool


class Cells(NamedTuple):
    suspicion: Floats  # for each row, that one of its cells is wrong
    by_row: dict[int, list[Cell]]  # the likeliest first
    groups: list[Group]


def judge_cells(data: Dataset, sample: TrainingSet, table: Numeric) -> Cells:
    size, judged = len(sample.origin), np.flatnonzero(table.is_number).tolist()
    if not judged or size < 2 * FEWEST_OF_A_GROUP:
        return Cells(np.zeros(size), {}, [])
    labels = data.targets if data.classes else None
    linear = expectations.by_lines(table.scaled, table.is_number)
    lines, doubts, without_twin, _ = linear
    strengths = expectations.relations(table.scaled, data.schema.sources[table.features])
    # An error that recurs in equal rows happened once.
    prior = ERROR_ODDS / len(judged) / np.bincount(sample.origin)[sample.origin]

    def judge(at: int) -> tuple[Floats, list[Cell], list[Group], Floats]:
        column, feature = table.column(at), int(table.features[at])
        scaled = np.nan_to_num(column.scaled(column.values))
        tail = excess(np.zeros(size), scaled) * column.has_a_scale
        beyond, wildness = _beyond_the_tail(column, scaled, tail, lines[:, at])
        if are_a_class(np.flatnonzero(beyond > 1), labels):
            beyond = wildness = np.zeros(size)
        wild = wildness > 1
        usual = column.places[column.known & ~wild]
        expected = compressed(lines[:, at]).clip(usual.min(), usual.max())
        groups = groups_in(column, expected, feature, labels)
        grouped = are_grouped(groups, size)
        ordinary, wild = column.known & ~wild & ~grouped, wild & ~grouped
        context, weights = expectations.related(table.scaled, strengths[at])
        if len(judged) <= _MOST_SVRS:
            expected += expectations.by_svr(sample, context * weights, column.places - expected, ordinary)
        found = surprise(
            column, expected := expected.clip(usual.min(), usual.max()), context, ordinary, doubts[:, at]
        )
        odd = np.maximum(chance(prior * found.ratio * ~wild), _oddness(column, expected))
        if at in without_twin:
            other = compressed(without_twin[at]).clip(usual.min(), usual.max())
            is_hidden = (again := _oddness(column, other)) > np.maximum(odd, LISTED)
            expected, odd = np.where(is_hidden, other, expected), np.where(is_hidden, again, odd)
        odd = np.maximum(odd, capped(of_excess(beyond)))
        chances = np.maximum(odd, of_excess(wildness))
        for group in groups:
            chances[group.rows] = max(KEPT - len(group.rows) / size, LISTED)
        rows = np.flatnonzero(chances > LISTED / len(judged))
        parts = column.values, column.restored(expected), found.deviation, chances, wild
        entries = zip(rows.tolist(), *(part[rows].tolist() for part in parts), strict=True)
        return (
            chances,
            [Cell(row, feature, *rest) for row, *rest in entries],
            groups,
            tail * (not column.is_mostly_constant),
        )

    chances, cells, groups, tails = zip(*share(judge, judged), strict=True)
    everyone, by_row = [group for own in groups for group in own], dict[int, list[Cell]]()
    # A wild cell spoils what is expected of the others in its row.
    for cell in sorted((cell for own in cells for cell in own), key=lambda c: (not c.is_wild, -c.suspicion)):
        if (own := by_row.setdefault(cell.row, [])) and own[0].is_wild and not cell.is_wild:
            continue
        own.append(cell)
    # Odd is not wrong: only a value that nothing else in its column comes near is evidence enough.
    suspicion = capped(
        1 - np.prod(1 - np.array(chances), axis=0) * (1 - odd_as_a_whole(table, lines, labels))
    )
    for row, own in by_row.items():
        if own[0].is_wild:
            suspicion[row] = max(suspicion[row], 1 - np.prod([1 - cell.suspicion for cell in own]))
        elif len(rivals := [cell for cell in own if cell.suspicion > LISTED]) > 1:
            places = table.features.searchsorted([cell.feature for cell in rivals])
            errors = np.array([cell.value - cell.expected for cell in rivals]) / table.spread[places]
            by_row[row] = list(compress(rivals, ~linear.echoes(row, table.scaled, places, errors)))
    far = far_rows(table, np.transpose(tails), labels)
    suspicion[far.rows] = far.chances
    for row, wrong, columns in zip(far.rows.tolist(), far.chances.tolist(), far.columns, strict=True):
        parts = table.features, table.values[row], table.center, table.spread
        by_row[row] = [
            Cell(row, feature, value, center, spread, wrong, is_wild=True)
            for feature, value, center, spread in zip(
                *(part[columns].tolist() for part in parts), strict=True
            )
        ]
    for rows in rare_categories(data).values():  # a new kind of thing may have any size
        suspicion[rows] = suspicion[rows].clip(max=REMOVED)
    return Cells(suspicion, by_row, everyone)


def _oddness(column: Column, expected: Floats) -> Floats:
    """No formula fits the far tail of real errors, so they are also set against one another."""
    multiples = excess(
        *(np.where(column.known, 2 * np.sinh(each / 2), 0) for each in (expected, column.places))
    )
    is_telling = np.mean(multiples > 1) < _FEW and not column.is_mostly_constant
    return is_telling * KEPT * of_excess(multiples / _ODD)


def _beyond_the_tail(column: Column, scaled: Floats, beyond: Floats, line: Floats) -> tuple[Floats, Floats]:
    """How far each value is beyond the tails of its column and of the line's errors, as a multiple of them.

    The second is the same across a gap, and 0 among a crowd of like values.
    """
    wildness = np.zeros(len(scaled))
    if column.is_mostly_constant:  # its spread rests on few values, and its tail is unknown
        return np.minimum(beyond, excess(line, scaled)) / _UNKNOWN_TAIL, wildness
    if (far := beyond > 1).any():
        beyond = np.minimum(beyond, excess(line, scaled))
    for side in (scaled, -scaled):
        # A tail goes on for as long as no value is twice the last.
        ordered = np.r_[side[~far].max(initial=1), np.sort(side[far & (side > 0)]), np.inf]
        last = np.argmax(ordered[1:] > 2 * ordered[:-1])
        across = ordered[last + 1 : -1]
        alike = across.searchsorted(across * (1 + _ALIKE)) - across.searchsorted(across * (1 - _ALIKE))
        if 2 * np.sum(alike >= FEWEST_OF_A_GROUP) < len(across):
            wildness = np.maximum(wildness, np.minimum(beyond, side / (3 * ordered[last])))
    return beyond, wildness
