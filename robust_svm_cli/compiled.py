"""Every jitted loop. They share a file because Numba's cache watches only a function's own file.

Loops run over whole slices from zero and avoid early exits, which is what lets LLVM vectorise them.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from robust_svm_cli.arrays import Floats, Indices

# Stands in for infinity, which fast-math code may not meet; finite in float32.
HUGE = 1e37


def _jit(function: Callable[..., Any], nogil: bool = True) -> Any:
    options: dict[str, Any] = {"nogil": nogil, "fastmath": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no writable cache folder: compile in memory
        return numba.njit(**options)(function)


def _jit_brief(function: Callable[..., Any]) -> Any:
    """For loops that usually end sooner than another thread could take the GIL and give it back."""
    return _jit(function, nogil=False)


def _float_intrinsic(name: str) -> Any:
    """LLVM's own min or max: unlike Python's, a reduction over it is vectorised."""

    def typed(_context: Any, left: Any, right: Any) -> Any:
        def build(_target: Any, builder: Any, _signature: Any, values: Any) -> Any:
            kind = values[0].type
            signature = numba.core.cgutils.ir.FunctionType(kind, [kind, kind])
            return builder.call(builder.module.declare_intrinsic(name, [kind], signature), values)

        return left(left, left), build

    return intrinsic(typed)


_smaller = _float_intrinsic("llvm.minnum")
_larger = _float_intrinsic("llvm.maxnum")


def _typed_prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Start loading array[index] into the cache. Any index is safe."""

    def build(target: Any, builder: Any, _signature: Any, values: Any) -> None:
        ir, data = numba.core.cgutils.ir, target.make_array(array)(target, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), ir.IntType(8).as_pointer())
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # for reading, keep it close, data
        signature = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], signature), [address, *flags]
        )

    return numba.void(array, index), build


_prefetch: Any = intrinsic(_typed_prefetch)


# Kernel tiles


@_jit
def _exp(x: Any) -> Any:
    """exp(x) in float32 for x <= 0, to 2e-7: a power of two times a polynomial of the remainder."""
    single = np.float32
    scaled = _larger(x, single(-60.0)) * single(1.4426950408889634)
    whole = np.rint(scaled)
    rest = scaled - whole
    value = single(0.00132764719)
    value = value * rest + single(0.00967554133)
    value = value * rest + single(0.0555071327)
    value = value * rest + single(0.240221197)
    value = value * rest + single(0.693146967)
    value = value * rest + single(1.00000007)
    return value * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@_jit
def exp_into(tile: Floats, out: Floats, top: int, left: int) -> None:
    for i in range(tile.shape[0]):
        source, target = tile[i], out[top + i, left : left + tile.shape[1]]
        for j in range(source.size):
            target[j] = _exp(source[j])


@_jit
def add_exp_product(tile: Floats, coef: Floats, out: Floats) -> None:
    for i in range(tile.shape[0]):
        row = tile[i]
        total = np.float32(0.0)
        for j in range(row.size):
            total += _exp(row[j]) * coef[j]
        out[i] += total


@_jit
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


@_jit
def add_rows(matrix: Floats, rows: Indices, coef: Floats, out: Floats, left: int) -> None:
    """out += coef @ matrix[rows, left:], without copying the rows."""
    for k in range(rows.size):
        row, factor = matrix[rows[k], left : left + out.size], coef[k]
        for j in range(out.size):
            out[j] += factor * row[j]


@_jit
def dot_rows(matrix: Floats, rows: Indices, vector: Floats, out: Floats) -> None:
    """out = matrix[rows] @ vector, summed in float64 whatever the matrix holds."""
    for i in range(out.size):
        row, total = matrix[rows[i]], 0.0
        for j in range(row.size):
            total += row[j] * vector[j]
        out[i] = total


@_jit
def gather(matrix: Floats, rows: Indices, columns: Indices, out: Floats, places: Indices) -> None:
    """out[places] = matrix[rows, columns]."""
    for i in range(rows.size):
        source, target = matrix[rows[i]], out[places[i]]
        for j in range(columns.size):
            target[j] = source[np.uint64(columns[j])]


@_jit
def complete(symmetric: Floats, known: Indices, missing: Indices, corner: Floats) -> None:
    """Fill in the missing rows, given the known ones and the corner where missing rows meet."""
    for first in range(0, known.size, 16):  # sixteen rows at a time stay in the cache
        for i in missing:
            for j in known[first : first + 16]:
                symmetric[i, j] = symmetric[j, i]
    for a in range(missing.size):
        for b in range(missing.size):
            symmetric[missing[a], missing[b]] = corner[a, b]


