"""Kernel values between two sets of points, computed in tiles that stay in a core's cache."""

from collections.abc import Callable, Iterator

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, is_sparse
from robust_svm_cli.kernels.functions import RBF
from robust_svm_cli.kernels.points import Points
from robust_svm_cli.parallel import share, spans

_TILE_ENTRIES = 256 * 512  # half a megabyte of float32
# From this width the matrix product dominates, and larger tiles repay its packing better.
_WIDE = 200
# Skipping zeros beats BLAS below this share of nonzeros, given enough rows to repay transposing the columns.
_SPARSE_SHARE, _SPARSE_FROM_ROWS = 0.3, 256


def product(rows: Points, columns: Points, coef: Floats, *, jitted: bool = True) -> Floats:
    """K(rows, columns) @ coef. With `jitted` off, Numba is not loaded."""
    out = np.zeros((len(rows), *coef.shape[1:]))
    weights = coef.astype(rows.dense.dtype)
    if jitted and coef.ndim == 1 and rows.dense.dtype == np.float32 and isinstance(rows.kernel, RBF):
        from robust_svm_cli.kernels._loops import add_exp_product

        def add(tile: Floats, across: slice, down: slice) -> None:
            add_exp_product(tile, weights[across], out[down])
    else:

        def add(tile: Floats, across: slice, down: slice) -> None:
            out[down] += rows.kernel.apply(tile) @ weights[across]

    _for_each_tile(rows, columns, add, independent=False, jitted=jitted)
    for down, across, exact in _between_far_rows(rows, columns):
        out[down] += exact @ coef[across]
    return out


def matrix(rows: Points, columns: Points, out: Floats | None = None) -> Floats:
    """K(rows, columns)."""
    values = np.empty((len(rows), len(columns)), rows.dense.dtype) if out is None else out
    if values.dtype == np.float32 and isinstance(rows.kernel, RBF) and values.size > _TILE_ENTRIES:
        from robust_svm_cli.kernels._loops import exp_into

        def store(tile: Floats, across: slice, down: slice) -> None:
            exp_into(tile, values, down.start, across.start)
    else:

        def store(tile: Floats, across: slice, down: slice) -> None:
            values[down, across] = rows.kernel.apply(tile)

    _for_each_tile(rows, columns, store, independent=True, jitted=True)
    for down, across, exact in _between_far_rows(rows, columns):
        values[np.ix_(down, across)] = exact
    return values


def _for_each_tile(
    rows: Points,
    columns: Points,
    use: Callable[[Floats, slice, slice], None],
    independent: bool,
    jitted: bool,
) -> None:
    """Tiles that add into the same rows must stay on one thread; `independent` ones need not."""
    # The kernel is symmetric, so whichever side is smaller can be the one that is rearranged.
    left, right = (
        (rows.as_columns(), columns.dense) if len(rows) < len(columns) else (rows.dense, columns.as_columns())
    )
    entries, tallest = (
        (4 * _TILE_ENTRIES, 512) if right.shape[1] > _WIDE or independent else (_TILE_ENTRIES, 256)
    )
    strips = spans(len(columns), entries // min(tallest, max(1, len(rows))))
    bands = spans(len(rows), entries // max((strip.stop - strip.start for strip in strips), default=1))
    rare = [None if columns.sparse is None else columns.sparse[strip].T.tocsr() for strip in strips]

    multiply = _multiplier(left, right, strips, jitted)

    def compute(piece: tuple[slice, range]) -> None:
        down, numbers = piece
        height, left_rare = down.stop - down.start, None if rows.sparse is None else rows.sparse[down]
        space = np.empty(entries, right.dtype)
        for number in numbers:
            across = strips[number]
            tile = space[: height * (across.stop - across.start)].reshape(height, -1)
            multiply(left[down], number, tile)
            if left_rare is not None:
                tile += (left_rare @ rare[number]).toarray()
            use(tile, across, down)

    groups = spans(len(strips), 1 if independent and len(bands) < 4 else len(strips))
    share(compute, [(down, range(len(strips))[group]) for down in bands for group in groups])


def _multiplier(
    left: Floats, right: Floats, strips: list[slice], jitted: bool
) -> Callable[[Floats, int, Floats], object]:
    """A function that writes the product of some rows of `left` and one strip of `right` into a tile."""
    if jitted and left.dtype == np.float32 and len(left) >= _SPARSE_FROM_ROWS:
        some = left[:: len(left) // 32]
        if np.count_nonzero(some) < _SPARSE_SHARE * some.size:
            from robust_svm_cli.kernels._loops import multiply_skipping_zeros

            turned = [np.ascontiguousarray(right[strip].T) for strip in strips]
            return lambda rows, number, tile: multiply_skipping_zeros(rows, turned[number], tile)
    return lambda rows, number, tile: np.matmul(rows, right[strips[number]].T, out=tile)


def _between_far_rows(rows: Points, columns: Points) -> Iterator[tuple[Indices, Indices, Floats]]:
    """The values that the tiles left at 0: in float64, or where only x - z itself is accurate, from that."""
    if rows.far is None or columns.far is None:
        return
    left, right = rows.finer, columns.finer
    if not isinstance(left, Points) and is_sparse(left):
        used = np.union1d(left.indices, right.indices)
        left, right = left[:, used].toarray(), right[:, used].toarray()
    for down in spans(len(rows.far), 8 * _TILE_ENTRIES // len(columns.far)):
        if isinstance(left, Points):
            exact = matrix(left.take(np.arange(down.start, down.stop)), right)
        else:
            from scipy.spatial.distance import cdist

            exact = rows.kernel.apply(-rows.kernel.gamma * cdist(left[down], right, "sqeuclidean"))
        yield rows.far[down], columns.far, exact
