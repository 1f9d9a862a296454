"""One machine in one fold, fitted for candidate after candidate, each starting from a neighbour."""

from dataclasses import dataclass

from robust_svm_cli.arrays import Floats
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.method.problem import Solution
from robust_svm_cli.method.shrinking import descend
from robust_svm_cli.method.starts import best_of_starts
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.fallback import fallbacks, retry
from robust_svm_cli.training.fit import pose, solve_options, term_of
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import Subproblem, TrainingSet
from robust_svm_cli.training.space import Term

# rho against the kernel's spread squared. Below this solving is slow, and was never better on public data.
_SMALLEST_RHO = 0.003


@dataclass
class WarmPath:
    part: Subproblem
    source: Gram  # of the whole sample
    whole: Gram | None  # of the part, if it is held in full
    weights: Floats
    head: Solution | None = None  # the first of the latest line
    last: Solution | None = None
    retreated: Term | None = None  # stands for the rest of the line, which would collapse too
    nearly_collapsed: bool = False

    def begin_line(self) -> None:
        self.last = self.retreated = None

    def fit(self, sample: TrainingSet, candidate: Params, settings: Settings) -> Term | None:
        """None if the candidate collapsed."""
        if self.retreated:
            return self.retreated
        # One hard pair of several may fall back within the admissible region, so that it has no veto.
        first, *others = fallbacks(candidate, settings) if sample.classes > 2 else [candidate]
        others = [each for each in others if 0 < each.nu_share < 1 and each.gamma == first.gamma]
        used, (term,) = retry([first, *others], 1, lambda params, _: [self._fit(sample, params, settings)])
        if used is not candidate:
            self.retreated, self.nearly_collapsed = term, True
        return term

    def _fit(self, sample: TrainingSet, params: Params, settings: Settings) -> Term | None:
        problem = pose(sample, self.part, self.weights, params, settings).problem
        options, origin = solve_options(settings, len(self.weights), loose=True), self.last or self.head
        # A flat regression lets leverage rows back in, and a later fit would pass through them.
        if origin is None or (not problem.bounded and problem.ceiling < float("inf")):
            gram = self.whole or (self.source.take(self.part.rows) if sample.classes > 2 else self.source)
            run = best_of_starts(problem, gram, options)
        else:
            eta = problem.update_eta(origin.fit.scores, origin.eta)
            run = descend(problem, origin.state.copy(), eta, options)
        if run.collapsed:
            return None
        if self.whole is not None:  # otherwise a coarse start is quicker than a neighbour's
            self.head, self.last = self.head if self.last else run, run
        self.nearly_collapsed = run.fit.margin < _SMALLEST_RHO * run.state.gram.spread**2
        return term_of(run, problem, self.part, sample, settings.tol)
