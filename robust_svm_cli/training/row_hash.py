"""A hash of each row's values, by which rows are merged and ordered."""

import numpy as np

from robust_svm_cli.arrays import Indices, Matrix, is_sparse
from robust_svm_cli.jit import jit
from robust_svm_cli.parallel import share, spans

_GOLDEN = 0x9E3779B97F4A7C15


def hash_rows(features: Matrix, seed: int) -> Indices:
    """64 bits a row: among a million rows, two different ones collide once in 40 million data sets."""
    size, width = features.shape
    hashes, sparse = np.empty(size, np.uint64), is_sparse(features)
    bits = (features.data if sparse else features.ravel()).view(np.uint64)
    starts, columns = (features.indptr, features.indices) if sparse else (np.arange(size + 1) * width, None)
    pieces = spans(size, 2**20 * size // (len(bits) + 1))
    share(lambda span: _hash(bits, columns, starts[span.start :], hashes[span]), pieces)
    return hashes * np.uint64((2 * seed * _GOLDEN + 1) % 2**64)


@jit
def _hash(bits: Indices, columns: Indices | None, starts: Indices, out: Indices) -> None:
    """Sums the SplitMix64 finaliser over the nonzero cells, so that dense and sparse rows hash alike."""
    for i in range(out.size):
        row, total = bits[starts[i] : starts[i + 1]], np.uint64(0)
        for k in range(row.size):
            column = k if columns is None else columns[starts[i] + k]
            mixed = row[k] + np.uint64(column + 1) * np.uint64(_GOLDEN)
            mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            total += mixed ^ (mixed >> np.uint64(31)) if row[k] << np.uint64(1) else np.uint64(0)
        out[i] = total
