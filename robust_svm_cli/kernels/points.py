"""Rows laid out so that their overlaps give the argument of the kernel function.

For a radial kernel a row is [c x, -gamma size(x), 1, far] and a column [c z, 1, -gamma size(z), -huge far],
where c makes the overlap of the first parts 2 gamma times their own, and the last three are multiplied. The
sizes cancel badly only between two far rows. The last entry zeroes exactly those pairs, and `finer` holds
the far rows again at the next precision to supply them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse, to_dense
from robust_svm_cli.kernels.functions import Kernel, Radial
from robust_svm_cli.parallel import share, spans

# gamma size(x) beyond which a row is far: the exponent's error stays near 1e-5, or 1e-10 in float64.
_CANCELLING = {np.float32: 64.0, np.float64: 1e6}
# A row this much further out than every near row has a kernel value of exactly 0 with all of them.
_OUT_OF_REACH = 30.0
_ZEROING = -1e30
# Dense products beat sparse ones for a column that is filled this often, and for this many in any case.
_DENSE_SHARE, _DENSE_COLUMNS = 1 / 16, 128


@dataclass(frozen=True)
class Points:
    kernel: Kernel
    dense: Floats
    sparse: Matrix | None = None  # the rarely filled columns of sparse data
    far: Indices | None = None
    finer: Any = None  # the far rows: as Points in float64, or after that just as given

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def folded(self) -> int:
        """So many leading columns overlap in the kernel's own way, and not by their product."""
        return 0 if self.kernel.power == 2 else self.dense.shape[1] - 3

    def take(self, rows: Indices) -> Points:
        dense = self.dense.take(rows, axis=0)
        sparse = None if self.sparse is None else self.sparse[rows]
        if self.far is None or self.finer is None or not (far := np.flatnonzero(dense[:, -1])).size:
            return Points(self.kernel, dense, sparse)
        among_far = np.searchsorted(self.far, rows[far])
        finer = self.finer.take(among_far) if isinstance(self.finer, Points) else self.finer[among_far]
        return Points(self.kernel, dense, sparse, far, finer)

    def as_columns(self) -> Floats:
        columns = self.dense.copy()
        if isinstance(self.kernel, Radial):
            columns[:, -3], columns[:, -2] = self.dense[:, -2], self.dense[:, -3]
            columns[:, -1] *= _ZEROING
        else:
            columns[:, -1] = self.kernel.coef0
        return columns


def dense_columns(rows: Matrix) -> Indices | None:
    """The columns of sparse rows to multiply densely. Both sides of a product must use the same ones."""
    if not is_sparse(rows):
        return None
    filled = np.bincount(rows.indices, minlength=rows.shape[1])
    count = max(_DENSE_COLUMNS, int((filled >= _DENSE_SHARE * rows.shape[0]).sum()))
    return np.sort(np.argsort(-filled, kind="stable")[:count])


def lay_out(rows: Matrix, kernel: Kernel, dtype: Any, frequent: Indices | None = None) -> Points:
    """Prepare rows for a kernel other than the linear one; `frequent` comes from `dense_columns`."""
    radial = isinstance(kernel, Radial)
    factor = ((2 if radial else 1) * kernel.gamma) ** (1 / kernel.power)
    body, rare = (rows, None) if frequent is None else _split(rows, frequent)
    width = body.shape[1]
    dense = np.ones((rows.shape[0], width + (3 if radial else 1)), dtype)
    norms = np.empty(rows.shape[0])

    def fill(span: slice) -> None:
        with np.errstate(over="ignore"):  # such rows are out of reach, and zeroed below
            np.multiply(to_dense(body[span]), factor, out=dense[span, :width], casting="same_kind")
            norms[span] = kernel.gamma * kernel.sizes(rows[span])

    share(fill, spans(rows.shape[0], 2**19 // (width + 1)))
    if not radial:
        return Points(kernel, dense, None if rare is None else rare * factor)
    gone = norms > (np.sqrt(_CANCELLING[dtype]) + _OUT_OF_REACH) ** 2
    dense[gone, :width] = 0
    dense[:, -3] = np.where(gone, _ZEROING, -norms)
    dense[:, -1] = norms > _CANCELLING[dtype]
    if rare is not None:
        rare.data = (rare.data * np.repeat(factor * ~gone, np.diff(rare.indptr))).astype(dtype)
    if not (far := np.flatnonzero(dense[:, -1])).size:
        return Points(kernel, dense, rare)
    finer = rows[far] if dtype is np.float64 else lay_out(rows[far], kernel, np.float64, frequent)
    return Points(kernel, dense, rare, far, finer)


def _split(rows: Matrix, frequent: Indices) -> tuple[Matrix, Matrix | None]:
    if len(frequent) == rows.shape[1]:
        return rows, None
    return rows[:, frequent], rows[:, np.delete(np.arange(rows.shape[1]), frequent)]
