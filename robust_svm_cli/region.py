"""Which (nu, mu) can be solved, which are admissible, and how many bad rows each provably survives."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar


def snap(count: float) -> float:
    """0.29 * 100 is just below 29 in floating point."""
    return float(round(count)) if abs(count - round(count)) <= 1e-9 * max(1.0, count / 1e5) else count


@dataclass(frozen=True)
class Region(ABC):
    """The parameter space of one problem: a pair of classes, one class, or a regression."""

    bounded: bool  # whether the kernel is
    total: float  # m: rows, or their weight
    smaller: float  # the smaller class; m where there are no classes
    whole: bool = True  # rows are whole; false for fractional weights, and where only a ratio is known
    among_others: bool = False  # the pair is one of several, so bad rows can also arrive from outside

    groups: ClassVar[int] = 2  # that share the dual mass nu

    @property
    def ratio(self) -> float:
        return self.smaller / self.total

    def budget(self, mu: float) -> float:
        """d: the most that may be dropped."""
        return math.floor(snap(mu * self.total)) if self.whole else mu * self.total

    def carriers(self, nu: float) -> float:
        """q: the fewest rows that can carry a group's dual mass."""
        mass = nu * self.total / self.groups
        return max(1, math.ceil(snap(mass))) if self.whole else mass

    def nu_limit(self, mu: float) -> float:
        """The largest solvable nu; not positive if there is none."""
        return (self.smaller - self.budget(mu)) / self.total

    def solvable(self, nu: float, mu: float) -> bool:
        return 0 < nu <= self.nu_limit(mu) * (1 + 1e-12)

    @property
    @abstractmethod
    def condition(self) -> str:
        """The admissible region in words."""

    @abstractmethod
    def nu_interval(self, mu: float) -> tuple[float, float]:
        """The admissible nu lie between these; none do if the first is not below the second."""

    @abstractmethod
    def mu_limit(self, nu: float) -> float:
        """Admissible mu lie below this."""

    def admissible(self, nu: float, mu: float) -> bool:
        """Whether the breakdown point is at least mu by Theorem 1, or by its analogue for the task."""
        low, high = self.nu_interval(mu)
        return low + 1e-12 < nu < high + 1e-12

    def certified(self, nu: float, mu: float) -> float:
        """k*: the most rows, or weight, that can be replaced at will while the model stays bounded."""
        needed = self.budget(mu) + self.carriers(nu)
        if self.among_others and self.whole:
            grown = replace(self, total=self.total + 1)
            needed = max(needed, grown.budget(mu) + grown.carriers(nu) - 1)
        return max(0, self.smaller - needed)

    def complete(
        self, nu: float | None, mu: float | None, nu_share: float, mu_share: float
    ) -> tuple[float, float]:
        """Fill in what is missing: mu as a share of the ratio, nu as a share of its interval.

        The result is admissible wherever the given value allows that.
        """
        if mu is None:
            mu = mu_share * self.ratio
            if nu is not None:
                mu = max(0.0, min(mu, 0.95 * self.mu_limit(nu)))
        if nu is None:
            low, high = self.nu_interval(mu)
            if low + 1e-9 >= high:
                low, high = 0.0, self.nu_limit(mu)
            nu = low + nu_share * (high - low)
        return nu, mu

    def working_pair(self, mu: float | None) -> tuple[float, float]:
        """A round admissible pair to suggest, with the given mu if that leaves room."""
        if mu is None or mu > self.ratio / 4:
            mu = round_down(self.ratio / 10, 1)
        low, high = self.nu_interval(mu)
        return round_down((low + high) / 2, 2), mu


class PairRegion(Region):
    @property
    def condition(self) -> str:
        return f"{'0' if self.bounded else '2 mu'} < nu < 2 ({self.ratio:.4g} - 2 mu)"

    def nu_limit(self, mu: float) -> float:
        return 2 * super().nu_limit(mu)

    def nu_interval(self, mu: float) -> tuple[float, float]:
        return (0.0 if self.bounded else 2 * mu), 2 * (self.ratio - 2 * mu)

    def mu_limit(self, nu: float) -> float:
        return min(self.ratio / 2 - nu / 4, math.inf if self.bounded else nu / 2)

    def admissible(self, nu: float, mu: float) -> bool:
        return super().admissible(nu, mu) and nu < self.nu_interval(mu)[1] - 1e-12  # Theorem 1 is strict


class OneClassRegion(Region):
    groups, condition = 1, "0 < nu <= 1 - 2 mu"

    def nu_interval(self, mu: float) -> tuple[float, float]:
        return 0.0, 1 - 2 * mu

    def mu_limit(self, nu: float) -> float:
        return (1 - nu) / 2


class RegressionRegion(Region):
    condition = "0 < nu <= 1 - mu and mu < 0.5"

    def nu_interval(self, mu: float) -> tuple[float, float]:
        return 0.0, (1 - mu if mu < 0.5 else 0.0)

    def mu_limit(self, nu: float) -> float:
        return min(0.5, 1 - nu)

    def certified(self, nu: float, mu: float) -> float:
        budget, short_of = self.budget(mu), 1 if self.whole else 1e-9 * self.total
        by_window = min(budget, self.total - budget - short_of)
        return max(by_window, self.carriers(nu) - short_of if self.bounded else 0)


def round_down(value: float, digits: int) -> float:
    """To this many significant digits, so that a printed limit can be typed back in."""
    if value <= 0:
        return 0.0
    places = digits - 1 - math.floor(math.log10(value))
    return round(math.floor(snap(value * 10**places)) / 10**places, places)
