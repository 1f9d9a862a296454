"""The parameters of one fit, and what to try when its optimum is f = 0."""

from dataclasses import dataclass, replace

from robust_svm_cli.region import Region
from robust_svm_cli.settings import Settings

_LARGER_NU = (0.35, 0.7, 0.97)  # shares of the admissible interval
# The last resort is all but the difference of the class means, and certifies no rows.
_CLASS_MEANS = 0.999
# Of the smaller class: enough to drop a fifth of it, which is what the estimates withstand.
LARGEST_MU_SHARE = 0.27


@dataclass(frozen=True)
class Params:
    """Where nu or mu is None it is a share of the problem's own region.

    So one choice serves every fold and every pair of classes.
    """

    gamma: float | None = None
    nu: float | None = None
    mu: float | None = None
    nu_share: float = 0.0
    mu_share: float = 0.0
    C: float | None = None  # for one row of weight 1; regression's published C is m times this
    sharded: bool = False  # whether very many rows may be fitted in shards

    def pair_in(self, region: Region) -> tuple[float, float]:
        return region.complete(self.nu, self.mu, self.nu_share, self.mu_share)

    def with_fallbacks(self, settings: Settings) -> list[Params]:
        """These, then a larger nu against overlap, then a larger mu against bad rows, where open."""
        attempts = [self]
        may_raise_nu = settings.kind.trims and settings.kind.target == "classes" and self.nu is None
        if may_raise_nu:
            attempts += [replace(self, nu_share=share) for share in _LARGER_NU if share > self.nu_share]
            if self.mu is None and self.mu_share:  # which admits a larger nu still
                attempts.append(replace(attempts[-1], mu_share=0.0))
        if settings.kind.trims and self.mu is None and self.mu_share < LARGEST_MU_SHARE:
            attempts.append(replace(attempts[-1], mu_share=LARGEST_MU_SHARE))
        if may_raise_nu:
            attempts.append(replace(self, nu_share=_CLASS_MEANS, mu_share=0.0))
        return attempts
