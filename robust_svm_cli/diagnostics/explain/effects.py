"""Each feature's part in g(x) - g(average row): the gradient of g, integrated along the line between them.

These are integrated gradients, or Aumann-Shapley values. They add up to the whole difference, so a column's
effect is the sum of its features'. All features share one integral for each row and support vector.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse, to_dense
from robust_svm_cli.kernels.functions import Kernel, squared_norms
from robust_svm_cli.model.decision import Expansion, class_pairs

# Up to this many of an RBF's widths, 4 Gauss-Legendre nodes give 3 or 4 digits, at a fifth of erf's cost.
_LONGEST_QUADRATURE = 2.0
_NODES, _WEIGHTS = ((np.array(np.polynomial.legendre.leggauss(4)) + np.array([[1], [0]])) / 2).tolist()
# Relative to their size, arguments that are closer than this have no measurable slope between them.
_SHORTEST_SECANT = 1e-7


@dataclass(frozen=True)
class Term:
    """One machine's f = sum coef_j K(vector_j, .), on scaled rows; for the linear kernel, coef . x."""

    kernel: Kernel
    vectors: Matrix  # None for the linear kernel
    coef: Floats
    average: Floats

    @classmethod
    def of(cls, expansion: Expansion, machine: int, average: Floats) -> "Term":
        vectors: Matrix = expansion.vectors
        kernel, dual = expansion.kernel, expansion.dual_coef
        if expansion.weights is not None or len(dual) == 1:
            return cls(
                kernel,
                vectors,
                dual[0] if expansion.weights is None else expansion.weights[:, machine],
                average,
            )
        first, second = class_pairs(len(dual) + 1)[machine]
        ends = expansion.run_sizes.cumsum()
        low, high = (
            np.arange(ends[code] - expansion.run_sizes[code], ends[code]) for code in (first, second)
        )
        coef = np.append(dual[second - 1, low], dual[first, high])
        return cls(kernel, vectors[np.append(low, high)[coef != 0]], coef[coef != 0], average)

    def effects(self, rows: Matrix, changes: Floats) -> tuple[Indices, Floats]:
        """The features that can have an effect on these rows, and their effects. `changes` are those of g."""
        active, steps, vectors = self._steps(rows)
        average = self.average[active]
        squares = np.maximum(squared_norms(steps), 1e-200)
        if vectors is None:
            return active, steps * self.coef[active]
        if self.kernel.bounded:
            pulls = self._mean_rbf(steps @ vectors.T - (steps @ average)[:, None], squares)
            effects = 2 * self.kernel.gamma * steps * (pulls @ vectors - np.outer(pulls.sum(axis=1), average))
        else:
            effects = self.kernel.gamma * steps * (self._slopes(self._overlaps, steps @ vectors.T) @ vectors)
        # The rest of an RBF's gradient points along the line, so the total fixes its size.
        return active, effects + steps**2 * ((changes - effects.sum(axis=1)) / squares)[:, None]

    def tangents(self, rows: Matrix, others: Matrix) -> tuple[Indices, Floats]:
        """The effects that `others` would have if g kept everywhere the gradient that it has at `rows`."""
        active, steps, vectors = self._steps(others)
        kernel, products = self.kernel, to_dense(rows @ self.vectors.T)
        if not kernel.bounded:
            return active, kernel.gamma * steps * (self._slopes(products, np.zeros(1)) @ vectors)
        squares = np.add.outer(squared_norms(rows), squared_norms(self.vectors)) - 2 * products
        pulls = kernel.apply(-kernel.gamma * np.maximum(squares, 0)) * self.coef
        gradients = pulls @ vectors - pulls.sum(axis=1, keepdims=True) * to_dense(rows[:, active])
        return active, 2 * kernel.gamma * steps * gradients

    def _steps(self, rows: Matrix) -> tuple[Indices, Floats, Matrix]:
        """The features in which these rows may differ from the average, by how much, and the vectors' own."""
        if not is_sparse(rows):
            return np.arange(rows.shape[1]), rows - self.average, self.vectors
        active = np.union1d(rows.indices, np.append(self.average.nonzero(), 0))
        vectors = None if self.vectors is None else self.vectors[:, active]
        return active, to_dense(rows[:, active]) - self.average[active], vectors

    @cached_property
    def _overlaps(self) -> Floats:
        return self.vectors @ self.average

    @cached_property
    def _square_distances(self) -> Floats:
        return squared_norms(self.vectors) - 2 * self._overlaps + self.average @ self.average

    def _mean_rbf(self, products: Floats, squares: Floats) -> Floats:
        """coef times the mean of K along each line, on which it is a Gaussian bump."""
        gamma, means = self.kernel.gamma, np.zeros(products.shape, np.float32)
        depths, lengths = gamma * self._square_distances, np.sqrt(gamma * squares)[:, None]
        long = lengths[:, 0] > _LONGEST_QUADRATURE
        with np.errstate(all="ignore"):  # only in long lines, which are done again, and in far vectors
            rises, floor, drops = (
                each.astype(np.float32) for each in (2 * gamma * products, depths, lengths**2)
            )
            for node, weight in zip(_NODES, _WEIGHTS, strict=True):
                exponents = rises * node
                exponents -= floor
                values = np.exp(np.fmax(exponents, -60, out=exponents), out=exponents)  # subnormals are slow
                values *= weight * np.exp(-(node**2) * drops)
                means += values
        pulls = means * self.coef
        if long.any():
            from scipy.special import erf

            peaks = products[long] * (gamma / (lengths := lengths[long]))
            heights = np.exp(np.clip(peaks**2 - depths, -700, 0)) * self.coef
            pulls[long] = heights * (erf(lengths - peaks) + erf(peaks)) * (np.sqrt(np.pi) / 2 / lengths)
        return pulls

    def _slopes(self, products: Floats, gains: Floats) -> Floats:
        """coef times the kernel's mean slope while x.z goes from `products` to `products` + `gains`."""
        kernel = self.kernel
        start, rise = kernel.gamma * products + kernel.coef0, kernel.gamma * gains
        shortest = _SHORTEST_SECANT * np.abs(start) + 1e-100
        rise = np.where(np.abs(rise) < shortest, shortest, rise)
        return (kernel.apply(start + rise) - kernel.apply(start.copy())) / rise * self.coef
