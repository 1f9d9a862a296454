"""Held-out decision values for many candidates.

A fold is held out by giving its rows no weight. So all folds share one kernel matrix, and candidates that
differ in nu, mu or C start from one another's solutions.
"""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import WHOLE_ROWS, Gram, made_whole
from robust_svm_cli.method import dc
from robust_svm_cli.method.descent import Descent, descend
from robust_svm_cli.method.problem import Problem
from robust_svm_cli.model import voting
from robust_svm_cli.progress import Progress
from robust_svm_cli.settings import Settings
from robust_svm_cli.threads import core_count, run_tasks
from robust_svm_cli.workflows.posing import Candidate, decision_of, loose_plan, pose
from robust_svm_cli.workflows.sample import Part, Sample
from robust_svm_cli.workflows.space import Spaces

# A line is given up once its error is this many standard errors above its own best.
_HOPELESS = 1.5
# Or once rho is this small against the kernel's spread squared, which is like a C-SVM with C above 200.
# Beyond that solving is slow, and it was never better on the benchmark's data.
_SMALLEST_RHO = 0.005


@dataclass(frozen=True)
class HeldOut:
    rows: Indices
    weights: Floats
    decisions: list[
        Floats | None
    ]  # for each candidate, rows by machines; None if it collapsed or was skipped


