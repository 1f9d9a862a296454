"""How surprising each number is, given the rest of its row. No label is needed."""

from collections.abc import Iterator
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Numbers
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


class _Judged(NamedTuple):
    """One column."""

    chances: Floats  # that each of its cells is wrong
    cells: list[Cell]  # those worth naming
    groups: list[Group]
    tail: Floats  # each value, as a multiple of how far the column's tail would go


def judge_cells(data: Dataset, sample: TrainingSet, table: Numeric) -> Cells:
    size, count = len(sample.origin), int(table.is_number.sum())
    if not count or size < 2 * FEWEST_OF_A_GROUP:
        return Cells(np.zeros(size), {}, [])
    labels = data.targets if data.classes else None
    columns, cells, expected = list[_Judged](), list[Cell](), []
    for panel in table.panels():
        lines = expectations.by_lines(panel.scaled, panel.is_number)
        strengths = expectations.relations(panel.scaled, data.schema.sources[panel.features])
        judge = partial(_judge_column, panel, lines, strengths, sample, labels, count)
        judged = share(judge, np.flatnonzero(panel.is_number).tolist())
        columns += judged
        cells += _without_echoes([cell for column in judged for cell in column.cells], panel, lines)
        expected.append(lines.expected)
    by_row = _by_row(cells)
    right = np.prod([1 - column.chances for column in columns], axis=0)
    # Odd is not wrong: only a value that nothing else in its column comes near is evidence enough.
    suspicion = capped(1 - right * (1 - odd_as_a_whole(table, np.hstack(expected), labels)))
    for row, own in by_row.items():
        if own[0].is_wild:
            suspicion[row] = max(suspicion[row], 1 - np.prod([1 - cell.suspicion for cell in own]))
    for row, wrong, furthest in far_rows(table, np.column_stack([each.tail for each in columns]), labels):
        suspicion[row] = wrong
        parts = table.features, table.values[row], table.center, table.spread
        entries = zip(*(part[furthest].tolist() for part in parts), strict=True)
        by_row[row] = [
            Cell(row, feature, value, center, spread, wrong, is_wild=True)
            for feature, value, center, spread in entries
        ]
    for rows in rare_categories(data).values():  # a new kind of thing may have any size
        suspicion[rows] = suspicion[rows].clip(max=REMOVED)
    return Cells(suspicion, by_row, [group for column in columns for group in column.groups])


def _judge_column(
    table: Numeric,
    lines: expectations.Lines,
    strengths: Floats,
    sample: TrainingSet,
    labels: Numbers | None,
    count: int,
    at: int,
) -> _Judged:
    """`count` is that of the columns of numbers in all panels."""
    column, feature, line = table.column(at), int(table.features[at]), lines.expected[:, at]
    scaled, size = np.nan_to_num(column.scaled(column.values)), len(line)
    tail = excess(np.zeros(size), scaled) * column.has_a_scale
    beyond, wildness = _beyond_the_tail(column, scaled, tail, line)
    if are_a_class(np.flatnonzero(beyond > 1), labels):
        beyond = wildness = np.zeros(size)
    usual = column.places[column.known & (wildness <= 1)]
    ends = usual.min(), usual.max()
    expected = compressed(line).clip(*ends)
    groups = groups_in(column, expected, feature, labels)
    ungrouped = ~are_grouped(groups, size)
    ordinary, wild = column.known & ungrouped & (wildness <= 1), ungrouped & (wildness > 1)
    context, weights = expectations.related(table.scaled, strengths[at])
    if count <= _MOST_SVRS:
        rest = expectations.by_svr(sample, context * weights, column.places - expected, ordinary)
        expected = (expected + rest).clip(*ends)
    found = surprise(column, expected, context, ordinary, lines.doubts[:, at])
    # An error that recurs in equal rows happened once.
    prior = ERROR_ODDS / count / sample.copies
    odd = np.maximum(chance(prior * found.ratio * ~wild), _oddness(column, expected))
    if at in lines.without_twin:
        other = compressed(lines.without_twin[at]).clip(*ends)
        is_hidden = (again := _oddness(column, other)) > np.maximum(odd, LISTED)
        expected, odd = np.where(is_hidden, other, expected), np.where(is_hidden, again, odd)
    chances = np.max([odd, capped(of_excess(beyond)), of_excess(wildness)], axis=0)
    for group in groups:
        chances[group.rows] = max(KEPT - len(group.rows) / size, LISTED)
    rows = np.flatnonzero(chances > LISTED / count)
    parts = column.values, column.restored(expected), found.deviation, chances, wild
    entries = zip(rows.tolist(), *(part[rows].tolist() for part in parts), strict=True)
    cells = [Cell(row, feature, *entry) for row, *entry in entries]
    return _Judged(chances, cells, groups, tail * (not column.is_mostly_constant))


def _by_row(cells: list[Cell]) -> dict[int, list[Cell]]:
    """The likeliest first. Beside a wild cell, only wild ones are named."""
    by_row = dict[int, list[Cell]]()
    for cell in sorted(cells, key=lambda cell: (not cell.is_wild, -cell.suspicion)):
        own = by_row.setdefault(cell.row, [])
        if cell.is_wild or not (own and own[0].is_wild):
            own.append(cell)
    return by_row


def _without_echoes(cells: list[Cell], table: Numeric, lines: expectations.Lines) -> Iterator[Cell]:
    """A wrong cell spoils what is expected of the others in its row, so those are not named."""
    for row, own in _by_row(cells).items():
        if not own[0].is_wild and len(rivals := [cell for cell in own if cell.suspicion > LISTED]) > 1:
            places = table.features.searchsorted([cell.feature for cell in rivals])
            errors = np.array([cell.value - cell.expected for cell in rivals]) / table.spread[places]
            yield from compress(rivals, ~lines.echoes(row, table.scaled, places, errors))
        else:
            yield from own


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
