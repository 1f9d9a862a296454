"""One round of a search: the candidates that have been validated on one pool of rows."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.model.scaling import Pieces
from robust_svm_cli.parallel import cluster_in_use, share
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.column_weights import Relevance
from robust_svm_cli.search.cross_validation import HeldOut, hold_out
from robust_svm_cli.search.grid import Candidate, Grid, Node
from robust_svm_cli.search.scoring import ClassJudge, Goal, Judge, ValueJudge
from robust_svm_cli.search.splitters import Fold
from robust_svm_cli.search.subsample import Pool
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet

# A candidate's merit is mixed with that of its neighbours on the grid, each by this weight, against luck.
_NEIGHBOURS = 0.3
# In nats. A nu near its limit certifies next to no rows, so each e-fold of room left counts for this much.
_WORTH_OF_ROOM = 0.4
_MOST_STEPS = 10


class Tried(NamedTuple):
    candidate: Candidate
    score: float | None  # the metric on held-out rows; None if the candidate collapsed or was skipped
    rows: int  # in the largest subsample that it was validated on


class CrossFit:
    """Column weights for each half of the folds, learnt without the rows that it holds out."""

    def __init__(self, relevance: Relevance, folds: list[Fold]) -> None:
        self.relevance, self.folds, self.half = relevance, folds, (len(folds) + 1) // 2
        self._learnt: dict[bool, tuple[Floats, Pieces]] = {}

    def for_halves(self, count: int) -> list[Pieces]:
        """For the first half of the folds, or for both."""

        def learn(second: bool) -> tuple[Floats, Pieces]:
            folds = self.folds[self.half :] if second else self.folds[: self.half]
            theta = self.relevance.learn(np.min([fold.kept for fold in folds], axis=0))
            return theta, self.relevance.weighted(theta)

        new = [second for second in (False, True)[:count] if second not in self._learnt]
        self._learnt.update(zip(new, share(learn, new), strict=True))
        return [self._learnt[second][1] for second in (False, True)[:count]]

    def for_all(self) -> Pieces:
        start = np.mean([theta for _, (theta, _) in sorted(self._learnt.items())], axis=0)
        return self.relevance.weighted(self.relevance.learn(self.relevance.sample.weights, start))


class Rung:
    def __init__(
        self,
        pool: Pool,
        held_out: int,
        grid: Grid,
        weights: CrossFit | None,
        goal: Goal,
        settings: Settings,
        progress: Progress,
    ) -> None:
        """It uses as many folds as hold out `held_out` rows."""
        self.pool, self.grid, self.weights, self.goal = pool, grid, weights, goal
        self.settings, self.progress = settings, progress
        sample = self.sample = pool.sample
        counts = np.cumsum([np.count_nonzero(fold.held) for fold in pool.folds])
        self.folds = pool.folds[: 1 + int(counts.searchsorted(held_out))]
        self.rows: Indices = np.concatenate([fold.held.nonzero()[0] for fold in self.folds])
        self.held = held = np.concatenate([fold.held[fold.held > 0] for fold in self.folds])
        self.judge: Judge = (ClassJudge if sample.classes else ValueJudge)(sample, self.rows, held, goal)
        self.entered: set[Node] = set()
        # Of the candidates that did not collapse:
        self.nodes: list[Node] = []
        self.decisions: list[Floats] = []
        self.factors: list[Floats] = []
        self.order: list[int] = []  # best first

    def enter(self, nodes: list[Node], prune: bool = False) -> None:
        """Validate those that are new, and rank everything again."""
        new = sorted(set(nodes) - self.entered)
        self.entered.update(new)
        self._validate([list(alike) for _, alike in groupby(new, lambda node: node[:2])], prune)
        if not new or not self.nodes:
            return
        self.scores, self.merits = self.judge.mark(self.decisions, self.factors)
        apart = np.abs(np.array(self.nodes)[:, None] - self.nodes)
        pull = np.where((apart[:, :, 2:].sum(axis=2) <= 1) & ~apart[:, :, :2].any(axis=2), _NEIGHBOURS, 0)
        # A far worse neighbour is no sign of luck, so what it can take away is bounded.
        behind = np.clip(self.merits - self.merits[:, None], -10, 10)
        self.steady = self.merits + (pull * behind).sum(axis=1) / (1 - _NEIGHBOURS + pull.sum(axis=1))
        if self.sample.classes:
            shares = np.array([each.nu_share for each in map(self.grid.candidate, self.nodes)])
            self.steady += _WORTH_OF_ROOM * np.log(np.maximum(1 - shares, 0.03))
        keys = [-self.steady] + [-self.scores] * self.goal.ranks
        self.order = np.lexsort(keys).tolist()

    @property
    def leaders(self) -> list[Node]:
        return [self.nodes[at] for at in self.order]

    @property
    def beats_guessing(self) -> bool:
        return bool(self.order) and bool(self.merits.max() > self.judge.beyond_luck)

    def walk(self) -> None:
        """Follow the winner from neighbour to neighbour, past the first field's edge if need be."""
        for _ in range(_MOST_STEPS if self.order else 0):
            if (hopeful := self.judge.hopeful) is None:
                break
            self.enter([self.grid.moved(self.nodes[hopeful], C=1, mu=step) for step in (0, 9)])
            if self.judge.hopeful == hopeful:
                break
        for step in range(_MOST_STEPS if self.order else 0):
            before, leader = self.order[0], self.leaders[0]
            # Other weights cost a kernel matrix of their own, and one look at them is enough.
            self.enter([node for node in self.grid.neighbours(leader) if not step or node[:2] == leader[:2]])
            if not self.has_gained_on(before):
                break

    def has_gained_on(self, earlier: int) -> bool:
        """Whether the winner is enough better than that entry to be worth following."""
        return bool(
            self.merits[self.order[0]] > self.merits[earlier] + self.judge.worthwhile(self.scores[earlier])
        )

    def consensus(self) -> Floats:
        """The good candidates' mean decision values, for each row of the pool."""
        belief, values = np.exp((self.steady - self.steady.max()) / 3), np.zeros_like(self.decisions[0])
        for at in np.flatnonzero(belief > 0.01):
            values += belief[at] / belief.sum() * np.clip(self.decisions[at], -3, 3)
        by_row = np.zeros((len(self.sample), values.shape[1]))
        by_row[self.rows] = values
        return by_row

    def table(self) -> dict[Node, Tried]:
        rows = round(self.sample.weights.sum()) if self.sample.whole else len(self.sample)
        scores = {self.nodes[at]: float(self.scores[at]) for at in self.order}
        nodes = [*scores, *sorted(self.entered - scores.keys())]
        return {node: Tried(self.grid.candidate(node), scores.get(node), rows) for node in nodes}

    def _validate(self, groups: list[list[Node]], prune: bool) -> None:
        """The nodes of a group share their weights of columns and classes."""
        views = [self._views(self.grid.candidate(nodes[0])) for nodes in groups]
        label, found = f"Choosing parameters on {len(self.sample):,} rows", dict[tuple[int, int], HeldOut]()

        def validate(job: tuple[int, int]) -> HeldOut:
            (sample, folds), nodes = views[job[0]][job[1]], groups[job[0]]
            candidates: list[Params] = list(map(self.grid.candidate, nodes))
            return hold_out(sample, candidates, self.settings, folds, self.progress, label, prune=prune)

        jobs = [(group, half) for group, own in enumerate(views) for half in range(len(own))]
        for some in [[job] for job in jobs] if cluster_in_use.get() else [jobs]:  # Dask serves one thread
            found.update(zip(some, share(validate, some), strict=True))
        for group, (nodes, own) in enumerate(zip(groups, views, strict=True)):
            for node, *halves in zip(
                nodes, *(found[group, half].decisions for half in range(len(own))), strict=True
            ):
                if all(half is not None for half in halves):
                    self.nodes.append(node)
                    self.decisions.append(np.concatenate(halves))
                    self.factors.append(own[0][0].class_factors)

    def _views(self, candidate: Candidate) -> list[tuple[TrainingSet, list[Fold]]]:
        """The rows as the candidate weights them, with the folds that may use those weights."""
        sample = self.sample.balanced() if candidate.balanced else self.sample
        factors = sample.weights / self.sample.weights
        folds = [Fold(held * factors, kept * factors) for held, kept in self.folds]
        if not (self.weights and candidate.weighted):
            return [(sample, folds)]
        halves = [each for each in (folds[: self.weights.half], folds[self.weights.half :]) if each]
        return list(zip(map(sample.cut_into, self.weights.for_halves(len(halves))), halves, strict=True))
