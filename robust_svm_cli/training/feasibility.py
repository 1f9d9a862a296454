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
    if settings.task == "classify":
        assert data.targets is not None
        totals = np.bincount(data.targets, weights, len(data.classes))
        if len(totals) < 2:
            raise InputError("There is only one class. To find unusual rows in it, use --task one-class.")
        if not totals.all():
            empty = data.classes[int(totals.argmin())]
            raise InputError(
                f"The class {empty!r} has no row with a weight above zero. Weight some, or remove them."
            )
        if settings.class_weight:
            return weights * (totals.mean() / totals)[data.targets]
    return weights


def are_whole(weights: Floats) -> bool:
    return bool((weights == np.rint(weights)).all() and weights.max() < 1e9)


def regions_of(data: Dataset, weights: Floats, settings: Settings) -> list[Region]:
    """One region for each machine."""
    whole = are_whole(weights)
    if settings.task != "classify":
        return [settings.kind.region(settings.bounded, float(weights.sum()), float(weights.sum()), whole)]
    assert data.targets is not None
    totals = np.bincount(data.targets, weights, len(data.classes)).tolist()
    return [
        settings.kind.region(
            settings.bounded,
            totals[a] + totals[b],
            min(totals[a], totals[b]),
            whole,
            len(totals) > 2,
        )
        for a, b in class_pairs(len(totals))
    ]


def is_solvable(region: Region, nu: float | None, mu: float | None) -> bool:
    """Whether some choice of the missing values can be solved."""
    return region.solvable(1e-9 if nu is None else nu, mu or 0.0)


def check_solvable(data: Dataset, weights: Floats, settings: Settings) -> None:
    regions, nu, mu = regions_of(data, weights, settings), settings.nu, settings.mu
    failing = [number for number, region in enumerate(regions) if not is_solvable(region, nu, mu)]
    if not failing:
        return
    number = min(failing, key=lambda number: regions[number].nu_limit(mu or 0.0))
    region = regions[number]
    asked = " with ".join(
        f"{name} {value:g}" for name, value in (("nu", nu), ("mu", mu)) if value is not None
    )
    counted = "rows" if (weights == 1).all() else "by weight"
    cause = f"there are {region.total:g} {counted}"
    if settings.task == "classify":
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
