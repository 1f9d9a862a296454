"""The compiled loops of the kernel matrix."""

from typing import Any

import numpy as np
from numpy import uintp

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.jit import jit, larger


@jit
def _exp(x: Any) -> Any:
    """exp(x) in float32 for x <= 0, to 2e-7: a power of two times a polynomial of the remainder."""
    single = np.float32
    scaled = larger(x, single(-60.0)) * single(1.4426950408889634)
    whole = np.rint(scaled)
    rest = scaled - whole
    value = single(0.00132764719)
    value = value * rest + single(0.00967554133)
    value = value * rest + single(0.0555071327)
    value = value * rest + single(0.240221197)
    value = value * rest + single(0.693146967)
    value = value * rest + single(1.00000007)
    return value * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@jit
def exp_into(tile: Floats, out: Floats, top: int, left: int) -> None:
    for i in range(tile.shape[0]):
        source, target = tile[i], out[top + i, left : left + tile.shape[1]]
        for j in range(source.size):
            target[j] = _exp(source[j])


@jit
def add_exp_product(tile: Floats, coef: Floats, out: Floats) -> None:
    for i in range(tile.shape[0]):
        row = tile[i]
        total = np.float32(0.0)
        for j in range(row.size):
            total += _exp(row[j]) * coef[j]
        out[i] += total


@jit
def multiply_skipping_zeros(left: Floats, right: Floats, out: Floats) -> None:
    """out = left @ right, for a `left` that is mostly zeros."""
    places, values = np.zeros(left.shape[1] + 4, np.intp), np.zeros(left.shape[1] + 4, left.dtype)
    for i in range(out.shape[0]):
        row, target, count = left[i], out[i], 0
        for k in range(row.size):
            places[count], values[count] = k, row[k]
            count += row[k] != 0
        values[count : count + 4] = 0
        target[:] = 0
        for k in range(0, count, 4):  # four at a time, or storing the sums would be the limit
            a, b, c, d = right[places[k]], right[places[k + 1]], right[places[k + 2]], right[places[k + 3]]
            p, q, r, s = values[k], values[k + 1], values[k + 2], values[k + 3]
            for j in range(target.size):
                target[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]


@jit
def add_rows(matrix: Floats, rows: Indices, coef: Floats, out: Floats, left: int) -> None:
    """out += coef @ matrix[rows, left:], without copying the rows."""
    for k in range(rows.size):
        row, factor = matrix[rows[k], left : left + out.size], coef[k]
        for j in range(out.size):
            out[j] += factor * row[j]


@jit
def dot_rows(matrix: Floats, rows: Indices, vector: Floats, out: Floats) -> None:
    """out = matrix[rows] @ vector, summed in float64 whatever the matrix holds."""
    for i in range(out.size):
        row, total = matrix[rows[i]], 0.0
        for j in range(row.size):
            total += row[j] * vector[j]
        out[i] = total


@jit
def gather(matrix: Floats, rows: Indices, columns: Indices, out: Floats, places: Indices) -> None:
    """out[places[b]] = matrix[rows[b], columns[b]] for each b."""
    for b in range(rows.shape[0]):
        for i in range(rows.shape[1]):
            source, target = uintp(rows[b, i]), uintp(places[b, i])
            for j in range(uintp(columns.shape[1])):
                out[target, j] = matrix[source, uintp(columns[b, j])]


@jit
def add_changes(which: Indices, kernel: Any, coef: Any, out: Floats, sizes: Floats, found: Any) -> None:
    """out += K @ (after - before) in the listed windows, and `sizes` = the sum of (change * norm)^2."""
    (matrix, runs, norms), (after, before), (rows, factors) = kernel, coef, found
    for n in range(which.size):
        b, count, square = uintp(which[n]), 0, 0.0
        for run in range(2):
            for k in range(runs[b, run, 2]):
                v = uintp(runs[b, run, 0] + k)
                factor = after[b, v] - before[b, v]
                rows[uintp(count)], factors[uintp(count)] = runs[b, run, 1] + k, factor
                count, square = count + (factor != 0), square + factor * norms[b, v] * factor * norms[b, v]
        sizes[b] = square
        for k in range(count, count + 4):
            rows[k], factors[k] = 0, 0
        for k in range(0, count, 4):  # four at a time, or storing the sums would be the limit
            p, q, r, s = factors[k], factors[k + 1], factors[k + 2], factors[k + 3]
            g, h, i, j = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
            for run in range(2):
                place, first = uintp(runs[b, run, 0]), uintp(runs[b, run, 1])
                for c in range(first, first + uintp(runs[b, run, 2])):
                    total = p * matrix[g, c] + q * matrix[h, c] + r * matrix[i, c] + s * matrix[j, c]
                    out[b, place + c - first] += total
