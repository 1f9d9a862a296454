"""The compiled loops of the QP. Arrays have a row for each problem, and `which` lists those to work on."""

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
    least,
    load,
    prefetch,
    smaller,
    store,
    where_less,
)

_HUGE = 1e300  # fast-math code may not meet infinity
# Once a problem has proved slow, overshooting each step by this factor saves a fifth of them.
_OVERSHOOT = 1.4


@inner
def _quantile(items: Floats, count: int, mass: float, rounding: float) -> tuple[float, float]:
    """The key at which rooms, filled from the lowest key, hold `mass`; and the mass that goes to that key.

    `items` has a row of keys and a row of rooms. This is a weighted quickselect, so it takes linear time.
    """
    level = 0.0
    while count > 0:
        first, middle, last = items[0, 0], items[0, count >> 1], items[0, count - 1]
        level = larger(smaller(first, middle), smaller(larger(first, middle), last))
        below = tied = above = 0.0
        for k in range(uintp(count)):
            below += where_less(items[0, k], level, items[1, k], 0.0)
            above += where_less(level, items[0, k], items[1, k], 0.0)
            tied += items[1, k] if items[0, k] == level else 0.0
        side = -1.0
        if below == 0 or below < mass - rounding:
            if above == 0 or below + tied >= mass - rounding:
                return level, mass - below
            mass, side = mass - below - tied, 1.0
        kept = 0
        for k in range(uintp(count)):
            key = items[0, k]
            items[0, uintp(kept)], items[1, uintp(kept)] = key, items[1, k]
            kept += side * key > side * level
        count = kept
    return level, mass


@jit
def repair(which: Indices, alpha: Floats, keys: Floats, box: Any, totals: Floats, items: Floats) -> None:
    """Clip `alpha`, and make up each group's total: by raising it at the lowest keys, or lowering it at
    the highest. Ties go by index."""
    lower, upper, split = box
    for n in range(which.size):
        b = uintp(which[n])
        for group in range(totals.shape[1]):
            start, stop = uintp(split * group), uintp(alpha.shape[1] if group else split)
            missing = totals[b, group]
            for k in range(start, stop):
                alpha[b, k] = smaller(larger(alpha[b, k], lower[b, k]), upper[b, k])
                missing -= alpha[b, k]
            if abs(missing) <= 1e-13 * (1 + abs(totals[b, group])):
                continue
            sign, bound = (1.0, upper) if missing > 0 else (-1.0, lower)
            count, rounding = 0, 1e-11 * abs(missing)
            for k in range(start, stop):
                room = abs(bound[b, k] - alpha[b, k])
                items[0, uintp(count)], items[1, uintp(count)] = sign * keys[b, k], room
                count += room > 0
            level, left = _quantile(items, count, abs(missing), rounding)
            for k in range(start, stop):
                alpha[b, k] = where_less(sign * keys[b, k], level, bound[b, k], alpha[b, k])
                if sign * keys[b, k] == level and left > rounding:
                    room = abs(bound[b, k] - alpha[b, k])
                    alpha[b, k] = bound[b, k] if room <= left + rounding else alpha[b, k] + sign * left
                    left -= room


@jit
def check(which: Indices, point: Any, box: Any, totals: Floats, out: Any, items: Floats) -> None:
    """Each group's multiplier, the KKT gap, and alpha . gradient. The gap forgives `noise` times a norm."""
    (alpha, gradient, norms, noise), (lower, upper, split), (multipliers, gaps, products) = point, box, out
    for n in range(which.size):
        b, gap, product = uintp(which[n]), 0.0, 0.0
        for group in range(totals.shape[1]):
            start, stop = uintp(split * group), uintp(alpha.shape[1] if group else split)
            sign = 1.0 - 2 * group
            mass = sign * totals[b, group]
            low, high, lenient_low, lenient_high = _HUGE, -_HUGE, _HUGE, -_HUGE
            for k in range(start, stop):
                rising = where_less(alpha[b, k], upper[b, k], gradient[b, k], _HUGE)
                falling = where_less(lower[b, k], alpha[b, k], gradient[b, k], -_HUGE)
                low, high = smaller(low, rising), larger(high, falling)
                lenient_low = smaller(lenient_low, rising + noise[b] * norms[b, k])
                lenient_high = larger(lenient_high, falling - noise[b] * norms[b, k])
                mass -= smaller(sign * lower[b, k], sign * upper[b, k])
                product += alpha[b, k] * gradient[b, k]
            gap = larger(gap, lenient_high - lenient_low)
            # The multiplier lies between those two ends, so only the few variables there need sorting.
            first, last = smaller(sign * low, sign * high), larger(sign * low, sign * high)
            count, full, last_full = 0, 0.0, -_HUGE
            for k in range(start, stop):
                key, room = sign * gradient[b, k], upper[b, k] - lower[b, k]
                items[0, uintp(count)], items[1, uintp(count)] = key, room
                count += (key >= first) & (key <= last) & (room > 0)
                full += where_less(key, first, room, 0.0)
                last_full = larger(last_full, key if (key < first) & (room > 0) else -_HUGE)
            if full == 0 or mass - full > 1e-11 * mass:  # otherwise what they hold is rounding
                last_full = _quantile(items, count, mass - full, 1e-11 * mass)[0]
            multipliers[b, group] = sign * last_full
        gaps[b], products[b] = gap, product


