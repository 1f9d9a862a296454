"""A point of the QP with its gradient, which is kept across rounds and DC steps."""

from dataclasses import dataclass, replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import Gram


@dataclass
class Iterate:
    gram: Gram
    rows: Indices
    coef: Floats
    gradient: Floats  # exact for `synced`, so that several changes can share one kernel product
    synced: Floats
    drift: float = 0.0  # rounding gathered in the gradient, per unit of reach
    # An estimate of the final gradient, while `coef` has been moved and `gradient` would mislead.
    guide: Floats | None = None

    def copy(self) -> "Iterate":
        return replace(self, coef=self.coef.copy(), gradient=self.gradient.copy(), synced=self.synced.copy())

    @property
    def reach(self) -> Floats:
        return self.gram.reach if self._one_per_row else self.gram.reach[self.rows]

    @property
    def _one_per_row(self) -> bool:
        return len(self.rows) == len(self.gram)

    def _pending(self) -> tuple[Indices, Floats]:
        changed = (self.coef != self.synced).nonzero()[0]
        return self.rows[changed], self.coef[changed] - self.synced[changed]

    def rounding_of(self, rows: Indices, coef: Floats) -> float:
        scaled = coef * self.gram.reach[rows]
        return self.gram.rounding * float(np.sqrt(scaled @ scaled))

    def gradient_at(self, variables: Indices) -> Floats:
        columns, change = self._pending()
        if not columns.size:
            return self.gradient[variables]
        return self.gradient[variables] + self.gram.product(columns, change, self.rows[variables])

    def sync(self) -> None:
        columns, change = self._pending()
        if columns.size:
            values = self.gram.product(columns, change)
            self.gradient += values if self._one_per_row else values[self.rows]
            self.drift = float(np.hypot(self.drift, self.rounding_of(columns, change)))
            self.synced = self.coef.copy()

    def refresh(self, gram: Gram, linear: Floats | None) -> None:
        """Compute the gradient again from nothing."""
        self.gram, self.drift, self.synced = gram, 0.0, np.zeros_like(self.coef)
        self.gradient = np.zeros_like(self.coef) if linear is None else linear.copy()
        self.sync()
