"""What the DC loop needs to know about a task.

Notation, here and in the tasks' files:

    weights   w_i, averaging 1 over the user's rows; m is their sum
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

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.solver import _loops
from robust_svm_cli.solver.decomposition import KKTCheck, Status
from robust_svm_cli.solver.qp import QP
from robust_svm_cli.solver.state import State

# A row is far when it lies this many times the median distance from the centre.
FAR = 3.0


class Evaluation(NamedTuple):
    values: Floats
    intercept: float
    margin: float
    scores: Floats
    objective: float  # J, in the QP's units
    no_better_than_zero: bool = False


@dataclass
class Solution:
    """A run of the algorithm: `state` solves the dual for `eta`."""

    state: State
    eta: Floats
    fit: Evaluation
    kkt: KKTCheck
    settled: bool
    history: list[float]  # J after each step that was solved on all the rows
    steps: int  # every change of eta, plus one
    shuns_far: bool = False

    @property
    def collapsed(self) -> bool:
        """Also where all the work allowed found nothing better than f = 0."""
        in_vain = self.kkt.status is Status.OUT_OF_WORK and self.fit.no_better_than_zero
        return in_vain or self.kkt.status is Status.COLLAPSED

    @property
    def converged(self) -> bool:
        return self.settled and self.kkt.status is Status.SOLVED

    def alpha_by_row(self) -> Floats:
        return self.state.alpha.reshape(-1, len(self.eta)).sum(axis=0)


class Start(NamedTuple):
    eta: Floats
    values: Floats | None = None  # a guess at f, up to scale
    shuns_far: bool = False


@dataclass(frozen=True)
class Problem(ABC):
    targets: Floats  # +1 before -1 in classification
    weights: Floats
    radius: Floats  # distance from the data's centre, as a multiple of the median one
    bounded: bool  # whether the kernel is
    weight_unit: float = 1.0  # the user's weight that counts as 1 here
    cost: float = 1.0  # the width of one row's box
    guess: Floats | None = None  # at g, from validation
    nu: float = 0.0
    budget: float = 0.0
    dropped_elsewhere: float = 0.0  # by the problem that this one is a restriction of
    inherited: tuple[list[float], float] | None = None  # the totals and unit of a restriction

    @abstractmethod
    def whole_dual(self, eta: Floats) -> QP:
        """The dual for fixed eta, unless this problem is a restriction."""

    @abstractmethod
    def starts(self, gram: Gram) -> list[Start]:
        """Where to begin descents; the one that ends with the lowest J wins."""

    def rescale(self, run: Solution, tolerance: float) -> tuple[float, float, float]:
        """The published score: the factor on f, the intercept, and the size of a typical value."""
        return 1.0, run.fit.intercept, 1.0

    def offsets(self, fit: Evaluation) -> tuple[float, float]:
        """The paper's rho or epsilon, and b, in the QP's units."""
        return fit.margin, fit.intercept

    @property
    def to_paper(self) -> float:
        """The paper's f over the QP's."""
        return 1.0

    @property
    def ceiling(self) -> float:
        """The J that a solution must not exceed for the task's guarantee to hold."""
        return np.inf

    @property
    def strata(self) -> list[slice]:
        """Runs of rows that a subsample must keep in proportion."""
        return [slice(0, len(self.weights))]

    @cached_property
    def mass(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def every_row(self) -> Indices:
        return np.arange(len(self.weights))

    def dual(self, eta: Floats) -> QP:
        qp = self.whole_dual(eta)
        if self.inherited is None:
            return qp
        return replace(qp, totals=self.inherited[0], unit=self.inherited[1], partial=True)

    def evaluate(self, qp: QP, alpha: Floats, gradient: Floats, multipliers: list[float]) -> Evaluation:
        """The best offsets for this f, and the scores and J that they give."""
        values, sizes = (
            gradient if qp.linear is None else gradient - qp.linear,
            [qp.box.split, len(alpha) - qp.box.split][: len(multipliers)],
        )
        losses = np.repeat(qp.signs, sizes) * (np.repeat(multipliers, sizes) - gradient)
        hinge = (qp.box.upper - qp.box.lower) @ np.maximum(losses, 0)
        objective = float(alpha @ values / 2 + hinge - np.dot(qp.totals, multipliers))
        scores, intercept = losses.reshape(-1, len(self.weights)).max(axis=0), -sum(multipliers) / len(sizes)
        useless = qp.can_collapse and objective >= 0
        return Evaluation(
            values[: len(scores)].copy(), intercept, qp.margin(multipliers), scores, objective, useless
        )

    def update_eta(self, scores: Floats, eta: Floats) -> Floats:
        """The exact eta step: drop the highest scores, ties going to rows that are already dropped."""
        dropped, keys = np.zeros(len(eta)), -scores - (1e-12 * np.abs(scores) + 1e-200) * (eta < self.weights)
        if self.budget:
            _loops.pour(keys, self.weights, float(self.budget), dropped)
        return self.weights - dropped

    def nearness_to_dropping(self, scores: Floats, eta: Floats) -> Floats:
        """Minus each row's distance from the score at which rows are dropped."""
        dropped = eta < self.weights
        if not dropped.any():
            return np.full(len(scores), -np.inf)
        return np.where(self.weights > 0, -np.abs(scores - scores[dropped].min()), -np.inf)

    def start_from(self, values: Floats, shuns_far: bool = False) -> Start:
        """Drop the rows that a guess at f scores worst; far rows first, if they are shunned."""
        qp = self.dual(self.weights)
        gradient = qp.gradient(values)
        scores = self.evaluate(qp, np.zeros(len(gradient)), gradient, qp.multipliers(gradient)).scores
        if shuns_far:
            scores = np.where(self.radius > FAR, self.radius * 1e200, scores)
        return Start(self.update_eta(scores, self.weights), values, shuns_far)

    def coarsened(self, step: int, fewest: int) -> tuple[Self, Indices]:
        """Every step-th row, weighted to stand for the rest, so that f keeps its scale."""
        rows, weights = [], []
        for stratum in self.strata:
            usable = stratum.start + self.weights[stratum].nonzero()[0]
            rows.append(usable[:: min(step, max(1, len(usable) // fewest))])
            weights.append(
                self.weights[rows[-1]] * (self.weights[stratum].sum() / self.weights[rows[-1]].sum())
            )
        chosen = np.concatenate(rows)
        return self._on(chosen, np.concatenate(weights)), chosen

    def smoothed(self, further: float) -> Self:
        """Without the far rows, and with the rest of the budget spent on a larger nu instead.

        nu then goes the share `further` of the way to its limit.
        """
        weights = np.where(self.radius > FAR, self.update_eta(self.radius, self.weights), self.weights)
        mass, groups = float(weights.sum()), len(self.strata)
        nu = (self.nu * self.mass + groups * (self.budget - self.dropped(weights))) / mass
        limit = groups * min(float(weights[stratum].sum()) for stratum in self.strata) / mass
        return replace(self, weights=weights, budget=0.0, nu=min(limit, nu + further * (limit - nu)))

    def restricted(self, rows: Indices, eta: Floats, alpha: Floats, unit: float) -> Self:
        """The problem over some rows while the others stay as they are. `alpha` is those rows' own."""
        own = self._on(rows, self.weights[rows])
        totals, budget = own.whole_dual(eta[rows]).box.totals(alpha), float((own.weights - eta[rows]).sum())
        elsewhere = self.dropped(eta) - budget
        return replace(own, budget=budget, dropped_elsewhere=elsewhere, inherited=(totals, unit))

    def dropped(self, eta: Floats) -> float:
        return self.dropped_elsewhere + self.mass - float(eta.sum())

    def _on(self, rows: Indices, weights: Floats) -> Self:
        guess = None if self.guess is None else self.guess[rows]
        return replace(
            self, targets=self.targets[rows], weights=weights, radius=self.radius[rows], guess=guess
        )

    def mean_embedding(self, gram: Gram) -> Floats:
        """At each row, the mean of K(., row) over each stratum, signed by its target.

        Far rows are weighted down by their norm squared, so that none can pull the mean away.
        """
        limit = 1.5 * gram.typical_norm or 1.0
        alpha = self.weights * (limit / np.maximum(gram.norms, limit)) ** 2
        for stratum in self.strata:
            alpha[stratum] *= self.targets[stratum] / alpha[stratum].sum()
        rows = alpha.nonzero()[0]
        return gram.product(rows, alpha[rows])
