"""The parameters of one fit."""

from dataclasses import dataclass

from robust_svm_cli.region import Region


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

    def pair_in(self, region: Region) -> tuple[float, float]:
        return region.complete(self.nu, self.mu, self.nu_share, self.mu_share)