# Rows


@_jit
def _mix(bits: Any) -> Any:
    """The SplitMix64 finaliser."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@_jit
def _hash_cell(bits: Any, column: int) -> Any:
    """Zero for either zero, so that dense and sparse rows hash alike."""
    mixed = _mix(bits + np.uint64(column + 1) * np.uint64(0x9E3779B97F4A7C15))
    return mixed if bits << np.uint64(1) else np.uint64(0)


@_jit
def hash_dense_rows(bits: Indices, out: Indices) -> None:
    for i in range(out.size):
        row, total = bits[i], np.uint64(0)
        for j in range(row.size):
            total += _hash_cell(row[j], j)
        out[i] = total


@_jit
def hash_sparse_rows(bits: Indices, columns: Indices, starts: Indices, out: Indices) -> None:
    for i in range(out.size):
        total = np.uint64(0)
        for k in range(starts[i], starts[i + 1]):
            total += _hash_cell(bits[k], columns[k])
        out[i] = total


# The QP


@_jit_brief
def pour(keys: Floats, room: Floats, mass: float, taken: Floats) -> float:
    """Fill `room` with `mass` from the lowest key upwards, ties by index; return the last key used.

    This is a weighted quickselect, so it takes linear time.
    """
    values, sizes = np.empty(keys.size), np.empty(keys.size)
    count = 0
    for k in range(keys.size):
        values[count], sizes[count] = keys[k], room[k]
        count += room[k] > 0
    rounding = 1e-11 * mass
    level, left = 0.0, mass
    while count > 0:
        first, middle, last = values[0], values[count // 2], values[count - 1]
        level = max(min(first, middle), min(max(first, middle), last))
        below, tied, above = 0.0, 0.0, 0.0
        for k in range(count):
            below += sizes[k] if values[k] < level else 0.0
            tied += sizes[k] if values[k] == level else 0.0
            above += sizes[k] if values[k] > level else 0.0
        if below > 0 and below >= left - rounding:
            side = -1.0
        elif above == 0 or below + tied >= left - rounding:
            left -= below
            break
        else:
            left -= below + tied
            side = 1.0
        kept = 0
        for k in range(count):
            value = values[k]
            values[kept], sizes[kept] = value, sizes[k]
            kept += side * value > side * level
        count = kept
    for k in range(keys.size):
        taken[k] = room[k] if keys[k] < level else 0.0
        if keys[k] == level and left > rounding:
            taken[k] = room[k] if room[k] <= left + rounding else left
            left -= taken[k]
    return level


@_jit_brief
def group_level(gradient: Floats, lower: Floats, upper: Floats, total: float, sign: float) -> float:
    """The gradient at which a group reaches its total, when filled from the `sign` end."""
    keys, room, mass = np.empty(gradient.size), np.empty(gradient.size), sign * total
    for k in range(gradient.size):
        keys[k], room[k] = sign * gradient[k], upper[k] - lower[k]
        mass -= lower[k] if sign > 0 else -upper[k]
    return sign * pour(keys, room, mass, np.empty(gradient.size))


@_jit_brief
def restore_total(coef: Floats, gradient: Floats, lower: Floats, upper: Floats, total: float) -> None:
    """Clip a group to its bounds, in place, and make up its total where the gradient says it is cheapest."""
    missing = total
    for k in range(coef.size):
        coef[k] = min(max(coef[k], lower[k]), upper[k])
        missing -= coef[k]
    if abs(missing) <= 1e-13 * (1 + abs(total)):
        return
    sign, bound = (1.0, upper) if missing > 0 else (-1.0, lower)
    keys, room, moved = np.empty(coef.size), np.empty(coef.size), np.empty(coef.size)
    for k in range(coef.size):
        keys[k], room[k] = sign * gradient[k], abs(bound[k] - coef[k])
    pour(keys, room, abs(missing), moved)
    for k in range(coef.size):
        coef[k] = bound[k] if moved[k] == room[k] else coef[k] + sign * moved[k]


@_jit_brief
def group_loss(
    gradient: Floats, lower: Floats, upper: Floats, level: float, sign: float, scores: Floats
) -> float:
    """The summed loss of a group's variables. Each raises its row's score to its own unclipped loss."""
    loss = 0.0
    for k in range(gradient.size):
        shortfall = sign * (level - gradient[k])
        loss += (upper[k] - lower[k]) * max(shortfall, 0.0)
        scores[k] = max(scores[k], shortfall)
    return loss


@_jit_brief
def trim(scores: Floats, kept: Floats, weights: Floats, budget: float) -> Floats:
    """What is left of the weights once the budget has gone to the highest scores, ties to dropped rows."""
    keys, left = np.empty(scores.size), np.empty(scores.size)
    for k in range(scores.size):
        keys[k] = -scores[k] - (1e-12 * abs(scores[k]) + 1e-200 if kept[k] < weights[k] else 0.0)
    pour(keys, weights, budget, left)
    for k in range(scores.size):
        left[k] = weights[k] - left[k]
    return left


@_jit_brief
def differences(coef: Floats, before: Floats, rows: Indices, reach: Floats) -> tuple[Indices, Floats, float]:
    """The row and amount of each change, and the norm of the amounts times their rows' reach."""
    changed, amounts, count, square = np.empty(coef.size, np.intp), np.empty(coef.size), 0, 0.0
    for k in range(coef.size):
        changed[count], amounts[count] = rows[k], coef[k] - before[k]
        count += coef[k] != before[k]
    for k in range(count):
        square += (amounts[k] * reach[changed[k]]) ** 2
    return changed[:count], amounts[:count], square**0.5


