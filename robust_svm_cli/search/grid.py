"""The candidates of a search: a lattice over gamma, mu, and nu or C, in the region's own coordinates."""

from copy import copy
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from robust_svm_cli.errors import InputError
from robust_svm_cli.settings import FOLDS, METRICS, ONE_CLASS_MU, ONE_CLASS_NU, Settings
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet

Node = tuple[int, ...]  # a position on each axis: gamma, mu, nu, C


@dataclass(frozen=True)
class Search:
    """How to choose. The defaults are `fit`'s; `tune` sets `wide` and may list values to try."""

    wide: bool = False
    metric: str | None = None  # by default accuracy, or for regression a clipped absolute error
    folds: int = FOLDS
    nu: tuple[float, ...] = ()
    mu: tuple[float, ...] = ()
    gamma: tuple[float, ...] = ()
    C: tuple[float, ...] = ()

    def check(self, settings: Settings) -> None:
        if self.metric is not None and self.metric not in METRICS:
            raise InputError(f"--metric must be {' or '.join(METRICS)}, not {self.metric!r}.")
        if self.metric is not None and settings.task != "classify":
            raise InputError(f"--metric is for classification; leave it out with --task {settings.task}.")
        if not 2 <= self.folds <= 100:
            raise InputError(f"--folds must be from 2 to 100, not {self.folds}.")
        for name in ("nu", "mu", "gamma", "C"):
            for value in getattr(self, name):
                replace(settings, **{name: value})  # refuses what it would refuse as a fixed value


class Axis(NamedTuple):
    field: str  # of Params
    values: list[Any]  # from the smoothest or most robust model to the most flexible
    first: range | list[int]  # the positions that the first round tries
    default: int  # where there is too little data to validate


def _given(field: str, values: list[Any], descending: bool) -> Axis:
    values = sorted(set(values), reverse=descending)
    return Axis(field, values, range(len(values)), 0)


class Grid:
    def __init__(self, sample: TrainingSet, settings: Settings, search: Search) -> None:
        self.axes: list[Axis] = []
        self.classifies = settings.task == "classify" and settings.loss == "trimmed"
        for name, axis in _open_axes(sample, settings, search.wide).items():
            fixed = getattr(settings, name)
            listed = list(getattr(search, name)) if fixed is None else [fixed]
            if name in settings.unused():
                axis = _given(name, [None], False)
            elif listed:
                unit = sample.cost_unit if name == "C" else 1.0
                axis = _given(name, [value / unit for value in listed], descending=name in ("nu", "mu"))
            self.axes.append(axis)

    def candidate(self, node: Node) -> Params:
        return Params(**{axis.field: axis.values[at] for axis, at in zip(self.axes, node, strict=True)})

    def first_field(self, sparse: bool = False) -> list[Node]:
        """A `sparse` field has every other nu."""
        gamma, mu, nu, cost = (axis.first for axis in self.axes)
        return list(product(gamma, mu, nu[::2] if sparse else nu, cost))

    def default(self) -> Node:
        return tuple(axis.default for axis in self.axes)

    def beyond_region(self) -> "Grid | None":
        """The lattice of pairs whose nu is solvable but too large to be admissible, if nu is open."""
        gamma, mu, nu, cost = self.axes
        if nu.field != "nu_share" or not self.classifies:
            return None
        wider = copy(self)
        mu = _given(mu.field, [0.45, 0.3, 0.15], True) if mu.field == "mu_share" else mu
        wider.axes = [gamma, mu, _given("nu_share", [1.95, 1.6, 1.3, 1.05], True), cost]
        return wider

    def moved(self, node: Node, steps: Node) -> Node:
        """`steps` further along each axis, as far as the lattice goes."""
        return tuple(
            min(max(at + step, 0), len(axis.values) - 1)
            for axis, at, step in zip(self.axes, node, steps, strict=True)
        )


def _open_axes(sample: TrainingSet, settings: Settings, wide: bool) -> dict[str, Axis]:
    """The axes of a search in which the user has fixed nothing."""
    powers = range(-6, 8 if settings.bounded else 1)
    tried = ([1, 3, 4, 5, 6, 7, 8, 9] if wide else [1, 3, 5, 6, 7, 8]) if settings.bounded else [2, 4, 6]
    gamma = Axis("gamma", [sample.gamma * 2.0**power for power in powers], tried, 6)
    # C weighs the loss against |f|^2, so it follows the unit of the weights and, if linear, of the data.
    base = (sample.gamma if settings.kernel == "linear" else 1.0) / (
        1.0 if sample.whole else sample.weights.mean()
    )
    cost = Axis("C", [base * 3.0**power for power in range(-2, 8)], range(1, 8 if wide else 7), 3)
    # Only an unbounded kernel must drop every far row, so there the steps are finer.
    budgets = [0.27, 0.125, 0.05, 0.0] if settings.bounded else [0.27, 0.2, 0.125, 0.05, 0.0]
    mu = Axis("mu_share", budgets, range(len(budgets)), budgets.index(0.125))
    shares = [0.97, 0.85, 0.7, 0.5, 0.35, 0.22, 0.13, 0.07, 0.035, 0.015, 0.006, 0.002]
    nu = Axis("nu_share", shares, range(12 if wide else 10), 4)
    if settings.task == "regress":
        mu = Axis("mu_share", [0.2, 0.1, 0.04, 0.0], range(4), 1)
        nu = Axis("nu_share", [0.6, 0.3], [0], 0)
    elif settings.task == "one-class":
        gamma = Axis("gamma", [sample.gamma], [0], 0)
        mu, nu = Axis("mu_share", [ONE_CLASS_MU], [0], 0), Axis("nu", [ONE_CLASS_NU], [0], 0)
    return {"gamma": gamma, "mu": mu, "nu": nu, "C": cost}
