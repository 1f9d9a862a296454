"""One machine in one fold, fitted for candidate after candidate, each starting from a neighbour."""

from dataclasses import dataclass
from itertools import islice

from robust_svm_cli.arrays import Floats
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.method import starts as dc
from robust_svm_cli.method.dc import Solution, dca
from robust_svm_cli.method.problem import Problem
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.fallback import fallbacks
from robust_svm_cli.training.posing import Params, Term, loose_plan, pose, term_of
from robust_svm_cli.training.prepare import Subproblem, TrainingSet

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
        for attempt in islice(fallbacks(candidate, settings), None if sample.classes > 2 else 1):
            if attempt is not candidate and (attempt.nu_share > 1 or attempt.gamma != candidate.gamma):
                break
            posed = pose(sample, self.part, self.weights, attempt, settings)
            if (run := self._descend(posed.problem, settings)).collapsed:
                continue
            if self.whole is not None:  # otherwise a coarse start is quicker than a neighbour's
                self.head, self.last = self.head if self.last else run, run
            term = term_of(run, posed, self.part, sample, settings)
            self.retreated = None if attempt is candidate else term
            flat = run.result.margin < _SMALLEST_RHO * run.point.gram.spread**2
            self.nearly_collapsed = flat or attempt is not candidate
            return term
        return None

    def _descend(self, problem: Problem, settings: Settings) -> Solution:
        plan, origin = loose_plan(settings, len(self.weights)), self.last or self.head
        # A flat regression lets leverage rows back in, and a later fit would pass through them.
        if origin is None or (settings.task == "regress" and not settings.bounded):
            is_all = len(self.weights) == len(self.source)
            return dc.fit(
                problem, self.whole or (self.source if is_all else self.source.take(self.part.rows)), plan
            )
        kept = problem.update_eta(origin.result.scores, origin.kept)
        return dca(problem, origin.point.copy(), kept, plan)