@_jit_brief
def extremes(
    gradient: Floats, coef: Floats, lower: Floats, upper: Floats, reach: Floats, noise: float
) -> tuple[float, float]:
    """The least gradient that may rise and the greatest that may fall, forgiving rounding noise."""
    low, high = 1e300, -1e300
    for k in range(gradient.size):
        slack = noise * reach[k]
        low = _smaller(low, gradient[k] + slack if coef[k] < upper[k] else 1e300)
        high = _larger(high, gradient[k] - slack if coef[k] > lower[k] else -1e300)
    return low, high


@_jit_brief
def violations(
    gradient: Floats, level: float, coef: Floats, lower: Floats, upper: Floats, out: Floats
) -> None:
    """How far each variable is on the wrong side of its group's level; negative on the right side."""
    for k in range(gradient.size):
        rise = level - gradient[k] if coef[k] < upper[k] else -1e300
        fall = gradient[k] - level if coef[k] > lower[k] else -1e300
        out[k] = _larger(rise, fall)


@_jit
def _move_gradient(
    gradient: Floats, row_i: Floats, row_j: Floats, step: Any, rise: Floats, fall: Floats, huge: Any
) -> tuple[Any, Any]:
    low, high = huge, -huge
    for k in range(gradient.size):
        value = gradient[k] + step * (row_i[k] - row_j[k])
        gradient[k] = value
        low = _smaller(low, value + rise[k])
        high = _larger(high, value - fall[k])
    return low, high


@_jit
def _position(values: Floats, barrier: Floats, wanted: Any) -> int:
    found = np.int32(0)
    for k in range(values.size):
        found = max(found, np.int32(k) if values[k] + barrier[k] == wanted else np.int32(0))
    return int(found)


@_jit
def _partner(gradient: Floats, fall: Floats, row: Floats, diagonal: Floats, i: int, gain: Floats) -> int:
    """The variable whose fall, against the rise of i, lowers the objective most (Fan, Chen and Lin)."""
    real = gradient.dtype.type
    low, own, best = gradient[i], diagonal[i], real(0.0)
    flat = own * real(1e-7 if gradient.itemsize == 4 else 1e-15) + real(1e-20)
    for k in range(gradient.size):
        slope = _larger(gradient[k] - fall[k] - low, real(0.0))
        value = slope * slope / _larger(own + diagonal[k] - row[k] - row[k], flat)
        gain[k] = value
        best = _larger(best, value)
    found = np.int32(0)
    for k in range(gain.size):
        found = max(found, np.int32(k) if gain[k] == best else np.int32(0))
    return int(found)


