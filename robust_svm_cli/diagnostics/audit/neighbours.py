"""Where each row lies among the others, whatever the kernel: an RBF margin is blind to far rows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Matrix, is_sparse, to_dense
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.kernels.functions import squared_norms
from robust_svm_cli.model.scaling import Scaling
from robust_svm_cli.parallel import share, spans
from robust_svm_cli.training import robust_scale
from robust_svm_cli.training.prepare import TrainingSet

# Rows are compared with about this many others, so that time grows linearly; but with some of every class.
_REFERENCE_ROWS, _FEWEST_OF_A_CLASS = 600, 15
# The median of the nearest neighbours in this many groups is about the 3rd nearest, and needs no sorting.
_GROUPS = 5
# Past this many times its class's median distance a row is no reference, or a far cluster would hide.
_BULK = 2.0
# In spreads of a column. Values count in full up to the knee and logarithmically beyond it, or every heavy
# tail would look wild; a small slope remains, so that one sentinel among hundreds of columns still shows.
_KNEE, _SLOPE = 1.5, 0.02
# Further out than this nothing more is learnt, and squared distances would lose the small ones.
_LARGEST = 1e6
# With one column, or mostly constant ones, the median radius is small beside the ordinary tails.
_SMALLEST_RADIUS = 1.25
# A row is as likely wrong as right at this isolation, which heavy-tailed real data seldom reaches.
_FAR = 1.9
# So it is with a cell beyond its column's fence. The fence lies this many steps past the 90% quantile of the
# deviations, where a step is the ratio of that quantile to their median: 15 deviations if they are Gaussian.
_FENCE_STEPS, _SMALLEST_STEP, _FEWEST_FOR_A_FENCE = 2.5, 2.4, 15
# A column that varies in fewer rows, such as a rare word's, has no known scale, and is clipped at this value.
_FEWEST_DEVIATIONS, _UNMEASURED = 6, 4.0
# How fast the odds grow beyond those two limits, as powers.
_FAR_STEEPNESS, _WILD_STEEPNESS = 14.0, 4.0
# Of sparse data, the forest and the fences see this many of the fullest columns.
_DENSE_COLUMNS, _DENSE_CELLS = 1000, 30_000_000
# A group is a row and this many others: as close as ordinary rows, in radii, or beside its own distance.
GROUP, _ORDINARY, _TIGHT = 3, 1.0, 0.12
# A code such as 999 in more of a column than this is how the table says "unknown", and no fault of a row.
_RARE_SENTINEL = 0.1
# One column makes a row far if no other cell reaches this share of it. A value this many times the next one
# lies beyond a gap.
_ALONE, _GAP = 0.2, 2.5
# Where the fence's step is this large, the tail is heavy, and a row in it is at most this doubtful.
_HEAVY_STEP, _IN_A_HEAVY_TAIL = 3.3, 0.15
_CROWDED = 0.2  # of the usual distance to the nearest rows
_MOST_PAIRS = 500_000_000  # that a search for nearest rows compares


class Nearest(NamedTuple):
    """For some rows, the `GROUP` + 1 nearest that are not their copies with the same label, nearest first."""

    rows: Indices
    distances: Floats


class Neighbourhood:
    """The columns get equal say here, even under --no-scale."""

    def __init__(self, data: Dataset, sample: TrainingSet) -> None:
        self.features, self._sample = _with_rare_sentinels(data), sample
        present = np.flatnonzero(sample.origin >= 0)
        self._firsts = present[np.unique(sample.origin[present], return_index=True)[1]]
        chosen = robust_scale.representatives(sample.population, False, self.features.shape[1])
        self._chosen = self._firsts[chosen]
        center = robust_scale.medians(self.features[self._chosen])
        spread = robust_scale.spreads(self.features, self._chosen, self._firsts, center)
        largest = np.where(
            _count_deviations(self.features, center) < _FEWEST_DEVIATIONS, _UNMEASURED, _LARGEST
        )
        numbers = ~data.schema.unscaled & (spread > 0)
        self._numbers = np.flatnonzero(numbers) if numbers.any() and data.schema.unscaled.any() else None
        self.rows = Scaling(center, robust_scale.factors(spread), largest).apply(self.features)

    @cached_property
    def dense(self) -> Floats:
        if not is_sparse(self.rows):
            return self.rows
        counts = np.bincount(self.rows.indices, minlength=1)
        most = min(_DENSE_COLUMNS, 50 + _DENSE_CELLS // self.rows.shape[0])
        return to_dense(self.rows[:, np.sort(np.argsort(-counts, kind="stable")[:most])])

    def are_singular(self, rows: Indices) -> Mask:
        """Whether no other record would equal these by chance.

        Some column must be finely measured, and the row must not lie in a crowd of nearly equal ones.
        """
        ordered = np.sort(self.dense[self._firsts[:: 1 + len(self._firsts) // 2000]], axis=0)
        if (np.diff(ordered, axis=0) > 0).mean(axis=0).max() < 0.5:
            return np.zeros(len(rows), bool)
        usual = np.median(self.nearest(self._chosen[:: 1 + len(self._chosen) // 200]).distances[:, -1])
        return self.nearest(rows).distances[:, -1] > _CROWDED * usual

    def far(self) -> Floats:
        """For each row, the probability that its features are wrong. It is a rule of thumb."""
        isolation = np.maximum(self.distances - np.median(self.distances), 0) / self._radius
        odds = np.maximum((isolation / _FAR) ** _FAR_STEEPNESS, self._wildness() ** _WILD_STEEPNESS)
        far = odds / (1 + odds)
        (rows,) = (far > _IN_A_HEAVY_TAIL).nonzero()
        middle, high, _ = self._deviations
        heavy = (high > _HEAVY_STEP * middle)[np.abs(self.dense[rows]).argmax(axis=1)]
        far[rows[heavy & self.continue_a_tail(rows)]] *= _IN_A_HEAVY_TAIL
        return far

    @cached_property
    def distances(self) -> Floats:
        """From each row to its neighbours in the bulk."""
        reference = self._measured(self.bulk)
        columns, norms = reference.T.copy(), squared_norms(reference)
        distances = np.empty(self.rows.shape[0])

        def measure(span: slice) -> None:
            rows = self._measured(span)
            squares = norms - 2 * to_dense(rows @ columns)
            nearest = [squares[:, group::_GROUPS].min(axis=1) for group in range(min(_GROUPS, len(norms)))]
            distances[span] = np.sqrt(np.maximum(np.median(nearest, axis=0) + squared_norms(rows), 0))

        share(measure, spans(len(distances), 2**18 // len(norms)))
        return distances

    def nearest(self, rows: Indices) -> Nearest:
        """With very many rows, among `rows` and a sample of the others."""
        sampled = self._firsts[:: 1 + len(rows) * len(self._firsts) // _MOST_PAIRS]
        merged = self._sample.origin[rows]
        others = np.union1d(sampled, self._firsts[merged[merged >= 0]][:: 1 + len(rows) ** 2 // _MOST_PAIRS])
        own = others.searchsorted(self._firsts[merged]).clip(max=len(others) - 1)
        is_among = self._sample.origin[others[own]] == merged
        columns, norms = -2 * self.rows[others].T.copy(), squared_norms(self.rows[others])
        count = min(GROUP + 1, len(others) - 1)
        found = Nearest(np.empty((len(rows), count), np.intp), np.empty((len(rows), count)))

        def search(span: slice) -> None:
            some = self.rows[rows[span]]
            squares, each = to_dense(some @ columns), np.arange(some.shape[0])
            squares += norms
            squares[each[is_among[span]], own[span][is_among[span]]] = np.inf
            for rank in range(count):
                best = squares.argmin(axis=1)
                found.rows[span, rank] = others[best]
                found.distances[span, rank] = np.sqrt(
                    np.maximum(squares[each, best] + squared_norms(some), 0)
                )
                squares[each, best] = np.inf

        share(search, spans(len(rows), 2**17 // len(others)))
        return found

    def are_grouped(self, rows: Indices, nearest: Nearest) -> Mask:
        """Whether each row has enough others close by, is close to one that has, or continues a tail."""
        if nearest.rows.shape[1] < GROUP:
            return np.zeros(len(rows), bool)
        reach = np.maximum(_ORDINARY * self._radius, _TIGHT * np.sqrt(squared_norms(self.rows[rows])))
        core = nearest.distances[:, GROUP - 1] <= reach
        beside = np.isin(nearest.rows, rows[core]) & (nearest.distances <= 2 * reach[:, None])
        return core | beside.any(axis=1) | self.continue_a_tail(rows)

    def continue_a_tail(self, rows: Indices) -> Mask:
        """Whether a row is far in one column only, whose other values lead up to it without a gap."""
        cells, each = self.dense[rows], np.arange(len(rows))
        wildest = np.abs(cells).argmax(axis=1)
        values = cells[each, wildest]
        cells[each, wildest] = 0
        alone, tail = np.abs(cells).max(axis=1) < _ALONE * np.abs(values), np.zeros(len(rows), bool)
        for column, sign in set(zip(wildest[alone], np.sign(values[alone]), strict=True)):
            ordered = np.append(np.sort(np.maximum(sign * self.dense[:, column], _KNEE)), np.inf)
            end = ordered[np.argmax(ordered[1:] > _GAP * ordered[:-1])]
            tail |= alone & (wildest == column) & (np.sign(values) == sign) & (sign * values <= end)
        return tail

    def _measured(self, rows: Indices | slice) -> Matrix:
        """With compressed tails, and without categories and words, which would drown the few numbers."""
        cells = self.rows[rows] if self._numbers is None else self.rows[rows][:, self._numbers]
        return _KNEE * np.arcsinh(cells / _KNEE) + _SLOPE * cells

    @cached_property
    def _deviations(self) -> tuple[Floats, Floats, Indices]:
        """Of each column's cells that differ from its centre: the median and 90% distance, and the count."""
        deviations = np.sort(np.abs(self.dense[self._chosen]), axis=0)
        varying, each = np.count_nonzero(deviations, axis=0), np.arange(deviations.shape[1])
        middle, high = (deviations[-1 - (part * varying).astype(int), each] + 1e-9 for part in (0.5, 0.1))
        return middle, high, varying

    def _wildness(self) -> Floats:
        """Each row's wildest cell, as a multiple of its column's fence."""
        middle, high, varying = self._deviations
        fence = high * np.maximum(high / middle, _SMALLEST_STEP) ** _FENCE_STEPS
        for run in self._sample.runs:  # what a quarter of some class does is not wild
            usual = np.sort(np.abs(self.dense[self._firsts[run[:100]]]), axis=0)
            fence = np.maximum(fence, 3 * usual[3 * (len(usual) - 1) // 4])
        return (np.abs(self.dense) / np.where(varying >= _FEWEST_FOR_A_FENCE, fence, np.inf)).max(axis=1)

    @cached_property
    def _radius(self) -> float:
        radii = np.sqrt(squared_norms(self._measured(self._chosen)))
        return max(float(np.median(radii)), _SMALLEST_RADIUS)

    @cached_property
    def bulk(self) -> Indices:
        """Some rows of each class that lie near its own centre, so that a small, distant class is not far."""
        bulk = []
        for run in self._sample.runs:
            some = self._firsts[
                run[: max(_FEWEST_OF_A_CLASS, _REFERENCE_ROWS * len(run) // len(self._sample))]
            ]
            rows = self._measured(some)
            center = robust_scale.medians(rows)
            distances = np.sqrt(squared_norms(Scaling(center, np.ones_like(center), np.inf).apply(rows)))
            bulk.append(some[distances <= _BULK * np.median(distances)])
        return np.concatenate(bulk)


def _count_deviations(features: Matrix, center: Floats) -> Indices:
    """In each column, the cells that differ from the centre; of sparse data, those that are stored."""
    if is_sparse(features):
        return np.bincount(features.indices, minlength=len(center))
    return np.count_nonzero(features != center, axis=0)


def _with_rare_sentinels(data: Dataset) -> Matrix:
    """Reading has taken such cells for missing ones, but whoever looks for bad rows wants to see them."""
    if data.sentinels is None:
        return data.features
    rows, columns, values = data.sentinels
    rare = np.bincount(columns)[columns] <= _RARE_SENTINEL * data.features.shape[0]
    features = data.features.tolil() if is_sparse(data.features) else data.features.copy()
    rows, columns, flagged = (
        rows[rare],
        columns[rare],
        np.array(data.schema.gaps.flagged if data.schema.gaps else ()),
    )
    features[rows, columns] = values[rare]
    indicated = np.isin(columns, flagged)
    features[rows[indicated], data.schema.own_width + flagged.searchsorted(columns[indicated])] = 0
    return features.tocsr() if is_sparse(features) else features
