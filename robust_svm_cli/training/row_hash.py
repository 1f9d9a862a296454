"""A hash of each row's values, by which rows are merged and ordered."""

import numpy as np

from robust_svm_cli import compiled
from robust_svm_cli.arrays import Indices, Matrix, is_sparse
from robust_svm_cli.parallel import share, spans


def hash_rows(features: Matrix, seed: int) -> Indices:
    """64 bits a row: among a million rows, two different ones collide once in 40 million data sets."""
    hashes = np.empty(features.shape[0], np.uint64)
    if is_sparse(features):
        compiled.hash_sparse_rows(features.data.view(np.uint64), features.indices, features.indptr, hashes)
    else:
        bits = features.view(np.uint64)
        pieces = spans(len(bits), 2**20 // bits.shape[1])
        share(lambda span: compiled.hash_dense_rows(bits[span], hashes[span]), pieces)
    return hashes * np.uint64((2 * seed * 0x9E3779B97F4A7C15 + 1) % 2**64)
