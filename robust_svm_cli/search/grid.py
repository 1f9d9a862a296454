"""The candidates of a search: for each kernel, a few axes in the region's own coordinates."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.errors import InputError
from robust_svm_cli.settings import FOLDS, Settings
from robust_svm_cli.training.params import LARGEST_MU_SHARE, Params
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.robust_scale import LARGEST

# Shares of a pair. Below the first only balancing leaves room for nu; above the second it does nothing.
_RARE, _EVEN = 0.2, 0.45
# More rows call for a narrower kernel or a smaller penalty; for both, as a smaller nu alone may collapse; or,
# as hinge scores pile up at the margin, for the smoothest model of all. They are too costly to look further.
_WITH_MORE_ROWS = [
    {"gamma": 1},
    {"C": 1, "nu_share": 2},
    {"gamma": 1, "nu_share": 2},
    {"balanced": 1, "nu_share": -99},
]
_NARROW = 7  # the position of a gamma that sees fine curves, which are noise to wider RBF kernels
# One-class has no labels to validate on. The first values rank rows well on public data, with a bounded
# kernel. A given nu needs the wider one, or it would flag far more new rows than training rows.
_ONE_CLASS = {True: (8.0, 0.2, 0.55), False: (1.0, 0.05, 0.02)}  # gamma's multiple, mu, nu


@dataclass(frozen=True)
class Candidate(Params):
    kernel: str = ""
    weighting: float = 0.0  # the power to which the columns' learnt weights are raised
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
    first: list[int]  # the positions that a search begins with
    home: int = 0  # the sturdy choice: it wins a tie, and stands where there is too little to validate on

    def place(self, candidate: Candidate) -> int:
        return self.values.index(getattr(candidate, self.field))


def _listed(field: str, values: list[Any]) -> Axis:
    return Axis(field, values, list(range(len(values))))


class Grid:
    """The candidates of one kernel. A `rival` to the first kernel begins with fewer."""

    def __init__(
        self, sample: TrainingSet, settings: Settings, search: Search, weighs: bool, rival: bool
    ) -> None:
        axes, fixed = _open_axes(sample, settings), set()
        for name, axis in axes.items():
            given = getattr(settings, name)
            if name in settings.unused():
                axes[name] = _listed(name, [None])
            elif values := getattr(search, name) if given is None else [given]:
                unit = sample.cost_unit if name == "C" else 1.0
                axes[name] = _listed(
                    name, sorted({value / unit for value in values}, reverse=name in ("nu", "mu"))
                )
                fixed |= {name} if any(values) else set()
            elif search.wide:
                axes[name] = axis._replace(
                    first=list(range(len(axis.values)))[max(0, axis.first[0] - 1) : axis.first[-1] + 2]
                )
            elif rival:
                first = [*axis.first[:2], _NARROW] if name == "gamma" else axis.first[-2:]
                # A line is slow to fit, and hardly changes with C.
                axes[name] = axis._replace(first=first[:1] if name == "C" and not settings.bounded else first)
        self.axes, self.kernel, self.classes = list(axes.values()), settings.kernel, sample.classes
        # Either weighting changes what a given value means, and without scaling the model must stay LIBSVM's.
        if weighs and settings.bounded:
            self.axes.append(Axis("weighting", [0.0, 0.5, 1.0], [0 if rival else 1], 1))
        if (
            settings.scale
            and settings.bounded
            and not (fixed & {"nu", "C"} or settings.landmarks or settings.exact)
        ):
            self.axes.append(_listed("sharded", [True]))
        if sample.classes and settings.scale and fixed <= {"gamma"}:
            totals = np.bincount(sample.targets, sample.weights)
            if (ratio := totals.min() / (totals.min() + totals.max())) < _EVEN:
                self.axes.append(
                    Axis(
                        "balanced",
                        [False, True],
                        [1] if ratio < _RARE or rival else [0, 1],
                        int(ratio < _RARE),
                    )
                )

    @property
    def is_open(self) -> bool:
        return any(len(axis.values) > 1 for axis in self.axes)

    def _at(self, places: tuple[int, ...]) -> Candidate:
        values = {axis.field: axis.values[at] for axis, at in zip(self.axes, places, strict=True)}
        return Candidate(kernel=self.kernel, **values)

    def first_field(self) -> list[Candidate]:
        return list(map(self._at, product(*(axis.first for axis in self.axes))))

    def home(self) -> Candidate:
        return self._at(tuple(axis.home for axis in self.axes))

    def steps_from_home(self, candidate: Candidate) -> int:
        return sum(abs(axis.place(candidate) - axis.home) for axis in self.axes)

    def moved(self, candidate: Candidate, steps: dict[str, int]) -> Candidate:
        """As far as the grid goes."""
        places = (axis.place(candidate) + steps.get(axis.field, 0) for axis in self.axes)
        return self._at(
            tuple(min(max(at, 0), len(axis.values) - 1) for axis, at in zip(self.axes, places, strict=True))
        )

    def neighbours(self, candidate: Candidate, more_rows: bool) -> list[Candidate]:
        moves = (
            _WITH_MORE_ROWS if more_rows else [{axis.field: step} for axis in self.axes for step in (-1, 1)]
        )
        return [self.moved(candidate, move) for move in moves]


def _open_axes(sample: TrainingSet, settings: Settings) -> dict[str, Axis]:
    """The axes of a search in which the user has fixed nothing."""
    widths = [sample.gamma * 0.8 * 3.0**power for power in range(-3, 9 if settings.bounded else 1)]
    gamma = Axis("gamma", widths, [2, 3, 4] if settings.bounded else [1, 2, 3], 2)
    # C weighs the loss against |f|^2, so it follows the unit of the weights and, if linear, of the data.
    base = (sample.gamma if "gamma" in settings.unused() else 1.0) / (
        1.0 if sample.whole else sample.weights.mean()
    )
    cost = Axis("C", [base * 3.0**power for power in range(-3, 8)], [3, 4, 5], 3)
    nu = Axis("nu_share", [0.96, 0.78, 0.6, 0.43, 0.3, 0.2, 0.12, 0.06, 0.025, 0.01, 0.003], [0, 2, 4], 1)
    # Only an unbounded kernel must drop every far row. Under a bounded one a large nu is the protection.
    budgets, first = (
        ([0.125, 0.05, 0.0], [2]) if settings.bounded else ([LARGEST_MU_SHARE, 0.125, 0.05, 0.0], [1])
    )
    mu = Axis("mu_share", budgets, first, 1)
    if settings.kind.target == "number":
        mu = Axis(
            "mu_share",
            [0.2, 0.1, 0.03, 0.0],
            [3] if settings.bounded else [1, 3],
            2 if settings.bounded else 1,
        )
        # Where most targets are equal, only a narrow share of the rows lies outside any tube.
        nu = _listed(
            "nu_share", [0.6 if np.average(sample.targets != 0, weights=sample.weights) > 0.5 else 0.3]
        )
    elif settings.kind.target == "none":
        stretch, share, outside = _ONE_CLASS[settings.bounded and settings.nu is None]
        gamma, mu = _listed("gamma", [stretch * sample.gamma]), _listed("mu_share", [share])
        nu = _listed("nu_share", [outside / (1 - 2 * share)])
    least = _least_mu_share(sample, settings)
    shares = sorted({max(share, least) for share in mu.values}, reverse=True)
    mu = Axis(
        mu.field, shares, sorted({min(at, len(shares) - 1) for at in mu.first}), min(mu.home, len(shares) - 1)
    )
    return {"gamma": gamma, "mu": mu, "nu": nu, "C": cost}


def _least_mu_share(sample: TrainingSet, settings: Settings) -> float:
    """Enough to drop every row that is plainly absurd, so that no choice can leave the guarantee behind."""
    # True rows of a heavy-tailed table lie hundreds of times as far out as the median one.
    absurd = (sample.radius > LARGEST / 10) & (not settings.bounded)
    absurd |= (np.abs(sample.targets) >= LARGEST) & (not sample.classes)
    smallest = min(float(sample.weights[run].sum()) for run in sample.runs)
    return min(LARGEST_MU_SHARE, 1.3 * float(sample.weights @ absurd) / smallest)  # with room for luck
