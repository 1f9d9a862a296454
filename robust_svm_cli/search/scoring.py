"""The one score by which candidates are compared: a loss for each held-out row, and a test on two losses."""

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.search.calibration.classes import fit_logistic
from robust_svm_cli.search.held_out import HeldOut

# A regression error counts by its square up to this many typical ones, and by its size beyond. So a wild
# target adds much the same to every candidate, while a group that one of them explains counts in full.
_HUBER = 10.0
# The least standard error of a total likelihood. Sure rows that all get a little surer are no evidence.
_NATS = 2.0
# In standard errors: a lead over guessing that the best of a grid seldom has by luck.
_BEYOND_LUCK = 1.75


class Judge:
    """For the tables of one `Validator`, which all have the same rows."""

    def __init__(self, first_field: list[HeldOut], independence: float) -> None:
        """`independence` is the share of the rows that are separate evidence."""
        table = first_field[0]
        self._shares, self._rows = table.weights / table.weights.sum(), independence * table.weights.sum()
        self._least_error = _NATS if table.classes else 1e-9
        if table.classes:
            sizes = np.bincount(table.targets, self._shares)
            self.guessing = -np.log(sizes[table.targets]) * table.trust
        else:
            # Many targets that all equal the centre, as zeros do, say nothing about the others' errors.
            telling = (table.targets != 0) | (table.targets == 0).all()
            self._knee = _HUBER * min(np.median(_errors(each)[telling]) for each in first_field) + 1e-6
            # The median, or the fits' own level if that does better, as on targets of 0 and 1.
            levels = [np.full_like(table.decisions, each) for each in (0, np.median(table.decisions))]
            self.guessing = min(
                self.losses([table._replace(decisions=each) for each in levels]), key=self.mean
            )

    def losses(self, tables: list[HeldOut]) -> list[Floats]:
        """For classes, minus the log-likelihood after calibration, which sees a rare class too."""
        if tables[0].classes:
            return list(-np.log(fit_logistic(tables).likelihoods) * tables[0].trust)
        return [np.hypot(_errors(table), self._knee) - self._knee for table in tables]

    def mean(self, losses: Floats) -> float:
        return float(losses @ self._shares)

    def lead(self, losses: Floats, other: Floats) -> float:
        """By how many standard errors the first is the better."""
        gains = other - losses
        variance = self.mean((gains - self.mean(gains)) ** 2)
        return self.mean(gains) / np.sqrt(variance / self._rows + (self._least_error / self._rows) ** 2)


def lead_over_guessing(table: HeldOut, independence: float) -> float:
    """In units of what luck can do."""
    judge = Judge([table], independence)
    return float(judge.lead(judge.losses([table])[0], judge.guessing) / _BEYOND_LUCK)


def _errors(table: HeldOut) -> Floats:
    """A remote row's prediction can be wrong without bound, so it costs little more than guessing would."""
    errors = np.abs(table.decisions[:, 0] - table.targets)
    return np.where(table.trust < 1, np.minimum(errors, 1 + np.abs(table.targets)), errors)
