"""The decision functions of a model: one, or one for each pair of classes."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import combinations, pairwise

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse, to_dense
from robust_svm_cli.kernels import tiles
from robust_svm_cli.kernels.functions import Kernel
from robust_svm_cli.kernels.points import Points, dense_columns, lay_out
from robust_svm_cli.parallel import spans

# Kernel values, times their cost against a narrow row's, from which float32 is worth its rounding,
_FLOAT32_FROM = 1e7
# and from which the jitted loop repays loading Numba.
_JITTED_FROM = 1e8
# Without that loop, and without a matrix product to stand in for it, the work takes this many times as long.
_WITHOUT_PRODUCTS = 8
# Rows are scored in pieces of about this many values, so that working memory does not grow with them.
_PIECE_VALUES = 2**22


@lru_cache(maxsize=4)
def class_pairs(count: int) -> tuple[tuple[int, int], ...]:
    """The order of the machines. Each is positive for the second class of its pair."""
    return tuple(combinations(range(count), 2))


@lru_cache(maxsize=4)
def class_machines(count: int) -> Indices:
    """For each class, its machines against the other classes in order."""
    numbers = np.zeros((count, count), np.intp)
    numbers[np.triu_indices(count, 1)] = np.arange(count * (count - 1) // 2)
    return (numbers + numbers.T)[~np.eye(count, dtype=bool)].reshape(count, -1)


@dataclass(frozen=True)
class Expansion:
    """g_k(x) = sum_j coef_jk K(vector_j, x) + intercept_k, on scaled rows.

    `dual_coef` has LIBSVM's layout: support vectors are grouped by class, in runs of `run_sizes`, and the
    rows are the other classes in order. The linear kernel and landmarks are evaluated from `weights`
    instead, with one row for each feature or landmark.
    """

    kernel: Kernel
    vectors: Matrix | None  # support vectors, landmarks, or None for the linear kernel
    weights: Floats | None
    dual_coef: Floats
    run_sizes: Indices
    intercepts: Floats
    precision: float  # the rounding that a decision value may have

    def stretched(self, slope: float, offset: float) -> Expansion:
        """Whose values are slope * these + offset."""
        weights = None if self.weights is None else slope * self.weights
        return replace(
            self,
            weights=weights,
            dual_coef=slope * self.dual_coef,
            intercepts=slope * self.intercepts + offset,
        )

    @property
    def may_round(self) -> bool:
        """Whether float32 kernel values are precise enough."""
        largest = np.linalg.norm(self.dual_coef if self.weights is None else self.weights.T, axis=1).max()
        return self.kernel.bounded and bool(1e-7 * largest <= self.precision)

    def pieces(self, rows: int, width: int) -> list[slice]:
        """How to cut up many rows for an `evaluator`."""
        return spans(rows, _PIECE_VALUES // max(len(self.intercepts), min(width, 1024))) or [slice(0)]

    def evaluator(self) -> Callable[[Matrix], Floats]:
        """A function from rows to one column for each machine. It prepares the vectors once for all calls."""
        if (vectors := self.vectors) is None:
            return lambda rows: rows @ self.weights + self.intercepts
        may_round, frequent = self.may_round, dense_columns(vectors)
        laid_out = cache(lambda dtype: lay_out(vectors, self.kernel, dtype, frequent))

        def evaluate(rows: Matrix) -> Floats:
            work = rows.shape[0] * vectors.shape[0] * (1 + rows.shape[1] / 32)
            dtype = np.float32 if may_round and work >= _FLOAT32_FROM else np.float64
            rows = type(vectors)(rows) if is_sparse(vectors) else to_dense(rows)
            points = lay_out(rows, self.kernel, dtype, frequent)
            if points.folded:
                work = np.inf if "numba" in sys.modules else work * _WITHOUT_PRODUCTS
            return self._values(points, laid_out(dtype), work >= _JITTED_FROM)

        return evaluate

    def _values(self, points: Points, vectors: Points, jitted: bool) -> Floats:
        if self.weights is not None:
            return tiles.product(points, vectors, self.weights, jitted=jitted) + self.intercepts
        if len(self.intercepts) == 1:
            return tiles.product(points, vectors, self.dual_coef[0], jitted=jitted)[:, None] + self.intercepts
        return self._by_class(points, vectors, jitted)

    def _by_class(self, points: Points, vectors: Points, jitted: bool) -> Floats:
        """Each kernel value is computed once, for all the pairs that its support vector serves."""
        machines = class_machines(len(self.run_sizes))
        out = np.repeat(self.intercepts[:, None], len(points), axis=1)
        # With very many pairs a piece has few rows, and one call serves all the classes.
        is_small = len(points) * len(vectors) <= _PIECE_VALUES // 8
        kernel = tiles.matrix(vectors, points, jitted=jitted) if is_small else None
        for code, (start, stop) in enumerate(pairwise([0, *self.run_sizes.cumsum().tolist()])):
            coef = self.dual_coef[:, start:stop]
            if kernel is None:
                own = vectors.take(np.arange(start, stop))
                out[machines[code]] += tiles.product(points, own, coef.T, jitted=jitted).T
            else:
                out[machines[code]] += coef @ kernel[start:stop]
        return out.T
