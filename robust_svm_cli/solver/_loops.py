"""The compiled loops of the QP."""

from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.jit import jit, larger, prefetch, smaller


@jit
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


@jit
def group_level(gradient: Floats, lower: Floats, upper: Floats, total: float, sign: float) -> float:
    """The gradient at which a group reaches its total, when filled from the `sign` end."""
    keys, room, mass = np.empty(gradient.size), np.empty(gradient.size), sign * total
    for k in range(gradient.size):
        keys[k], room[k] = sign * gradient[k], upper[k] - lower[k]
        mass -= lower[k] if sign > 0 else -upper[k]
    return sign * pour(keys, room, mass, np.empty(gradient.size))


@jit
def restore_total(alpha: Floats, gradient: Floats, lower: Floats, upper: Floats, total: float) -> None:
    """Clip a group to its bounds, in place, and make up its total where the gradient says it is cheapest."""
    missing = total
    for k in range(alpha.size):
        alpha[k] = min(max(alpha[k], lower[k]), upper[k])
        missing -= alpha[k]
    if abs(missing) <= 1e-13 * (1 + abs(total)):
        return
    sign, bound = (1.0, upper) if missing > 0 else (-1.0, lower)
    keys, room, moved = np.empty(alpha.size), np.empty(alpha.size), np.empty(alpha.size)
    for k in range(alpha.size):
        keys[k], room[k] = sign * gradient[k], abs(bound[k] - alpha[k])
    pour(keys, room, abs(missing), moved)
    for k in range(alpha.size):
        alpha[k] = bound[k] if moved[k] == room[k] else alpha[k] + sign * moved[k]


@jit
def differences(alpha: Floats, before: Floats, rows: Indices, norms: Floats) -> tuple[Indices, Floats, float]:
    """The row and amount of each change, and the norm of the amounts times their rows' reach."""
    changed, amounts, count, square = np.empty(alpha.size, np.intp), np.empty(alpha.size), 0, 0.0
    for k in range(alpha.size):
        changed[count], amounts[count] = rows[k], alpha[k] - before[k]
        count += alpha[k] != before[k]
    for k in range(count):
        square += (amounts[k] * norms[changed[k]]) ** 2
    return changed[:count], amounts[:count], square**0.5


@jit
def extremes(
    gradient: Floats, alpha: Floats, lower: Floats, upper: Floats, norms: Floats, noise: float
) -> tuple[float, float]:
    """The least gradient that may rise and the greatest that may fall, forgiving rounding noise."""
    low, high = 1e300, -1e300
    for k in range(gradient.size):
        slack = noise * norms[k]
        low = smaller(low, gradient[k] + slack if alpha[k] < upper[k] else 1e300)
        high = larger(high, gradient[k] - slack if alpha[k] > lower[k] else -1e300)
    return low, high


@jit
def _move_gradient(
    gradient: Floats, row_i: Floats, row_j: Floats, step: Any, rise: Floats, fall: Floats, huge: Any
) -> tuple[Any, Any]:
    low, high = huge, -huge
    for k in range(gradient.size):
        value = gradient[k] + step * (row_i[k] - row_j[k])
        gradient[k] = value
        low = smaller(low, value + rise[k])
        high = larger(high, value - fall[k])
    return low, high


@jit
def _position(values: Floats, barrier: Floats, wanted: Any) -> int:
    found = np.int32(0)
    for k in range(values.size):
        found = max(found, np.int32(k) if values[k] + barrier[k] == wanted else np.int32(0))
    return int(found)


@jit
def _partner(gradient: Floats, fall: Floats, row: Floats, diagonal: Floats, i: int, gain: Floats) -> int:
    """The variable whose fall, against the rise of i, lowers the objective most (Fan, Chen and Lin)."""
    real = gradient.dtype.type
    low, own, best = gradient[i], diagonal[i], real(0.0)
    flat = own * real(1e-7 if gradient.itemsize == 4 else 1e-15) + real(1e-20)
    for k in range(gradient.size):
        slope = larger(gradient[k] - fall[k] - low, real(0.0))
        value = slope * slope / larger(own + diagonal[k] - row[k] - row[k], flat)
        gain[k] = value
        best = larger(best, value)
    found = np.int32(0)
    for k in range(gain.size):
        found = max(found, np.int32(k) if gain[k] == best else np.int32(0))
    return int(found)


