"""Finding the numbers that stand for "unknown", such as 999 among ages.

A sentinel is a number that people and programs choose for this, it recurs, and it lies well apart from the
column's other values. A wrong guess costs little, since the cells then get a feature of their own.
"""

from collections import defaultdict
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
_CODES = np.sort(np.array([*_NINES, *_REPEATED, *_TYPE_LIMITS, *_ROUND], np.float32))
_HUGE = 1e30


def are_codes(values: Floats) -> Mask:
    """In single precision, in which files often store them."""
    sizes = np.minimum(np.abs(values), _HUGE).astype(np.float32)
    known = _CODES[_CODES.searchsorted(sizes).clip(max=len(_CODES) - 1)] == sizes
    return (known & (values != 9)) | (sizes == np.float32(_HUGE))


def find_sentinels(
    column: Callable[[int], Floats], suspects: Indices, width: int, targets: Indices | Floats | None
) -> dict[tuple[int, float], int]:
    """The count of each sentinel, by feature and value. `width` counts the features that are numbers."""
    rows: dict[tuple[int, float], Indices] = {}
    for feature in suspects.tolist():
        values = column(feature)
        rows |= {(feature, code): np.flatnonzero(values == code) for code in isolated_codes(values)}
    if not rows:
        return {}
    size = len(values)
    # A row of nothing but such numbers is a wild row, not one with unknown cells.
    is_wild = np.bincount(np.concatenate(list(rows.values())), minlength=size) == max(width, 2)
    holders: defaultdict[float, Mask] = defaultdict(lambda: np.zeros(size, bool))
    for (_, code), where in rows.items():
        holders[code][where] = ~is_wild[where]
    codes = {code for code, mask in holders.items() if _means_unknown(mask, targets)}
    return {key: len(where) for key, where in rows.items() if key[1] in codes}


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
    is_round = np.float32(min(abs(code), _HUGE)) in _ROUND
    if is_round and 0 < code < 1e5:
        return False
    return max(code - high, low - code) >= (_GAP_IF_ROUND if is_round else _GAP) * (high - low) > 0


def _means_unknown(holders: Mask, targets: Indices | Floats | None) -> bool:
    if holders.sum() < _MIN_ROWS or holders.mean() > _FEW_ROWS:
        return holders.sum() >= _MIN_ROWS
    if targets is None:  # Without labels, a few odd rows are what the user is looking for.
        return False
    # A value that only one class has, not by its sheer size, is that class's own or marks its wrong rows.
    labels = targets[holders]
    is_one_class = targets.dtype.kind != "f" and (labels == labels[0]).all()
    return not (is_one_class and np.mean(targets[~holders] == labels[0]) < 2 / 3)
