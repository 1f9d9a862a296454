"""The kernel functions, as plain data."""

from dataclasses import dataclass

import numpy as np

from robust_svm_cli.arrays import Floats, Matrix, is_sparse
from robust_svm_cli.parallel import spans


@dataclass(frozen=True)
class Kernel:
    """rbf: exp(-gamma |x - z|^2); linear: x.z; poly: (gamma x.z + coef0)^degree."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @property
    def bounded(self) -> bool:
        return self.name == "rbf"

    @property
    def largest_value(self) -> float:
        """Features are clipped here, so that squares of kernel values stay finite."""
        return 1e30 ** (1 / self.degree) * 1e3 if self.name == "poly" else 1e30

    def reach(self, rows: Matrix) -> Floats:
        """sqrt(K(x, x)): each row's length in feature space."""
        if self.name == "rbf":
            return np.ones(rows.shape[0])
        if self.name == "linear":
            return np.sqrt(squared_norms(rows))
        return (self.gamma * squared_norms(rows) + self.coef0) ** (self.degree / 2)

    feature_norm = reach


def make_kernel(name: str, gamma: float = 1.0, degree: int = 3, coef0: float = 0.0) -> Kernel:
    return Kernel(name, gamma, degree, coef0)


def squared_norms(rows: Matrix) -> Floats:
    if is_sparse(rows):
        out = np.empty(rows.shape[0])
        for span in spans(len(out), 2**20 * len(out) // (rows.nnz + 1)):  # in pieces, to spare memory
            ends = rows.indptr[span.start : span.stop + 1]
            owners = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
            out[span] = np.bincount(owners, rows.data[ends[0] : ends[-1]] ** 2, len(ends) - 1)
        return out
    return np.einsum("ij,ij->i", rows, rows).astype(np.float64, copy=False)
