"""Whether new rows are like the training rows.

All that is kept of either is a list of shares: of the rows above some cuts of each number, with each common
category or word, with an empty cell, and with each prediction. So one test serves every kind of column.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Matrix, Numbers, is_sparse, to_dense
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.encoders.date import Date
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.io.issues import quoted

# A share has moved enough to matter by this much, and beyond chance by this many standard errors.
_MATTERS, _BEYOND_CHANCE = 0.25, 4.5
_QUANTILES = np.linspace(0.1, 0.9, 5)
_COMMONEST = 20  # categories or words of a column
_MOST_NUMBERS = 1000
# So many rows measure a share well enough; fewer are looked at where that would be over so many cells.
_FEWEST_ROWS, _MOST_ROWS, _CELLS = 300, 1000, 30_000


class Drift(NamedTuple):
    column: str | None  # None for the predictions
    message: str


@dataclass(frozen=True)
class Baseline:
    rows: int  # that the shares were measured on
    numbers: Indices  # features, each with its least and greatest value and a row of cuts
    low: Floats
    high: Floats
    cuts: Floats
    flags: Indices  # features that a row has or lacks
    shares: Floats  # as `counts` lays them out
    empty: dict[str, float]  # by column
    # Of the held-out predictions: the share of each class, or of values below, between and above two cuts.
    outcomes: Floats | None = None
    outcome_cuts: Floats | None = None

    @classmethod
    def of(cls, data: Dataset) -> Baseline:
        rows, schema = _some_rows(data.features), data.schema
        filled = (rows != 0).sum(axis=0)[: schema.own_width]
        if schema.columns:
            numbers = np.flatnonzero(~schema.unscaled[: schema.own_width])
        else:
            numbers = np.flatnonzero(filled if is_sparse(rows) else np.ones(len(filled)))
        numbers = np.sort(numbers[np.argsort(-filled[numbers], kind="stable")[:_MOST_NUMBERS]])
        flags = [
            np.union1d(own.start + np.argsort(-filled[own], kind="stable")[:_COMMONEST], [own.stop - 1])
            for own in _texts(schema).values()
        ]
        values = data.features if len(numbers) == schema.width else data.features[:, numbers]
        low, high = (to_dense(ends).ravel() for ends in (values.min(axis=0), values.max(axis=0)))
        cuts = np.sort(to_dense(rows[:, numbers]).T)[:, (_QUANTILES * rows.shape[0]).astype(int)]
        empty = {name: count / len(data.row_numbers) for name, count in data.filled.items() if count}
        parts = rows.shape[0], numbers, low, high, cuts, np.concatenate([numbers[:0], *flags])
        return cls(*parts, cls(*parts, low, empty).counts(rows, schema) / rows.shape[0], empty)

    def counts(self, rows: Matrix, schema: Schema) -> Floats:
        """Outside each range; above each cut; with each flag; and with no feature of each text column."""
        values = to_dense(rows[:, self.numbers])
        above = [np.count_nonzero(values > cut, axis=0) for cut in self.cuts.T]
        lacking = [np.count_nonzero((rows[:, own] != 0).sum(axis=1) == 0) for own in _texts(schema).values()]
        flagged = (rows[:, self.flags] != 0).sum(axis=0)
        return np.concatenate([self.are_outside(values).sum(axis=0), *above, flagged, lacking], dtype=float)

    def are_outside(self, values: Floats) -> Mask:
        """`values` are those of `numbers`."""
        return (values < self.low) | (values > self.high)


@dataclass
class Monitor:
    """Takes the rows chunk by chunk, in constant memory."""

    baseline: Baseline
    schema: Schema
    classes: list[str]
    rows: int = 0
    looked_at: int = 0
    counts: Floats | float = 0.0
    outcomes: Floats | float = 0.0
    filled: Counter[str] = field(default_factory=Counter)

    def add(self, data: Dataset, predictions: Numbers | None = None) -> None:
        some, size, cuts = _some_rows(data.features), len(data.row_numbers), self.baseline.outcome_cuts
        self.counts += self.baseline.counts(some, self.schema) * (size / some.shape[0])
        self.rows, self.looked_at, self.filled = self.rows + size, self.looked_at + some.shape[0], data.filled
        if predictions is not None and self.baseline.outcomes is not None:
            codes = predictions if cuts is None else cuts.searchsorted(predictions)
            self.outcomes += np.bincount(codes.astype(np.intp), minlength=len(self.baseline.outcomes))

    def drift(self) -> list[Drift]:
        """For each column that has moved, the plainest sign of it."""
        base, found = self.baseline, dict[str | None, str]()
        for name, count in self.filled.items():
            if self._have_moved(
                np.array(now := count / self.rows), np.array(then := base.empty.get(name, 0))
            ):
                found[name] = (
                    f"{quoted(name)} is empty in {now:.0%} of the rows, against {then:.0%} in training"
                )
        shares = np.broadcast_to(self.counts / max(1, self.rows), base.shares.shape)
        moved = np.flatnonzero(self._have_moved(shares, base.shares))
        is_a_detail = (len(base.numbers) <= moved) & (moved < len(shares) - len(_texts(self.schema)))
        for at in moved[np.lexsort((-np.abs(shares - base.shares)[moved], is_a_detail))].tolist():
            if sign := self._sign(at):
                change = f"in {shares[at]:.0%} of the rows, against {base.shares[at]:.0%} in training"
                found.setdefault(sign[0], f"{quoted(sign[0])} {sign[1]} {change}")
        return [*map(Drift._make, found.items()), *self._outcome_drift()]

    def _outcome_drift(self) -> list[Drift]:
        now, then = np.atleast_1d(self.outcomes) / max(1, self.rows), self.baseline.outcomes
        if then is None or not now.any() or not self._have_moved(now, then).any():
            return []
        at = int((now - then).argmax())
        outcome = quoted(self.classes[at]) if self.classes else ("low", "ordinary", "high")[at]
        change = f"{now[at]:.0%} of the predictions are {outcome}, against {then[at]:.0%} in validation"
        return [Drift(None, change)]

    def _have_moved(self, now: Floats, then: Floats) -> Mask:
        """By the arcsine, whose error does not depend on the share."""
        angle = 2 * np.abs(np.arcsin(np.sqrt(now.clip(0, 1))) - np.arcsin(np.sqrt(then)))
        error = np.sqrt(1 / max(1, self.looked_at) + 1 / self.baseline.rows)
        return (np.abs(now - then) > _MATTERS) & (angle > _BEYOND_CHANCE * error)

    def _sign(self, at: int) -> tuple[str, str] | None:
        """The column of a share, and what its rows have."""
        base, schema = self.baseline, self.schema
        if (place := at - len(base.numbers) - base.cuts.size) >= len(base.flags):
            return list(_texts(schema))[place - len(base.flags)], "is empty or unfamiliar"
        feature = int(base.flags[place] if place >= 0 else base.numbers[at % len(base.numbers)])
        name = schema.source_name(feature)
        if place >= 0:
            own = schema.feature_names[feature].removeprefix(name)
            return name, own.strip() if own.startswith(" is ") else f"has {quoted(own.lstrip('=: '))}"
        if schema.columns and isinstance(schema.columns[schema.sources[feature]], Date):
            return None  # new rows are later ones
        cut, slot = divmod(at, len(base.numbers))
        if cut:
            return name, f"is above {base.cuts[slot, cut - 1]:.6g}"
        return name, f"is outside its training range of {base.low[slot]:.6g} to {base.high[slot]:.6g}"


def _some_rows(features: Matrix) -> Matrix:
    size, width = features.shape
    most = _MOST_ROWS if is_sparse(features) else int(np.clip(_CELLS // width, _FEWEST_ROWS, _MOST_ROWS))
    return features if size <= most else features[np.random.default_rng(0).choice(size, most, replace=False)]


def _texts(schema: Schema) -> dict[str, slice]:
    """The features of each column of categories or words."""
    sources = schema.sources[: schema.own_width]
    return {
        column.name: slice(*sources.searchsorted([at, at + 1]).tolist())
        for at, column in enumerate(schema.columns)
        if column.is_textual
    }
