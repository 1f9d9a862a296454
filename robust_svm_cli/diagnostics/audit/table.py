"""The table as the audit sees it: numbers with their gaps left open, and categories as they were written."""

from collections.abc import Callable, Iterator
from copy import copy

import numpy as np

from robust_svm_cli.arrays import Indices, is_sparse, to_dense
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.groups import SMALL
from robust_svm_cli.diagnostics.audit.values import Column
from robust_svm_cli.io.numerals import is_missing
from robust_svm_cli.io.table import as_texts, count_words
from robust_svm_cli.parallel import spans
from robust_svm_cli.training import robust_scale
from robust_svm_cli.training.prepare import TrainingSet

# Of categories and sparse features, only so many of the fullest are looked at.
_MOST_SPARSE = 200
# Predicting columns from one another takes time in proportion to the cube of their number.
_PANEL_WIDTH = 1024


class Numeric:
    def __init__(self, data: Dataset, sample: TrainingSet) -> None:
        firsts = np.unique(sample.origin, return_index=True)[1]
        some = firsts[robust_scale.representatives(np.ones(len(firsts)), True, data.schema.width)]
        is_minor = data.schema.unscaled | is_sparse(data.features)
        fullest = np.argsort(-(data.features[some] != 0).sum(axis=0) * is_minor, kind="stable")
        features = np.union1d(np.flatnonzero(~is_minor), fullest[:_MOST_SPARSE])
        values = to_dense(data.features[:, features])
        center = robust_scale.medians(values[some])
        spread, _, two_valued = robust_scale.measure(values, some, firsts, center)
        varies = spread > 0
        self.features, self.values, self.center = features[varies], values[:, varies], center[varies]
        self.spread = (spread * (1 + two_valued))[varies]
        self.is_number = (~data.schema.unscaled[features] & ~two_valued)[varies]
        with np.errstate(over="ignore"):
            self.scaled = ((self.values - self.center) / self.spread).clip(-1e6, 1e6)
        if data.unknown is not None:
            is_seen = np.isin(data.unknown[1], self.features)
            rows, written = data.unknown[0][is_seen], data.unknown[2][is_seen]
            at = self.features.searchsorted(data.unknown[1][is_seen])
            # A code that fills much of a column is how the table says "unknown", and no fault of a row.
            is_rare = np.bincount(at, ~np.isnan(written))[at] <= SMALL * len(values)
            self.values[rows, at], self.scaled[rows, at] = np.where(is_rare, written, np.nan), np.nan

    def column(self, at: int) -> Column:
        return Column(self.values[:, at].copy(), float(self.center[at]), float(self.spread[at]))

    def panels(self) -> Iterator[Numeric]:
        """The table itself or, if it is very wide, runs of adjacent columns."""
        for span in spans(max(1, len(self.features)), _PANEL_WIDTH):
            panel = copy(self)
            vars(panel).update({name: array[..., span] for name, array in vars(self).items()})
            yield panel


def gaps(data: Dataset) -> dict[str, Indices]:
    """By column, the rows whose cell is empty or a code."""
    found = _categories(data, lambda text, _: is_missing(text))
    if data.unknown is not None:
        rows, columns = data.unknown[0], data.schema.sources[data.unknown[1]]
        found |= {data.schema.column_names[at]: np.unique(rows[columns == at]) for at in np.unique(columns)}
    return found


def rare_categories(data: Dataset) -> dict[str, Indices]:
    """By column, the rows of categories that no model can have learnt without them."""
    return _categories(data, lambda text, count: count <= 2 and not is_missing(text))


def _categories(data: Dataset, is_wanted: Callable[[str, int], bool]) -> dict[str, Indices]:
    found = {}
    for name, parts in data.categories.items():
        counts = count_words(parts)
        masks = [
            t.spread([is_wanted(word, counts[word]) for word in t.words], bool) for t in map(as_texts, parts)
        ]
        found[name] = np.flatnonzero(np.concatenate(masks))
    return {name: rows for name, rows in found.items() if rows.size}