@jit
def smo(which: Indices, kernel: Any, point: Any, box: Any, goal: Any, out: Floats, work: Floats) -> None:
    """Move pairs of one group until the KKT gap is within tolerance, keeping the gradient up to date.

    Each violation is forgiven up to its `slack`.
    `work` holds the two runs of variables, each padded to whole vectors, in five rows: the gradient;
    barriers, which are huge where a bound stops a variable from rising, or from falling; K's diagonal;
    and the places 0, 1, 2, ...
    """
    (matrix, runs, norms), (alpha, gradient, multipliers), (lower, upper, split) = kernel, point, box
    tolerances, slack, most_steps, huge, flatness = goal
    width, stride, joined = work.shape[1], matrix.shape[1], split == alpha.shape[1]
    for n in range(which.size):
        b = uintp(which[n])
        second = (runs[b, 0, 2] + LANES - 1) & -LANES
        ends = (0, second, second + ((runs[b, 1, 2] + LANES - 1) & -LANES))
        # What to add to a place of either run, to get its variable and its row of the matrix.
        to_variable, to_row = (0, runs[b, 1, 0] - second), (runs[b, 0, 1], runs[b, 1, 1] - second)
        for run in range(2):
            # A constant within a group changes nothing, and without it float32 keeps more digits.
            level = multipliers[b, 0 if joined else run]
            for place in range(ends[run], ends[run + 1]):
                k, v = uintp(place), uintp(place + to_variable[run])
                work[0, k], work[1, k], work[2, k], work[3, k] = 0.0, huge, huge, 1.0
                if place - ends[run] < runs[b, run, 2]:
                    work[0, k] = smaller(larger(gradient[b, v] - level, -huge * 1e-25), huge * 1e-25)
                    gradient[b, v] -= work[0, k]
                    work[1, k] = where_less(alpha[b, v], upper[b, v], slack[b, v], huge)
                    work[2, k] = where_less(lower[b, v], alpha[b, v], slack[b, v], huge)
                    work[3, k] = norms[b, v] * norms[b, v]
        row_i = row_j = 0
        step, steps, moved = 0.0, out[0, b], out[1, b]
        while True:
            # Apply the last step, and find the group whose ends are furthest apart, and i, its lowest.
            gap, chosen = 0.0, 0
            lows = highs = places = best_lows = best_places = filled(work, huge)
            for run in range(2):
                if not joined:
                    lows = highs = filled(work, huge)
                from_i, from_j = row_i * stride + to_row[run], row_j * stride + to_row[run]
                for at in range(ends[run], ends[run + 1], LANES):
                    value = load(work, at) + (load(matrix, from_i + at) - load(matrix, from_j + at)) * step
                    store(work, at, value)
                    rising = value + load(work, width + at)
                    places = where_less(rising, lows, load(work, 4 * width + at), places)
                    lows, highs = smaller(lows, rising), smaller(highs, load(work, 2 * width + at) - value)
                apart = -least(highs) - least(lows)
                if apart > gap:
                    gap, chosen, best_lows, best_places = apart, run, lows, places
            if gap <= tolerances[b] or steps >= most_steps:
                break
            i = int(least(where_less(filled(work, least(best_lows)), best_lows, huge, best_places)))
            row_i = i + to_row[int(i >= second)]
            # j is the variable whose fall lowers the objective most (Fan, Chen and Lin).
            low, own, gains = work[0, uintp(i)], work[3, uintp(i)], filled(work, 0.0)
            for run in range(0 if joined else chosen, 2 if joined else chosen + 1):
                from_i = row_i * stride + to_row[run]
                for at in range(ends[run], ends[run + 1], LANES):
                    slope = larger(load(work, at) - load(work, 2 * width + at) - low, 0.0)
                    bend = load(matrix, from_i + at) * 2.0 - load(work, 3 * width + at) - own
                    gain = slope * slope / smaller(bend, -own * flatness - 1e-20)  # negative, as `bend` is
                    places = where_less(gain, gains, load(work, 4 * width + at), places)
                    gains = smaller(gains, gain)
            best = least(gains)
            if best == 0:
                break
            j = int(least(where_less(filled(work, best), gains, huge, places)))
            row_j = j + to_row[int(j >= second)]
            up, down = uintp(i + to_variable[int(i >= second)]), uintp(j + to_variable[int(j >= second)])
            at_i, at_j = uintp(row_i), uintp(row_j)
            squares = np.float64(matrix[at_i, at_i]) + matrix[at_j, at_j]
            head, foot = upper[b, up] - alpha[b, up], alpha[b, down] - lower[b, down]
            step = (work[0, uintp(j)] - low) / larger(squares - 2.0 * matrix[at_i, at_j], 1e-100)
            step = smaller(step * (_OVERSHOOT if steps > 50 else 1.0), smaller(head, foot))
            alpha[b, up] = upper[b, up] if step >= head * (1 - 1e-12) else alpha[b, up] + step
            alpha[b, down] = lower[b, down] if step >= foot * (1 - 1e-12) else alpha[b, down] - step
            for k, v in ((uintp(i), up), (uintp(j), down)):
                work[1, k] = where_less(alpha[b, v], upper[b, v], slack[b, v], huge)
                work[2, k] = where_less(lower[b, v], alpha[b, v], slack[b, v], huge)
            steps, moved = steps + 1, moved + step * step * squares
        for run in range(2):
            for place in range(ends[run], ends[run] + runs[b, run, 2]):
                gradient[b, uintp(place + to_variable[run])] += work[0, uintp(place)]
        out[0, b], out[1, b] = steps, moved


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
