"""What scaling may do to rows once they are centred, clipped and compressed. Each stage can be undone."""

from dataclasses import dataclass

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse, to_dense

# No compressed value lies this far from 0.
CURVE_END = 64.0


@dataclass(frozen=True)
class Residuals:
    """Further columns: how far each of `columns` lies from what the `inputs` say that it should be.

    They are asinh(z[inputs] @ mixing - center), where z is the value before it was compressed by asinh.
    """

    columns: Indices
    inputs: Indices
    mixing: Floats
    center: Floats

    def apply(self, rows: Matrix) -> Matrix:
        residuals = np.arcsinh(np.sinh(to_dense(rows[:, self.inputs])) @ self.mixing - self.center)
        if not is_sparse(rows):
            return np.hstack([rows, residuals])
        from scipy.sparse import hstack

        return hstack([rows, type(rows)(residuals)], "csr")

    def restore(self, rows: Matrix) -> Matrix:
        return rows[:, : -len(self.columns)]


@dataclass(frozen=True)
class Curves:
    """For each of `columns`, a rising line through its row of `knots` and `values`, and through 0."""

    columns: Indices
    knots: Floats  # from -CURVE_END to CURVE_END
    values: Floats

    def apply(self, rows: Matrix) -> Matrix:
        return self._along(rows, self.knots, self.values)

    def restore(self, rows: Matrix) -> Matrix:
        return self._along(rows, self.values, self.knots)

    def _along(self, rows: Matrix, xs: Floats, ys: Floats) -> Matrix:
        """The curves are laid end to end, so that one call serves them all."""
        starts, rows = 4 * np.ceil(np.abs(xs).max()) * np.arange(len(xs))[:, None], rows.copy()
        curve = (xs + starts).ravel(), ys.ravel()
        if is_sparse(rows):
            (own,) = np.isin(rows.indices, self.columns).nonzero()
            rows.data[own] = np.interp(
                rows.data[own] + starts[self.columns.searchsorted(rows.indices[own]), 0], *curve
            )
        else:
            rows[:, self.columns] = np.interp(rows.T[self.columns] + starts, *curve).T
        return rows


@dataclass(frozen=True)
class Weights:
    factors: Floats

    def apply(self, rows: Matrix) -> Matrix:
        if is_sparse(rows):
            return type(rows)((rows.data * self.factors[rows.indices], rows.indices, rows.indptr), rows.shape)
        return rows * self.factors

    def restore(self, rows: Matrix) -> Matrix:
        return Weights(1 / self.factors).apply(rows)


@dataclass(frozen=True)
class Pieces:
    """In format 2, weights that change along a column. Its range is cut up, and each piece is a feature:

        piece k = weights[k] * (clip(z[sources[k]], low[k], high[k]) - clip(0, low[k], high[k]))

    Without their weights a column's pieces add up to z, and 0 stays 0.
    """

    sources: Indices  # in rising order
    low: Floats
    high: Floats
    weights: Floats

    def apply(self, rows: Matrix) -> Matrix:
        cut, zero = rows[:, self.sources], np.clip(0, self.low, self.high)
        if not is_sparse(cut):
            return np.ascontiguousarray((np.clip(cut, self.low, self.high, out=cut) - zero) * self.weights)
        at = cut.indices
        cut.data = (np.clip(cut.data, self.low[at], self.high[at]) - zero[at]) * self.weights[at]
        cut.eliminate_zeros()
        cut.sort_indices()
        return cut

    def restore(self, cut: Matrix) -> Floats:
        starts = np.unique(self.sources, return_index=True)[1]
        return np.add.reduceat(to_dense(cut) / self.weights, starts, axis=1)