def usable_folds(sample: Sample, wanted: int) -> int:
    """0 if the data is too small to validate on."""
    sizes = sorted(map(len, sample.runs))
    folds = min(wanted, sizes[-2] if sample.classes else sizes[0] // 2)
    return folds if folds >= 2 else 0


def fold_weights(sample: Sample, folds: int, used: int) -> list[Floats]:
    """For each fold, the weight that each row holds out. Rows are in random order, so they take turns.

    Equal rows stay together, or a model would be rewarded for remembering them. But where many equal rows
    disagree, they are repeated draws from a few patterns, and each fold needs its share of every pattern.
    """
    _, pattern, labels = np.unique(sample.twin, return_inverse=True, return_counts=True)
    total, weights = sample.weights.sum(), sample.weights
    if sample.whole and weights @ (labels[pattern] > 1) > total / 4 and total > 2 * len(sample):
        ends = [weights.cumsum() + (folds - 1 - fold) for fold in range(used)]
        held = [end // folds - (end - weights) // folds for end in ends]
    else:
        held = [weights * (np.arange(len(sample)) % folds == fold) for fold in range(used)]
    for fold in held:
        for run in sample.runs:
            if (fold[run] == weights[run]).all():  # a class cannot be missing from training
                fold[run] = 0
    return held


def hold_out(
    sample: Sample,
    candidates: list[Candidate],
    settings: Settings,
    folds: int,
    used: int,
    progress: Progress,
    label: str,
    *,
    prune: bool = False,
) -> HeldOut:
    """Validate on the first `used` of `folds` folds.

    Candidates should be ordered by gamma, then mu, then from the smoothest to the most flexible. Those with
    one gamma and mu form a line, and with `prune` a line ends where it has become hopeless.
    """
    held = fold_weights(sample, folds, used)
    settings = replace(settings, memory=max(16.0, settings.memory / core_count(settings.jobs)))
    chains = [list(chain) for _, chain in groupby(candidates, lambda candidate: candidate.gamma)]
    spaces = Spaces(sample, settings, [chain[0].gamma for chain in chains])
    if len(sample) > WHOLE_ROWS * max(1, sample.classes / 2):
        chains = [[candidate] for candidate in candidates]  # here a coarse start beats a neighbour's solution
    # Folds share a task, and with it the matrix, unless that would leave cores idle.
    groups = [held] if len(chains) >= 4 or prune else [[fold] for fold in held]
    tasks = [(spaces, chain, group, prune) for chain in chains for group in groups]
    results: list[list[Floats | None]] = []
    progress.step(label, 0, len(tasks))
    for result in run_tasks(_validate, tasks):
        results.append(result)
        progress.step(label, len(results), len(tasks))
    decisions = []
    for first in range(0, len(results), len(groups)):
        for pieces in zip(*results[first : first + len(groups)], strict=True):
            solved = [piece for piece in pieces if piece is not None]
            decisions.append(np.concatenate(solved) if len(solved) == len(pieces) else None)
    rows = np.concatenate([fold.nonzero()[0] for fold in held])
    return HeldOut(rows, np.concatenate([fold[fold > 0] for fold in held]), decisions)


_Fitted = tuple[Descent, float, float]  # with the factor and intercept that publish it


@dataclass
class _Trail:
    """One machine in one fold, and the solutions that its next candidate may start from."""

    part: Part
    gram: Gram
    weights: Floats
    head: Descent | None = None  # the first of the latest line
    last: Descent | None = None
    retreated: _Fitted | None = None  # stands for the rest of the line, which would collapse too

    def begin_line(self) -> None:
        self.last = self.retreated = None

    def fit(self, sample: Sample, candidate: Candidate, settings: Settings) -> _Fitted | None:
        """None if the candidate collapsed."""
        if self.retreated:
            return self.retreated
        for attempt in candidate.retreats(sample.classes):
            posed = pose(sample, self.part, self.weights, attempt, settings)
            if not (run := self._descend(posed.problem, settings)).collapsed:
                self.head, self.last = self.head if self.last else run, run
                fitted = run, *decision_of(run, posed, self.part, sample, settings)[:2]
                self.retreated = None if attempt is candidate else fitted
                return fitted
        return None

    def _descend(self, problem: Problem, settings: Settings) -> Descent:
        plan, origin = loose_plan(settings, len(self.gram)), self.last or self.head
        # A flat regression lets leverage rows back in, and a later fit would pass through them.
        if origin is None or (settings.task == "regress" and not settings.bounded):
            return dc.fit(problem, self.gram, plan)
        return descend(
            problem, origin.point.copy(), problem.next_kept(origin.result.scores, origin.kept), plan
        )


def _validate(
    spaces: Spaces, chain: list[Candidate], folds: list[Floats], prune: bool
) -> list[Floats | None]:
    """For each candidate of one gamma, the decision values of the held-out rows, fold after fold."""
    sample, settings, gram = spaces.sample, spaces.settings, spaces.gram(chain[0].gamma)
    held, trails = [fold.nonzero()[0] for fold in folds], []
    for part in sample.parts():
        own = gram.take(part.rows) if sample.classes > 2 else gram
        own = made_whole(own, settings.memory_bytes) if len(own) <= WHOLE_ROWS and len(chain) > 1 else own
        trails.append([_Trail(part, own, (sample.weights - fold)[part.rows]) for fold in folds])
    every_trail = [trail for machine in trails for trail in machine]

    def decide(candidate: Candidate) -> Floats | None:
        columns = []
        for machine in trails:
            pieces = []
            for trail, rows in zip(machine, held, strict=True):
                if (fitted := trail.fit(sample, candidate, settings)) is None:
                    return None
                run, factor, intercept = fitted
                if sample.classes > 2:
                    coef = run.coef_by_row()
                    values = gram.product(trail.part.rows[coef != 0], coef[coef != 0], rows)
                else:
                    values = run.result.values[rows]
                pieces.append(factor * values + intercept)
            columns.append(np.concatenate(pieces))
        return np.column_stack(columns)

    labels, results = sample.targets[np.concatenate(held)], []
    for _, members in groupby(chain, lambda candidate: (candidate.mu, candidate.mu_share)):
        fewest, ended = np.inf, False
        for trail in every_trail:
            trail.begin_line()
        for candidate in members:
            results.append(decisions := None if ended else decide(candidate))
            ended = decisions is None  # once one collapses, so do the more flexible ones
            if prune and decisions is not None and sample.classes:
                errors = int(np.count_nonzero(voting.winners(decisions, sample.classes) != labels))
                fewest = min(fewest, errors)
                flat = [_nearly_collapsed(machine) for machine in trails]
                ended = errors > fewest + _HOPELESS * np.sqrt(fewest) + 2 or all(flat)
    return results


def _nearly_collapsed(machine: list[_Trail]) -> bool:
    return any(
        trail.retreated or (trail.last and trail.last.result.margin < _SMALLEST_RHO * trail.gram.spread**2)
        for trail in machine
    )
