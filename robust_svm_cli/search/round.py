"""One round of a search: validate a small grid, then the leader's neighbours until it stays the leader.

The leader is the sturdiest of the candidates that validation cannot tell from the best.
"""

from collections.abc import Callable
from typing import NamedTuple

from robust_svm_cli.arrays import Floats
from robust_svm_cli.search.grid import Candidate, Grid
from robust_svm_cli.search.held_out import HeldOut
from robust_svm_cli.search.scoring import Judge
from robust_svm_cli.search.validator import Validator
from robust_svm_cli.training.batches import Effort

# A lead of this many standard errors is a tie. A larger nu stands more wrong labels, so it is allowed more.
_TIE, _TIE_FOR_NU = 0.5, 1.0
# A large round goes no further for less than this share of the loss, and of the lead over guessing.
_WORTHWHILE = 0.03


class Tried(NamedTuple):
    candidate: Candidate
    score: float | None  # the metric on held-out rows; None if the candidate collapsed
    rows: int  # in the largest subsample that it was validated on


class Round:
    def __init__(
        self,
        validator: Validator,
        grids: dict[str, Grid],
        metric: Callable[[HeldOut], float] | None,
        more_rows: bool,
    ) -> None:
        """With a `metric`, that ranks the candidates, and their losses only break ties."""
        self.validator, self.grids, self.metric, self.more_rows = validator, grids, metric, more_rows
        self.effort: Effort = "trial" if more_rows or metric else "glance"  # `tune` prints every metric
        self.tables: dict[Candidate, HeldOut | None] = {}
        self.losses: dict[Candidate, Floats] = {}
        self.scores: dict[Candidate, float] = {}

    def run(self, first_field: list[Candidate]) -> Round:
        self._enter(first_field)
        visited: list[Candidate] = []
        while (leader := self.leader) not in visited:
            if self.more_rows and visited and not self._is_clearly_better(leader, visited[-1]):
                break
            visited.append(leader)
            self._enter(self.grids[leader.kernel].neighbours(leader, self.more_rows))
        return self

    @property
    def final_table(self) -> HeldOut | None:
        """The leader's, if it will do to print and to calibrate on. A glance is too coarse."""
        return None if self.effort == "glance" else self.tables[self.leader]

    @property
    def leader(self) -> Candidate:
        """Where everything has collapsed, the first, which is the smoothest."""
        return next(iter(self.ranking() or self.tables))

    def ranking(self) -> list[Candidate]:
        """The leader first, and without those that collapsed."""
        ranked = sorted(self.losses, key=lambda each: self.judge.mean(self.losses[each]))
        # Costs give up accuracy on purpose, so with them it would favour a model that ignores the rare class.
        if self.metric and not self.validator.settings.class_weight:
            return sorted(ranked, key=lambda each: -self.scores[each])
        ties = [each for each in ranked if self._ties(each, ranked[0])]
        ties.sort(key=lambda each: (each.kernel == "linear", self.grids[each.kernel].steps_from_home(each)))
        return list(dict.fromkeys(ties[:1] + ranked))

    def tried(self) -> dict[Candidate, Tried]:
        rows = int(self.validator.pool.sample.counts.sum())
        return {each: Tried(each, self.scores.get(each), rows) for each in [*self.ranking(), *self.tables]}

    def _enter(self, candidates: list[Candidate]) -> None:
        tables = self.validator.tables(
            [each for each in dict.fromkeys(candidates) if each not in self.tables], self.effort
        )
        self.tables |= tables
        if not (fitted := {each: table for each, table in tables.items() if table}):
            return
        if not self.losses:
            self.judge = Judge(list(fitted.values()), self.validator.pool.independence)
        self.losses.update(zip(fitted, self.judge.losses(list(fitted.values())), strict=True))
        if self.metric:
            self.scores |= {each: self.metric(table) for each, table in fitted.items()}

    def _ties(self, candidate: Candidate, best: Candidate) -> bool:
        # Where a few classes stand for many, the same lead will be won among all the others too.
        classes = self.grids[best.kernel].classes / (self.validator.pool.sample.classes or 1)
        behind = self.judge.lead(self.losses[best], self.losses[candidate]) * max(1, classes)
        return behind <= (_TIE_FOR_NU if candidate.nu_share > best.nu_share else _TIE)

    def _is_clearly_better(self, leader: Candidate, last: Candidate) -> bool:
        if last not in self.losses:
            return True
        loss, guessing = self.judge.mean(self.losses[last]), self.judge.mean(self.judge.guessing)
        return loss - self.judge.mean(self.losses[leader]) > _WORTHWHILE * min(loss, guessing - loss)
