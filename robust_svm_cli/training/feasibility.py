"""A data set's regions: refusing what cannot be solved, and counting the bad rows that are survived."""

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.errors import InputError, UnsolvableError
from robust_svm_cli.model.decision import class_pairs
from robust_svm_cli.region import Region, round_down, snap
from robust_svm_cli.settings import Settings


def row_weights(data: Dataset, settings: Settings) -> Floats:
    """The user's weights, times the class weights if those are asked for."""
    weights = np.ones(data.features.shape[0]) if data.weights is None else data.weights
    if not 1e-100 < weights.sum() < 1e100:
        raise InputError(
            "The weights are all zero, or beyond 1e-100 to 1e100. Give the rows ordinary weights."
        )
    factors = class_factors(data, settings)
    return weights * factors[np.asarray(data.targets, np.intp)] if settings.class_weight else weights


def class_factors(data: Dataset, settings: Settings) -> Floats:
    """Each class's weight. Refuses classes that cannot be trained on."""
    if settings.kind.target != "classes" or data.targets is None:
        return np.ones(0)
    totals = np.bincount(data.targets, data.weights, len(data.classes))
    factors = np.ones(len(totals)) * (
        settings.class_weight if isinstance(settings.class_weight, tuple) else 1
    )
    if len(totals) < 2:
        raise InputError("There is only one class. To find unusual rows in it, use --task one-class.")
    if not (totals * factors).all():
        empty = data.classes[int((totals * factors).argmin())]
        raise InputError(
            f"The class {empty!r} has no row with a weight above zero. Weight some, or remove them."
        )
    settings.check_classes(data.classes)
    return totals.mean() / totals if settings.class_weight == "balanced" else factors


def are_whole(weights: Floats) -> bool:
    return bool((weights == np.rint(weights)).all() and weights.max() < 1e9)


def regions_of(data: Dataset, weights: Floats, settings: Settings) -> list[Region]:
    """One region for each machine."""
    return regions_from(_totals(data, weights, settings), are_whole(weights), settings)


def _totals(data: Dataset, weights: Floats, settings: Settings) -> list[float]:
    if settings.kind.target != "classes":
        return [float(weights.sum())]
    return np.bincount(np.asarray(data.targets, np.intp), weights, len(data.classes)).tolist()


def regions_from(totals: list[float], whole: bool, settings: Settings) -> list[Region]:
    """`totals` has the weight of each class, or of all rows."""
    sizes = [(totals[a] + totals[b], min(totals[a], totals[b])) for a, b in class_pairs(len(totals))]
    region, several = settings.kind.region, len(totals) > 2
    return [region(settings.bounded, *each, whole, several) for each in sizes or [(totals[0], totals[0])]]


def is_solvable(region: Region, nu: float | None, mu: float | None) -> bool:
    """Whether some choice of the missing values can be solved."""
    return region.solvable(1e-9 if nu is None else nu, mu or 0.0)


def check_solvable(data: Dataset, weights: Floats, settings: Settings) -> None:
    totals, nu, mu = _totals(data, weights, settings), settings.nu, settings.mu
    # Only pairs with the smallest class are tested, since there can be half a million others.
    (smallest, *others), whole = sorted(totals), are_whole(weights)
    hardest = [[smallest, other] for other in set(others)] or [totals]
    if all(is_solvable(regions_from(pair, whole, settings)[0], nu, mu) for pair in hardest):
        return
    regions = regions_of(data, weights, settings)
    failing = [number for number, region in enumerate(regions) if not is_solvable(region, nu, mu)]
    number = min(failing, key=lambda number: regions[number].nu_limit(mu or 0.0))
    region = regions[number]
    asked = " with ".join(
        f"{name} {value:g}" for name, value in (("nu", nu), ("mu", mu)) if value is not None
    )
    counted = "rows" if (weights == 1).all() else "by weight"
    cause = f"there are {region.total:g} {counted}"
    if settings.kind.target == "classes":
        assert data.targets is not None
        small, large = sorted(
            class_pairs(len(data.classes))[number], key=lambda code: weights @ (data.targets == code)
        )
        cause = f"class {data.classes[small]!r} has {region.smaller:g} of the {region.total:g} {counted}"
        if len(regions) > 1:
            cause += f" in its pair with {data.classes[large]!r}"
    limit = region.nu_limit(mu or 0.0)
    if limit > 0:
        bound = f"with mu {mu or 0:g} nu can be at most {round_down(limit, 4):g}"
    else:
        bound = f"mu could drop all of it: mu must be below {round_down(region.ratio, 4):g}"
    works = min(regions, key=lambda region: region.ratio).working_pair(mu)
    raise UnsolvableError(
        f"{asked} has no solution: {cause}, so {bound}. "
        f"Try --nu {works[0]:g} --mu {works[1]:g}, or leave both out to have them chosen."
    )


def rows_within(weight: float, weights: Floats) -> int:
    """How many rows, whichever they are, weigh at most `weight` together."""
    if weights.min() == weights.max():
        return int(snap(weight / weights[0]))
    return int(np.sort(weights[weights > 0])[::-1].cumsum().searchsorted(weight * (1 + 1e-12), side="right"))
