"""The kernel functions. `settings` reads their table, so NumPy is imported only where it is used."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from robust_svm_cli.arrays import Floats, Matrix


@dataclass(frozen=True)
class Kernel:
    """A function of gamma x.z + coef0, unless it is `Radial`. A subclass holds all that is its own."""

    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    name: ClassVar[str]
    parameters: ClassVar[tuple[str, ...]] = ()  # the fields that it uses; with none, it is x.z itself
    bounded: ClassVar[bool] = False  # K <= 1, which is all that the theorems ask
    ranks: ClassVar[bool] = False  # whether scaling adds each number's rank to it
    power: ClassVar[int] = 2  # a row's size is the sum of |x_j| to this power; so is its overlap with itself

    def apply(self, argument: Floats) -> Floats:
        """The function, which may overwrite its argument."""
        return argument

    def overlaps(self, left: Matrix, right: Matrix, jitted: bool = True) -> Floats:
        """Of each left row with each right one. With `jitted` off, dense rows do not load Numba."""
        from robust_svm_cli.arrays import is_sparse, to_dense

        if jitted and is_sparse(left) and is_sparse(right):
            return self._sparse_overlaps(left, right)
        return to_dense(left @ right.T)

    def _sparse_overlaps(self, left: Matrix, right: Matrix) -> Floats:
        """The result is dense, and SciPy's product takes several times as long to build it sparse."""
        import numpy as np
        from scipy.sparse import csr_array

        from robust_svm_cli.kernels import _loops

        rows, columns = ((each.indptr, each.indices, each.data) for each in (csr_array(left), right.tocsc()))
        out = np.zeros((left.shape[0], right.shape[0]), left.dtype)
        _loops.sparse_overlaps(rows, columns, self.power, out)
        return out

    def sizes(self, rows: Matrix) -> Floats:
        return squared_norms(rows)

    def gradient(self, rows: Floats, vectors: Matrix, sizes: Floats, coef: Floats, dtype: Any) -> Floats:
        """Of sum coef K(vector, .) at each row. `sizes` may count columns that were left out of both."""
        raise NotImplementedError

    def onnx(self, rows: Any, vectors: Floats, elsewhere: Any) -> Any:
        """K(rows, vectors), for a tensor of rows that have the size `elsewhere` in other columns."""
        raise NotImplementedError

    @property
    def largest_value(self) -> float:
        """Features are clipped here, so that squares of kernel values stay finite."""
        return 1e30

    def feature_norm(self, rows: Matrix) -> Floats:
        """sqrt(K(x, x)): each row's length in feature space."""
        squares = squared_norms(rows)
        return (self.apply(self.gamma * squares + self.coef0) if self.parameters else squares) ** 0.5


class Linear(Kernel):
    name = "linear"


class Polynomial(Kernel):
    name, parameters = "poly", ("gamma", "degree", "coef0")

    def apply(self, argument: Floats) -> Floats:
        power = argument.copy()
        for _ in range(self.degree - 1):
            power *= argument
        return power

    def gradient(self, rows: Floats, vectors: Matrix, sizes: Floats, coef: Floats, dtype: Any) -> Floats:
        slopes = self.degree * (self.gamma * self.overlaps(rows, vectors) + self.coef0) ** (self.degree - 1)
        return (self.gamma * slopes * coef) @ vectors

    def onnx(self, rows: Any, vectors: Floats, elsewhere: Any) -> Any:
        return ((rows @ vectors.T) * self.gamma + self.coef0).op("Pow", float(self.degree))

    @property
    def largest_value(self) -> float:
        return 1e30 ** (1 / self.degree) * 1e3


