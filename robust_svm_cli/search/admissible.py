"""The admissible pairs on a grid of nu and mu. Standard library only, so that `grid --ratio` starts fast."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from robust_svm_cli.errors import InputError
from robust_svm_cli.region import Region, round_down, snap
from robust_svm_cli.settings import Settings, check_number

# The naive grid, against which the theorem's saving is counted, has 0 < nu <= 1 and 0 <= mu < 0.5.
NAIVE_MU_LIMIT = 0.5
_COARSEST_STEP = 0.05
_MOST_PAIRS = 250_000


class Pair(NamedTuple):
    nu: float
    mu: float
    certified_rows: int | None


@dataclass(frozen=True)
class Subject:
    """The data that a grid is for, or as much as is known of it."""

    regions: list[Region]
    rows: int | None
    rows_within: Callable[[float], int] = lambda weight: math.floor(snap(weight))

    @classmethod
    def described(cls, ratio: float | None, rows: int | None, settings: Settings) -> Subject:
        if settings.class_weight:
            raise InputError("--class-weight has no meaning without data; leave it out.")
        if settings.kind.target != "classes":
            if ratio is not None:
                raise InputError(f"--ratio has no meaning with --task {settings.task}; leave it out.")
            ratio = 1.0
        elif ratio is None:
            raise InputError("Give the data, or the share of the smaller class, as in --ratio 0.3.")
        elif not 1e-9 <= ratio <= 0.5:
            raise InputError(f"--ratio is the share of the smaller class, from 1e-9 to 0.5, not {ratio:g}.")
        if rows is not None and not 1 / ratio <= rows <= 10**12:
            raise InputError(f"--rows must be from {1 / ratio:.6g} (no class is empty) to 1e12, not {rows}.")
        total = rows or 1
        return cls([settings.kind.region(settings.bounded, total, ratio * total, rows is not None)], rows)

    @property
    def tightest(self) -> Region:
        """A pair is admissible for every pair of classes if it is for the most uneven one."""
        return min(self.regions, key=lambda region: region.ratio)

    def certified_rows(self, nu: float, mu: float) -> int | None:
        if self.rows is None:
            return None
        return self.rows_within(min(region.certified(nu, mu) for region in self.regions))


@dataclass(frozen=True)
class PairGrid:
    subject: Subject
    step: float | None  # None if both axes were listed
    pairs: list[Pair]
    naive_size: int

    @property
    def ruled_out(self) -> float:
        return 1 - len(self.pairs) / self.naive_size


def lay_grid(subject: Subject, step: float | None, nu: Sequence[float], mu: Sequence[float]) -> PairGrid:
    """An axis without listed values runs in steps."""
    nus, mus = _listed("nu", nu), _listed("mu", mu)
    region, listed = subject.tightest, bool(nus and mus)
    if step is not None and not 1e-9 <= step <= 0.5:
        raise InputError(f"--step must be from 1e-9 to 0.5, not {step:g}.")
    if step is not None and listed:
        raise InputError("--step has no meaning when both --nu and --mu are listed; leave it out.")
    # Fine enough for a few dozen pairs, however small the region.
    step = step or min(_COARSEST_STEP, round_down(region.ratio / 5, 1))
    nu_count = len(nus) or math.floor(snap(1 / step))
    mu_count = len(mus) or math.ceil(snap(NAIVE_MU_LIMIT / step))
    # Steps beyond the region are counted but never listed: for a rare class there are millions of them.
    nu_steps = range(1, min(nu_count, int(region.nu_interval(0)[1] / step) + 1) + 1)
    mu_steps = range(min(mu_count, int(region.ratio / 2 / step) + 1))
    if len(nus or nu_steps) * len(mus or mu_steps) > _MOST_PAIRS:
        raise InputError(f"This grid has over {_MOST_PAIRS:,} pairs. Give a larger --step, or fewer values.")
    nus = nus or [round(count * step, 14) for count in nu_steps]  # 0.15, not 0.15000000000000002
    mus = mus or [round(count * step, 14) for count in mu_steps]
    pairs = [
        Pair(nu, mu, subject.certified_rows(nu, mu)) for mu in mus for nu in nus if region.admissible(nu, mu)
    ]
    return PairGrid(subject, None if listed else step, pairs, nu_count * mu_count)


def _listed(name: str, values: Any) -> list[float]:
    values = values if isinstance(values, Iterable) else [values]
    for value in values:
        check_number(name, value)
    return sorted(set(map(float, values)))