@jit
def smo(
    matrix: Floats, gradient: Floats, alpha: Floats, box: Any, slack: Floats, tolerance: float, max_steps: int
) -> int:
    """Move pairs of one group, in place, until the KKT gap is within tolerance; return the steps.

    Each variable's violation is forgiven up to its `slack`.
    """
    real, size, (lower, upper, split) = gradient.dtype.type, gradient.size, box
    huge = real(1e37 if gradient.itemsize == 4 else 1e300)  # fast-math code may not meet infinity
    rise, fall = np.empty_like(gradient), np.empty_like(gradient)  # barriers: huge where a bound blocks
    diagonal, gain = np.empty_like(gradient), np.empty_like(gradient)
    for k in range(size):
        diagonal[k] = matrix[k, k]
        rise[k] = slack[k] if alpha[k] < upper[k] else huge
        fall[k] = slack[k] if alpha[k] > lower[k] else huge
    i, j, step = 0, 0, 0.0
    for steps in range(max_steps + 1):
        gap, lowest, a, b = 0.0, huge, 0, 0
        for start, stop in ((0, split), (split, size)):
            row_i, row_j = matrix[i, start:stop], matrix[j, start:stop]
            low, high = _move_gradient(
                gradient[start:stop], row_i, row_j, real(step), rise[start:stop], fall[start:stop], huge
            )
            if high - low > gap:
                gap, lowest, a, b = high - low, low, start, stop
        if gap <= tolerance or steps == max_steps:
            return steps
        i = a + _position(gradient[a:b], rise[a:b], lowest)
        j = a + _partner(gradient[a:b], fall[a:b], matrix[i, a:b], diagonal[a:b], i - a, gain[a:b])
        curvature = max(np.float64(diagonal[i]) + diagonal[j] - 2.0 * matrix[i, j], 1e-100)
        head, foot = upper[i] - alpha[i], alpha[j] - lower[j]
        step = min((gradient[j] - gradient[i]) / curvature, min(head, foot))
        if step <= 0:
            return steps
        alpha[i] = upper[i] if step >= head * (1 - 1e-12) else alpha[i] + step
        alpha[j] = lower[j] if step >= foot * (1 - 1e-12) else alpha[j] - step
        for k in (i, j):
            rise[k] = slack[k] if alpha[k] < upper[k] else huge
            fall[k] = slack[k] if alpha[k] > lower[k] else huge
    return max_steps


@jit
def sweep(rows: Any, gradient: Floats, alpha: Floats, box: Any, tolerance: float, most_visits: int) -> int:
    """Coordinate descent, in place, on sparse rows whose gradient is centred; return the visits made.

    The change in w is kept instead of a kernel matrix. An augmented Lagrangian holds each group's sum.
    """
    (starts, ends, columns, values, width, squares), (lower, upper, split), size = rows, box, alpha.size
    change, order = np.zeros(width), np.arange(size)
    level, excess, low, high = np.zeros(2), np.zeros(2), np.zeros(2), np.zeros(2)
    penalty = 0.0
    for j in range(size):
        penalty += min(squares[j], squares[size // 2]) / (10 * size)
    active, visits, worst = size, 0, 1e300
    while visits < most_visits:
        for k in range(active):
            other = k + ((visits + k) ** 2 * 0x5851F42D4C957F2D >> 24) % (active - k)  # as good as random
            order[k], order[other] = order[other], order[k]
        low[:], high[:] = 1e300, -1e300
        visits, kept = visits + active, 0
        for k in range(active):
            j, soon, later = order[k], order[min(k + 3, active - 1)], order[min(k + 8, active - 1)]
            # Rows come in random order, and waiting for each to arrive would take most of the time.
            prefetch(starts, later)
            prefetch(ends, later)
            for state in (gradient, alpha, lower, upper, squares):
                prefetch(state, later)
            for entry in range(starts[soon], ends[soon], 8):
                prefetch(values, entry)
                prefetch(columns, entry)
            group, first, last = np.int64(j >= split), starts[j], ends[j]
            row_columns, row_values = columns[first:last], values[first:last]
            slope = gradient[j] - level[group] + penalty * excess[group]
            for entry in range(row_values.size):
                slope += row_values[entry] * change[np.uint32(row_columns[entry])]
            if (alpha[j] <= lower[j] and slope > worst) or (alpha[j] >= upper[j] and slope < -worst):
                continue  # far on the right side of its bound: not visited again
            order[kept], kept = j, kept + 1
            low[group] = min(low[group], slope if alpha[j] < upper[j] else 1e300)
            high[group] = max(high[group], slope if alpha[j] > lower[j] else -1e300)
            moved = min(max(alpha[j] - slope / (squares[j] + penalty + 1e-300), lower[j]), upper[j])
            step = moved - alpha[j]
            if step != 0:
                alpha[j] = moved
                excess[group] += step
                for entry in range(row_values.size):
                    change[np.uint32(row_columns[entry])] += step * row_values[entry]
        active, worst = kept, max(high[0] - low[0], high[1] - low[1])
        if worst <= tolerance or active == 0:
            break
        level[0], level[1] = level[0] - penalty * excess[0], level[1] - penalty * excess[1]
    return visits
