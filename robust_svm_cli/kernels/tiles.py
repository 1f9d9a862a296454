"""Kernel values between two sets of points, computed in tiles that stay in a core's cache."""

from collections.abc import Callable, Iterator

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, is_sparse
from robust_svm_cli.kernels.functions import Radial
from robust_svm_cli.kernels.points import Points
from robust_svm_cli.parallel import share, spans

_TILE_ENTRIES = 256 * 512  # half a megabyte of float32
# One compiled loop beats a matrix product followed by exp while its panel stays in the nearest cache, and
# up to the second width if it can pass over this share of zeros.
_FUSED_WIDTH, _FUSED_SPARSE_WIDTH, _ZEROS = 80, 600, 0.65

_NO_COEF, _NO_SUMS, _NO_VALUES = np.empty(0, np.float32), np.empty(0), np.empty((0, 0), np.float32)

# Takes a slice of each set of points, their laid-out rows, and what their sparse parts add to the argument.
_Use = Callable[[slice, slice, Floats, Floats, Floats | None], None]


def product(rows: Points, columns: Points, coef: Floats, *, jitted: bool = True) -> Floats:
    """K(rows, columns) @ coef. With `jitted` off, Numba is not loaded."""
    out, unit = np.zeros((len(rows), *coef.shape[1:])), unit_of(coef)
    weights = (coef / unit).astype(rows.dense.dtype)
    fused = jitted and _can_fuse(rows, columns)

    def add(band: slice, strip: slice, left: Floats, right: Floats, extra: Floats | None) -> None:
        if not fused:
            values = _values(rows, left, right, None if extra is None else extra.T, jitted)
            out[band] += values @ weights[strip]
        elif coef.ndim == 1:
            _fused(left, right, rows.folded, extra, coef=weights[strip], sums=out[band])
        else:
            values = np.empty((len(right), len(left)), np.float32)
            _fused(left, right, rows.folded, extra, out=values)
            out[band] += values.T @ weights[strip]

    _for_each_tile(rows, columns, add, fused, jitted, independent=False, in_memory=coef.ndim > 1)
    out *= unit
    for down, across, exact in _between_far_rows(rows, columns):
        out[down] += exact @ coef[across]
    return out


def unit_of(coef: Floats) -> np.float64:
    """A power of two that brings them within float32's range, which a regression's need not be."""
    return np.ldexp(1.0, np.frexp(np.abs(coef).max(initial=0))[1])


def matrix(rows: Points, columns: Points, out: Floats | None = None, *, jitted: bool = True) -> Floats:
    """K(rows, columns)."""
    values = np.empty((len(rows), len(columns)), rows.dense.dtype) if out is None else out
    fused = jitted and _can_fuse(columns, rows)

    def store(band: slice, strip: slice, left: Floats, right: Floats, extra: Floats | None) -> None:
        if fused:
            _fused(left, right, rows.folded, extra, out=values[strip], offset=band.start)
        else:
            values[strip, band] = _values(rows, right, left, extra, jitted)

    _for_each_tile(columns, rows, store, fused, jitted, independent=True)
    for down, across, exact in _between_far_rows(rows, columns):
        values[np.ix_(down, across)] = exact
    return values


def steps_per_value(points: Points) -> float:
    """The work of one kernel value, in columns. The compiled loop skips zeros; sparse cells cost more."""
    width, scattered = points.dense.shape[1], 0 if points.sparse is None else points.sparse.nnz / len(points)
    return width * (1 - _share_of_zeros(points) * _suits_the_loop(points)) + 2 * scattered


def _can_fuse(banded: Points, other: Points) -> bool:
    """Small jobs do not, so that a small first fit does not wait for the loop to compile."""
    return len(banded) >= 200 and len(banded) * len(other) > _TILE_ENTRIES and _suits_the_loop(other)


def _suits_the_loop(points: Points) -> bool:
    if not isinstance(points.kernel, Radial) or points.dense.dtype != np.float32:
        return False
    widest = _FUSED_SPARSE_WIDTH if _share_of_zeros(points) > _ZEROS else _FUSED_WIDTH
    return points.dense.shape[1] - points.folded <= widest


def _share_of_zeros(points: Points) -> float:
    return float((points.dense[:: 1 + len(points) // 16] == 0).mean())


def _for_each_tile(
    banded: Points,
    other: Points,
    use: _Use,
    fused: bool,
    jitted: bool,
    independent: bool,
    in_memory: bool = False,
) -> None:
    """Tiles that add into the same band must stay on one thread; `independent` ones need not."""
    # The kernel is symmetric, so whichever side is smaller can be the one that is rearranged.
    left, right = (
        (banded.as_columns(), other.dense) if len(banded) < len(other) else (banded.dense, other.as_columns())
    )
    if fused and banded.sparse is None and not in_memory:
        # Each strip rearranges the band anew, which costs the more the wider it is.
        strips = spans(len(other), (256 if independent else 1024) * (1 + right.shape[1] // _FUSED_WIDTH))
        bands = spans(
            len(banded), 2304 if independent else min(2304, max(len(banded) - 1, 2**19 // len(other)))
        )
    else:
        entries, tallest = (4 * _TILE_ENTRIES, 512) if fused or right.shape[1] > 200 else (_TILE_ENTRIES, 256)
        strips = spans(len(other), entries // min(tallest, max(1, len(banded))))
        bands = spans(len(banded), entries // max((strip.stop - strip.start for strip in strips), default=1))
    rare = [None if other.sparse is None else other.sparse[strip] for strip in strips]

    def compute(piece: tuple[slice, range]) -> None:
        band, numbers = piece
        own = None if banded.sparse is None else banded.sparse[band].tocsc()
        for number in numbers:
            extra = None if own is None else banded.kernel.overlaps(rare[number], own, jitted)
            use(band, strips[number], left[band], right[strips[number]], extra)

    groups = spans(len(strips), 1 if independent and len(bands) < 4 else len(strips))
    share(compute, [(band, range(len(strips))[group]) for band in bands for group in groups])


def _values(points: Points, left: Floats, right: Floats, extra: Floats | None, jitted: bool) -> Floats:
    argument = left[:, points.folded :] @ right[:, points.folded :].T
    if points.folded:
        argument += points.kernel.overlaps(left[:, : points.folded], right[:, : points.folded], jitted)
    if extra is not None:
        argument += extra
    return points.kernel.apply(argument)


def _fused(
    left: Floats,
    right: Floats,
    folded: int,
    extra: Floats | None,
    coef: Floats = _NO_COEF,
    sums: Floats = _NO_SUMS,
    out: Floats = _NO_VALUES,
    offset: int = 0,
) -> None:
    from robust_svm_cli.jit import aligned
    from robust_svm_cli.kernels._loops import PANEL, radial_tile

    cells, extra = right.size + 1, out[:0] if extra is None else extra
    nonzeros = (
        np.empty(2 * len(right) + 1, np.uint32),
        np.empty(cells, np.uint32),
        np.empty(cells, np.float32),
    )
    panel = aligned((left.shape[1] + folded + 1, PANEL), np.float32)
    radial_tile(left, right, folded, extra, coef, sums, out, offset, nonzeros, panel)


def _between_far_rows(rows: Points, columns: Points) -> Iterator[tuple[Indices, Indices, Floats]]:
    """The values that the tiles left at 0: in float64, or where only x - z itself is accurate, from that."""
    if rows.far is None or columns.far is None or not isinstance(rows.kernel, Radial):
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

            exact = rows.kernel.apply(-rows.kernel.gamma * cdist(left[down], right, rows.kernel.metric))
        yield rows.far[down], columns.far, exact
