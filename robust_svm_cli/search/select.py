"""Choose what the user left open: in one round on a subsample and, with many rows, in a second on more."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.model.model import positive_class
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.calibration.publish import metric_of
from robust_svm_cli.search.column_weights import CrossFit
from robust_svm_cli.search.grid import Candidate, Grid, Search
from robust_svm_cli.search.held_out import HeldOut
from robust_svm_cli.search.round import Round, Tried
from robust_svm_cli.search.scoring import lead_over_guessing
from robust_svm_cli.search.subsample import Pool, pool_of
from robust_svm_cli.search.validator import Validator
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.prepare import TrainingSet

# In the largest pair of classes, in the two rounds; and the most classes that stand for all.
_FEW_ROWS, MOST_ROWS, _CLASSES = 1000, 100_000, 7
# From this many rows the first round says less about the winner. So it sees half as many again, and the
# second looks around the first kernel's best even where a rival leads.
_MANY_ROWS = 10_000
# Under auto: RBF for columns that are strongly correlated, and the linear kernel for trends.
_RIVALS = ("rbf", "linear")


@dataclass(frozen=True)
class Selection:
    best: Candidate
    tried: list[Tried] = field(default_factory=list)  # best first, with scores only for `tune` or a metric
    weights: CrossFit | None = None
    classes: int = 0  # that the candidates were compared on; fewer than the data's, if it has many
    validator: Validator | None = None  # that made the table
    table: HeldOut | None = None  # the winner's; None if it has yet to be validated
    familiar: HeldOut | None = None  # the same with copies apart, if it was chosen for rows like those it saw

    @property
    def lead(self) -> float:
        if not (self.table and self.validator):
            return 0.0
        return lead_over_guessing(self.table, self.validator.pool.independence)

    @property
    def beats_guessing(self) -> bool:
        return self.lead > 1

    def validated(self) -> Selection:
        if self.table or not self.validator:
            return self
        return replace(self, table=self.validator.final_table(self.best))


def select(
    sample: TrainingSet, data: Dataset, settings: Settings, search: Search, progress: Progress
) -> Selection:
    """`settings.kernel` may be auto, and `sample` is then as the first kernel sees it."""
    search.check(settings)
    first = replace(settings, kernel=sample.kernel.name)
    grid = Grid(sample, first, search, weighs=False, rival=False)
    is_wanted = settings.kind.target != "none" and (grid.is_open or search.wide or search.validation)
    if not (is_wanted and (pool := pool_of(sample, search, MOST_ROWS, _CLASSES)).folds):
        return Selection(grid.home())
    is_free = settings.scale and settings.bounded and settings.gamma is None and not search.gamma
    weights = CrossFit.of(pool, data.schema.sources) if is_free else None
    grids = {first.kernel: Grid(sample, first, search, bool(weights), rival=False)}
    is_large = len(sample) >= _MANY_ROWS
    few_rows = 3 * _FEW_ROWS // 2 if is_large else _FEW_ROWS
    small = pool.smaller(few_rows, _CLASSES)
    for name in _RIVALS if is_free and settings.kernel == "auto" else ():
        if name != "linear" or not settings.landmarks:
            view = small.sample.under(name)
            grids[name] = Grid(
                replace(sample, gamma=view.gamma),
                replace(settings, kernel=name),
                search,
                bool(weights),
                rival=True,
            )
    positive = (
        positive_class(data.classes, np.bincount(sample.targets, sample.counts).tolist(), settings)
        if sample.classes
        else 0
    )
    metric = (
        partial(metric_of, settings=settings, positive=positive) if search.wide or settings.metric else None
    )

    def search_on(pool: Pool, small: Pool) -> Selection:
        candidates = [each for grid in grids.values() for each in grid.first_field()]
        last = Round(Validator(small, weights, settings, progress), grids, metric, more_rows=False)
        tried = last.run(candidates).tried()
        if small is not pool and last.losses:
            # A rival that leads on few rows may not on many, so the first kernel's best goes on too.
            own = next((each for each in last.ranking() if each.kernel == first.kernel), last.leader)
            centre = own if is_large else last.leader
            leaders = [last.leader, own, *grids[centre.kernel].neighbours(centre, more_rows=True)]
            larger = Round(Validator(pool, weights, settings, progress), grids, metric, more_rows=True)
            if larger.run(leaders).losses:
                last, newer = larger, larger.tried()
                tried = newer | {each: row for each, row in tried.items() if each not in newer}
        return Selection(
            last.leader, [*tried.values()], weights, pool.sample.classes, last.validator, last.final_table
        )

    found = search_on(pool, small)
    if not pool.has_copies:
        return found
    found = found.validated()
    if found.lead < 2:
        # Little carries over to new kinds of rows, but the known ones can still be fitted.
        apart = pool_of(sample, search, MOST_ROWS, _CLASSES, join_copies=False)
        known = search_on(apart, apart.smaller(few_rows, _CLASSES)).validated()
        if known.beats_guessing:
            return replace(known, validator=found.validator, table=None, familiar=known.table)
    return found