@_jit
def smo(
    matrix: Floats,
    gradient: Floats,
    coef: Floats,
    lower: Floats,
    upper: Floats,
    split: int,
    slack: Floats,
    tolerance: float,
    max_steps: int,
) -> int:
    """Move pairs of one group, in place, until the KKT gap is within tolerance; return the steps.

    Each variable's violation is forgiven up to its `slack`.
    """
    real, size = gradient.dtype.type, gradient.size
    huge = real(HUGE if gradient.itemsize == 4 else 1e300)
    rise, fall = np.empty_like(gradient), np.empty_like(gradient)  # barriers: huge where a bound blocks
    diagonal, gain = np.empty_like(gradient), np.empty_like(gradient)
    for k in range(size):
        diagonal[k] = matrix[k, k]
        rise[k] = slack[k] if coef[k] < upper[k] else huge
        fall[k] = slack[k] if coef[k] > lower[k] else huge
    i, j, step = 0, 0, 0.0
    for steps in range(max_steps):
        gap, lowest, a, b = 0.0, huge, 0, 0
        for start, stop in ((0, split), (split, size)):
            row_i, row_j = matrix[i, start:stop], matrix[j, start:stop]
            low, high = _move_gradient(
                gradient[start:stop], row_i, row_j, real(step), rise[start:stop], fall[start:stop], huge
            )
            if high - low > gap:
                gap, lowest, a, b = high - low, low, start, stop
        if gap <= tolerance:
            return steps
        i = a + _position(gradient[a:b], rise[a:b], lowest)
        j = a + _partner(gradient[a:b], fall[a:b], matrix[i, a:b], diagonal[a:b], i - a, gain[a:b])
        curvature = max(np.float64(diagonal[i]) + diagonal[j] - 2.0 * matrix[i, j], 1e-100)
        head, foot = upper[i] - coef[i], coef[j] - lower[j]
        step = min((gradient[j] - gradient[i]) / curvature, min(head, foot))
        if step <= 0:
            return steps
        coef[i] = upper[i] if step >= head * (1 - 1e-12) else coef[i] + step
        coef[j] = lower[j] if step >= foot * (1 - 1e-12) else coef[j] - step
        for k in (i, j):
            rise[k] = slack[k] if coef[k] < upper[k] else huge
            fall[k] = slack[k] if coef[k] > lower[k] else huge
    return max_steps


@_jit
def sweep(
    starts: Indices,
    ends: Indices,
    columns: Indices,
    values: Floats,
    width: int,
    squares: Floats,
    gradient: Floats,
    coef: Floats,
    lower: Floats,
    upper: Floats,
    split: int,
    tolerance: float,
    most_visits: int,
) -> int:
    """Coordinate descent, in place, on sparse rows whose gradient is centred; return the visits made.

    The change in w is kept instead of a kernel matrix. An augmented Lagrangian holds each group's sum.
    """
    size = coef.size
    change, order = np.zeros(width), np.arange(size)
    level, excess, low, high = np.zeros(2), np.zeros(2), np.zeros(2), np.zeros(2)
    penalty = 0.0
    for j in range(size):
        penalty += min(squares[j], squares[size // 2]) / (10 * size)
    active, visits, worst = size, 0, 1e300
    while visits < most_visits:
        for k in range(active):
            other = k + np.int64(_mix(np.uint64(visits + k)) % np.uint64(active - k))
            order[k], order[other] = order[other], order[k]
        low[:], high[:] = 1e300, -1e300
        visits, kept = visits + active, 0
        for k in range(active):
            j, soon, later = order[k], order[min(k + 3, active - 1)], order[min(k + 8, active - 1)]
            # Rows come in random order, and waiting for each to arrive would take most of the time.
            _prefetch(starts, later)
            _prefetch(ends, later)
            for state in (gradient, coef, lower, upper, squares):
                _prefetch(state, later)
            for entry in range(starts[soon], ends[soon], 8):
                _prefetch(values, entry)
                _prefetch(columns, entry)
            group, first, last = np.int64(j >= split), starts[j], ends[j]
            row_columns, row_values = columns[first:last], values[first:last]
            slope = gradient[j] - level[group] + penalty * excess[group]
            for entry in range(row_values.size):
                slope += row_values[entry] * change[np.uint32(row_columns[entry])]
            if (coef[j] <= lower[j] and slope > worst) or (coef[j] >= upper[j] and slope < -worst):
                continue  # far on the right side of its bound: not visited again
            order[kept], kept = j, kept + 1
            low[group] = min(low[group], slope if coef[j] < upper[j] else 1e300)
            high[group] = max(high[group], slope if coef[j] > lower[j] else -1e300)
            moved = min(max(coef[j] - slope / (squares[j] + penalty + 1e-300), lower[j]), upper[j])
            step = moved - coef[j]
            if step != 0:
                coef[j] = moved
                excess[group] += step
                for entry in range(row_values.size):
                    change[np.uint32(row_columns[entry])] += step * row_values[entry]
        active, worst = kept, max(high[0] - low[0], high[1] - low[1])
        if worst <= tolerance or active == 0:
            break
        level[0], level[1] = level[0] - penalty * excess[0], level[1] - penalty * excess[1]
    return visits
