"""The kernel matrix of the training rows, as the solver sees it: blocks and products.

A matrix never changes, so threads may share it. The exception, `StoredGram`, belongs to one thread.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse
from robust_svm_cli.jit import LANES
from robust_svm_cli.kernels import _loops, tiles
from robust_svm_cli.kernels.functions import Kernel, Linear
from robust_svm_cli.kernels.points import Points, dense_columns, lay_out
from robust_svm_cli.parallel import share, spans

# Up to this many rows the whole matrix is cheaper than the bookkeeping that would avoid it.
WHOLE_ROWS = 1600
# From this many columns, reading a stored kernel value is cheaper than computing it again.
STORE_FROM_WIDTH = 200
# A sparse linear problem with this many rows and columns can have too many free variables for blocks.
_SWEEP_FROM = 1000
# Times the usual feature norm. Beside such a row, the others are lost in float32's rounding.
WILD_NORM = 30.0


class Gram(ABC):
    norms: Floats  # sqrt(K(x, x))
    rounding = 3e-16  # of one entry, relative to the norms of its two rows
    whole_rows = WHOLE_ROWS
    whole: Floats | None = None  # the full matrix, where it is kept
    sparse_rows: Matrix | None = None  # where K is their inner products, and sweeps over them beat blocks

    def __len__(self) -> int:
        return len(self.norms)

    @abstractmethod
    def block(self, rows: Indices) -> Floats:
        """K[rows, rows]."""

    @abstractmethod
    def product(self, columns: Indices, coef: Floats, rows: Indices | None = None) -> Floats:
        """K[rows, columns] @ coef, for all rows by default. `coef` may be a matrix, if no column repeats."""

    @abstractmethod
    def take(self, rows: Indices) -> Gram:
        """The matrix of some of the rows."""

    def for_one_fit(self) -> Gram:
        """The quickest form for a fit that shares it with no other."""
        return self

    def stored(self) -> Gram:
        """The quickest form for many fits in turn."""
        return self

    def for_trials(self) -> Gram:
        """The quickest form for fits to a loose tolerance."""
        return self

    def view(self, rows: Indices) -> Gram:
        """Like `take`, for a short while: it may share what this matrix has stored."""
        return _View(self, rows) if isinstance(self, LinearGram | StoredGram) else self.take(rows)

    def in_float64(self, rows: Indices) -> Gram:
        """Like `take`, at full precision."""
        return self.view(rows)

    @cached_property
    def finer(self) -> Gram | None:
        """The same matrix at a higher precision, if there is one."""
        if self.rounding < 1e-12:
            return None
        return made_whole(self.in_float64(np.arange(len(self))), 0 if self.whole is None else np.inf)


class LinearGram(Gram):
    """X X', never formed: a product goes through w = X' coef."""

    whole_rows = 600  # few variables are free, and products cost next to nothing

    def __init__(self, features: Matrix, norms: Floats | None = None, dtype: Any = np.float64) -> None:
        """`dtype` is that of the blocks."""
        self.features, self.dtype, self.rounding = features, dtype, 1.35 * float(np.finfo(dtype).eps)
        self.norms = Linear().feature_norm(features) if norms is None else norms
        if is_sparse(features) and min(features.shape) > _SWEEP_FROM:
            self.sparse_rows = features

    def block(self, rows: Indices) -> Floats:
        chosen = self.features[rows].astype(np.float64, copy=False)
        out = square(len(rows), self.dtype)
        out[:] = Linear().overlaps(chosen, chosen) if is_sparse(chosen) else chosen @ chosen.T.copy()
        return out

    def weights(self, columns: Indices, coef: Floats) -> Floats:
        if coef.ndim > 1:
            return self.features[columns].T @ coef
        if is_sparse(self.features):
            if 4 * len(columns) < len(self):
                return coef @ self.features[columns]
            return np.bincount(columns, coef, len(self)) @ self.features
        total = np.zeros(self.features.shape[1])
        _loops.add_rows(self.features, columns, coef, total, 0)
        return total

    def product(self, columns: Indices, coef: Floats, rows: Indices | None = None) -> Floats:
        weights = self.weights(columns, coef)
        if is_sparse(self.features) or coef.ndim > 1:
            if rows is not None and 4 * len(rows) < len(self):
                return self.features[rows] @ weights
            return (self.features @ weights)[slice(None) if rows is None else rows]
        chosen = np.arange(len(self)) if rows is None else rows
        out = np.empty(len(chosen))
        pieces = spans(len(out), 2**20 // max(1, len(weights)))
        share(lambda span: _loops.dot_rows(self.features, chosen[span], weights, out[span]), pieces)
        return out

    def take(self, rows: Indices) -> Gram:
        return LinearGram(self.features[rows], self.norms[rows], self.dtype)

    def in_float64(self, rows: Indices) -> Gram:
        return _View(LinearGram(self.features, self.norms), rows)

    def for_trials(self) -> Gram:
        is_tame = self.norms.max() <= WILD_NORM * _middle(self.norms)
        return LinearGram(self.features, self.norms, np.float32) if is_tame else self


class TiledGram(Gram):
    """Computes every value when it is needed."""

    def __init__(self, points: Points, norms: Floats, source: tuple[Matrix, Indices], memory: float) -> None:
        self.points, self.norms, self.source, self.memory = points, norms, source, memory
        if points.dense.dtype == np.float32:
            typical_norm = -_middle(points.dense[:, -3])
            self.rounding = 6e-8 * (1 + min(typical_norm, 64.0))

    def block(self, rows: Indices) -> Floats:
        chosen = self.points.take(rows)
        return tiles.matrix(chosen, chosen, square(len(rows), chosen.dense.dtype))

    def product(self, columns: Indices, coef: Floats, rows: Indices | None = None) -> Floats:
        left = self.points if rows is None else self.points.take(rows)
        return tiles.product(left, self.points.take(columns), coef)

    def take(self, rows: Indices) -> Gram:
        features, origin = self.source
        return TiledGram(self.points.take(rows), self.norms[rows], (features, origin[rows]), self.memory / 4)

    def for_one_fit(self) -> Gram:
        costly = tiles.steps_per_value(self.points) >= STORE_FROM_WIDTH
        return self.stored() if costly else self

    def stored(self) -> Gram:
        return StoredGram(self.points, self.norms, self.source, self.memory)

    def in_float64(self, rows: Indices) -> Gram:
        features, origin = self.source
        return make_gram(features[origin[rows]], self.points.kernel, self.memory / 2, np.float64)


class StoredGram(TiledGram):
    """Keeps the columns that it has computed, as far as `memory` bytes allow."""

    def __init__(self, points: Points, norms: Floats, source: tuple[Matrix, Indices], memory: float) -> None:
        super().__init__(points, norms, source, memory)
        capacity = min(len(self), int(memory / 2 / (len(self) * points.dense.itemsize)))
        self.store = np.empty((capacity, len(self)), points.dense.dtype)
        self.slot, self.used = np.full(len(self), -1), 0

    def for_one_fit(self) -> Gram:
        return self

    def take(self, rows: Indices) -> Gram:
        return super().take(rows).for_one_fit()

    def keep(self, columns: Indices) -> None:
        new = np.unique(columns[self.slot[columns] < 0])[: len(self.store) - self.used]
        if new.size:
            tiles.matrix(self.points.take(new), self.points, self.store[self.used : self.used + new.size])
            self.slot[new] = np.arange(self.used, self.used + new.size)
            self.used += new.size

    def block(self, rows: Indices) -> Floats:
        slots = self.slot[rows]
        stored, missing = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        if not stored.size:
            return super().block(rows)
        out = square(len(rows), self.store.dtype)
        _loops.gather(self.store, slots[stored], rows, out, stored)
        columns = out.take(missing, axis=1)  # the matrix is symmetric, so only their corner is unknown
        columns[missing] = super().block(rows[missing])
        out[missing] = columns.T
        return out

    def product(self, columns: Indices, coef: Floats, rows: Indices | None = None) -> Floats:
        if coef.ndim > 1:
            return super().product(columns, coef, rows)
        if rows is None or 2 * len(rows) > len(self):
            self.keep(columns)
        slots = self.slot[columns]
        stored = slots >= 0
        slots, factors, out = slots[stored], coef[stored], np.zeros(len(self))
        pieces = spans(len(self), max(1024, 2**20 // max(1, len(slots))))
        share(lambda span: _loops.add_rows(self.store, slots, factors, out[span], span.start), pieces)
        out = out if rows is None else out[rows]
        return out if stored.all() else out + super().product(columns[~stored], coef[~stored], rows)


class _View(Gram):
    def __init__(self, parent: Gram, rows: Indices) -> None:
        self.parent, self.rows = parent, rows
        self.norms, self.rounding = parent.norms[rows], parent.rounding
        self.whole_rows = parent.whole_rows

    def block(self, rows: Indices) -> Floats:
        return self.parent.block(self.rows[rows])

    def product(self, columns: Indices, coef: Floats, rows: Indices | None = None) -> Floats:
        return self.parent.product(self.rows[columns], coef, self.rows if rows is None else self.rows[rows])

    def take(self, rows: Indices) -> Gram:
        return _View(self.parent, self.rows[rows])

    def in_float64(self, rows: Indices) -> Gram:
        return self.parent.in_float64(self.rows[rows])


class WholeGram(Gram):
    """The full matrix of some rows of `source`."""

    whole: Floats

    def __init__(self, source: Gram, rows: Indices) -> None:
        self.whole, self.source, self.rows = source.block(rows), source, rows
        self.norms, self.rounding = source.norms[rows], source.rounding

    def block(self, rows: Indices) -> Floats:
        out = square(len(rows), self.whole.dtype)
        if out.size > 2**14:
            _loops.gather(self.whole, rows, rows, out, np.arange(len(rows)))
        else:  # a small first fit need not wait for that to compile
            out[:] = self.whole[np.ix_(rows, rows)]
        return out

    def product(self, columns: Indices, coef: Floats, rows: Indices | None = None) -> Floats:
        if coef.ndim == 1:
            out = np.zeros(len(self))
            _loops.add_rows(self.whole, columns, coef, out, 0)
            return out if rows is None else out[rows]
        # Held-out rows are fewer than support vectors, so theirs are the rows of the matrix to read.
        first = columns.min(initial=len(self))
        spread = np.zeros((columns.max(initial=first - 1) + 1 - first, coef.shape[1]), self.whole.dtype)
        spread[columns - first] = coef / (unit := tiles.unit_of(coef))
        wanted = self.whole[slice(None) if rows is None else rows, first : first + len(spread)]
        return wanted @ spread * unit

    def take(self, rows: Indices) -> Gram:
        return WholeGram(self, rows)

    def in_float64(self, rows: Indices) -> Gram:
        return self.source.in_float64(self.rows[rows])


def square(size: int, dtype: Any) -> Floats:
    """An empty matrix. Zeros follow it, since SMO reads rows in whole vectors."""
    memory = np.empty(size * size + LANES, dtype)
    memory[-LANES:] = 0
    return memory[:-LANES].reshape(size, size)


def _middle(values: Floats) -> float:
    """About the median."""
    some = np.sort(values[:: 1 + len(values) // 128])
    return float(some[len(some) // 2])


def make_gram(features: Matrix, kernel: Kernel, memory: float, dtype: Any = np.float32) -> Gram:
    """The quickest form that holds at most `memory` bytes of kernel values."""
    if not kernel.parameters:
        return LinearGram(features)
    # A polynomial of a wild row overflows float32.
    points = lay_out(features, kernel, dtype if kernel.bounded else np.float64, dense_columns(features))
    # Far rows are computed again in float64, so with many of them it is quicker to begin there.
    if points.far is not None and dtype is np.float32 and len(points.far) > max(WHOLE_ROWS, len(points)) / 2:
        return make_gram(features, kernel, memory, np.float64)
    return TiledGram(points, kernel.feature_norm(features), (features, np.arange(len(points))), memory)


def made_whole(gram: Gram, memory: float) -> Gram:
    """The same matrix held in full, if `memory` bytes allow."""
    if gram.whole is not None or len(gram) ** 2 * (8 if gram.rounding < 1e-12 else 4) > memory:
        return gram
    return WholeGram(gram, np.arange(len(gram)))
