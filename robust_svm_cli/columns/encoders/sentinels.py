"""Finding the numbers that stand for "unknown", such as 999 among ages.

A sentinel is a number that people and programs choose for this, it recurs, and it lies well apart from the
column's other values. A wrong guess costs little, since the cells then get a feature of their own.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask

_MIN_ROWS = 5
# The gap to the other values, in their range. Round numbers are also real limits and doses, so need more.
_GAP, _GAP_IF_ROUND = 3, 100
# The scaling and the fit withstand this share of far rows, so fewer can be left for the fit to judge.
_FEW_ROWS = 0.1
_NINES = [10.0**digits - less for digits in range(2, 8) for less in (1, 2, 3, 0.1)] + [9, 9.99, 99.99, 999.99]
_REPEATED = [digit * (10**digits // 9) for digit in (7, 8) for digits in range(3, 7)]
_TYPE_LIMITS = [2**15 - 1, 2**15, 2**16 - 1, 2**31, 2**32, 2**63]
_ROUND = np.array([10.0**digits for digits in range(3, 30)], np.float32)
HUGE = 1e30  # and everything beyond
CODES = np.array([*_NINES, *_REPEATED, *_TYPE_LIMITS, HUGE], np.float32)


def are_codes(values: Floats, or_round: bool = True) -> Mask:
    """In single precision, in which files often store them."""
    sizes = np.minimum(np.abs(values), HUGE).astype(np.float32)
    return np.isin(sizes, np.append(CODES, _ROUND) if or_round else CODES) & (values != 9)


def find_sentinels(
    column: Callable[[int], Floats], suspects: Indices, has_labels: bool
) -> dict[tuple[int, float], int]:
    """The count of each sentinel, by feature and value."""
    counts: dict[tuple[int, float], int] = {}
    totals, least = Counter[float](), float(_MIN_ROWS)
    for feature in suspects.tolist():
        for code in isolated_codes(values := column(feature)):
            counts[feature, code] = int(np.count_nonzero(values == code))
            totals[code] += counts[feature, code]
        # Without labels, a few odd rows are what the user is looking for.
        least = max(_MIN_ROWS, (not has_labels) * _FEW_ROWS * len(values))
    return {key: count for key, count in counts.items() if totals[key[1]] >= least}


def isolated_codes(values: Floats) -> list[float]:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_real, found = ~are_codes(distinct), []
    for at in sorted(np.flatnonzero(~is_real), key=lambda at: abs(distinct[at])):
        if _is_isolated(float(distinct[at]), counts[at], distinct[is_real], counts[is_real]):
            found.append(float(distinct[at]))
        else:
            is_real[at] = True
    return found


def _is_isolated(code: float, count: int, real: Floats, counts: Indices) -> bool:
    if len(real) < 2:  # A column of two values is a flag.
        return False
    # A few wild cells among the real ones should not hide the gap.
    ends, strays = counts.cumsum(), min(count, counts.sum() - counts.max()) // 20
    low, high = real[ends.searchsorted([strays, ends[-1] - 1 - strays], "right")].tolist()
    if code < 0 <= low and len(real) > 2:
        return True
    is_round = np.float32(min(abs(code), HUGE)) in _ROUND
    if is_round and 0 < code < 1e5:
        return False
    return max(code - high, low - code) >= (_GAP_IF_ROUND if is_round else _GAP) * (high - low) > 0
