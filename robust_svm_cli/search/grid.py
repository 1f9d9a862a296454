"""The candidates of a search: a grid over gamma, mu, nu and C in the region's own coordinates, and over
whether the columns and the classes are weighted."""

from copy import copy
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.errors import InputError
from robust_svm_cli.search.scoring import RARE
from robust_svm_cli.settings import FOLDS, Settings
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.robust_scale import LARGEST, LARGEST_MU_SHARE

Node = tuple[int, ...]  # a position on each axis

_EVEN = 0.47  # from this share of a pair on, balancing changes next to nothing
# One-class has no labels to validate on. The first values rank rows well on public data, with a bounded
# kernel. A given nu needs the wider one, or it would flag far more new rows than training rows.
_ONE_CLASS = {True: (6.0, 0.2, 0.4), False: (1.0, 0.05, 0.02)}  # gamma's multiple, mu, nu


@dataclass(frozen=True)
class Candidate(Params):
    weighted: bool = False  # the columns have learnt weights
    balanced: bool = False  # every class has the same weight


@dataclass(frozen=True)
class Search:
    """How to choose. The defaults are `fit`'s; `tune` sets `wide` and may list values to try."""

    wide: bool = False
    folds: int = FOLDS
    validation: Dataset | None = None  # rows to validate on, in place of folds
    nu: tuple[float, ...] = ()
    mu: tuple[float, ...] = ()
    gamma: tuple[float, ...] = ()
    C: tuple[float, ...] = ()

    def check(self, settings: Settings) -> None:
        if not 2 <= self.folds <= 100:
            raise InputError(f"--folds must be from 2 to 100, not {self.folds}.")
        for name in ("nu", "mu", "gamma", "C"):
            for value in getattr(self, name):
                replace(settings, **{name: value})  # refuses what it would refuse as a fixed value


class Axis(NamedTuple):
    field: str  # of Candidate
    values: list[Any]  # from the smoothest or most robust model to the most flexible
    first: range | list[int]  # the positions that the first round tries
    default: int = 0  # where there is too little data to validate


def _listed(field: str, values: list[Any]) -> Axis:
    return Axis(field, values, range(len(values)))


_UNWEIGHTED = _listed("weighted", [False])


class Grid:
    def __init__(self, sample: TrainingSet, settings: Settings, search: Search) -> None:
        axes, given = _open_axes(sample, settings, search.wide), {}
        for name in axes:
            fixed = getattr(settings, name)
            if name in settings.unused():
                axes[name] = _listed(name, [None])
            elif values := getattr(search, name) if fixed is None else [fixed]:
                unit = sample.cost_unit if name == "C" else 1.0
                given[name] = sorted({value / unit for value in values}, reverse=name in ("nu", "mu"))
                axes[name] = _listed(name, given[name])
        # Either weighting changes what a given value means, and without scaling the model must stay LIBSVM's.
        weighs = settings.scale and settings.bounded and "gamma" not in given
        balances = (
            settings.scale
            and sample.classes
            and not any(map(any, (given.get(n, ()) for n in ("nu", "mu", "C"))))
        )
        balance = _listed("balanced", [False])
        if balances:
            totals = np.bincount(sample.targets, sample.weights)
            if (ratio := totals.min() / (totals.min() + totals.max())) < _EVEN:
                rare = int(ratio < RARE)
                balance = Axis("balanced", [False, True], [0, 1] if search.wide else [rare])
        columns = Axis("weighted", [False, True], [0, 1] if search.wide else [1]) if weighs else _UNWEIGHTED
        self.axes = {
            "weighted": columns,
            "balanced": balance,
            **axes,
        }

    @property
    def is_open(self) -> bool:
        return any(len(axis.values) > 1 for axis in self.axes.values())

    def candidate(self, node: Node) -> Candidate:
        axes = zip(self.axes.values(), node, strict=True)
        return Candidate(**{axis.field: axis.values[at] for axis, at in axes})

    def first_field(self) -> list[Node]:
        return list(product(*(axis.first for axis in self.axes.values())))

    def default(self) -> Node:
        return tuple(axis.default for axis in self.axes.values())

    def with_axes(self, **axes: Axis) -> "Grid":
        changed = copy(self)
        changed.axes = self.axes | axes
        return changed

    def unweighted(self) -> "Grid":
        return self.with_axes(weighted=_UNWEIGHTED)

    def narrow_probes(self) -> list[Node]:
        """Kernels narrower than the first field's, under all of which a fine pattern looks like noise."""
        gamma, start = self.axes["gamma"], self.moved(self.default(), mu=9)
        places = range(gamma.first[-1] + 3, len(gamma.values) - 3, 3)
        return [self.moved(start, gamma=at - gamma.default) for at in places]

    def beyond_region(self) -> "Grid | None":
        """The grid of pairs whose nu is solvable but too large to be admissible, if nu is open."""
        mu, nu = self.axes["mu"], self.axes["nu"]
        if nu.field != "nu_share" or self.axes["C"].values != [None]:
            return None
        mu = _listed(mu.field, [0.45, 0.3, 0.15]) if mu.field == "mu_share" else mu
        return self.with_axes(mu=mu, nu=_listed(nu.field, [1.95, 1.6, 1.3, 1.05]))

    def moved(self, node: Node, **steps: int) -> Node:
        """Some steps further along these axes, as far as the grid goes."""
        return tuple(
            min(max(at + steps.get(name, 0), 0), len(axis.values) - 1)
            for (name, axis), at in zip(self.axes.items(), node, strict=True)
        )

    def neighbours(self, node: Node) -> list[Node]:
        return [self.moved(node, **{name: step}) for name in self.axes for step in (1, -1)]


