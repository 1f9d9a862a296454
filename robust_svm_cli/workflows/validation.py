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
from robust_svm_cli.method.descent import descend
from robust_svm_cli.progress import Progress
from robust_svm_cli.settings import Settings
from robust_svm_cli.threads import core_count, run_tasks
from robust_svm_cli.workflows.posing import Candidate, decision_of, plan_for, pose
from robust_svm_cli.workflows.sample import Part, Sample
from robust_svm_cli.workflows.space import space_for

# Validation compares signs and ranks, which a loose solution already has right.
_TOLERANCE = 0.05
_SETTLED, _MOST_STEPS = 0.1, 6
# A candidate that needs more SMO steps than this, for each row, is all but collapsed.
_WORK, _WORK_PER_ROW = 20_000, 30
_COLLAPSE = 1e-4


@dataclass(frozen=True)
class HeldOut:
    rows: Indices
    weights: Floats
    decisions: list[Floats | None]  # for each candidate, rows by machines; None if it collapsed


def usable_folds(sample: Sample, wanted: int) -> int:
    """0 if the data is too small to validate on."""
    sizes = sorted(map(len, sample.runs))
    folds = min(wanted, sizes[-2] if sample.classes else sizes[0] // 2)
    return folds if folds >= 2 else 0


def fold_weights(sample: Sample, folds: int, fold: int) -> Floats:
    """The weight that each row holds out. Rows are in random order within their class, so take turns.

    Equal rows stay together, or a model would be rewarded for remembering them. But where many equal rows
    disagree, they are repeated draws from a few patterns, and each fold needs its share of every pattern.
    """
    _, pattern, labels = np.unique(sample.twin, return_inverse=True, return_counts=True)
    total = sample.weights.sum()
    if sample.whole and sample.weights @ (labels[pattern] > 1) > total / 4 and total > 2 * len(sample):
        ends = sample.weights.cumsum() + (folds - 1 - fold)
        return ends // folds - (ends - sample.weights) // folds
    held = sample.weights * (np.arange(len(sample)) % folds == fold)
    for run in sample.runs:
        if len(run) == 1:  # a class cannot be missing from training
            held[run] = 0
    return held


def hold_out(
    sample: Sample,
    candidates: list[Candidate],
    settings: Settings,
    folds: int,
    used: int,
    progress: Progress,
    label: str,
) -> HeldOut:
    """Validate on the first `used` of `folds` folds. Candidates with one gamma should stand together."""
    held = [fold_weights(sample, folds, fold) for fold in range(used)]
    settings = replace(settings, memory=max(16.0, settings.memory / core_count(settings.jobs)))
    chains = [list(chain) for _, chain in groupby(candidates, lambda candidate: candidate.gamma)]
    if len(sample) > WHOLE_ROWS * max(1, sample.classes / 2):
        chains = [[candidate] for candidate in candidates]  # here a coarse start beats a neighbour's solution
    # Folds share a task, and with it the matrix, unless that would leave cores idle.
    groups = [held] if len(chains) >= 4 else [[fold] for fold in held]
    tasks = [(sample, chain, group, settings) for chain in chains for group in groups]
    results = []
    progress.step(label, 0, len(tasks))
    for result in run_tasks(_validate, tasks):
        results.append(result)
        progress.step(label, len(results), len(tasks))
    decisions = []
    for first in range(0, len(results), len(groups)):
        by_fold = [fold for result in results[first : first + len(groups)] for fold in result]
        for pieces in zip(*by_fold, strict=True):
            joined = np.concatenate(pieces)
            decisions.append(None if np.isnan(joined).any() else joined)
    rows = np.concatenate([fold.nonzero()[0] for fold in held])
    return HeldOut(rows, np.concatenate([fold[fold > 0] for fold in held]), decisions)


def _validate(
    sample: Sample, chain: list[Candidate], folds: list[Floats], settings: Settings
) -> list[Floats]:
    """For each fold, candidates by held-out rows by machines; NaN where a candidate collapsed."""
    gram, parts = space_for(sample, chain[0].gamma, settings).gram, sample.parts()
    results = [np.full((len(chain), np.count_nonzero(held), len(parts)), np.nan) for held in folds]
    alive = np.ones(len(chain), bool)
    for machine, part in enumerate(parts):
        own = gram if len(parts) == 1 else gram.take(part.rows)
        own = made_whole(own, settings.memory_bytes) if len(own) <= WHOLE_ROWS else own
        for held, result in zip(folds, results, strict=True):
            rows, weights = held.nonzero()[0], (sample.weights - held)[part.rows]
            for number, coef, values, intercept in _follow(
                sample, part, weights, own, chain, alive, settings
            ):
                if len(parts) > 1:
                    values = gram.product(part.rows[coef != 0], coef[coef != 0], rows)
                result[number, :, machine] = intercept + (values if len(parts) > 1 else values[rows])
    return results


def _follow(
    sample: Sample,
    part: Part,
    weights: Floats,
    gram: Gram,
    chain: list[Candidate],
    alive: Indices,
    settings: Settings,
) -> list[tuple[int, Floats, Floats, float]]:
    """Fit each candidate that is still `alive`: its number, coefficients, values and intercept.

    A line is a run of candidates with one mu, from the smoothest onwards. Once one collapses, so do the rest.
    """
    fitted, head = [], None
    for _, line in groupby(enumerate(chain), lambda item: (item[1].mu, item[1].mu_share)):
        last, broken = head, False
        for position, (number, candidate) in enumerate(line):
            if broken or not alive[number]:
                alive[number] = False
                continue
            posed = pose(sample, part, weights, candidate, settings)
            plan = replace(
                plan_for(settings, len(gram), final=False), tolerance=_TOLERANCE, max_steps=_MOST_STEPS, settled=_SETTLED
            )
            plan.solver.work, plan.solver.collapse = _WORK + _WORK_PER_ROW * len(gram), _COLLAPSE
            if last is None:
                run = dc.fit(posed.problem, gram, plan)
            else:
                kept = posed.problem.next_kept(last.result.scores, last.kept)
                run = descend(posed.problem, last.point.copy(), kept, plan)
            if run.collapsed:
                broken, alive[number] = True, False
                continue
            last, head = run, run if position == 0 else head
            factor, intercept, _ = decision_of(run, posed, part, sample, settings)
            fitted.append((number, factor * run.coef_by_row(), factor * run.result.values, intercept))
    return fitted
