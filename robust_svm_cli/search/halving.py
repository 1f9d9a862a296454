"""Choose what the user left open, by validation on ever larger subsamples.

The first round tries a coarse grid on a small subsample. Each later round has four times the rows and a
field cut down to the leaders and their neighbours, since more rows favour a more flexible model.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.model.model import Validation
from robust_svm_cli.model.scaling import Pieces
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.column_weights import Relevance
from robust_svm_cli.search.grid import Candidate, Grid, Search
from robust_svm_cli.search.rung import CrossFit, Rung, Tried
from robust_svm_cli.search.scoring import Goal
from robust_svm_cli.search.subsample import pool_of
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.prepare import TrainingSet


class Round(NamedTuple):
    rows: int  # in the largest pair of classes
    classes: int
    leaders: int  # carried over from the round before
    held_out: int  # more rows than this rarely change the winner, so a large round uses fewer of its folds


_ROUNDS = [Round(1000, 4, 0, 3500), Round(4000, 7, 3, 3500), Round(16_000, 7, 2, 3500)]
_WIDE_ROUNDS = [Round(1600, 4, 0, 14_000), Round(6400, 10, 6, 14_000), Round(25_000, 30, 3, 14_000)]
# A linear model keeps gaining from rows until it has about this many for each column, and fits them quickly.
_ROWS_PER_COLUMN, _LINEAR_ROUND = 10, Round(250_000, 7, 1, 3500)
# So many leaders of the first field are tried without the column weights too.
_RIVALS = 3
# The moves on the grid that more rows call for.
_GROWTH = [{"nu": 1, "C": 1}, {"gamma": 1}, {"gamma": 1, "nu": 1}, {"mu": 2}, {"weighted": 1}]


@dataclass(frozen=True)
class Selection:
    best: Candidate
    tried: list[Tried] = field(default_factory=list)  # best first; empty if there was no validation
    validation: Validation | None = None
    rung: Rung | None = None  # the last
    pieces: Pieces | None = None  # the column weights of `best`

    @property
    def metric(self) -> str | None:
        return None if self.validation is None else self.validation.metric

    @property
    def baseline(self) -> float | None:
        return None if self.validation is None else self.validation.baseline

    @property
    def folds(self) -> int:
        return len(self.rung.pool.folds) if self.rung else 0

    @property
    def classes(self) -> int:
        """That the scores are for; fewer than the data's, if it has many."""
        return self.rung.sample.classes if self.rung else 0


def select(
    sample: TrainingSet, data: Dataset, settings: Settings, search: Search, progress: Progress
) -> Selection:
    search.check(settings)
    grid = Grid(sample, settings, search)
    unvalidated = Selection(grid.candidate(grid.default()))
    if settings.kind.target == "none" or not (grid.is_open or search.wide or search.validation):
        return unvalidated
    first, *later = _WIDE_ROUNDS if search.wide else _ROUNDS
    if "gamma" in settings.unused() and _ROWS_PER_COLUMN * sample.features.shape[1] > later[-1].rows:
        later.append(_LINEAR_ROUND)
    if not (pool := pool_of(sample, search.folds, search.validation, *later[-1][:2])).folds:
        return unvalidated
    relevance = (
        Relevance.of(pool.sample, data.schema.sources) if len(grid.axes["weighted"].values) > 1 else None
    )
    weights = None if relevance is None else CrossFit(relevance, pool.folds)
    grid = grid if weights else grid.unweighted()
    positive = data.classes.index(settings.positive) if settings.positive else None
    # `tune` shows the metric, so it ranks by it.
    goal = Goal(settings.metric, positive, search.wide or settings.metric is not None)
    new_rung = partial(Rung, weights=weights, goal=goal, settings=settings, progress=progress)

    small = pool.smaller(first.rows, first.classes)
    # Where a later round has the last word, the first need only point the way.
    held_out = first.held_out if small is pool or search.wide else first.rows
    rung = new_rung(small, held_out, grid)
    rung.enter(grid.first_field(), prune=not search.wide)
    rung.enter([grid.moved(node, weighted=-1) for node in rung.leaders[:_RIVALS]] + grid.narrow_probes())
    if not rung.beats_guessing:  # even classes collapse least easily
        rung.enter([grid.moved(node, balanced=1) for node in grid.first_field()], prune=True)
    if not rung.beats_guessing and (wider := grid.beyond_region()):
        # Heavy overlap can leave nothing but f = 0 in the admissible region. Then solvable has to do.
        rescue = new_rung(small, held_out, wider)
        rescue.enter(wider.first_field(), prune=True)
        if rescue.beats_guessing or not rung.leaders:
            rung, grid = rescue, wider
    if not rung.leaders:
        return unvalidated
    rung.walk()
    table = rung.table()
    for step in later:
        if len((rows := pool.smaller(step.rows, step.classes)).sample) <= len(rung.sample):
            continue
        larger, leaders = new_rung(rows, step.held_out, grid), rung.leaders
        rival = [node for node in leaders if node[:2] != leaders[0][:2]][:1]  # the best under other weights
        larger.enter(leaders[: step.leaders] + rival + [grid.moved(leaders[0], **move) for move in _GROWTH])
        if leaders[0] not in larger.nodes or larger.has_gained_on(larger.nodes.index(leaders[0])):
            larger.walk()
        if larger.leaders:
            rung, newer = larger, larger.table()
            table = newer | {node: row for node, row in table.items() if node not in newer}
    best, scheme = grid.candidate(rung.leaders[0]), pool.scheme
    if rung.sample.classes < sample.classes:
        scheme += f", on the {rung.sample.classes} classes that are hardest to tell apart"
    score = float(rung.scores[rung.order[0]])
    return Selection(
        best,
        sorted(table.values(), key=lambda row: row.score is None),
        Validation(rung.judge.metric, score, rung.judge.baseline, rung.beats_guessing, scheme),
        rung,
        weights.for_all() if weights and best.weighted else None,
    )
