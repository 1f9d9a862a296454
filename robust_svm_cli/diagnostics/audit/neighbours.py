"""What a row's copies and its nearest rows say about its label."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, is_sparse
from robust_svm_cli.kernels import neighbours
from robust_svm_cli.kernels.functions import Laplace
from robust_svm_cli.training.prepare import TrainingSet

NEAREST = 4
_MOST_PAIRS = 100_000_000  # beyond this, the nearest are sought among some of the rows
# A further vote for a label makes it this many times likelier.
_VOTE = 10.0


def nearest(sample: TrainingSet, rows: Indices) -> Indices:
    """For each of the user's `rows`, the `NEAREST` others, with the nearest first. Copies count."""
    size, merged = len(sample.origin), sample.origin
    others = np.lexsort((merged, sample.row_hash[merged]))[:: 1 + len(rows) * size // _MOST_PAIRS]
    own, among = (sample.features[merged[each]].astype(np.float32) for each in (rows, others))
    found = others[neighbours.nearest(Laplace(), own, among, min(NEAREST + 1, len(others)))[0]]
    itself_last = np.argsort(found == rows[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, itself_last[:, :-1], axis=1)


def outvoted(sample: TrainingSet, labels: Indices, chances: Floats) -> tuple[Indices, Floats]:
    """The rows of items that have several labels, and the chance that another of those is the right one.

    Equal rows are one item if they have values that no other row has, which chance cannot explain.
    """
    _, firsts, item, kinds = np.unique(sample.row_hash, True, True, True)
    if not (mixed := np.flatnonzero(kinds > 1)).size:
        return mixed, np.zeros(0)
    features = sample.features[firsts]
    values, counts = np.unique(features.data if is_sparse(features) else features, return_counts=True)
    own = sample.features[firsts[mixed]]
    if is_sparse(own):
        own.data = 1.0 * (counts[values.searchsorted(own.data)] == 1)
    items = mixed[(own if is_sparse(own) else counts[values.searchsorted(own)] == 1).sum(axis=1) > 1]
    rows = np.flatnonzero(np.isin(item[sample.origin], items))
    merged = sample.origin[rows]
    support, most = np.zeros(len(sample)), np.zeros(len(firsts))
    np.maximum.at(most, item, sample.counts)
    support[merged] = (chances[rows, labels[rows]] + 1e-3) * _VOTE ** (sample.counts - most[item])[merged]
    return rows, 1 - support[merged] / np.bincount(item, support)[item[merged]]
