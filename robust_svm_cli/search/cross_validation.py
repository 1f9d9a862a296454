"""Held-out decision values for many candidates.

A fold is held out by giving its rows no weight, so all folds share one kernel matrix. Candidates with one
gamma and mu form a line, along which each starts from the last one's solution. The folds, lines and pairs of
classes of one gamma go down their lines together, as one batch.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.model import voting
from robust_svm_cli.model.decision import class_machines
from robust_svm_cli.parallel import cluster_in_use, run_tasks, share, spans
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.splitters import Fold
from robust_svm_cli.search.warm_path import Step, WarmPaths
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.batches import Machines, Shared
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.space import space_for

# A line is given up once its error is this many standard errors above its own best.
_HOPELESS = 1.5
# Held-out rows are scored in pieces of about this many values.
_PIECE_VALUES = 2**22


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

    Candidates should be ordered by gamma, then mu, then from the smoothest to the most flexible. With `prune`
    a line ends where it has become hopeless. `as_margins` gives a column for each class, in place of one for
    each of very many pairs.
    """
    chains = [list(chain) for _, chain in groupby(candidates, lambda candidate: candidate.gamma)]
    # Folds go together, unless their coefficients would take too much memory or a cluster can share them.
    coefficients = max(map(len, chains), default=1) * len(sample) * max(1, sample.classes - 1)
    together = int(settings.memory_of_a_core / 16 / coefficients)
    groups = [
        folds[span] for span in spans(len(folds), 1 if cluster_in_use.get() and not prune else together)
    ]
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
    memory, uses = settings.memory_of_a_core, len(chain) * len(folds)
    gram = space_for(sample, chain[0].gamma, replace(settings, memory=memory / 1e6)).gram
    by_mu = groupby(range(len(chain)), lambda number: (chain[number].mu, chain[number].mu_share))
    lines, tiles = [list(line) for _, line in by_mu], Machines.of(sample).tiles(uses, memory)
    kept, models = np.array([fold.kept for fold in folds]), _Models(sample, len(chain), folds, as_margins)
    labels, fewest = sample.targets[np.concatenate(models.held)], np.full(len(lines), np.inf)

    def fit_tile(tile: Machines) -> Mask:
        """The candidates that all its machines reached."""
        shared = Shared(tile, gram, uses, memory)

        def fit_chunk(machines: Machines) -> Mask:
            paths = WarmPaths(sample, settings, shared.batch(machines), kept, chain, lines, memory)
            for steps in paths:
                for step in steps:
                    models.record(step)
                if prunes:
                    _prune(paths, models, shared.gram, labels, fewest)
            return paths.reached

        prunes = prune and len(tiles) == 1 and sample.classes > 0
        reached = np.all(share(fit_chunk, [tile] if prunes else tile.chunks(len(lines) * len(folds))), axis=0)
        if len(tiles) == 1:
            models.decide(shared.gram, reached.nonzero()[0])
        return reached

    solved = np.all(share(fit_tile, tiles), axis=0)
    models.decide(gram, solved.nonzero()[0])
    return [models.decisions[number] if solved[number] else None for number in range(len(chain))]


def _prune(paths: WarmPaths, models: "_Models", gram: Gram, labels: Indices, fewest: Floats) -> None:
    models.decide(gram, np.array(list(paths.latest.values()), np.intp))
    for line, candidate in paths.latest.items():
        errors = np.count_nonzero(
            voting.winners(models.decisions[candidate], models.sample.classes) != labels
        )
        fewest[line] = min(fewest[line], errors)
        if paths.is_flat(line) or errors > fewest[line] + _HOPELESS * fewest[line] ** 0.5 + 2:
            paths.going[line] = False


class _Models:
    """The model of each candidate and fold, and its decision values at the rows that the fold holds out."""

    def __init__(self, sample: TrainingSet, candidates: int, folds: list[Fold], as_margins: bool) -> None:
        self.sample, self.as_margins, self.held = (
            sample,
            as_margins,
            [fold.held.nonzero()[0] for fold in folds],
        )
        classes = max(2, sample.classes)
        # In LIBSVM's layout: each row's coefficient against each other class. A lone machine has already
        # scored the held-out rows, and keeps f there instead.
        self.coef = np.zeros((len(folds), candidates, classes - 1, len(sample)))
        self.intercepts = np.zeros((len(folds), candidates, classes * (classes - 1) // 2))
        self.decisions: dict[int, Floats] = {}

    def record(self, step: Step) -> None:
        machines, factor = step.batch.machines, step.published.factor
        self.intercepts[step.folds, step.candidates, machines.numbers] = step.published.intercept
        if self.sample.classes <= 2:
            self.coef[step.folds, step.candidates, 0] = factor[:, None] * step.values
            return
        problems, places = step.alpha.nonzero()
        rows = step.batch.rows[problems, places]
        own = self.sample.targets[rows]
        other = self.sample.targets[machines.firsts].sum(axis=1)[problems] - own
        coef = factor[problems] * step.alpha[problems, places]
        self.coef[step.folds[problems], step.candidates[problems], other - (other > own), rows] = coef

    def decide(self, gram: Gram, candidates: Indices) -> None:
        if new := [number for number in candidates.tolist() if number not in self.decisions]:
            pieces = [values for fold in range(len(self.held)) for values in self._pieces(gram, fold, new)]
            self.decisions.update(zip(new, np.concatenate(pieces, axis=1), strict=True))

    def _pieces(self, gram: Gram, fold: int, candidates: list[int]) -> Iterator[Floats]:
        """Candidates by rows by machines, for some held-out rows at a time."""
        classes, held = self.sample.classes, self.held[fold]
        coef, intercepts = self.coef[fold, candidates], self.intercepts[fold, candidates]
        for span in spans(len(held), _PIECE_VALUES // intercepts.size) or [slice(0)]:
            rows = held[span]
            values = np.repeat(intercepts[:, :, None], len(rows), axis=2)
            if classes <= 2:
                values += coef[:, :, rows]
            for code, run in enumerate(self.sample.runs if classes > 2 else []):
                own = coef[:, :, run[0] : run[-1] + 1].reshape(-1, len(run))
                (support,) = np.nonzero(own.any(axis=0))
                products = gram.product(run[support], own[:, support].T, rows).T
                values[:, class_machines(classes)[code]] += products.reshape(len(coef), classes - 1, -1)
            values = values.transpose(0, 2, 1)
            yield np.array([voting.margins(each, classes) for each in values]) if self.as_margins else values
