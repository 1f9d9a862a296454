"""The nearest rows, by a kernel's distance."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse
from robust_svm_cli.kernels.functions import Radial
from robust_svm_cli.parallel import share, spans


def nearest(kernel: Radial, rows: Matrix, others: Matrix, count: int) -> tuple[Indices, Floats]:
    """For each row, the positions of the `count` nearest `others` and their distances, the nearest first."""
    sizes, shape = kernel.sizes(others), (rows.shape[0], count)
    if not is_sparse(others):  # every piece reads them column by column
        others = np.asfortranarray(others)
    positions, distances = np.empty(shape, np.intp), np.empty(shape)

    def search(span: slice) -> None:
        every = kernel.distances(rows[span], others, sizes)
        found = np.argpartition(every, count - 1, axis=1)[:, :count]
        own = np.take_along_axis(every, found, axis=1)
        positions[span] = np.take_along_axis(found, np.lexsort((found, own)), axis=1)
        distances[span] = np.sort(own)

    share(search, spans(rows.shape[0], 2**18 // others.shape[0]))
    return positions, distances
