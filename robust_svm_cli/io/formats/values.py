"""Cells from Python values, for the formats in which each cell has its own type."""

import datetime
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from robust_svm_cli.io import numerals
from robust_svm_cli.io.table import Cells, Texts

# From here on a float cannot hold every whole number, and such a number may be an id.
_EXACT_INTEGERS = 2**53
_TO_1970 = datetime.date(1970, 1, 2) - datetime.date(1900, 1, 1)


def cells_of(values: Sequence[Any], mark: str, types: set[type] | None = None) -> Cells:
    """None is an empty cell. A number among texts is written with this decimal mark."""
    types = types or set(map(type, values))
    if types == {str}:
        return Texts.of(values)
    if types <= {float, int, type(None)}:
        with suppress(OverflowError):
            numbers = np.fromiter(values, np.float64, len(values))
            if int not in types or not (np.abs(numbers) >= _EXACT_INTEGERS).any():
                return numbers
    if list in types:
        import pyarrow as pa

        from robust_svm_cli.io.formats import arrow

        with suppress(pa.ArrowException, OverflowError):
            return arrow.to_cells(pa.array(values))
    if datetime.time in types:  # from 24:00 on, a spreadsheet's time comes as a date in 1900
        values = [each + _TO_1970 if getattr(each, "year", 0) == 1900 else each for each in values]
    return Texts.of([spelled(value, mark) for value in values])


def spelled(value: Any, mark: str = ".") -> str:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return numerals.spelled(value).replace(".", mark)
    if isinstance(value, bool):
        return str(value).lower()
    # A spreadsheet's error, such as #DIV/0!, holds its text as `value`.
    return "" if value is None else str(getattr(value, "value", value))
