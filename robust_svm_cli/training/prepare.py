"""The training rows as the method wants them: scaled, merged and in an order of their own.

Equal rows become one row with their summed weight, and rows are ordered by class and then by a hash. So a
fit cannot depend on the order of the file or on the names of the classes, integer weights are exactly
repeated rows, and every n-th row is a random subsample.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, Numbers
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.errors import InputError
from robust_svm_cli.kernels.functions import Kernel, make_kernel, squared_norms
from robust_svm_cli.model.decision import class_pairs
from robust_svm_cli.model.scaling import Scaling
from robust_svm_cli.settings import COEF0, DEGREE, Settings
from robust_svm_cli.training import robust_scale
from robust_svm_cli.training.feasibility import are_whole
from robust_svm_cli.training.row_hash import hash_rows


class Subproblem(NamedTuple):
    """The rows of one machine."""

    rows: Indices
    targets: Floats  # +1 then -1 for a pair of classes
    orientation: float  # turns the problem's g into the published one
    guess: Floats | None = None  # at the problem's g


@dataclass(frozen=True)
class TrainingSet:
    features: Matrix
    targets: Numbers  # class codes; the scaled target; zeros for one-class
    weights: Floats  # in the user's rows
    radius: Floats  # distance from the centre, as a multiple of the median one
    row_hash: Indices  # equal for rows with equal features
    classes: int  # 0 unless classifying
    whole: bool  # every weight is a whole number
    scaling: Scaling
    target_center: float
    target_spread: float
    gamma: float  # 1 / the median squared distance; only roughly so where gamma is not to be chosen
    origin: Indices  # for each of the user's rows, its row here; -1 if it has no weight
    cost_unit: float  # the published C that the problem counts as 1
    guess: Floats | None = None  # at the published decision values, rows by machines, to start fits from

    def __len__(self) -> int:
        return len(self.weights)

    def published_cost(self, cost: float | None) -> float | None:
        return None if cost is None else cost * self.cost_unit

    def take(self, rows: Indices) -> "TrainingSet":
        """Some rows, in order. `origin` is not carried over."""
        chosen = {
            name: getattr(self, name)[rows]
            for name in ("features", "targets", "weights", "radius", "row_hash")
        }
        return replace(self, **chosen, origin=rows[:0])

    @cached_property
    def runs(self) -> list[Indices]:
        """The rows of each class, by code; or all rows."""
        if not self.classes:
            return [np.arange(len(self))]
        runs = np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.targets)) + 1)
        return sorted(runs, key=lambda run: self.targets[run[0]])

    def part(self, first: int, second: int) -> Subproblem:
        low, high = self.runs[first], self.runs[second]
        plus, minus = (low, high) if low[0] < high[0] else (high, low)
        signs = np.concatenate([np.ones(len(plus)), -np.ones(len(minus))])
        rows, orientation = np.concatenate([plus, minus]), 1.0 if plus is high else -1.0
        if self.guess is None:
            return Subproblem(rows, signs, orientation)
        machine = class_pairs(self.classes).index((first, second))
        return Subproblem(rows, signs, orientation, orientation * self.guess[rows, machine])

    def parts(self) -> list[Subproblem]:
        if self.classes:
            return [self.part(*pair) for pair in class_pairs(self.classes)]
        return [Subproblem(self.runs[0], self.targets.astype(np.float64), 1.0)]


def kernel_of(settings: Settings, gamma: float | None) -> Kernel:
    coef0 = COEF0 if settings.coef0 is None else settings.coef0
    return make_kernel(settings.kernel, float(gamma or 1.0), int(settings.degree or DEGREE), float(coef0))


def scaled_targets(targets: Numbers, center: float, spread: float) -> Floats:
    return Scaling(np.array([center]), np.array([1 / spread]), 1e30).apply(targets[:, None])[:, 0]


def prepare(data: Dataset, given: Floats, settings: Settings) -> TrainingSet:
    """`given` are the weights from `row_weights`."""
    labels = np.zeros(len(given)) if data.targets is None or settings.task == "one-class" else data.targets
    classes = len(data.classes) if settings.task == "classify" else 0
    hashes = hash_rows(data.features, settings.seed)
    order = _canonical_order(hashes, labels, given, classes)
    opens = np.append(True, (np.diff(hashes[order]) != 0) | (labels[order][1:] != labels[order][:-1]))
    origin = np.full(len(given), -1)
    origin[order] = opens.cumsum() - 1
    firsts, weights = order[opens], np.bincount(origin[order], given[order]).astype(float)

    whole = are_whole(given)
    chosen = robust_scale.representatives(weights, whole, data.features.shape[1])
    median, scaling = _scaling(data.features, firsts[chosen], firsts, settings)
    features = scaling.apply(data.features, firsts)
    centred = (
        features if scaling.center is median else replace(scaling, center=median).apply(data.features, firsts)
    )
    distances = np.sqrt(squared_norms(centred))
    apart = distances[chosen][distances[chosen] > 0]
    typical = float(np.median(apart)) if apart.size else 1.0
    if not settings.scale:
        _check_magnitude(typical, bool(apart.size) or not np.ptp(hashes[firsts]), scaling.largest[0])
    gamma = 1 / (2 * typical**2)
    if settings.kernel != "linear" and settings.gamma is None:
        # Rows of one class stand together, so the representatives are mixed by hash first.
        mixed = chosen[np.argsort(hashes[firsts[chosen]], kind="stable")]
        gamma = 1 / robust_scale.typical_square_distance(features[mixed[: robust_scale.DISTANCE_ROWS]])

    targets, center, spread = labels[firsts], 0.0, 1.0
    cost_unit = 1.0
    if settings.task == "regress":
        column, everyone = targets[:, None], np.arange(len(targets))
        middle = robust_scale.medians(column[chosen])
        center, spread = (
            float(middle[0]),
            float(robust_scale.spreads(column, chosen, everyone, middle)[0]) or 1.0,
        )
        targets = scaled_targets(targets, center, spread)
        # Regression's C is shared among the rows, and without --scale it is in the target's units.
        cost_unit = float(weights.sum()) * (1.0 if settings.scale else spread)
    radius, row_hash = distances / typical, hashes[firsts]
    return TrainingSet(
        features,
        targets,
        weights,
        radius,
        row_hash,
        classes,
        whole,
        scaling,
        center,
        spread,
        gamma,
        origin,
        cost_unit,
    )


def _canonical_order(hashes: Indices, labels: Indices | Floats, weights: Floats, classes: int) -> Indices:
    present = np.flatnonzero(weights)
    if not classes:
        return present[np.lexsort((labels[present], hashes[present]))]
    order = present[np.argsort(hashes[present])]
    codes = labels[order].astype(np.int16)
    # Classes go by their mean hash, which unlike their code does not depend on their names.
    signature = np.bincount(codes, weights[order] * (hashes[order] >> np.uint64(44)))
    return order[np.argsort(np.argsort(np.argsort(signature)).astype(np.int16)[codes], kind="stable")]


def _scaling(
    features: Matrix, chosen: Indices, everyone: Indices, settings: Settings
) -> tuple[Floats, Scaling]:
    """The columns' medians, and the scaling."""
    median, factor = robust_scale.medians(features[chosen]), np.ones(features.shape[1])
    if settings.scale:
        median, spread = robust_scale.without_far_rows(features, chosen, everyone, median)
        if settings.task == "one-class":  # there, leaving a constant column's value is itself unusual
            spread = np.where(spread > 0, spread, np.where(np.abs(median) > 1e-300, np.abs(median), 1.0))
        factor = robust_scale.factors(spread)
    # Centring keeps rounding small and leaves most models unchanged. A one-class model with an unbounded
    # kernel is measured from the origin, and a polynomial changes too, so that is centred only with --scale.
    keeps_origin = not settings.bounded and (
        settings.task == "one-class" or (settings.kernel == "poly" and not settings.scale)
    )
    center = np.zeros_like(median) if keeps_origin else median
    return median, Scaling(center, factor, kernel_of(settings, None).largest_value)


def _check_magnitude(typical: float, measurable: bool, largest: float) -> None:
    if not (measurable and 1e-25 < typical < largest / 100):
        raise InputError(
            "The values are too large or too small to be used as they are. Leave out --no-scale."
        )
