"""What the DC loop needs to know about a task. Arrays have a row, or an entry, for each problem of a batch.

Notation, here and in the tasks' files:

    weights   w_i, averaging about 1; m is their sum. Padding and held-out rows have none
    eta       eta_i w_i: the weight of each row that the fit may use
    budget    the most weight that may be dropped, floor(mu m) for whole rows
    values    f(x_i), with f in the QP's units;  g = f + intercept
    margin    rho, or minus epsilon
    scores    each row's unclipped loss
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Numbers
from robust_svm_cli.kernels.windows import Batched, Windows
from robust_svm_cli.solver import kkt
from robust_svm_cli.solver.qp import QP, Box, margin
from robust_svm_cli.solver.state import State

# A row is far when it lies this many times the median distance from the centre.
FAR = 3.0


@dataclass(frozen=True)
class Evaluation(Batched):
    values: Floats
    intercept: Floats
    margin: Floats
    scores: Floats
    objective: Floats  # J, in the QP's units
    no_better_than_zero: Mask


@dataclass
class Solution(Batched):
    """A run of the algorithm: `state` solves the dual for `eta`."""

    state: State
    eta: Floats
    fit: Evaluation
    settled: Mask
    history: Numbers  # tuples of J after each step that was solved on all the rows
    shuns_far: Mask  # whether its start did

    @property
    def failed(self) -> Mask:
        """Where f = 0, or all the work allowed found nothing better."""
        return self.state.collapsed | (self.fit.no_better_than_zero & ~self.state.solved)

    @property
    def converged(self) -> Mask:
        return self.settled & self.state.solved

    def alpha_by_row(self) -> Floats:
        return self.state.alpha.reshape(len(self.eta), -1, self.eta.shape[1]).sum(axis=1)


class Start(NamedTuple):
    eta: Floats
    values: Floats | None = None  # a guess at f, up to scale
    shuns_far: bool = False
    alpha: Floats | None = None  # in place of a guess


@dataclass(frozen=True)
class Problem(Batched, ABC):
    targets: Floats  # in classification +1 before `split`, and -1 from there
    weights: Floats
    radius: Floats  # distance from the data's centre, as a multiple of the median one
    split: int  # without classes, the number of rows
    bounded: bool  # whether the kernel is
    weight_unit: Floats  # the user's weight that counts as 1 here
    cost: Floats  # the width of one row's box
    nu: Floats
    budget: Floats
    dropped_elsewhere: Floats | float = 0.0  # by the problem that this one is a restriction of
    inherited: tuple[Floats, float] | None = None  # the totals and unit of a restriction

    @abstractmethod
    def whole_dual(self, eta: Floats) -> QP:
        """The dual for fixed eta, unless this problem is a restriction."""

    @abstractmethod
    def starts(self, windows: Windows) -> list[Start]:
        """Where to begin descents; the one that ends with the lowest J wins."""

    def last_start(self, windows: Windows) -> Start | None:
        """A costlier one, for when the others have collapsed."""
        return None

    def rescale(self, run: Solution, tolerance: float) -> tuple[Floats, Floats, Floats]:
        """The published score: the factor on f, the intercept, and the size of a typical value."""
        return np.ones(len(self)), run.fit.intercept, np.ones(len(self))

    def offsets(self, fit: Evaluation) -> tuple[Floats, Floats]:
        """The paper's rho or epsilon, and b, in the QP's units."""
        return fit.margin, fit.intercept

    @property
    def to_paper(self) -> Floats:
        """The paper's f over the QP's."""
        return np.ones(len(self))

    @property
    def ceiling(self) -> Floats | None:
        """The J that a solution must not exceed for the task's guarantee to hold, if there is one."""
        return None

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def strata(self) -> list[slice]:
        """Runs of rows that a subsample must keep in proportion."""
        return Box(self.weights, self.weights, self.split).groups

    @cached_property
    def mass(self) -> Floats:
        return self.weights.sum(axis=1)

    def dual(self, eta: Floats) -> QP:
        qp = self.whole_dual(eta)
        if self.inherited is None:
            return qp
        return replace(qp, totals=self.inherited[0], unit=self.inherited[1], partial=True)

    def evaluate(self, qp: QP, alpha: Floats, gradient: Floats, multipliers: Floats) -> Evaluation:
        """The best offsets for this f, and the scores and J that they give."""
        values, size = gradient.copy() if qp.linear is None else gradient - qp.linear, self.weights.shape[1]
        losses = kkt.centred(qp.box, gradient, multipliers)
        losses[:, : qp.box.split] *= -1
        hinge = np.vecdot(qp.box.upper - qp.box.lower, np.maximum(losses, 0))
        objective = np.vecdot(alpha, values) / 2 + hinge - np.vecdot(qp.totals, multipliers)
        scores = losses if losses.shape[1] == size else np.maximum(losses[:, :size], losses[:, size:])
        intercept = multipliers.sum(axis=1) / -multipliers.shape[1]
        useless = (objective >= 0) & qp.can_collapse
        return Evaluation(values[:, :size], intercept, margin(multipliers), scores, objective, useless)

    def update_eta(self, scores: Floats, eta: Floats, wanted: Mask | bool = True) -> Floats:
        """The exact eta step: drop the highest scores, ties going to rows that are already dropped."""
        new_eta, (which,) = self.weights.copy(), (wanted & (self.budget > 0)).nonzero()
        if which.size:
            keys = scores + (1e-12 * np.abs(scores) + 1e-200) * (eta < self.weights)
            box = Box(np.zeros(eta.shape), self.weights, eta.shape[1])
            box.repair(new_eta, keys, (self.mass - self.budget)[:, None], which)
        return new_eta

    def dropped(self, eta: Floats) -> Floats:
        return self.dropped_elsewhere + self.mass - eta.sum(axis=1)

    def start_from(self, values: Floats, shuns_far: bool = False) -> Start:
        """Drop the rows that a guess at f scores worst; far rows first, if they are shunned."""
        qp = self.dual(self.weights)
        gradient = qp.gradient(values)
        scores = self.evaluate(qp, np.zeros(gradient.shape), gradient, qp.multipliers(gradient)).scores
        if shuns_far:
            scores = np.where(self.radius > FAR, self.radius * 1e200, scores)
        return Start(self.update_eta(scores, self.weights), values, shuns_far)

    def mean_embedding(self, windows: Windows) -> Floats:
        """At each row, the mean of K(., row) over each stratum, signed by its target.

        Far rows are weighted down by their norm squared, so that none can pull the mean away.
        """
        limit, values = 1.5 * windows.typical_norm[:, None], np.zeros(self.weights.shape)
        coef = self.weights * (limit / np.maximum(windows.norms, limit)) ** 2
        for stratum, sign in zip(self.strata, (1, -1), strict=False):
            coef[:, stratum] /= sign * coef[:, stratum].sum(axis=1, keepdims=True)
        windows.add_change(coef, np.zeros(coef.shape), values, np.arange(len(self)))
        return values

    def smoothed(self, further: float) -> Self:
        """Without the far rows, and with the rest of the budget spent on a larger nu instead.

        nu then goes the share `further` of the way to its limit.
        """
        weights = np.where(self.radius > FAR, self.update_eta(self.radius, self.weights), self.weights)
        mass, groups = weights.sum(axis=1), len(self.strata)
        nu = (self.nu * self.mass + groups * (self.budget - self.dropped(weights))) / mass
        limit = groups * np.min([weights[:, stratum].sum(axis=1) for stratum in self.strata], axis=0) / mass
        return replace(
            self, weights=weights, budget=0 * mass, nu=np.minimum(limit, nu + further * (limit - nu))
        )

    # The rest is for a lone problem, too large for its matrix to be held.

    def nearness_to_dropping(self, scores: Floats, eta: Floats) -> Floats:
        """Minus each row's distance from the score at which rows are dropped."""
        level = scores[eta < self.weights].min(initial=np.inf)
        return np.where(self.weights > 0, -np.abs(scores - level), -np.inf)

    def coarsened(self, step: int, fewest: int) -> tuple[Self, Indices]:
        """Every step-th row, weighted to stand for the rest, so that f keeps its scale."""
        rows, weights, own = [], [], self.weights[0]
        for stratum in self.strata:
            usable = stratum.start + own[stratum].nonzero()[0]
            rows.append(usable[:: min(step, max(1, len(usable) // fewest))])
            weights.append(own[rows[-1]] * (own[stratum].sum() / own[rows[-1]].sum()))
        chosen = np.concatenate(rows)
        return replace(self._on(chosen), weights=np.concatenate(weights)[None]), chosen

    def restricted(self, rows: Indices, eta: Floats, alpha: Floats, unit: float) -> Self:
        """The problem over some rows while the others stay as they are. `alpha` is those rows' own."""
        own, own_eta = self._on(rows), eta.take(rows, axis=1)
        totals, budget = own.whole_dual(own_eta).box.totals(alpha), (own.weights - own_eta).sum(axis=1)
        return replace(
            own, budget=budget, dropped_elsewhere=self.dropped(eta) - budget, inherited=(totals, unit)
        )

    def _on(self, rows: Indices) -> Self:
        arrays = {name: getattr(self, name).take(rows, axis=1) for name in ("targets", "weights", "radius")}
        return replace(self, **arrays, split=int(rows.searchsorted(self.split)))