def _open_axes(sample: TrainingSet, settings: Settings, wide: bool) -> dict[str, Axis]:
    """The axes of a search in which the user has fixed nothing."""
    powers = range(-5, 15 if settings.bounded else 1)
    tried = ([0, 2, 3, 4, 5, 6, 8] if wide else [2, 4, 6]) if settings.bounded else [1, 3, 5]
    gamma = Axis("gamma", [sample.gamma * 2.0**power for power in powers], tried, 5)
    # C weighs the loss against |f|^2, so it follows the unit of the weights and, if linear, of the data.
    base = (sample.gamma if "gamma" in settings.unused() else 1.0) / (
        1.0 if sample.whole else sample.weights.mean()
    )
    cost = Axis("C", [base * 3.0**power for power in range(-3, 8)], range(2, 9 if wide else 7), 4)
    # Only an unbounded kernel must drop every far row, so there the steps are finer.
    budgets = [0.27, 0.125, 0.05, 0.0] if settings.bounded else [0.27, 0.2, 0.125, 0.05, 0.0]
    every = range(len(budgets))
    mu = Axis("mu_share", budgets, [1, 3] if settings.bounded and not wide else every, budgets.index(0.125))
    shares = [0.97, 0.85, 0.7, 0.5, 0.35, 0.22, 0.13, 0.07, 0.035, 0.015, 0.006, 0.002]
    nu = Axis("nu_share", shares, range(12) if wide else [0, 2, 3, 4, 6, 8], 4)
    if settings.kind.target == "number":
        mu = Axis("mu_share", [0.2, 0.1, 0.04, 0.0], [1, 3] if settings.bounded and not wide else range(4), 1)
        # Where most targets are equal, only a narrow share of the rows lies outside any tube.
        off_center = np.average(sample.targets != 0, weights=sample.weights)
        nu = Axis("nu_share", [0.9, 0.6, 0.3, 0.12, 0.05], [1] if off_center > 0.5 else [1, 3], 1)
    elif settings.kind.target == "none":
        stretch, share, outside = _ONE_CLASS[settings.bounded and settings.nu is None]
        gamma, mu = _listed("gamma", [stretch * sample.gamma]), _listed("mu_share", [share])
        nu = _listed("nu_share", [outside / (1 - 2 * share)])
    if least := _least_mu_share(sample, settings):
        mu = mu._replace(values=[max(share, least) for share in mu.values])
    return {"gamma": gamma, "mu": mu, "nu": nu, "C": cost}


def _least_mu_share(sample: TrainingSet, settings: Settings) -> float:
    """Enough to drop every row that is plainly absurd, so that no choice can leave the guarantee behind."""
    absurd = (sample.radius > LARGEST / 10) & (not settings.bounded)
    absurd |= (np.abs(sample.targets) >= LARGEST) & (not sample.classes)
    smallest = min(float(sample.weights[run].sum()) for run in sample.runs)
    return min(
        LARGEST_MU_SHARE, 1.3 * float(sample.weights @ absurd) / smallest
    )  # with room for a fold's luck
