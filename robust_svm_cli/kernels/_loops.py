"""The compiled loops of the kernel matrix."""

from typing import Any

import numpy as np
from numpy import uintp

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.jit import LANES, filled, inner, jit, larger, load, rounded, store, two_to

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
def rbf_tile(
    left: Floats,
    right: Floats,
    extra: Floats,
    coef: Floats,
    sums: Floats,
    out: Floats,
    offset: int,
    nonzeros: Any,
    panel: Floats,
) -> None:
    """With V = exp(right @ left.T + extra): sums += coef @ V, or without `coef`, out[:, offset:] = V.

    `left` has at least PANEL rows. They are turned into `panel`, whose last row holds the running sums.
    The zeros of `right` are passed over.
    """
    (ends, places, factors), (size, width), count = nonzeros, left.shape, 0
    for j in range(uintp(len(right))):
        ends[j] = count
        for k in range(uintp(width)):
            places[uintp(count)], factors[uintp(count)] = k * uintp(PANEL), right[j, k]
            count += right[j, k] != 0
    ends[len(right)], running = count, width * PANEL
    for begin in range(0, size, PANEL):
        first = begin if begin + PANEL <= size else size - PANEL
        for i in range(uintp(PANEL)):
            panel[uintp(width), i] = 0
            for k in range(uintp(width)):
                panel[k, i] = left[uintp(first) + i, k]
        for j in range(len(right)):
            a = b = c = d = e = f = filled(panel, 0.0)
            for entry in range(ends[uintp(j)], ends[uintp(j + 1)]):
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
                    sums[uintp(first) + i] += panel[uintp(width), i]
                    panel[uintp(width), i] = 0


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
