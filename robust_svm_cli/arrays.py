"""Names for the array types that every layer passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Indices = NDArray[np.integer[Any]]
type Numbers = NDArray[Any]  # class codes or real values, depending on the task
type Mask = NDArray[np.bool_]
# A 2-d ndarray or a scipy.sparse.csr_array. SciPy is slow to import, so it is not named here.
type Matrix = Any


def is_sparse(matrix: Matrix) -> bool:
    return not isinstance(matrix, np.ndarray)


def stacked(parts: list[Matrix]) -> Matrix:
    """The rows of each part in turn; sparse if any part is."""
    if not any(map(is_sparse, parts)):
        return np.concatenate(parts)
    from scipy.sparse import csr_array, vstack

    return vstack(list(map(csr_array, parts)), "csr")


def to_dense(matrix: Matrix) -> Floats:
    return matrix.toarray() if is_sparse(matrix) else matrix
