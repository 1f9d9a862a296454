"""Some of the user's rows, and the edits that attacks are made of.

An edit replaces the first rows, so the caller chooses the victims by their order, and a larger attack
includes a smaller one. Weights stay as they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Numbers, is_sparse
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.method.problem import FAR
from robust_svm_cli.training.prepare import TrainingSet

# A planted point fills at most this many columns of sparse data, which so stays sparse.
_MOST_FILLED = 256
_FEWEST_OF_A_CLASS = 20  # in a subsample
# In a normal distribution, 80% of the values lie within 1.28 standard deviations.
_SPREAD_QUANTILE, _SPREADS_WITHIN = 0.8, 1.28


@dataclass(frozen=True, eq=False)
class Rows(Dataset):
    """Holds nothing that cannot go to another process."""

    targets: Numbers  # zeros for one-class
    weights: Floats = field(kw_only=True)
    near: Mask = field(kw_only=True)  # not one of the user's own far rows

    @classmethod
    def every(cls, data: Dataset) -> Rows:
        size = len(data.row_numbers)
        targets = np.zeros(size, np.intp) if data.targets is None else data.targets
        weights = np.ones(size) if data.weights is None else data.weights
        own = (data.features, targets, data.row_numbers, data.schema, data.classes)
        return cls(*own, weights=weights, near=np.ones(size, bool))

    @classmethod
    def of(cls, data: Dataset, sample: TrainingSet, rows: Indices) -> Rows:
        return replace(cls.every(data), near=sample.radius[sample.origin] <= FAR).take(rows)

    @classmethod
    def victims(cls, data: Dataset, sample: TrainingSet, seed: int) -> Rows:
        """As the solver sees them, in the order of attack: the heaviest first, and otherwise at random."""
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(sample.origin >= 0))
        own = cls.of(data, sample, rows).weighted(sample)
        own = replace(
            own, features=sample.scaling.apply(own.features), targets=sample.targets[sample.origin[rows]]
        )
        return own.take(np.argsort(-own.weights, kind="stable"))

    def weighted(self, sample: TrainingSet) -> Rows:
        """With the weights that the classes have in `sample`."""
        return (
            replace(self, weights=self.weights * sample.class_factors[self.targets]) if self.classes else self
        )

    def take(self, rows: Indices) -> Rows:
        names = ("features", "targets", "row_numbers", "weights", "near")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def runs_within(self, most: int, codes: Sequence[int], rng: np.random.Generator) -> list[Indices]:
        """Random rows of each of these classes, or of all rows, in proportion and about `most` together."""
        order = rng.permutation(len(self.weights))
        runs = [order[self.targets[order] == code] for code in codes] or [order]
        return [run[: max(_FEWEST_OF_A_CLASS, most * len(run) // sum(map(len, runs)))] for run in runs]

    def thinned(self, most: int, rng: np.random.Generator) -> Rows:
        """Some rows in their order, weighted to stand for the others. So the region stays the same."""
        if len(self.weights) <= most:
            return self
        some = self.take(np.sort(np.concatenate(self.runs_within(most, range(len(self.classes)), rng))))
        codes, own = (
            each.targets if self.classes else np.zeros(len(each.weights), np.intp) for each in (self, some)
        )
        factors = np.bincount(codes, self.weights)[own] / np.bincount(own, some.weights)[own]
        return replace(some, weights=some.weights * factors)

    def relabelled(self, targets: Numbers) -> Rows:
        return replace(self, targets=np.append(targets, self.targets[len(targets) :]))

    @np.errstate(all="ignore")  # the user's own values may be near the largest float
    def moved(self, count: int, stretch: float, spots: Floats, which: Indices | None = None) -> Rows:
        """Each victim x becomes stretch * x + spots[which]; by default the first spot serves all."""
        which = np.zeros(count, np.intp) if which is None else which
        victims, others = self.features[:count] * stretch, self.features[count:]
        if not is_sparse(victims):
            return replace(self, features=np.vstack([np.nan_to_num(victims + spots[which]), others]))
        from scipy import sparse

        spots = spots.copy()
        spots[:, np.argsort(-np.abs(spots).max(axis=0), kind="stable")[_MOST_FILLED:]] = 0
        features = sparse.vstack([victims + sparse.csr_array(spots)[which], others], format="csr")
        features.sum_duplicates()
        np.nan_to_num(features.data, copy=False)
        return replace(self, features=features)

    def centers(self) -> Floats:
        """The mean of each class, or of all rows, without the far ones unless there are no others."""
        members = [self.targets == code for code in range(len(self.classes))] or [np.ones_like(self.near)]
        members = [member & self.near if (member & self.near).any() else member for member in members]
        return np.array([(member / member.sum()) @ self.features for member in members])

    @np.errstate(all="ignore")
    def spreads(self) -> Floats:
        """Each feature's standard deviation, without the far rows."""
        shares = self.near / (self.near.sum() or 1)
        squares = np.nan_to_num(shares @ (self.features * self.features))
        return np.sqrt(np.maximum(squares - (shares @ self.features) ** 2, 0))

    def target_scale(self) -> tuple[float, float]:
        """The median of a regression's target, and its robust standard deviation."""
        deviations = np.abs(self.targets - (median := float(np.median(self.targets))))
        spread = np.quantile(deviations[deviations > 0], _SPREAD_QUANTILE) if deviations.any() else 1.0
        return median, float(spread / _SPREADS_WITHIN)
