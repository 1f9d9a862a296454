"""Held-out decision values for many candidates.

A fold is held out by giving its rows no weight. So all folds share one kernel matrix, and candidates that
differ in nu, mu or C start from one another's solutions.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import WHOLE_ROWS, made_whole
from robust_svm_cli.model import voting
from robust_svm_cli.parallel import run_tasks
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.splitters import Fold
from robust_svm_cli.search.warm_path import WarmPath
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.fit import for_each_core
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.space import Space, Term, space_for

# A line is given up once its error is this many standard errors above its own best.
_HOPELESS = 1.5
# Held-out values may be rounded as much as the loose fits behind them are.
_TOLERANCE = 0.05


@dataclass(frozen=True)
class HeldOut:
    rows: Indices
    weights: Floats
    # For each candidate, rows by machines or classes; None if it collapsed or was skipped.
    decisions: list[Floats | None]


def hold_out(
    sample: TrainingSet,
    candidates: list[Params],
    settings: Settings,
    folds: list[Fold],
    progress: Progress,
    label: str,
    *,
    prune: bool = False,
    as_margins: bool = False,
) -> HeldOut:
    """Fit each candidate in each fold, and score the rows that the fold holds out.

    Candidates should be ordered by gamma, then mu, then from the smoothest to the most flexible. Those with
    one gamma and mu form a line, and with `prune` a line ends where it has become hopeless.
    `as_margins` gives a column for each class, in place of one for each of very many pairs.
    """
    settings = for_each_core(settings)
    chains = [list(chain) for _, chain in groupby(candidates, lambda candidate: candidate.gamma)]
    if len(sample) > WHOLE_ROWS * max(1, sample.classes / 2):
        chains = [[candidate] for candidate in candidates]  # here a coarse start beats a neighbour's solution
    # Folds share a task, and with it the matrix, unless that would leave cores idle.
    groups = [folds] if len(chains) >= 4 or prune else [[fold] for fold in folds]
    tasks = [(sample, settings, chain, group, prune, as_margins) for chain in chains for group in groups]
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
    held = [fold.held for fold in folds]
    rows = np.concatenate([fold.nonzero()[0] for fold in held])
    return HeldOut(rows, np.concatenate([fold[fold > 0] for fold in held]), decisions)


def _validate(
    sample: TrainingSet,
    settings: Settings,
    chain: list[Params],
    folds: list[Fold],
    prune: bool,
    as_margins: bool,
) -> list[Floats | None]:
    """For each candidate of one gamma, the decision values of the held-out rows, fold after fold."""
    space = space_for(sample, chain[0].gamma, settings)
    held, machines, parts = [fold.held.nonzero()[0] for fold in folds], [], sample.parts()
    for part in parts:
        whole = None
        if len(part.rows) <= WHOLE_ROWS and len(chain) > 1:
            own = space.gram.take(part.rows) if len(parts) > 1 else space.gram
            own = made_whole(own, settings.memory_bytes / len(parts))
            whole = None if own.whole is None else own
        machines.append([WarmPath(part, space.gram, whole, fold.kept[part.rows]) for fold in folds])
    if len(parts) == 1 and whole is not None:
        space = replace(space, gram=whole)

    def decide(candidate: Params) -> Floats | None:
        pieces = []
        for fold, rows in enumerate(held):
            terms = []
            for paths in machines:
                if (term := paths[fold].fit(sample, candidate, settings)) is None:
                    return None
                terms.append(term)
            for values in _evaluate(space, sample, terms, rows):
                pieces.append(voting.margins(values, sample.classes) if as_margins else values)
        return np.concatenate(pieces)

    labels = sample.targets[np.concatenate(held)]
    results: list[Floats | None] = []
    for _, line in groupby(chain, lambda candidate: (candidate.mu, candidate.mu_share)):
        fewest, ended = np.inf, False
        for paths in machines:
            for path in paths:
                path.begin_line()
        for candidate in line:
            results.append(decisions := None if ended else decide(candidate))
            ended = decisions is None  # once one collapses, so do the more flexible ones
            if prune and decisions is not None and sample.classes:
                errors = int(np.count_nonzero(voting.winners(decisions, sample.classes) != labels))
                fewest = min(fewest, errors)
                flat = all(any(path.nearly_collapsed for path in paths) for paths in machines)
                ended = flat or errors > fewest + _HOPELESS * fewest**0.5 + 2
    return results


def _evaluate(space: Space, sample: TrainingSet, terms: list[Term], rows: Indices) -> Iterable[Floats]:
    """The rows' decision values, in pieces."""
    if len(terms) == 1 or space.gram.whole is not None:
        columns = [space.gram.product(each.support, each.coef, rows) + each.intercept for each in terms]
        return [np.column_stack(columns)]
    # Pairs share their support vectors, as in a saved model.
    expansion, _ = space.expansion(sample, terms, np.arange(len(sample)), _TOLERANCE)
    pieces = expansion.pieces(len(rows), sample.features.shape[1])
    return map(expansion.evaluator(), (sample.features[rows[span]] for span in pieces))
