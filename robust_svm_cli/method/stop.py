"""When the DC algorithm stops. In exact arithmetic that is simply when eta repeats."""

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.method.problem import Evaluation, Problem
from robust_svm_cli.solver.decomposition import KKTCheck, SolveOptions, Status

# Rows that tie are left as they are while they make up no more than this share of the dropped weight.
_FEW = 0.005
# An inexact solve can raise J by a few tolerances, but not by this many.
_NOISE = 20


class Stop:
    def __init__(self, problem: Problem, options: SolveOptions) -> None:
        self.problem, self.options = problem, options
        self.history: list[float] = []
        self.seen: set[int] = set()  # scores that tie within the tolerance could send eta in a circle
        self.misled = self.settled = False

    def __call__(self, eta: Floats, new_eta: Floats, fit: Evaluation, kkt: KKTCheck) -> bool:
        if self.history and not self.problem.bounded and self.problem.inherited is None:
            # A wild row's score can be mere rounding, and then the step that it decided raises J.
            last = self.history[-1]
            self.misled = fit.objective - last > _NOISE * self.options.tolerance * abs(last) + 1e-12
            if self.misled:
                return True
        self.last_eta: Floats = eta
        self.history.append(fit.objective)
        self.seen.add(hash(eta.tobytes()))
        self.settled = hash(new_eta.tobytes()) in self.seen or self.barely_moves(eta, new_eta, fit, kkt)
        return self.settled or kkt.status is not Status.SOLVED or len(self.history) >= self.options.max_steps

    def barely_moves(self, eta: Floats, new_eta: Floats, fit: Evaluation, kkt: KKTCheck) -> bool:
        moved, dropped = np.abs(new_eta - eta).sum() / 2, self.problem.dropped(new_eta)
        if moved <= self.options.settled * dropped + 1e-9:
            return True
        # Among very many rows some always tie within the tolerance, and would trade places for ever.
        tie = 2 * self.options.tolerance * kkt.unit
        return bool(moved <= _FEW * dropped and np.ptp(fit.scores[new_eta != eta]) <= tie)
