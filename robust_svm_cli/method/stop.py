"""When the DC algorithm stops. In exact arithmetic that is simply when eta repeats."""

from itertools import accumulate

import numpy as np

from robust_svm_cli.arrays import Floats, Mask
from robust_svm_cli.method.problem import Evaluation, Problem, Solution
from robust_svm_cli.solver.decomposition import SolveOptions
from robust_svm_cli.solver.state import State

# Inexact solves can trade rows that nearly tie for ever, so a run ends after this many steps with no lower J.
PATIENCE = 10


class Stop:
    """For a new run, or to take up the problems `running` of an `earlier` one at its last eta."""

    def __init__(
        self,
        problem: Problem,
        options: SolveOptions,
        earlier: Solution | None = None,
        running: Mask | None = None,
    ) -> None:
        count, size = problem.weights.shape
        self.problem, self.options, none = problem, options, np.zeros(count, bool)
        self.running = ~none if running is None else running
        self.settled = none if earlier is None else earlier.settled
        self.shuns_far = none if earlier is None else earlier.shuns_far
        self.history = np.fromiter([()] * count, object) if earlier is None else earlier.history.copy()
        # Scores that tie within the tolerance could send eta in a circle, which its fingerprints show.
        self.marks = np.sqrt(np.arange(np.pi, size + 3.0))
        self.seen: list[Floats] = []
        self.lowest, self.fruitless = np.full(count, np.inf), np.zeros(count, np.intp)
        self.is_first = True

    def __call__(self, eta: Floats, new_eta: Floats, fit: Evaluation, state: State) -> bool:
        problem, running = self.problem, self.running
        (which,) = (running & self.options.history).nonzero()
        for number, value in zip(which.tolist(), fit.objective[which].tolist(), strict=True):
            past = self.history[number]
            if self.is_first:  # looser values are upper bounds, and belong here only while they are higher
                past = tuple(old for old in accumulate(past[:-1], min) if old > value)
            self.history[number] = (*past, value)
        self.is_first = False
        repeats = barely_moves(problem, eta, new_eta, fit, state, self.options)
        if not repeats.all():
            self.seen.append(np.vecdot(eta, self.marks))
            repeats |= (np.vecdot(new_eta, self.marks) == self.seen).any(axis=0)
        self.fruitless = np.where(fit.objective < self.lowest, 0, self.fruitless + 1)
        self.lowest, repeats = np.minimum(self.lowest, fit.objective), repeats | (self.fruitless >= PATIENCE)
        self.settled = np.where(running, repeats, self.settled)
        self.running = running & ~repeats & state.solved & (state.steps + 1 < self.options.max_steps)
        state.steps = state.steps + self.running
        return not self.running.any()


def barely_moves(
    problem: Problem, eta: Floats, new_eta: Floats, fit: Evaluation, state: State, options: SolveOptions
) -> Mask:
    change = new_eta - eta
    # Rows that tie within the tolerance would trade places for ever, as all do in an exact fit.
    highest = fit.scores.max(axis=1, where=change != 0, initial=-np.inf)
    lowest = fit.scores.min(axis=1, where=change != 0, initial=np.inf)
    only_ties = (np.abs(change.sum(axis=1)) < 1e-9) & (highest - lowest <= 2 * options.tolerance * state.unit)
    return only_ties | (np.abs(change).sum(axis=1) / 2 <= options.settled * problem.dropped(new_eta) + 1e-9)
