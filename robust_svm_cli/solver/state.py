"""A point of the QP with its gradient, which is kept across rounds and DC steps."""

from dataclasses import dataclass

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.solver import _loops


@dataclass
class State:
    gram: Gram
    rows: Indices  # of each variable
    alpha: Floats
    gradient: Floats  # exact for `synced`, so that several changes can share one kernel product
    synced: Floats
    drift: float = 0.0  # rounding gathered in the gradient, per unit of feature norm
    work: float = 0.0  # spent on it so far, in SMO steps

    def copy(self) -> "State":
        return State(self.gram, self.rows, self.alpha.copy(), self.gradient.copy(), self.synced, self.drift)

    @property
    def norms(self) -> Floats:
        return self._by_variable(self.gram.norms)

    @property
    def pending(self) -> bool:
        return bool((self.alpha != self.synced).any())

    def sync(self) -> None:
        columns, change, rounding = self._changes(self.synced)
        if columns.size:
            self.gradient += self._by_variable(self.gram.product(columns, change))
            self._mark_synced(rounding)

    def sharpen(self, linear: Floats | None, tolerance: float) -> bool:
        """Recompute the gradient, at a higher precision if need be, if its rounding nears `tolerance`."""
        allowed = max(tolerance, 0.0) / 2 / (self.gram.typical_norm or 1.0)
        if self.drift <= allowed:
            return False
        unavoidable = self._changes(np.zeros_like(self.alpha))[2]
        if unavoidable > allowed / 2 and (finer := self.gram.finer) is not None:
            self.gram = finer
        elif self.drift <= 2 * unavoidable:
            return False
        self.drift, self.synced = 0.0, np.zeros_like(self.alpha)
        self.gradient = np.zeros_like(self.alpha) if linear is None else linear.copy()
        self.sync()
        return True

    def refresh(self, variables: Indices, linear: Floats | None) -> None:
        """Recompute the gradient of a few variables in float64."""
        columns, amounts, _ = self._changes(np.zeros_like(self.alpha))
        rows, places = np.unique(np.append(columns, self.rows[variables]), return_inverse=True)
        values = self.gram.in_float64(rows).product(places[: len(columns)], amounts, places[len(columns) :])
        self.gradient[variables] = values if linear is None else values + linear[variables]

    def variables_of(self, rows: Indices) -> Indices:
        return np.concatenate([rows + start for start in range(0, len(self.rows), len(self.gram))])

    def restricted(self, rows: Indices) -> "State":
        """The same point, seen from some rows only. `absorb` brings its progress back."""
        variables = self.variables_of(rows)
        alpha, gradient, copies = self.alpha[variables], self.gradient[variables], len(variables) // len(rows)
        columns, change, _ = self._changes(self.synced)
        if columns.size:
            gradient += np.tile(self.gram.product(columns, change, rows), copies)
        own_rows = np.tile(np.arange(len(rows)), copies)
        return State(self.gram.view(rows), own_rows, alpha, gradient, alpha.copy(), self.drift, self.work)

    def absorb(self, rows: Indices, part: "State") -> None:
        """Take over a synced restriction, and update the other rows once with the net change."""
        variables, others = self.variables_of(rows), np.delete(np.arange(len(self.gram)), rows)
        self.alpha[variables], self.gradient[variables], self.drift = part.alpha, part.gradient, part.drift
        self.work = part.work
        columns, change, rounding = self._changes(self.synced)
        if columns.size and others.size:
            values = self.gram.product(columns, change, others)
            self.gradient[self.variables_of(others)] += np.tile(values, len(variables) // len(rows))
        self._mark_synced(rounding)

    def _by_variable(self, by_row: Floats) -> Floats:
        return by_row if len(self.rows) == len(by_row) else by_row[self.rows]

    def _changes(self, before: Floats) -> tuple[Indices, Floats, float]:
        """The rows and amounts that have changed, and the rounding in a product with them."""
        columns, change, size = _loops.differences(self.alpha, before, self.rows, self.gram.norms)
        return columns, change, self.gram.rounding * size

    def _mark_synced(self, rounding: float) -> None:
        self.drift, self.synced = (self.drift**2 + rounding**2) ** 0.5, self.alpha.copy()
