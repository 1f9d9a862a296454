"""Collecting what is wrong with a file, to report it all at once."""

from collections.abc import Callable, Iterable, Sequence

from robust_svm_cli.errors import InputError

MAX_SHOWN = 10
# So that one bad column does not hide the others.
_MAX_SHOWN_PER_COLUMN = 4
_LONGEST_TEXT = 40


class Problems:
    """Faults by row. Rows are turned into lines only for the report, since that takes a second pass."""

    def __init__(self, name: str, locate: Callable[[set[int]], dict[int, str]]) -> None:
        self.name, self.locate = name, locate
        self._count = 0
        self._by_column: dict[str | None, list[tuple[int, str]]] = {}
        self._placed: list[str] = []
        self._advice: dict[str, None] = {}

    def add_cells(
        self, column: str | None, rows: Iterable[int], count: int, faults: Iterable[str], advice: str
    ) -> None:
        """Record `count` faults; only the first few of `rows` and `faults` are consumed."""
        kept = self._by_column.setdefault(column, [])
        prefix = "" if column is None else f", {the_column(column)}"
        for _, row, fault in zip(range(_MAX_SHOWN_PER_COLUMN - len(kept)), rows, faults, strict=False):
            kept.append((int(row), f"{prefix}: {fault}"))
        self._count += count
        self._advice[advice] = None

    def add_line(self, line: int, fault: str, advice: str = "") -> None:
        if len(self._placed) < MAX_SHOWN:
            self._placed.append(f"line {line}: {fault}")
        self._count += 1
        self._advice[advice] = None

    def __len__(self) -> int:
        return self._count

    def raise_if_any(self) -> None:
        if not self._count:
            return
        cells = sorted(cell for kept in self._by_column.values() for cell in kept)[:MAX_SHOWN]
        places = self.locate({row for row, _ in cells}) if cells else {}
        shown = self._placed + [places.get(row, f"row {row}") + fault for row, fault in cells]
        advice = [text for text in self._advice if text]
        if self._count == 1:
            raise InputError(" ".join([f"{self.name}, {shown[0]}.", *advice]))
        if self._count > len(shown):
            shown.append(f"and {self._count - len(shown):,} more")
        raise InputError("\n".join([f"{self.name} has these problems:", *(f"  {s}" for s in shown), *advice]))


def short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "..."


def quoted(text: str) -> str:
    """A user's text for a message: short, and with control characters spelled out."""
    return repr(short(text))


def the_column(name: str) -> str:
    """`column 'age'`, or just `column 3` for one without a title."""
    return name if name.startswith("column ") and name[7:].isdecimal() else f"column {quoted(name)}"


def some_of(items: Sequence[str], most: int = 10) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def listed(texts: Sequence[str], most: int = 6) -> str:
    return some_of(list(map(quoted, texts)), most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
