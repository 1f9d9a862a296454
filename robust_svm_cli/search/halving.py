"""Choose what the user left open, by stratified validation on ever larger subsamples.

The first round tries the whole lattice on a small subsample. Each later round has four times the rows and
a field cut down to the leaders and their neighbours, since more rows favour a more flexible model.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.cross_validation import hold_out
from robust_svm_cli.search.grid import Grid, Node, Search
from robust_svm_cli.search.scoring import mark
from robust_svm_cli.search.splitters import split
from robust_svm_cli.search.subsample import subsample
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet


class Round(NamedTuple):
    rows: int  # in the largest pair of classes
    classes: int
    leaders: int  # carried over from the round before


_ROUNDS = [Round(1000, 4, 0), Round(4000, 7, 3), Round(16_000, 7, 2)]
_WIDE_ROUNDS = [Round(1600, 4, 0), Round(6400, 10, 6), Round(25_000, 30, 3)]
# A linear model keeps gaining from rows until it has about this many for each column, and fits them quickly.
_ROWS_PER_COLUMN, _LINEAR_ROUND = 10, Round(250_000, 7, 1)
# More held-out rows than this rarely change the winner, so a large round uses fewer of its folds.
_ENOUGH_HELD_OUT = 3500
# Moves on the lattice (gamma, mu, nu, C): those that more rows call for, and every single step.
_GROWTH = [(0, 0, 0, 0), (0, 0, 1, 1), (1, 0, 0, 0), (1, 0, 1, 0), (0, 2, 0, 0)]
_STEPS = [tuple(step * (axis == moved) for axis in range(4)) for moved in range(4) for step in (1, -1)]
_MOST_WALKS = 3


class Tried(NamedTuple):
    candidate: Params
    score: float | None  # the metric on held-out rows; None if the candidate collapsed or was skipped
    rows: int  # in the largest subsample that it was validated on


@dataclass(frozen=True)
class Selection:
    best: Params
    tried: list[Tried] = field(default_factory=list)  # best first; empty if there was no validation
    metric: str | None = None
    baseline: float | None = None  # the metric of always predicting the largest class, or the median
    folds: int = 0
    classes: int = 0  # that the scores and the baseline are for; fewer than the data's, if it has many
    guess: Floats | None = None  # held-out decision values for every row and machine, if there are any


@dataclass
class Rung:
    """The candidates that have been validated on one subsample."""

    sample: TrainingSet
    lattice: Grid
    settings: Settings
    search: Search
    progress: Progress
    enough_held_out: int = _ENOUGH_HELD_OUT
    nodes: list[Node] = field(default_factory=list)
    decisions: list[Floats | None] = field(default_factory=list)

    @property
    def metric(self) -> str:
        return self.search.metric or ("accuracy" if self.sample.classes else "clipped error explained")

    def enter(self, nodes: list[Node], prune: bool = False) -> bool:
        """Validate those that are new, and rank everything again. False if none was new."""
        if not (new := sorted(set(nodes) - set(self.nodes))):
            return False
        enough, folds = (
            self.enough_held_out * (4 if self.search.wide else 1),
            split(self.sample, self.search.folds),
        )
        self.folds, used = len(folds), -(-enough * len(folds) // len(self.sample))
        candidates = list(map(self.lattice.candidate, new))
        label = f"Choosing parameters on {len(self.sample):,} rows"
        held = hold_out(
            self.sample,
            candidates,
            self.settings,
            folds[:used],
            self.progress,
            label,
            prune=prune,
        )
        self.nodes += new
        self.decisions += held.decisions
        self.marks = mark(
            self.sample, replace(held, decisions=self.decisions), self.metric, np.array(self.nodes)
        )
        self.held_rows = held.rows
        keys = [-np.nan_to_num(self.marks.merit, nan=-np.inf)]
        if self.search.wide:  # `tune` shows the metric, so it ranks by it
            keys.append(-np.nan_to_num(self.marks.score, nan=-np.inf))
        self.order = np.lexsort(keys)
        return True

    @property
    def leaders(self) -> list[Node]:
        return [self.nodes[at] for at in self.order if self.decisions[at] is not None]

    @property
    def beats_guessing(self) -> bool:
        return bool((self.marks.score > self.marks.baseline + 1 / np.sqrt(len(self.sample))).any())

    def walk(self) -> None:
        """Try the winner's neighbours until it has none left to try."""
        for _ in range(_MOST_WALKS):
            if not self.leaders or not self.enter(
                [self.lattice.moved(self.leaders[0], step) for step in _STEPS]
            ):
                break

    def guess(self, sample: TrainingSet) -> Floats | None:
        if (
            self.sample is not sample
            or self.marks.consensus is None
            or len(self.held_rows) < 0.99 * len(sample)
        ):
            return None
        values = np.zeros((len(sample), self.marks.consensus.shape[1]))
        values[self.held_rows] = self.marks.consensus
        return values

    def table(self) -> dict[Node, Tried]:
        scores = [None if np.isnan(score) else float(score) for score in self.marks.score]
        rows = round(self.sample.weights.sum()) if self.sample.whole else len(self.sample)
        return {
            self.nodes[at]: Tried(self.lattice.candidate(self.nodes[at]), scores[at], rows)
            for at in self.order
        }


def select(sample: TrainingSet, settings: Settings, search: Search, progress: Progress) -> Selection:
    search.check(settings)
    lattice = Grid(sample, settings, search)
    nothing_open = all(len(axis.values) == 1 for axis in lattice.axes) and not search.wide
    if nothing_open or settings.task == "one-class" or not split(sample, search.folds):
        return Selection(lattice.candidate(lattice.default()))

    first, *later = _WIDE_ROUNDS if search.wide else _ROUNDS
    if settings.kernel == "linear" and _ROWS_PER_COLUMN * sample.features.shape[1] > later[-1].rows:
        later.append(_LINEAR_ROUND)
    contest = Rung(subsample(sample, first.rows, first.classes), lattice, settings, search, progress)
    is_heat = contest.sample is not sample and not search.wide  # a later round has the last word
    if is_heat:
        contest.enough_held_out = first.rows
    contest.enter(lattice.first_field(sparse=is_heat), prune=not search.wide)
    if not contest.beats_guessing and (wider := lattice.beyond_region()):
        # Heavy overlap can leave nothing but f = 0 in the admissible region. Then solvable has to do.
        rescue = Rung(contest.sample, wider, settings, search, progress)
        rescue.enter(wider.first_field(), prune=True)
        if rescue.beats_guessing or (rescue.leaders and not contest.leaders):
            contest, lattice = rescue, wider
    contest.walk()
    table = contest.table()
    for step in later:
        if contest.sample is sample or not contest.leaders:
            break
        larger = Rung(subsample(sample, step.rows, step.classes), lattice, settings, search, progress)
        if len(larger.sample) == len(contest.sample):
            continue
        best = contest.leaders[: step.leaders]
        larger.enter(best + [lattice.moved(best[0], move) for move in _GROWTH])
        larger.walk()
        if larger.leaders:
            contest = larger
            table = (newer := larger.table()) | {
                node: row for node, row in table.items() if node not in newer
            }
    tried = sorted(table.values(), key=lambda row: row.score is None)
    return Selection(
        lattice.candidate(contest.leaders[0] if contest.leaders else lattice.default()),
        tried,
        contest.metric,
        contest.marks.baseline,
        contest.folds,
        contest.sample.classes,
        contest.guess(sample),
    )
