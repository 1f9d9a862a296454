"""The training rows as the method wants them: scaled, merged and in an order of their own.

Equal rows become one row with their summed weight, and rows are ordered by class and then by a hash. So a
fit cannot depend on the order of the file or on the names of the classes, integer weights are exactly
repeated rows, and every n-th row is a random subsample.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Matrix, Numbers
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.encoders.sentinels import isolated_codes
from robust_svm_cli.errors import InputError
from robust_svm_cli.kernels.functions import Kernel, make_kernel, squared_norms
from robust_svm_cli.method.problem import FAR
from robust_svm_cli.model.scaling import Scaling
from robust_svm_cli.model.stages import Weights
from robust_svm_cli.settings import COEF0, DEGREE, Settings
from robust_svm_cli.training import robust_scale
from robust_svm_cli.training.feasibility import are_whole, class_factors
from robust_svm_cli.training.row_hash import hash_rows
from robust_svm_cli.training.shaping import shaped

# In spreads. Beyond this a value counts logarithmically, so that a long tail cannot drown the other columns.
_KNEES = {"classes": 2.0, "number": 2.0, "none": 1.0}
# In spreads. Where rows are not centred, a tiny spread must not carry them away from the origin.
_FURTHEST_ORIGIN = 30.0
# In typical distances. Beyond it, the rounding of two wild rows that cancel would outweigh all the others.
_FURTHEST_UNSCALED = 1e12
_FEW_VALUES = 20
# A row that is far for its class is right by luck, and its held-out score counts so little.
_TRUST_IN_FAR = 0.02


@dataclass(frozen=True)
class TrainingSet:
    features: Matrix
    targets: Numbers  # class codes; the scaled target; zeros for one-class
    given: Numbers  # the same, but with a regression's targets as the user gave them
    weights: Floats  # in the user's rows
    counts: Floats  # of the user's rows that were merged into each; whole weights count as repeats
    radius: Floats  # distance from the centre, as a multiple of the median one
    row_hash: Indices  # equal for rows with equal features
    classes: int  # 0 unless classifying
    whole: bool  # every weight is a whole number
    scaling: Scaling
    kernel: Kernel  # that the scaling is for
    target_center: float
    target_spread: float
    gamma: float  # 1 / the median of the kernel's distance; only roughly so where gamma is not to be chosen
    origin: Indices  # for each of the user's rows, its row here; -1 if it has no weight
    cost_unit: float  # the published C that the problem counts as 1
    class_factors: Floats  # by which `weights` differ from the population's, for each class
    withstood: float | None  # the weight of bad rows that the estimates withstand; None if none matter
    group: Indices | None = None  # equal for rows that validation must keep together
    time: Floats | None = None

    def __len__(self) -> int:
        return len(self.weights)

    def published_cost(self, cost: float | None) -> float | None:
        return None if cost is None else cost * self.cost_unit

    def take(self, rows: Indices) -> TrainingSet:
        """Some rows, in order. `origin` is not carried over."""
        names = ("features", "targets", "given", "weights", "counts", "radius", "row_hash", "group", "time")
        chosen = {name: values[rows] for name in names if (values := getattr(self, name)) is not None}
        return replace(self, **chosen, origin=rows[:0])

    @cached_property
    def population(self) -> Floats:
        """The weights without those of the classes."""
        return self.weights / self.class_factors[self.targets] if self.classes else self.weights

    @cached_property
    def trust(self) -> Floats:
        """In each row's held-out score. Judged within its class, so that a small distant class counts."""
        trust = np.ones(len(self))
        for run in self.runs:
            trust[run[self.radius[run] > FAR * np.median(self.radius[run]).clip(min=1)]] = _TRUST_IN_FAR
        return trust

    def balanced(self) -> TrainingSet:
        """With the same weight in every class."""
        totals = np.bincount(self.targets, self.population)
        factors = totals.mean() / totals
        weights = self.population * factors[self.targets]
        return replace(self, weights=weights, class_factors=factors, whole=False)

    def under(self, name: str) -> TrainingSet:
        """As a rival to the Laplace kernel sees the rows: without ranks and, if linear, with their tails."""
        if name == self.kernel.name:
            return self
        kernel = make_kernel(name)
        scaling = replace(self.scaling, curves=None, knee=self.scaling.knee if kernel.parameters else None)
        features = scaling.apply(self.scaling.restore(self.features))
        gamma = 1 / robust_scale.typical_distance(features[self.mixed[: robust_scale.DISTANCE_ROWS]], kernel)
        return replace(self, features=features, scaling=scaling, kernel=kernel, gamma=gamma)

    def weighted(self, logs: Floats) -> TrainingSet:
        """Each feature counts exp(logs) in the distance. Its median stays, so one gamma suits any weights."""
        factors = np.exp(logs / self.kernel.power)
        rows = self.features[self.mixed[: robust_scale.DISTANCE_ROWS]]
        stretch = self.gamma * robust_scale.typical_distance(Weights(factors).apply(rows), self.kernel)
        return self.with_weights(Weights(factors / stretch ** (1 / self.kernel.power)))

    def with_weights(self, weights: Weights) -> TrainingSet:
        return replace(
            self, features=weights.apply(self.features), scaling=replace(self.scaling, weights=weights)
        )

    @cached_property
    def copies(self) -> Indices:
        """For each of the user's rows, how many are equal to it. All must have weight."""
        return np.bincount(self.origin)[self.origin]

    @cached_property
    def mixed(self) -> Indices:
        """The rows in a random order that ignores their classes."""
        return np.argsort(self.row_hash, kind="stable")

    @cached_property
    def runs(self) -> list[Indices]:
        """The rows of each class, by code; or all rows."""
        if not self.classes:
            return [np.arange(len(self))]
        runs = np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.targets)) + 1)
        return sorted(runs, key=lambda run: self.targets[run[0]])


