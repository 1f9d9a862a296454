"""Columns that merely copy the label. With one of them, a model would confirm every label, right or wrong."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Mask, Numbers, is_sparse, to_dense
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.training.robust_scale import medians

# With fewer rows a column can match by chance.
_FEWEST_ROWS = 20
# A copy may have gaps and stale cells, as last year's league does: it matches this share of each class.
_OF_A_CLASS = 0.9
_SCREENED_ROWS = 100


class Leak(NamedTuple):
    column: int  # in the schema's `column_names`
    differs: Mask  # the rows in which it is no copy


def find_leaks(data: Dataset) -> list[Leak]:
    if data.targets is None or len(data.targets) < _FEWEST_ROWS:
        return []
    leaks = list((_copies_of_classes if data.classes else _copies_of_numbers)(data, data.targets))
    # If there is nothing else to go by, these are the user's features.
    return leaks if len(leaks) <= data.schema.sources.max() else []


def without(data: Dataset, leaks: list[Leak]) -> Dataset:
    """The columns become constant, so that the schema still fits."""
    if not leaks:
        return data
    features = data.features * ~np.isin(data.schema.sources, [leak.column for leak in leaks])
    if is_sparse(features):
        features = features.tocsr()
        features.eliminate_zeros()
    return replace(data, features=features)


def _copies_of_classes(data: Dataset, labels: Numbers) -> Iterator[Leak]:
    """Columns with one value for each class, and another for every other."""
    sizes = np.bincount(labels)
    runs = [run[:_SCREENED_ROWS] for run in np.split(np.argsort(labels, kind="stable"), sizes.cumsum()[:-1])]
    if len(runs) < 2 or not sizes.all():
        return
    first, second = (data.features[runs[code]] for code in np.argsort(sizes)[:-3:-1])
    telling = np.flatnonzero(medians(first) != medians(second))
    cells = to_dense(first[:, telling])
    telling = telling[(cells == medians(cells)).mean(axis=0) >= _OF_A_CLASS]
    for column in np.unique(data.schema.sources[telling]).tolist():
        own = np.flatnonzero(data.schema.sources[: data.schema.own_width] == column)
        cells = data.features[:, own]
        codes = np.array([medians(cells[run]) for run in runs])
        if len(np.unique(codes, axis=0)) < len(codes):
            continue
        used = codes.any(axis=0)  # of a text column's many features, few
        differs = (to_dense(cells[:, np.flatnonzero(used)]) != codes[:, used][labels]).any(axis=1)
        if (np.bincount(labels, differs) <= (1 - _OF_A_CLASS) * sizes).all():
            yield Leak(column, differs)


def _copies_of_numbers(data: Dataset, targets: Numbers) -> Iterator[Leak]:
    """Columns that rise, or fall, with the target in every row: its logarithm, say, or another unit."""
    order = np.argsort(targets)
    distinct = order[np.append(True, targets[order][1:] > targets[order][:-1])]
    if len(distinct) < _FEWEST_ROWS:
        return
    some = data.features[distinct[:: 1 + len(distinct) // _SCREENED_ROWS]]
    filled = np.flatnonzero((some != 0).sum(axis=0) > some.shape[0] / 2)
    for feature in filled[_are_monotone(to_dense(some[:, filled]))].tolist():
        if _are_monotone(to_dense(data.features[:, [feature]])[distinct]):
            yield Leak(int(data.schema.sources[feature]), np.zeros(len(targets), bool))


def _are_monotone(cells: Floats) -> Mask:
    """Rounding may leave some steps flat."""
    rises, falls = (cells[1:] > cells[:-1]).mean(axis=0), (cells[1:] < cells[:-1]).mean(axis=0)
    return (np.minimum(rises, falls) == 0) & (rises + falls > 0.5)
