"""The kernel functions. `settings` reads their table, so NumPy is imported only where it is used."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from robust_svm_cli.arrays import Floats, Matrix


@dataclass(frozen=True)
class Kernel:
    """A bounded kernel is a function of -gamma |x - z|^2, and any other of gamma x.z + coef0."""

    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    name: ClassVar[str]
    parameters: ClassVar[tuple[str, ...]] = ()  # the fields that it uses; with none, it is x.z itself
    bounded: ClassVar[bool] = False

    def apply(self, argument: Floats) -> Floats:
        """The function, which may overwrite its argument."""
        return argument

    @property
    def largest_value(self) -> float:
        """Features are clipped here, so that squares of kernel values stay finite."""
        return 1e30

    def feature_norm(self, rows: Matrix) -> Floats:
        """sqrt(K(x, x)): each row's length in feature space."""
        import numpy as np

        if self.bounded:
            return np.ones(rows.shape[0])
        squares = squared_norms(rows)
        return np.sqrt(self.apply(self.gamma * squares + self.coef0) if self.parameters else squares)


class RBF(Kernel):
    name, parameters, bounded = "rbf", ("gamma",), True

    def apply(self, argument: Floats) -> Floats:
        import numpy as np

        # Values that underflow are ten times slower to compute, and to compute with.
        np.maximum(argument, -700.0 if argument.dtype == np.float64 else -60.0, out=argument)
        return np.exp(argument, out=argument)


class Linear(Kernel):
    name = "linear"


class Polynomial(Kernel):
    name, parameters = "poly", ("gamma", "degree", "coef0")

    def apply(self, argument: Floats) -> Floats:
        power = argument.copy()
        for _ in range(self.degree - 1):
            power *= argument
        return power

    @property
    def largest_value(self) -> float:
        return 1e30 ** (1 / self.degree) * 1e3


KERNELS = {kernel.name: kernel for kernel in (RBF, Linear, Polynomial)}


def make_kernel(name: str, gamma: float = 1.0, degree: int = 3, coef0: float = 0.0) -> Kernel:
    return KERNELS[name](gamma, degree, coef0)


def squared_norms(rows: Matrix) -> Floats:
    import numpy as np

    if isinstance(rows, np.ndarray):
        return np.einsum("ij,ij->i", rows, rows).astype(np.float64, copy=False)
    return type(rows)((rows.data**2, rows.indices, rows.indptr), rows.shape) @ np.ones(rows.shape[1])
