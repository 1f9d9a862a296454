"""What a row's copies and its nearest rows say about its label."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, is_sparse
from robust_svm_cli.kernels.functions import Laplace
from robust_svm_cli.parallel import share, spans
from robust_svm_cli.training.prepare import TrainingSet

NEAREST = 4
_MOST_PAIRS = 100_000_000  # beyond this, the nearest are sought among some of the rows
# A further vote for a label makes it this many times likelier.
_VOTE = 10.0


def nearest(sample: TrainingSet, rows: Indices) -> Indices:
    """For each of the user's `rows`, the `NEAREST` others, with the nearest first. Copies count."""
    size, merged = len(sample.origin), sample.origin
    others = np.lexsort((merged, sample.row_hash[merged]))[:: 1 + len(rows) * size // _MOST_PAIRS]
    vectors, kernel = sample.features[merged[others]], Laplace()
    vectors, sizes = vectors.astype(np.float32), kernel.sizes(vectors)

    def search(span: slice) -> Indices:
        distances = kernel.distances(sample.features[merged[rows[span]]].astype(np.float32), vectors, sizes)
        distances[rows[span, None] == others], found = np.inf, []
        for _ in range(NEAREST):
            found.append(distances.argmin(axis=1))
            distances[np.arange(len(distances)), found[-1]] = np.inf
        return others[np.column_stack(found)]

    return np.vstack(
        [np.empty((0, NEAREST), np.intp), *share(search, spans(len(rows), 2**20 // len(others)))]
    )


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
