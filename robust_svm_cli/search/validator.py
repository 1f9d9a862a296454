"""Held-out tables for candidates of any kernel and weighting, on one pool of rows."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, partial, reduce
from math import comb

import numpy as np

from robust_svm_cli.arrays import Floats, Matrix
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import run_tasks
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.column_weights import CrossFit
from robust_svm_cli.search.cross_validation import hold_out
from robust_svm_cli.search.grid import Candidate
from robust_svm_cli.search.held_out import HeldOut
from robust_svm_cli.search.splitters import Fold
from robust_svm_cli.search.subsample import Pool
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.batches import Effort
from robust_svm_cli.training.prepare import TrainingSet

# More held-out rows than this rarely change the winner or its calibration, so a large pool uses fewer folds.
_ENOUGH_ROWS, _MOST_ROWS = 2000, 8000
# With very many classes, fewer rows keep the table within this many values.
_MOST_VALUES = 2**24


class Validator:
    def __init__(self, pool: Pool, weights: CrossFit | None, settings: Settings, progress: Progress) -> None:
        self.pool, self.weights, self.settings, self.progress = pool, weights, settings, progress
        counts = np.cumsum([np.count_nonzero(fold.held) for fold in pool.folds])
        most = min(_MOST_ROWS, _MOST_VALUES // max(1, comb(pool.sample.classes, 2)))
        self.folds = pool.folds[: 1 + int(counts.searchsorted(min(_ENOUGH_ROWS, most)))]
        if self.folds and counts[0] > most:
            held, kept = self.folds[0]
            self.folds = [Fold(held * (np.cumsum(held > 0) % (1 + counts[0] // most) == 0), kept)]
        self._under = cache(pool.sample.under)

    def tables(self, candidates: list[Candidate], effort: Effort) -> dict[Candidate, HeldOut | None]:
        """None for one that collapses."""
        alike = defaultdict(list)  # in all that shapes the kernel matrix and the rows' weights
        for each in candidates:
            alike[each.kernel, each.weighting, each.balanced, each.gamma].append(each)
        views = cache(partial(self._views, self.folds))
        tasks = [
            (sample, group, replace(self.settings, kernel=key[0]), folds, effort)
            for key, group in alike.items()
            for sample, folds in views(*key[:3])
        ]
        parts: defaultdict[Candidate, list[HeldOut | None]] = defaultdict(list)
        for done, (task, results) in enumerate(zip(tasks, run_tasks(hold_out, tasks), strict=True), 1):
            self.progress.step(f"Validating on {len(self.pool.sample):,} rows", done, len(tasks))
            sample, group, _, folds, _ = task
            held = np.array([fold.held for fold in folds])
            for candidate, decisions in zip(group, results, strict=True):
                table = (
                    None
                    if decisions is None
                    else HeldOut.of(sample, held.nonzero()[1], held[held > 0], decisions)
                )
                parts[candidate].append(table)
        return {
            each: reduce(HeldOut.joined, filter(None, own)) if all(own) else None
            for each, own in parts.items()
        }

    def final_table(self, candidate: Candidate) -> HeldOut | None:
        """To print and to calibrate on. None if the rows are too few for folds."""
        return self.tables([candidate], "rough")[candidate] if self.folds else None

    def margins(self, candidate: Candidate) -> Floats:
        """Of every row of the pool by classes, or its predicted target. NaN if it is never held out."""
        views = self._views(self.pool.folds, candidate.kernel, candidate.weighting, candidate.balanced)
        settings = replace(self.settings, kernel=candidate.kernel)
        tasks = [(sample, [candidate], settings, folds, "rough", True) for sample, folds in views]
        self.progress.step(f"Holding out each of {len(self.pool.sample):,} rows")
        margins = np.concatenate([own for (own,) in run_tasks(hold_out, tasks)])
        # The repeats of a row may lie in several folds.
        held = np.array([fold.held for fold in self.pool.folds])
        rows, weights, totals = held.nonzero()[1], held[held > 0], held.sum(axis=0)
        sums = np.column_stack([np.bincount(rows, weights * each, len(totals)) for each in margins.T])
        return sums / np.where(totals > 0, totals, np.nan)[:, None]

    def held_rows(self) -> Matrix:
        """The features of a table's rows, before scaling."""
        rows = np.array([fold.held for fold in self.folds]).nonzero()[1]
        return self.pool.sample.scaling.restore(self.pool.sample.features[rows])

    def rescored(self, table: HeldOut, model: Model) -> HeldOut:
        """The user's own validation rows, as the very model that will be saved scores them."""
        sample = self.pool.sample
        decisions = np.concatenate(list(model.decisions(self.held_rows(), self.settings.jobs)))
        return table._replace(decisions=(decisions - sample.target_center) / sample.target_spread)

    def scheme(self, whole: TrainingSet) -> str:
        """How the rows were held out, in words."""
        scheme, rows = self.pool.scheme, int(self.pool.sample.counts.sum())
        scored, held = (
            sum(np.count_nonzero(fold.held) for fold in each) for each in (self.folds, self.pool.folds)
        )
        scheme += f", of {rows:,} of the rows" if rows < whole.counts.sum() else ""
        return scheme + (f"; {scored:,} rows were scored" if scored < held else "")

    def _views(
        self, folds: list[Fold], kernel: str, weighting: float, balanced: bool
    ) -> list[tuple[TrainingSet, list[Fold]]]:
        """The rows as a candidate sees them, each time with the folds that its column weights never saw."""
        sample = self._under(kernel).balanced() if balanced else self._under(kernel)
        factors = sample.weights / self.pool.sample.weights
        folds = [Fold(held * factors, kept * factors) for held, kept in folds]
        if not (self.weights and weighting):
            return [(sample, folds)]
        halves = [each for each in (folds[: self.weights.half], folds[self.weights.half :]) if each]
        learnt = self.weights.for_halves(len(halves))
        return [(sample.weighted(logs * weighting), own) for logs, own in zip(learnt, halves, strict=True)]
