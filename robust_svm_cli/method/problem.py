"""What the DC loop needs to know about a task.

Notation, here and in the tasks' files:

    weights   w_i, averaging 1 over the user's rows; m is their sum
    kept      eta_i w_i: the weight of each row that the fit may use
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

from robust_svm_cli import compiled
from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.solver.qp import QP

# A row is far when it lies this many times the median distance from the centre.
FAR = 3.0


class Evaluation(NamedTuple):
    values: Floats
    intercept: float
    margin: float
    scores: Floats
    objective: float  # J, in the QP's units


class Start(NamedTuple):
    kept: Floats
    values: Floats | None = None  # a guess at f, up to scale
    shuns_far: bool = False


@dataclass(frozen=True)
class Problem(ABC):
    targets: Floats  # +1 before -1 in classification
    weights: Floats
    radius: Floats  # distance from the data's centre, as a multiple of the median one
    bounded: bool  # whether the kernel is
    nu: float = 0.0
    budget: float = 0.0
    cost: float = 1.0  # the width of one row's box
    guess: Floats | None = None  # at g, from validation
    dropped_elsewhere: float = 0.0  # by the problem that this one is a restriction of
    inherited: tuple[list[float], float] | None = None  # the totals and unit of a restriction

    @abstractmethod
    def dual(self, kept: Floats) -> QP:
        """The dual for fixed eta."""

    @abstractmethod
    def starts(self, gram: Gram) -> list[Start]:
        """Where to begin descents; the one that ends with the lowest J wins."""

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

    def program(self, kept: Floats) -> QP:
        program = self.dual(kept)
        if self.inherited is None:
            return program
        totals, unit = self.inherited
        return replace(program, totals=totals, unit=unit, partial=True)

    def evaluate(self, program: QP, gradient: Floats, coef: Floats, levels: list[float]) -> Evaluation:
        """The best offsets for this f, and the scores and J that they give."""
        size = len(self.weights)
        values = gradient if program.linear is None else gradient - program.linear
        objective, scores = float(coef @ values) / 2, np.full(size, -1e300)
        box = program.box
        for group, level, total, sign in zip(box.groups, levels, program.totals, program.signs, strict=True):
            own = scores[group.start % size :]
            loss = compiled.group_loss(gradient[group], box.lower[group], box.upper[group], level, sign, own)
            objective += loss - total * level
        return Evaluation(
            values[:size].copy(), -sum(levels) / len(levels), program.margin(levels), scores, objective
        )

    def update_eta(self, scores: Floats, kept: Floats) -> Floats:
        """The exact eta step: drop the highest scores, ties going to rows that are already dropped."""
        return compiled.trim(scores, kept, self.weights, float(self.budget)) if self.budget else self.weights

    def nearness_to_dropping(self, scores: Floats, kept: Floats) -> Floats:
        """Minus each row's distance from the score at which rows are dropped."""
        dropped = kept < self.weights
        if not dropped.any():
            return np.full(len(scores), -np.inf)
        return np.where(self.weights > 0, -np.abs(scores - scores[dropped].min()), -np.inf)

    def start_from(self, values: Floats, shuns_far: bool = False) -> Start:
        """Drop the rows that a guess at f scores worst; far rows first, if they are shunned."""
        program = self.program(self.weights)
        gradient = program.gradient(values)
        scores = self.evaluate(program, gradient, np.zeros(len(gradient)), program.levels(gradient)).scores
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

    def restricted(self, rows: Indices, kept: Floats, coef: Floats, unit: float) -> Self:
        """The problem over some rows while the others stay as they are. `coef` is those rows' own."""
        own = self._on(rows, self.weights[rows])
        totals, budget = own.dual(kept[rows]).box.totals(coef), float((own.weights - kept[rows]).sum())
        elsewhere = self.dropped(kept) - budget
        return replace(own, budget=budget, dropped_elsewhere=elsewhere, inherited=(totals, unit))

    def dropped(self, kept: Floats) -> float:
        return self.dropped_elsewhere + self.mass - float(kept.sum())

    def _on(self, rows: Indices, weights: Floats) -> Self:
        guess = None if self.guess is None else self.guess[rows]
        return replace(
            self, targets=self.targets[rows], weights=weights, radius=self.radius[rows], guess=guess
        )

    def mean_embedding(self, gram: Gram) -> Floats:
        """At each row, the mean of K(., row) over each stratum, signed by its target.

        Far rows are weighted down by their reach squared, so that none can pull the mean away.
        """
        limit = 1.5 * gram.typical_reach or 1.0
        coef = self.weights * (limit / np.maximum(gram.reach, limit)) ** 2
        for stratum in self.strata:
            coef[stratum] *= self.targets[stratum] / coef[stratum].sum()
        rows = coef.nonzero()[0]
        return gram.product(rows, coef[rows])
