"""What a matrix product is to the squared distance, for the sum of absolute differences."""

import numpy as np

from robust_svm_cli.arrays import Floats, Matrix, is_sparse


def overlaps(left: Floats, right: Floats, jitted: bool) -> Floats:
    """For each pair of rows, the sum of min(|x_j|, |z_j|) over the columns in which they have one sign."""
    out = np.zeros((len(left), len(right)), left.dtype)
    if not jitted:
        for own, other in zip(left.T[:, :, None], np.ascontiguousarray(right.T), strict=True):
            out += np.abs(np.clip(other, np.minimum(own, 0), np.maximum(own, 0)))
        return out
    from robust_svm_cli.kernels import _loops

    _loops.overlaps(np.ascontiguousarray(left), np.ascontiguousarray(right.T), out)
    return out


def slopes(rows: Floats, vectors: Matrix, weights: Floats) -> Floats:
    """out[i, j] = the sum over k of weights[i, k] sign(rows[i, j] - vectors[k, j])."""
    from robust_svm_cli.kernels import _loops

    if is_sparse(vectors):
        own, columns = np.ascontiguousarray(rows.T), vectors.tocsc()
        out = np.sign(own) * weights.sum(axis=1)
        entries = columns.indptr, columns.indices, columns.data
        _loops.sparse_signed_sums(own, entries, np.ascontiguousarray(weights.T), out)
        return out.T
    out = np.empty(rows.shape, weights.dtype)
    _loops.signed_sums(*(np.ascontiguousarray(each, out.dtype) for each in (rows, vectors.T, weights)), out)
    return out
