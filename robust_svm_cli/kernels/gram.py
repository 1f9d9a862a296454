"""The kernel matrix of the training rows, as the solver sees it: blocks and products."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from robust_svm_cli import compiled
from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse, to_dense
from robust_svm_cli.kernels import tiles
from robust_svm_cli.kernels.functions import Kernel
from robust_svm_cli.kernels.points import Points, dense_columns, lay_out
from robust_svm_cli.parallel import share, spans

# Up to this many rows the whole matrix is cheaper than the bookkeeping that would avoid it.
WHOLE_ROWS = 1600
# From this many columns, reading a stored kernel value is cheaper than computing it again.
STORE_FROM_WIDTH = 200
# A sparse linear problem with this many rows and columns can have too many free variables for blocks.
_SWEEP_FROM = 1000


class Gram(ABC):
    reach: Floats  # sqrt(K(x, x))
    rounding = 3e-16  # of one entry, relative to the reach of its two rows

    whole_rows = WHOLE_ROWS

    def __len__(self) -> int:
        return len(self.reach)

    @abstractmethod
    def block(self, rows: Indices) -> Floats:
        """K[rows, rows]."""

    @abstractmethod
    def product(self, columns: Indices, coef: Floats, rows: Indices | None = None) -> Floats:
        """K[rows, columns] @ coef, for all rows by default."""

    @abstractmethod
    def take(self, rows: Indices) -> "Gram":
        """The matrix of some of the rows."""

    def view(self, rows: Indices) -> "Gram":
        """Like `take`, for a short while: it may share what this matrix has stored."""
        return self.take(rows)

    def whole(self) -> Floats | None:
        """The full matrix, where it is kept."""
        return None

    def sparse_rows(self) -> Matrix | None:
        """The rows, where K is their inner products and working on them beats forming blocks."""
        return None

    def finer(self) -> "Gram | None":
        """The same matrix at a higher precision, if there is one."""
        return None

    @cached_property
    def typical_reach(self) -> float:
        return _middle(self.reach)

    @cached_property
    def spread(self) -> float:
        """A typical distance between two different rows in feature space."""
        sample = self.block(np.arange(0, len(self), 1 + len(self) // 24)).astype(np.float64)
        squares = np.add.outer(sample.diagonal(), sample.diagonal()) - 2 * sample
        squares = squares[squares > 0]
        # The lower quartile, because one wild row in four spoils half of the pairs.
        return float(np.sqrt(np.sort(squares)[len(squares) // 4])) if squares.size else self.typical_reach


class LinearGram(Gram):
    """X X', never formed: a product goes through w = X' coef."""

    whole_rows = 600  # few variables are free, and products cost next to nothing

    def __init__(self, features: Matrix, reach: Floats | None = None) -> None:
        self.features = features
        self.reach = Kernel("linear").reach(features) if reach is None else reach

    def block(self, rows: Indices) -> Floats:
        chosen = self.features[rows].astype(np.float64, copy=False)
        return np.ascontiguousarray(to_dense(chosen @ chosen.T.copy()))

    def weights(self, columns: Indices, coef: Floats) -> Floats:
        if is_sparse(self.features):
            if 4 * len(columns) < len(self):
                return coef @ self.features[columns]
            return np.bincount(columns, coef, len(self)) @ self.features
        total = np.zeros(self.features.shape[1])
        compiled.add_rows(self.features, columns, coef, total, 0)
        return total

    def product(self, columns: Indices, coef: Floats, rows: Indices | None = None) -> Floats:
        weights = self.weights(columns, coef)
        if is_sparse(self.features):
            if rows is not None and 4 * len(rows) < len(self):
                return self.features[rows] @ weights
            return (self.features @ weights)[slice(None) if rows is None else rows]
        chosen = np.arange(len(self)) if rows is None else rows
        out = np.empty(len(chosen))
        pieces = spans(len(out), 2**20 // max(1, len(weights)))
        share(lambda span: compiled.dot_rows(self.features, chosen[span], weights, out[span]), pieces)
        return out

    def view(self, rows: Indices) -> Gram:
        return _View(self, rows)

    def sparse_rows(self) -> Matrix | None:
        wide = is_sparse(self.features) and min(self.features.shape) > _SWEEP_FROM
        return self.features if wide else None

    def take(self, rows: Indices) -> Gram:
        return LinearGram(self.features[rows], self.reach[rows])


class TiledGram(Gram):
    """Computes every value when it is needed."""

    def __init__(self, points: Points, reach: Floats, source: tuple[Matrix, Indices], memory: float) -> None:
        self.points, self.reach, self.source, self.memory = points, reach, source, memory
        if points.dense.dtype == np.float32:
            typical_norm = -_middle(points.dense[:, -3])
            self.rounding = 6e-8 * (1 + min(typical_norm, 64.0))

    def block(self, rows: Indices) -> Floats:
        chosen = self.points.take(rows)
        return tiles.matrix(chosen, chosen)

    def product(self, columns: Indices, coef: Floats, rows: Indices | None = None) -> Floats:
        left = self.points if rows is None else self.points.take(rows)
        return tiles.product(left, self.points.take(columns), coef)

    def take(self, rows: Indices) -> Gram:
        features, origin = self.source
        return _best_gram(self.points.take(rows), self.reach[rows], (features, origin[rows]), self.memory / 4)

    def finer(self) -> Gram | None:
        return None if self.points.dense.dtype == np.float64 else self._in_float64

    @cached_property
    def _in_float64(self) -> Gram:
        features, origin = self.source
        return make_gram(features[origin], self.points.kernel, self.memory / 2, np.float64)


class StoredGram(TiledGram):
    """Keeps the columns that it has computed, as far as `memory` bytes allow."""

    def __init__(self, points: Points, reach: Floats, source: tuple[Matrix, Indices], memory: float) -> None:
        super().__init__(points, reach, source, memory)
        size = len(points)
        capacity = min(size, int(memory / 2 / (size * points.dense.itemsize)))
        self.store = np.empty((capacity, size), points.dense.dtype)
        self.slot = np.full(size, -1)
        self.used = 0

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
        out = np.empty((len(rows), len(rows)), self.store.dtype)
        compiled.gather(self.store, slots[stored], rows, out, stored)
        compiled.complete(out, stored, missing, super().block(rows[missing]))
        return out

    def view(self, rows: Indices) -> Gram:
        return _View(self, rows)

    def product(self, columns: Indices, coef: Floats, rows: Indices | None = None) -> Floats:
        if rows is None or 2 * len(rows) > len(self):
            self.keep(columns)
        slots = self.slot[columns]
        stored = slots >= 0
        slots, factors, out = slots[stored], coef[stored], np.zeros(len(self))
        pieces = spans(len(self), max(1024, 2**20 // max(1, len(slots))))
        share(lambda span: compiled.add_rows(self.store, slots, factors, out[span], span.start), pieces)
        out = out if rows is None else out[rows]
        return out if stored.all() else out + super().product(columns[~stored], coef[~stored], rows)


class _View(Gram):
    def __init__(self, parent: Gram, rows: Indices) -> None:
        self.parent, self.rows = parent, rows
        self.reach, self.rounding = parent.reach[rows], parent.rounding
        self.whole_rows = parent.whole_rows

    def block(self, rows: Indices) -> Floats:
        return self.parent.block(self.rows[rows])

    def product(self, columns: Indices, coef: Floats, rows: Indices | None = None) -> Floats:
        return self.parent.product(self.rows[columns], coef, self.rows if rows is None else self.rows[rows])

    def take(self, rows: Indices) -> Gram:
        return _View(self.parent, self.rows[rows])


class WholeGram(Gram):
    """The full matrix."""

    def __init__(self, values: Floats, tiled: Gram) -> None:
        self.values, self.tiled = values, tiled
        self.reach, self.rounding = tiled.reach, tiled.rounding

    def block(self, rows: Indices) -> Floats:
        out = np.empty((len(rows), len(rows)), self.values.dtype)
        compiled.gather(self.values, rows, rows, out, np.arange(len(rows)))
        return out

    def product(self, columns: Indices, coef: Floats, rows: Indices | None = None) -> Floats:
        out = np.zeros(len(self))
        compiled.add_rows(self.values, columns, coef, out, 0)
        return out if rows is None else out[rows]

    def take(self, rows: Indices) -> Gram:
        return WholeGram(self.block(rows), self.tiled.take(rows))

    def whole(self) -> Floats:
        return self.values

    def finer(self) -> Gram | None:
        return self._in_float64

    @cached_property
    def _in_float64(self) -> Gram | None:
        finer = self.tiled.finer()
        return None if finer is None else made_whole(finer, 2 * self.values.nbytes)


def _middle(values: Floats) -> float:
    """About the median."""
    some = np.sort(values[:: 1 + len(values) // 128])
    return float(some[len(some) // 2])


def make_gram(features: Matrix, kernel: Kernel, memory: float, dtype: Any = np.float32) -> Gram:
    """The quickest form that holds at most `memory` bytes of kernel values."""
    if kernel.name == "linear":
        return LinearGram(features)
    # A polynomial of a wild row overflows float32.
    points = lay_out(features, kernel, dtype if kernel.bounded else np.float64, dense_columns(features))
    if points.far is not None and dtype is np.float32 and len(points.far) > len(points) / 2:
        return make_gram(features, kernel, memory, np.float64)
    return _best_gram(points, kernel.reach(features), (features, np.arange(len(points))), memory)


def _best_gram(points: Points, reach: Floats, source: tuple[Matrix, Indices], memory: float) -> Gram:
    costly = points.dense.shape[1] >= STORE_FROM_WIDTH or points.sparse is not None
    kind = StoredGram if costly else TiledGram
    return kind(points, reach, source, memory)


def made_whole(gram: Gram, memory: float) -> Gram:
    """The same matrix held in full, if `memory` bytes allow."""
    if gram.whole() is not None or len(gram) ** 2 * 8 > memory:
        return gram
    return WholeGram(gram.block(np.arange(len(gram))), gram)
