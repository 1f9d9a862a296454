"""A point of each QP of a batch, with its gradient, which is kept across rounds and DC steps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.kernels.gram import Gram, made_whole
from robust_svm_cli.kernels.windows import Batched, Windows
from robust_svm_cli.solver.qp import QP


@dataclass
class State(Batched):
    windows: Windows  # with a place for each variable
    alpha: Floats
    gradient: Floats  # exact for `synced`, so that several changes can share one kernel product
    synced: Floats
    drift: Floats  # rounding gathered in the gradient, per unit of feature norm
    work: Floats  # spent so far, in SMO steps
    steps: Floats  # changes of eta so far
    # What the latest check of the KKT conditions found.
    gap: Floats
    goal: Floats  # for the gap
    unit: Floats  # the gradient that counts as a score of 1
    square: Floats  # alpha . gradient, which is |f|^2 where p is zero
    multipliers: Floats
    solved: Mask
    collapsed: Mask  # f = 0

    @classmethod
    def at_zero(cls, windows: Windows, qp: QP) -> State:
        count, size = qp.box.lower.shape
        alpha, gradient, synced = np.zeros((3, count, size))
        if qp.linear is not None:
            gradient += qp.linear
        rest: Any = *np.zeros((7, count)), np.zeros_like(qp.totals), *np.zeros((2, count), bool)
        return cls(windows.for_variables(size), alpha, gradient, synced, *rest)

    @property
    def gram(self) -> Gram:
        return self.windows.gram

    def sync(self, which: Indices) -> None:
        """The problems `which` must be all that have moved."""
        if not np.count_nonzero(self.alpha != self.synced):
            return
        rounding = self.windows.add_change(self.alpha, self.synced, self.gradient, which)
        self.drift, self.synced[:] = np.hypot(self.drift, rounding), self.alpha

    def sharpen(self, linear: Floats | None, tolerance: Floats) -> Indices:
        """Recompute the gradients whose rounding nears `tolerance`, more precisely if need be; list them."""
        allowed = tolerance / (2 * self.windows.typical_norm)
        if not np.count_nonzero(rough := self.drift > allowed):
            return rough.nonzero()[0]
        unavoidable = self._rounding(self.alpha)
        if (rough & (unavoidable > allowed / 2)).any() and (finer := self.gram.finer) is not None:
            self.windows = replace(self.windows, gram=finer.for_one_fit())
        else:
            rough &= self.drift > 2 * unavoidable
        self.drift[rough] = self.synced[rough] = 0
        self.gradient[rough] = 0 if linear is None else linear[rough]
        return rough.nonzero()[0]

    def refresh(self, problem: int, variables: Indices, linear: Floats | None) -> None:
        """Recompute the gradient of a few variables in float64."""
        alpha, own = self.alpha[problem], self.windows.rows[problem]
        (support,) = alpha.nonzero()
        rows, places = np.unique(np.append(own[support], own[variables]), return_inverse=True)
        values = self.gram.in_float64(rows).product(
            places[: len(support)], alpha[support], places[len(support) :]
        )
        self.gradient[problem, variables] = values if linear is None else values + linear[problem, variables]

    def variables_of(self, rows: Indices) -> Indices:
        return np.concatenate([rows + start for start in range(0, self.alpha.shape[1], len(self.gram))])

    def restricted(self, rows: Indices, memory: float) -> State:
        """A lone problem seen from some of its rows, whose matrix is held if it fits into `memory` bytes."""
        variables, split = self.variables_of(rows), int(rows.searchsorted(self.windows.runs[0, 1, 0]))
        alpha, gradient = self.alpha.take(variables, axis=1), self.gradient.take(variables, axis=1)
        gradient.reshape(-1, len(rows))[:] += self._pending_at(rows)
        windows = self.windows.all_of(made_whole(self.gram.view(rows), memory), split)
        own = replace(
            self, alpha=alpha, gradient=gradient, synced=alpha.copy(), multipliers=self.multipliers.copy()
        )
        return replace(own, windows=windows.for_variables(len(variables)))

    def absorb(self, rows: Indices, part: State) -> None:
        """Take over a synced restriction, and update the other rows once with the net change."""
        variables, others = self.variables_of(rows), np.delete(np.arange(len(self.gram)), rows)
        self.alpha[0, variables], self.gradient[0, variables] = part.alpha[0], part.gradient[0]
        self.drift, self.work, self.steps = part.drift, part.work, part.steps
        values = self._pending_at(others)
        for copy in self.gradient.reshape(-1, len(self.gram)):
            copy[others] += values
        self.drift = np.hypot(self.drift, self._rounding(self.alpha - self.synced))
        self.synced[:] = self.alpha

    def _pending_at(self, rows: Indices) -> Floats | float:
        change = (self.alpha - self.synced).reshape(-1, len(self.gram)).sum(axis=0)
        (columns,) = (change != 0).nonzero()
        return self.gram.product(columns, change[columns], rows) if columns.size and rows.size else 0.0

    def _rounding(self, coef: Floats) -> Floats:
        """Of a product with `coef`."""
        lengths = coef * self.windows.norms
        return self.gram.rounding * np.sqrt(np.vecdot(lengths, lengths))
