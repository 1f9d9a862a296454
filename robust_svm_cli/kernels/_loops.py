"""The compiled loops of the kernel matrix."""

from typing import Any

import numpy as np
from numpy import uintp

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.jit import (
    LANES,
    filled,
    inner,
    jit,
    larger,
    load,
    rounded,
    smaller,
    store,
    two_to,
    where_less,
)

PANEL = 6 * LANES  # rows at a time: their sums fill the registers


@inner
def _exp(x: Any) -> Any:
    """exp(x) in float32 for x <= 0, to 2e-7: a power of two times a polynomial of the remainder."""
    scaled = larger(x, -60.0) * 1.4426950408889634
    whole = rounded(scaled)
    rest = scaled - whole
    value = ((rest * 0.00132764719 + 0.00967554133) * rest + 0.0555071327) * rest + 0.240221197
    return ((value * rest + 0.693146967) * rest + 1.00000007) * two_to(whole)


@jit
def radial_tile(
    left: Floats,
    right: Floats,
    folded: int,
    extra: Floats,
    coef: Floats,
    sums: Floats,
    out: Floats,
    offset: int,
    nonzeros: Any,
    panel: Floats,
) -> None:
    """With V = exp(right @ left.T + extra): sums += coef @ V, or without `coef`, out[:, offset:] = V.

    In the first `folded` columns, the overlap of two numbers takes the place of their product. `left` has at
    least PANEL rows. They are turned into `panel`, where the negative parts of the folded columns follow
    all the others, and the last row holds the running sums. The zeros of `right` are passed over.
    """
    (ends, places, factors), (size, width), count = nonzeros, left.shape, 0
    for j in range(len(right)):
        for part in range(2):
            ends[2 * j + part] = count
            for k in range(folded * part, width if part else folded):
                value = right[uintp(j), uintp(k)]
                below = (value < 0) & (part == 0)
                places[uintp(count)], factors[uintp(count)] = (
                    (k + below * width) * PANEL,
                    -value if below else value,
                )
                count += value != 0
    ends[2 * len(right)], last = count, uintp(width + folded)
    running = (width + folded) * PANEL
    for begin in range(0, size, PANEL):
        first = begin if begin + PANEL <= size else size - PANEL
        for i in range(uintp(PANEL)):
            panel[last, i] = 0
            for k in range(uintp(width)):
                panel[k, i] = left[uintp(first) + i, k]
        for place in range(0, folded * PANEL, LANES):
            store(panel, width * PANEL + place, larger(load(panel, place) * -1.0, 0.0))
            store(panel, place, larger(load(panel, place), 0.0))
        for j in range(len(right)):
            a = b = c = d = e = f = filled(panel, 0.0)
            for entry in range(ends[uintp(2 * j)], ends[uintp(2 * j + 1)]):
                at, cap = np.intp(places[entry]), factors[entry]
                a, b = a + smaller(load(panel, at), cap), b + smaller(load(panel, at + LANES), cap)
                c, d = (
                    c + smaller(load(panel, at + 2 * LANES), cap),
                    d + smaller(load(panel, at + 3 * LANES), cap),
                )
                e, f = (
                    e + smaller(load(panel, at + 4 * LANES), cap),
                    f + smaller(load(panel, at + 5 * LANES), cap),
                )
            for entry in range(ends[uintp(2 * j + 1)], ends[uintp(2 * j + 2)]):
                at, factor = np.intp(places[entry]), factors[entry]
                a, b = a + load(panel, at) * factor, b + load(panel, at + LANES) * factor
                c, d = c + load(panel, at + 2 * LANES) * factor, d + load(panel, at + 3 * LANES) * factor
                e, f = e + load(panel, at + 4 * LANES) * factor, f + load(panel, at + 5 * LANES) * factor
            for number, value in enumerate((a, b, c, d, e, f)):
                lane = number * LANES
                kernel = _exp(value + load(extra, j * size + first + lane) if len(extra) else value)
                if len(coef):
                    store(panel, running + lane, load(panel, running + lane) + kernel * coef[uintp(j)])
                else:
                    store(out, j * out.shape[1] + offset + first + lane, kernel)
            if len(coef) and (j % 32 == 31 or j == len(right) - 1):  # longer sums would lose digits
                for i in range(uintp(begin - first), uintp(PANEL)):
                    sums[uintp(first) + i] += panel[last, i]
                    panel[last, i] = 0


@jit
def overlaps(rows: Floats, columns: Floats, out: Floats) -> None:
    """out += the overlaps of `rows` with the other rows, which are given by `columns`."""
    for i in range(uintp(rows.shape[0])):
        for k in range(uintp(rows.shape[1])):
            value = rows[i, k]
            if value != 0:
                low, high = smaller(value, 0), larger(value, 0)
                for j in range(uintp(out.shape[1])):
                    out[i, j] += abs(smaller(larger(columns[k, j], low), high))


@jit
def sparse_overlaps(rows: Any, columns: Any, power: int, out: Floats) -> None:
    """Likewise, or with a power of 2 the inner products, for the arrays of a CSR and a CSC matrix."""
    (row_ends, row_places, row_values), (ends, places, values) = rows, columns
    for i in range(uintp(out.shape[0])):
        for entry in range(uintp(row_ends[i]), uintp(row_ends[i + uintp(1)])):
            k, value = uintp(row_places[entry]), row_values[entry]
            low, high = smaller(value, 0), larger(value, 0)
            for other in range(uintp(ends[k]), uintp(ends[k + uintp(1)])):
                theirs = values[other]
                shared = value * theirs if power == 2 else abs(smaller(larger(theirs, low), high))
                out[i, uintp(places[other])] += shared


@inner
def _signed(weight: float, first: float, second: float) -> float:
    return where_less(second, first, weight, where_less(first, second, -weight, 0))


@jit
def signed_sums(rows: Floats, columns: Floats, weights: Floats, out: Floats) -> None:
    """out[i, k] = weights[i] @ sign(rows[i, k] - columns[k])."""
    for i in range(uintp(rows.shape[0])):
        for k in range(uintp(rows.shape[1])):
            value, total = rows[i, k], out.dtype.type(0)
            for j in range(uintp(columns.shape[1])):
                total += _signed(weights[i, j], value, columns[k, j])
            out[i, k] = total


@jit
def sparse_signed_sums(rows: Floats, columns: Any, weights: Floats, out: Floats) -> None:
    """What the entries of a CSC matrix add to the signed sums of zeros. All the arrays are transposed."""
    ends, places, values = columns
    for k in range(uintp(rows.shape[0])):
        for entry in range(uintp(ends[k]), uintp(ends[k + uintp(1)])):
            j, value = uintp(places[entry]), values[entry]
            for i in range(uintp(rows.shape[1])):
                weight, own = weights[j, i], rows[k, i]
                out[k, i] += _signed(weight, own, value) - _signed(weight, own, 0.0)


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
    """out[places] = matrix[rows][:, columns]."""
    for i in range(rows.size):
        source, target = uintp(rows[i]), uintp(places[i])
        for j in range(uintp(columns.size)):
            out[target, j] = matrix[source, uintp(columns[j])]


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