def kernel_of(settings: Settings, gamma: float | None) -> Kernel:
    coef0 = COEF0 if settings.coef0 is None else settings.coef0
    return make_kernel(settings.first_kernel, gamma or 1.0, int(settings.degree or DEGREE), coef0)


def scaled_targets(targets: Numbers, center: float, spread: float, largest: float = 1e30) -> Floats:
    return Scaling(np.array([center]), np.array([1 / spread]), largest).apply(targets[:, None])[:, 0]


def prepare(data: Dataset, given: Floats, settings: Settings) -> TrainingSet:
    """`given` are the weights from `row_weights`."""
    target = settings.kind.target
    labels: Numbers = np.zeros(len(given)) if data.targets is None or target == "none" else data.targets
    classes = len(data.classes) if target == "classes" else 0
    hashes = hash_rows(data.features, settings.seed)
    # Rows of different groups or times are not merged, since validation may have to part them.
    keys = [key for key in (data.times, data.groups, labels, hashes) if key is not None]
    order = _canonical_order(keys, given, classes)
    opens = np.append(True, np.any([(key := each[order])[1:] != key[:-1] for each in keys], axis=0))
    origin = np.full(len(given), -1)
    origin[order] = opens.cumsum() - 1
    firsts, weights = order[opens], np.bincount(origin[order], given[order]).astype(float)

    whole = are_whole(given)
    chosen = robust_scale.representatives(weights, whole, data.features.shape[1])
    scaling, features, distances = _scaled(data, firsts[chosen], firsts, settings)
    apart = distances[chosen][distances[chosen] > 0]
    typical = float(np.median(apart)) if apart.size else 1.0
    measurable = bool(apart.size) or not np.ptp(hashes[firsts])
    if not settings.scale and not (measurable and 1e-25 < typical < scaling.largest[0] / 100):
        raise InputError(
            "The values are too large or too small to be used as they are. Leave out --no-scale."
        )
    gamma, open_gamma = 1 / (2 * typical**2), "gamma" not in settings.unused() and settings.gamma is None
    # Rows of one class stand together, so the representatives are mixed by hash.
    kernel, mixed = kernel_of(settings, None), chosen[np.argsort(hashes[firsts[chosen]], kind="stable")]
    if kernel.ranks and scaling.knee:
        scaling = shaped(scaling, features[mixed], one_class=target == "none")
        features = scaling.apply(data.features, firsts)
    if open_gamma:
        some = mixed[np.sort(np.unique(mixed, return_index=True)[1])][: robust_scale.DISTANCE_ROWS]
        gamma = 1 / robust_scale.typical_distance(features[some], kernel)

    total, open_cost = float(weights.sum()), "C" in settings.kind.parameters and settings.C is None
    withstood = robust_scale.BREAKDOWN_SHARE * total if settings.scale or open_gamma or open_cost else None
    if classes and not (settings.scale or settings.bounded) and None in (settings.nu, settings.mu):
        # Nothing is clipped, so the bound rests on a choice of parameters that drops the bad rows.
        withstood = robust_scale.BREAKDOWN_SHARE * float(np.bincount(labels, given).min())
    if target == "none" and withstood is None:  # only there can k* pass half the rows, which move a median
        withstood = 0.49 * total
    targets, center, spread, cost_unit = labels[firsts], 0.0, 1.0, 1.0
    if target == "number":
        center, spread, by_target = robust_scale.target_scale(targets, weights, chosen)
        targets = scaled_targets(targets, center, spread, robust_scale.LARGEST if settings.scale else 1e30)
        if settings.scale and settings.mu is None:  # a search drops what lies this far out
            targets = np.where(
                _are_codes(labels[firsts], weights), np.copysign(robust_scale.LARGEST, targets), targets
            )
        withstood = (
            by_target if settings.scale or None in (settings.nu, settings.mu, settings.C) else withstood
        )
        # Regression's C is shared among the rows, and without --scale it is in the target's units.
        cost_unit = total * (1.0 if settings.scale else spread)
    repeats = data.weights if data.weights is not None and are_whole(data.weights) else np.ones(len(given))
    return TrainingSet(
        features=features,
        targets=targets,
        given=labels[firsts],
        weights=weights,
        counts=np.bincount(origin[order], repeats[order]).astype(float),
        radius=distances / typical,
        row_hash=hashes[firsts],
        classes=classes,
        whole=whole,
        scaling=scaling,
        kernel=kernel,
        target_center=center,
        target_spread=spread,
        gamma=gamma,
        origin=origin,
        cost_unit=cost_unit,
        class_factors=class_factors(data, settings),
        withstood=withstood,
        group=None if data.groups is None else data.groups[firsts],
        time=None if data.times is None else data.times[firsts],
    )


