"""Rows that are off in most of their numbers. Their cells bear one another out, so no single one shows."""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Numbers
from robust_svm_cli.diagnostics.audit.groups import are_a_class
from robust_svm_cli.diagnostics.audit.levels import KEPT, capped, of_excess
from robust_svm_cli.diagnostics.audit.table import Numeric
from robust_svm_cli.diagnostics.audit.values import FEWEST_OF_A_GROUP, Column
from robust_svm_cli.search.calibration.values import excess

FEWEST_NUMBERS = 3
# Of the way to the end of its column's tail, a row's median cell seldom goes further on public tables.
_USUAL = 0.6
_NEAR = 3.0  # spreads, by which like rows differ in their median cell
_BEYOND_ANY_SIZE = 2.0  # tails on a logarithmic scale
_COMPARED = 200  # far rows, among which a group shows


class FarRow(NamedTuple):
    row: int
    chance: float  # that it is wrong
    furthest: Indices  # the table's columns in which it is furthest out


def far_rows(table: Numeric, tails: Floats, labels: Numbers | None) -> list[FarRow]:
    """`tails` has each number as a multiple of how far its column's tail would go."""
    numbers, typical = np.flatnonzero(table.is_number), np.quantile(tails, 0.5, axis=1, method="lower")
    rows = np.flatnonzero((typical > _USUAL) & (len(numbers) >= FEWEST_NUMBERS))
    if not rows.size or _are_of_a_kind(table, rows, labels):
        return []
    chances, own = of_excess(typical[rows] / _USUAL), np.nan_to_num(table.scaled[np.ix_(rows, numbers)])
    # What is merely large is large in every way, and its ratios to the others are no surprise.
    ratios = [_by_ratio(table.column(at))[rows] for at in numbers.tolist()]
    is_a_size = np.max(ratios, axis=0) <= _BEYOND_ANY_SIZE
    near = sum(np.median(np.abs(own - other), axis=1) < _NEAR for other in own[:: 1 + len(own) // _COMPARED])
    chances = np.where(
        near >= FEWEST_OF_A_GROUP, KEPT * chances, np.where(is_a_size, capped(chances), chances)
    )
    furthest = [np.argsort(-own, kind="stable")[:FEWEST_NUMBERS] for own in tails[rows]]
    columns = [numbers[at[tails[row, at] > _USUAL]] for row, at in zip(rows, furthest, strict=True)]
    return list(map(FarRow, rows.tolist(), chances.tolist(), columns, strict=True))


def odd_as_a_whole(table: Numeric, lines: Floats, labels: Numbers | None) -> Floats:
    """Many far rows can pass for a heavy tail, so each median cell is also set against what is expected."""
    errors = np.fmin(np.abs(table.scaled - lines), np.abs(table.scaled))[:, table.is_number]
    typical = np.quantile(np.nan_to_num(errors), 0.5, axis=1, method="lower")
    chances = of_excess(typical / _NEAR) * (errors.shape[1] > 1)
    return chances * (not are_a_class(np.flatnonzero(chances), labels))


def _are_of_a_kind(table: Numeric, rows: Indices, labels: Numbers | None) -> bool:
    """Whether a class or a category explains them."""
    flags = table.values[:, ~table.is_number] != table.center[~table.is_number]
    return are_a_class(rows, labels) or any(are_a_class(rows, flag.astype(np.intp)) for flag in flags.T)


def _by_ratio(column: Column) -> Floats:
    """How far beyond its tail each value is, on a logarithmic scale if the column has amounts."""
    scaled = column.scaled(column.values)
    if np.nanmin(column.values) >= 0:
        with np.errstate(all="ignore"):
            scaled = np.log(column.values / np.median(column.values[column.values > 0]))
    return excess(np.zeros(len(scaled)), np.nan_to_num(scaled, posinf=0, neginf=0))
