"""Each feature's part in g(x) - g(average row): the gradient of g, integrated along the line between them.

These are integrated gradients, or Aumann-Shapley values. They add up to the whole difference, so a column's
effect is the sum of its features'.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse, to_dense
from robust_svm_cli.kernels.functions import Kernel, squared_norms
from robust_svm_cli.model.decision import Expansion, class_pairs
from robust_svm_cli.parallel import spans

# Gauss-Legendre nodes. The fewest give 3 or 4 digits on a line of up to so many of the kernel's widths.
_FEWEST_NODES, _WIDTHS, _MOST_DOUBLINGS = 4, 1.5, 4
_TILE_VALUES = 2**19  # of the kernel, which stay in the processor's cache
_quadrature = cache(np.polynomial.legendre.leggauss)


@dataclass(frozen=True)
class Term:
    """One machine's f = sum coef_j K(vector_j, .), on scaled rows; for the linear kernel, coef . x."""

    kernel: Kernel
    vectors: Matrix  # None for the linear kernel
    coef: Floats
    average: Floats
    may_round: bool

    @classmethod
    def of(cls, expansion: Expansion, machine: int, average: Floats) -> Term:
        vectors: Matrix = expansion.vectors
        kernel, dual = expansion.kernel, expansion.dual_coef
        if expansion.weights is not None or len(dual) == 1:
            coef = dual[0] if expansion.weights is None else expansion.weights[:, machine]
            return cls(kernel, vectors, coef, average, expansion.may_round)
        first, second = class_pairs(len(dual) + 1)[machine]
        ends = expansion.run_sizes.cumsum()
        low, high = (
            np.arange(ends[code] - expansion.run_sizes[code], ends[code]) for code in (first, second)
        )
        coef = np.append(dual[second - 1, low], dual[first, high])
        own = vectors[np.append(low, high)[coef != 0]]
        return cls(kernel, own, coef[coef != 0], average, expansion.may_round)

    def effects(self, rows: Matrix, changes: Floats) -> tuple[Indices, Floats]:
        """The features that can have an effect on these rows, and their effects. `changes` are those of g."""
        active, vectors = self._active(rows)
        steps, kernel = _cells(rows, active) - self.average[active], self.kernel
        if vectors is None:
            return active, steps * self.coef[active]
        widths = np.sqrt(kernel.gamma * kernel.sizes(steps))
        doublings = np.log2(np.maximum(widths / _WIDTHS, 1)).clip(max=_MOST_DOUBLINGS * kernel.bounded)
        counts, effects = _FEWEST_NODES << np.ceil(doublings).astype(int), np.zeros(steps.shape)
        for count in np.unique(counts):
            own = steps[alike := counts == count]
            for node, weight in zip(*_quadrature(count), strict=True):
                points = self.average[active] + (1 + node) / 2 * own
                effects[alike] += weight / 2 * own * self._gradient(points, vectors)
        # What the nodes missed is shared out along the line.
        missed = (changes - effects.sum(axis=1)) / np.maximum(squared_norms(steps), 1e-200)
        return active, effects + steps**2 * missed[:, None]

    def tangents(self, rows: Matrix, others: Matrix) -> tuple[Indices, Floats]:
        """The effects that `others` would have if g kept everywhere the gradient that it has at `rows`."""
        active, vectors = self._active(rows, others)
        gradients = self._gradient(_cells(rows, active), vectors)
        return active, (_cells(others, active) - self.average[active]) * gradients

    def _gradient(self, points: Floats, vectors: Matrix) -> Floats:
        dtype = np.float32 if self.may_round and not is_sparse(vectors) else np.float64
        total = np.zeros(points.shape)
        for span in spans(len(self.coef), _TILE_VALUES // len(points)):
            total += self.kernel.gradient(points, vectors[span], self._sizes[span], self.coef[span], dtype)
        return total

    def _active(self, *parts: Matrix) -> tuple[Indices, Matrix]:
        """The features that these rows or the average fill, and the vectors in them."""
        if not is_sparse(parts[0]):
            return np.arange(parts[0].shape[1]), self.vectors
        active = np.unique(np.concatenate([[0], *self.average.nonzero(), *(part.indices for part in parts)]))
        return active, None if self.vectors is None else self.vectors[:, active]

    @cached_property
    def _sizes(self) -> Floats:
        return self.kernel.sizes(self.vectors)


def _cells(rows: Matrix, features: Indices) -> Floats:
    return to_dense(rows[:, features])