class Radial(Kernel):
    """exp(-gamma d), where the distance d = size(x - z) = size(x) + size(z) - 2 overlap(x, z)."""

    parameters, bounded = ("gamma",), True
    metric: ClassVar[str]  # SciPy's name for the distance

    def apply(self, argument: Floats) -> Floats:
        import numpy as np

        # Values that underflow are ten times slower to compute, and to compute with.
        np.maximum(argument, -700.0 if argument.dtype == np.float64 else -60.0, out=argument)
        return np.exp(argument, out=argument)

    def distances(self, rows: Matrix, vectors: Matrix, sizes: Floats) -> Floats:
        distances = self.overlaps(rows, vectors)
        distances *= -2
        distances += sizes
        distances += self.sizes(rows).astype(distances.dtype)[:, None]
        return distances.clip(min=0, out=distances)

    def slopes(self, rows: Floats, vectors: Matrix, weights: Floats) -> Floats:
        """At each row, the gradient of the sum of its distances to the vectors, times its `weights`."""
        raise NotImplementedError

    def gradient(self, rows: Floats, vectors: Matrix, sizes: Floats, coef: Floats, dtype: Any) -> Floats:
        from robust_svm_cli.arrays import is_sparse
        from robust_svm_cli.kernels import points, tiles

        if is_sparse(vectors):
            values = self.apply(-self.gamma * self.distances(rows, vectors, sizes))
        else:
            values = tiles.matrix(points.lay_out(rows, self, dtype), points.lay_out(vectors, self, dtype))
        values *= (coef / (unit := tiles.unit_of(coef))).astype(dtype)
        return -self.gamma * unit * self.slopes(rows, vectors, values)

    def onnx(self, rows: Any, vectors: Floats, elsewhere: Any) -> Any:
        # Column by column, since all the differences at once would fill the memory.
        steps = ((rows.columns([at]) - column).op("Abs") for at, column in enumerate(vectors.T))
        return (
            sum((step * step if self.power == 2 else step for step in steps), elsewhere) * -self.gamma
        ).op("Exp")

    def feature_norm(self, rows: Matrix) -> Floats:
        import numpy as np

        return np.ones(rows.shape[0])


class RBF(Radial):
    name, metric = "rbf", "sqeuclidean"

    def slopes(self, rows: Floats, vectors: Matrix, weights: Floats) -> Floats:
        return 2 * (weights.sum(axis=1, keepdims=True) * rows - weights @ vectors)

    def onnx(self, rows: Any, vectors: Floats, elsewhere: Any) -> Any:
        if self.gamma * self.sizes(vectors).max(initial=0) > 1e8:  # the norms of far rows would cancel
            return super().onnx(rows, vectors, elsewhere)
        distances = (rows * rows).sum(1, keep=True) + self.sizes(vectors) - (rows @ vectors.T) * 2.0
        return ((distances.op("Max", 0.0) + elsewhere) * -self.gamma).op("Exp")


class Laplace(Radial):
    """The distance is the sum of |x_j - z_j|. Numbers of one sign overlap by the smaller of them."""

    name, metric, ranks, power = "laplace", "cityblock", True, 1

    def sizes(self, rows: Matrix) -> Floats:
        return abs(rows).sum(axis=1, dtype=float)

    def overlaps(self, left: Matrix, right: Matrix, jitted: bool = True) -> Floats:
        from robust_svm_cli.arrays import is_sparse
        from robust_svm_cli.kernels import cityblock

        if is_sparse(right):
            return self._sparse_overlaps(left, right)
        return cityblock.overlaps(left, right, jitted)

    def slopes(self, rows: Floats, vectors: Matrix, weights: Floats) -> Floats:
        from robust_svm_cli.kernels import cityblock

        return cityblock.slopes(rows, vectors, weights)


KERNELS = {kernel.name: kernel for kernel in (Laplace, RBF, Linear, Polynomial)}


def make_kernel(name: str, gamma: float = 1.0, degree: int = 3, coef0: float = 0.0) -> Kernel:
    return KERNELS[name](float(gamma), degree, float(coef0))


def squared_norms(rows: Matrix) -> Floats:
    import numpy as np

    if isinstance(rows, np.ndarray):
        return np.einsum("ij,ij->i", rows, rows).astype(np.float64, copy=False)
    return type(rows)((rows.data**2, rows.indices, rows.indptr), rows.shape) @ np.ones(rows.shape[1])
