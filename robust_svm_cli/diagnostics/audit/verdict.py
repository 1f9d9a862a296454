"""What is concluded about the labels or targets, before the features' distance is counted."""

from collections.abc import Callable
from typing import NamedTuple

from robust_svm_cli.arrays import Floats, Indices, Mask, Numbers

# A list has its best F1 when cut at half of that F1, which on real tables is about a half.
LISTED = 0.25


class Count(NamedTuple):
    expected: int
    interval: tuple[int, int]


class Verdict(NamedTuple):
    wrong: Floats  # each row's probability
    interval: tuple[int, int] | None  # for the number of wrong rows; None if nothing can be judged
    margins: Floats  # held out: the margin of the given label, the residual, or the one-class score
    surprise: Floats  # orders the rows that are equally likely to be wrong
    suggested: Numbers | None = None  # a position in the classes, or a value
    # Whether each of some rows is borne out by each of its neighbours.
    agrees: Callable[[Indices, Indices], Mask] | None = None
    deviation: Floats | None = None  # the usual error of a suggested value
    unjudged: tuple[int, ...] = ()  # classes that the columns do not predict

    @property
    def wrong_rows(self) -> Count | None:
        """A small chance of many errors can lift the mean out of the interval, which is then widened."""
        if self.interval is None:
            return None
        expected = round(self.wrong.sum())
        return Count(expected, (min(expected, self.interval[0]), max(expected, self.interval[1])))