def _are_codes(targets: Floats, weights: Floats) -> Mask:
    """Such as 999 among measurements. A few fixed prices are no measurements, and may well be 99 and 999."""
    coded = np.isin(targets, isolated_codes(targets))
    is_minority = weights @ coded <= robust_scale.BREAKDOWN_SHARE * weights.sum()
    return coded & (is_minority and len(np.unique(targets)) > _FEW_VALUES)


def _canonical_order(keys: list[Numbers], weights: Floats, classes: int) -> Indices:
    """The last two keys are the labels and the hashes."""
    present, (labels, hashes) = np.flatnonzero(weights), keys[-2:]
    if classes and len(keys) == 2:
        order = present[np.argsort(hashes[present])]
    else:
        order = present[np.lexsort([key[present] for key in keys])]
    if not classes:
        return order
    codes = labels[order].astype(np.int16)
    # Classes go by their mean hash, which unlike their code does not depend on their names.
    signature = np.bincount(codes, weights[order] * (hashes[order] >> np.uint64(44)))
    return order[np.argsort(np.argsort(np.argsort(signature)).astype(np.int16)[codes], kind="stable")]


def _scaled(
    data: Dataset, chosen: Indices, rows: Indices, settings: Settings
) -> tuple[Scaling, Matrix, Floats]:
    """The scaling, `rows` under it, and their distances from the centre before any tail is compressed."""
    kernel, sample = kernel_of(settings, None), data.features[chosen]
    median, factor = robust_scale.medians(sample), np.ones(sample.shape[1])
    estimated = settings.scale and not robust_scale.have_unit_length(sample[:, ~data.schema.unscaled])
    # Centring keeps rounding small and leaves most models unchanged. A one-class model with an unbounded
    # kernel is measured from the origin, and a polynomial changes too, so that is centred only with --scale.
    is_one_class = settings.kind.target == "none"
    keeps_origin = not kernel.bounded and (is_one_class or bool(kernel.parameters and not settings.scale))
    if estimated:
        found = robust_scale.measure(data.features, chosen, rows, median)
        # Beside numbers whose tails are compressed, a flag keeps its step of 1.
        spread = np.where(found.two_valued & bool(kernel.parameters), 2 * found.spread, found.spread)
        if is_one_class:  # there, leaving a constant column's value is itself unusual
            spread = np.where(spread > 0, spread, np.where(np.abs(median) > 1e-300, np.abs(median), 1.0))
        spread = np.maximum(spread, keeps_origin * np.abs(median) / _FURTHEST_ORIGIN)
        factor = np.where(data.schema.unscaled, 1.0, robust_scale.factors(spread))
    largest = min(kernel.largest_value, robust_scale.LARGEST if settings.scale else np.inf)
    scaling = Scaling(median, factor, largest)
    features = scaling.apply(data.features, rows)
    distances = np.sqrt(squared_norms(features))
    if not settings.scale and distances.max() > (furthest := _FURTHEST_UNSCALED * np.median(distances)) > 0:
        scaling = replace(scaling, largest=min(largest, furthest + keeps_origin * np.abs(median).max()))
        scaling.bound(features)
    if estimated:
        limits = robust_scale.limits(features, (2 * found.varying < len(chosen)) & ~data.schema.unscaled)
        scaling = replace(scaling, largest=np.minimum(largest, limits))
    if keeps_origin:
        scaling = Scaling(
            np.zeros_like(median), factor, scaling.largest + np.abs(median * factor) * settings.scale
        )
        return scaling, scaling.apply(data.features, rows), distances
    if estimated and kernel.parameters:
        compressed = ~(found.two_valued | data.schema.unscaled)
        scaling = replace(scaling, knee=_KNEES[settings.kind.target], compressed=compressed)
    if estimated:
        scaling.bound(features)
    return scaling, features, distances
