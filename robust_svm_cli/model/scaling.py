"""The stored centring and scaling of the features."""

from dataclasses import dataclass

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse
from robust_svm_cli.parallel import share, spans


@dataclass(frozen=True)
class Scaling:
    """x becomes (x - center) * factor.

    A centre is a median, so it is 0 for every mostly-zero column and sparse data stays sparse.
    """

    center: Floats
    factor: Floats
    largest: float  # scaled values are clipped here, so that no kernel overflows

    def apply(self, features: Matrix, rows: Indices | None = None) -> Matrix:
        """A scaled copy of `features`, or of those rows."""
        if is_sparse(features):
            return self._apply_sparse(features.copy() if rows is None else features[rows])
        out = np.empty((len(features if rows is None else rows), features.shape[1]))

        def fill(span: slice) -> None:
            source = features[span] if rows is None else features.take(rows[span], axis=0)
            with np.errstate(over="ignore", invalid="ignore"):
                np.subtract(source, self.center, out=out[span])
                out[span] *= self.factor
            self._clip(out[span])

        share(fill, spans(len(out), 2**16 // max(1, out.shape[1])))
        return out

    def _apply_sparse(self, features: Matrix) -> Matrix:
        """May change `features`."""
        csr, size = type(features), features.shape[0]
        with np.errstate(over="ignore", invalid="ignore"):
            if (centred := np.flatnonzero(self.center)).size:
                starts = np.arange(size + 1) * len(centred)
                shift = (np.tile(self.center[centred], size), np.tile(centred, size), starts)
                features = features - csr(shift, features.shape)
            for span in spans(features.nnz, 2**18):
                features.data[span] *= self.factor[features.indices[span]]
        self._clip(features.data)
        return features

    def _clip(self, values: Floats) -> None:
        if values.size and not (values.max() <= self.largest and values.min() >= -self.largest):
            np.clip(np.nan_to_num(values, copy=False), -self.largest, self.largest, out=values)
