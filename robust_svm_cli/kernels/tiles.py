"""Kernel values between two sets of points, computed in tiles that stay in a core's cache."""

from collections.abc import Callable, Iterator

import numpy as np

from robust_svm_cli.arrays import Floats, Matrix, is_sparse
from robust_svm_cli.kernels.kernel import Kernel
from robust_svm_cli.kernels.points import Points
from robust_svm_cli.threads import share, spans

_TILE_ENTRIES = 256 * 512  # half a megabyte of float32
# From this width the matrix product dominates, and larger tiles repay its packing better.
_WIDE = 200


def product(rows: Points, columns: Points, coef: Floats, *, jitted: bool = True) -> Floats:
    """K(rows, columns) @ coef. With `jitted` off, Numba is not loaded."""
    out = np.zeros((len(rows), *coef.shape[1:]))
    weights = coef.astype(rows.dense.dtype)
    if jitted and coef.ndim == 1 and rows.dense.dtype == np.float32:
        from robust_svm_cli.compiled import add_exp_product

        def add(tile: Floats, across: slice, down: slice) -> None:
            add_exp_product(tile, weights[across], out[down])
    else:

        def add(tile: Floats, across: slice, down: slice) -> None:
            out[down] += _apply(rows.kernel, tile) @ weights[across]

    _for_each_tile(rows, columns, add)
    if rows.far is not None and columns.far is not None:
        if isinstance(rows.finer, Points) and isinstance(columns.finer, Points):
            out[rows.far] += product(rows.finer, columns.finer, coef[columns.far])
        else:
            for down, values in _by_differences(rows.kernel, rows.finer, columns.finer):
                out[rows.far[down]] += values @ coef[columns.far]
    return out


def matrix(rows: Points, columns: Points, out: Floats | None = None) -> Floats:
    """K(rows, columns)."""
    values = np.empty((len(rows), len(columns)), rows.dense.dtype) if out is None else out
    if values.dtype == np.float32:
        from robust_svm_cli.compiled import exp_into

        def store(tile: Floats, across: slice, down: slice) -> None:
            exp_into(tile, values, down.start, across.start)
    else:

        def store(tile: Floats, across: slice, down: slice) -> None:
            values[down, across] = _apply(rows.kernel, tile)

    _for_each_tile(rows, columns, store)
    if rows.far is not None and columns.far is not None:
        if isinstance(rows.finer, Points) and isinstance(columns.finer, Points):
            values[np.ix_(rows.far, columns.far)] = matrix(rows.finer, columns.finer)
        else:
            for down, exact in _by_differences(rows.kernel, rows.finer, columns.finer):
                values[np.ix_(rows.far[down], columns.far)] = exact
    return values


def _for_each_tile(rows: Points, columns: Points, use: Callable[[Floats, slice, slice], None]) -> None:
    right = columns.as_columns()
    entries = _TILE_ENTRIES * (4 if right.shape[1] > _WIDE else 1)
    strips = spans(len(columns), entries // min(512 if right.shape[1] > _WIDE else 256, max(1, len(rows))))
    height = entries // max((strip.stop - strip.start for strip in strips), default=1)
    rare = [None if columns.sparse is None else columns.sparse[strip].T.tocsr() for strip in strips]

    def band(down: slice) -> None:
        left = rows.dense[down]
        left_rare = None if rows.sparse is None else rows.sparse[down]
        space = np.empty(entries + len(left), right.dtype)
        for across, right_rare in zip(strips, rare, strict=True):
            width = across.stop - across.start
            tile = np.matmul(left, right[across].T, out=space[: len(left) * width].reshape(-1, width))
            if left_rare is not None:
                tile += (left_rare @ right_rare).toarray()
            use(tile, across, down)

    share(band, spans(len(rows), height))


def _apply(kernel: Kernel, tile: Floats) -> Floats:
    if kernel.name == "rbf":
        if tile.dtype == np.float64:
            np.maximum(tile, -700.0, out=tile)  # NumPy's exp is ten times slower where it underflows
        return np.exp(tile, out=tile)
    power = tile.copy()
    for _ in range(kernel.degree - 1):
        power *= tile
    return power


def _by_differences(kernel: Kernel, rows: Matrix, columns: Matrix) -> Iterator[tuple[slice, Floats]]:
    """RBF values between rows so far out that only x - z itself is accurate."""
    from scipy.spatial.distance import cdist

    if is_sparse(rows):
        used = np.union1d(rows.indices, columns.indices)
        rows, columns = rows[:, used].toarray(), columns[:, used].toarray()
    for down in spans(len(rows), _TILE_ENTRIES // len(columns)):
        yield down, np.exp(-kernel.gamma * cdist(rows[down], columns, "sqeuclidean"))
