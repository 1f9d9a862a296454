"""A hash of each row's values, by which rows are merged and ordered."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse
from robust_svm_cli.parallel import share, spans

_GOLDEN = 0x9E3779B97F4A7C15
_PIECE_VALUES = 2**15  # which stay in the cache


def hash_rows(features: Matrix, seed: int) -> Indices:
    """64 bits a row: among a million rows, two different ones collide once in 40 million data sets."""
    size, width = features.shape
    hashes, salts = np.empty(size, np.uint64), np.arange(1, width + 1, dtype=np.uint64) * np.uint64(_GOLDEN)

    def fill(span: slice) -> None:
        if is_sparse(features):
            ends = features.indptr[span.start : span.stop + 1]
            cells = _hash_cells(
                features.data[ends[0] : ends[-1]], salts[features.indices[ends[0] : ends[-1]]]
            )
            hashes[span] = np.diff(np.append(np.uint64(0), cells.cumsum())[ends - ends[0]])
        else:
            hashes[span] = _hash_cells(features[span], salts).sum(axis=1)

    share(fill, spans(size, _PIECE_VALUES * size // (features.size + 1)))
    return hashes * np.uint64((2 * seed * _GOLDEN + 1) % 2**64)


def _hash_cells(values: Floats, salts: Indices) -> Indices:
    """The SplitMix64 finaliser; but 0 for a zero, so that dense and sparse rows hash alike."""
    bits = values.view(np.uint64) + salts
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, values != 0)):
        bits ^= bits >> shift
        bits *= factor
    return bits
