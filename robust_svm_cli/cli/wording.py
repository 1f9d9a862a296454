"""Numbers and lists as the reports spell them."""

from collections.abc import Sequence


def number(value: float | None) -> str:
    return "-" if value is None else f"{value + 0.0:.4g}"


def percent(share: float) -> str:
    if 0.9995 <= share < 1:
        return "over 99.9%"
    return f"{100 * share:.2g}%" if 0 < share < 0.001 else f"{share:.1%}"


def rows_of(count: int, total: int) -> str:
    return f"{count:,} {'row' if count == 1 else 'rows'} ({percent(count / total)})"


def some_of(items: Sequence[str], most: int = 10) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
