"""A point of the QP with its gradient, which is kept across rounds and DC steps."""

from dataclasses import dataclass, replace

import numpy as np

from robust_svm_cli import compiled
from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import Gram


@dataclass
class State:
    gram: Gram
    rows: Indices  # of each variable
    coef: Floats
    gradient: Floats  # exact for `synced`, so that several changes can share one kernel product
    synced: Floats
    drift: float = 0.0  # rounding gathered in the gradient, per unit of reach

    def copy(self) -> "State":
        return replace(self, coef=self.coef.copy(), gradient=self.gradient.copy(), synced=self.synced.copy())

    @property
    def reach(self) -> Floats:
        return self._by_variable(self.gram.reach)

    @property
    def pending(self) -> bool:
        return bool((self.coef != self.synced).any())

    def sync(self) -> None:
        columns, change, rounding = self._changes(self.synced)
        if columns.size:
            self.gradient += self._by_variable(self.gram.product(columns, change))
            self._mark_synced(rounding)

    def sharpen(self, linear: Floats | None, tolerance: float) -> bool:
        """Recompute the gradient, at a higher precision if need be, if its rounding nears `tolerance`."""
        allowed = max(tolerance, 0.0) / 2 / (self.gram.typical_reach or 1.0)
        if self.drift <= allowed:
            return False
        unavoidable = self._changes(np.zeros_like(self.coef))[2]
        if unavoidable > allowed / 2 and (finer := self.gram.finer()) is not None:
            self.gram = finer
        elif self.drift <= 2 * unavoidable:
            return False
        self.drift, self.synced = 0.0, np.zeros_like(self.coef)
        self.gradient = np.zeros_like(self.coef) if linear is None else linear.copy()
        self.sync()
        return True

    def variables_of(self, rows: Indices) -> Indices:
        return np.concatenate([rows + start for start in range(0, len(self.rows), len(self.gram))])

    def restricted(self, rows: Indices) -> "State":
        """The same point, seen from some rows only. `absorb` brings its progress back."""
        variables = self.variables_of(rows)
        coef, gradient, copies = self.coef[variables], self.gradient[variables], len(variables) // len(rows)
        columns, change, _ = self._changes(self.synced)
        if columns.size:
            gradient += np.tile(self.gram.product(columns, change, rows), copies)
        own_rows = np.tile(np.arange(len(rows)), copies)
        return State(self.gram.view(rows), own_rows, coef, gradient, coef.copy(), self.drift)

    def absorb(self, rows: Indices, part: "State") -> None:
        """Take over a synced restriction, and update the other rows once with the net change."""
        variables, others = self.variables_of(rows), np.delete(np.arange(len(self.gram)), rows)
        self.coef[variables], self.gradient[variables], self.drift = part.coef, part.gradient, part.drift
        columns, change, rounding = self._changes(self.synced)
        if columns.size and others.size:
            values = self.gram.product(columns, change, others)
            self.gradient[self.variables_of(others)] += np.tile(values, len(variables) // len(rows))
        self._mark_synced(rounding)

    def _by_variable(self, by_row: Floats) -> Floats:
        return by_row if len(self.rows) == len(by_row) else by_row[self.rows]

    def _changes(self, before: Floats) -> tuple[Indices, Floats, float]:
        """The rows and amounts that have changed, and the rounding in a product with them."""
        columns, change, size = compiled.differences(self.coef, before, self.rows, self.gram.reach)
        return columns, change, self.gram.rounding * size

    def _mark_synced(self, rounding: float) -> None:
        self.drift, self.synced = (self.drift**2 + rounding**2) ** 0.5, self.coef.copy()
