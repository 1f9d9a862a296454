"""What to try when the optimum is f = 0, and what to say when nothing helps."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from robust_svm_cli.model.decision import class_pairs
from robust_svm_cli.region import Region, round_down
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.params import Params

Result = TypeVar("Result")

_LARGER_NU = (0.13, 0.35, 0.6, 0.85, 0.97)  # shares of the admissible interval
# Shares above 1 are solvable but not admissible. Heavy overlap can leave nothing else.
_SOLVABLE_NU, _LARGE_MU = (1.3, 1.95), 0.3
# So narrow a bounded kernel tells any two different rows apart.
_NARROWING = 128


class CollapseError(Exception):
    """The optimum of a machine is f = 0. The arguments are its number, region, nu and mu, and whether the
    solver merely found nothing better."""

    def explain(self, classes: list[str], settings: Settings) -> str:
        number, region, nu, mu, gave_up = self.args
        if not classes or settings.kind.target != "classes":
            return "The fit collapsed to f = 0: " + (
                f"more rows lie far from every landmark than mu {mu:.4g} can drop. "
                "Try a larger --mu or --nu, or leave out --landmarks."
                if settings.bounded
                else "the rows surround the origin. Use --kernel rbf."
            )
        first, second = (classes[code] for code in class_pairs(len(classes))[number])
        remedies = (
            [] if settings.scale else ["leaving out --no-scale (columns of very different size do this)"]
        )
        remedies += [_larger_nu(region, nu, mu)] if settings.nu is not None else []
        remedies += ["a larger --mu"] if settings.mu is not None else []
        remedies += ["a larger --gamma" if settings.bounded else "--kernel rbf"]
        if gave_up:
            return (
                f"The solver reached its work limit on classes {first!r} and {second!r} with nothing better "
                f"than f = 0: it is near collapse, or wild rows slow it. Try {', or '.join(remedies)}."
            )
        return (
            f"The fit collapsed to f = 0: classes {first!r} and {second!r} overlap too much for "
            f"nu {nu:.4g} and mu {mu:.4g}, so a model would predict noise. Try {', or '.join(remedies)}. "
            "If nothing helps, the features do not tell these classes apart."
        )


def _larger_nu(region: Region, nu: float, mu: float) -> str:
    return f"a larger --nu (up to {round_down(max(nu, region.nu_limit(mu)), 3):g}) or leaving it out"


def fallbacks(params: Params, settings: Settings) -> Iterator[Params]:
    """`params`, then ones that collapse less easily. Only what the user left open is changed."""
    yield params
    if not settings.kind.trims:
        return
    if params.nu is None and settings.kind.target == "classes":
        yield from (replace(params, nu_share=share) for share in _LARGER_NU if share > 1.1 * params.nu_share)
        roomiest = replace(params, nu_share=_LARGER_NU[-1])
        if params.mu is None and params.mu_share and params.nu_share < 1:  # a smaller mu admits a larger nu
            yield from (replace(roomiest, mu_share=share) for share in (params.mu_share / 2, 0.0))
        for share in _SOLVABLE_NU:
            if share > params.nu_share:
                yield replace(params, nu_share=share, mu_share=_LARGE_MU)
        params = roomiest
    elif params.mu is None and params.mu_share < _LARGE_MU:
        yield replace(params, mu_share=_LARGE_MU)
    if settings.bounded and settings.gamma is None and params.gamma:
        yield replace(params, gamma=_NARROWING * params.gamma)


def retry(
    attempts: Iterable[Params], machines: int, fit: Callable[[Params, list[int]], Iterable[Result | None]]
) -> tuple[Params, list[Result | None]]:
    """Fit each machine by the first attempt under which it does not collapse, which `fit` shows by None.

    So one hard pair of classes does not cost the others their parameters, unless gamma has to change.
    Returns the first attempt that served any machine, and the results; None where nothing served.
    """
    for _, same_kernel in groupby(attempts, lambda params: params.gamma):
        results: list[Result | None] = [None] * machines
        pending = list(range(machines))
        for params in same_kernel:
            if len(pending) == machines:
                first = params
            for number, result in zip(pending, fit(params, pending), strict=True):
                results[number] = result
            if not (pending := [number for number in pending if results[number] is None]):
                return first, results
    return first, results
