"""What encoding had to make up, collected over a table's chunks for the notes."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.io.issues import counted, quoted, the_column

_MAX_COLUMNS_NOTED, _MAX_ROWS_NOTED = 6, 8
UNSEEN, FAR = "a category unseen in training", "a value far beyond all training values"
CODE = "a code far beyond all training values"
_OUTLIER = "such a row is an outlier"
_TREATMENT = {
    UNSEEN: "it counts as no category",
    FAR: "its prediction is a guess",
    CODE: "it counts as unknown",
}


@dataclass(eq=False, repr=False)
class _Oddity:
    example: str
    rows: list[int] = field(default_factory=list)  # the first few
    count: int = 0


class Findings:
    def __init__(self) -> None:
        self.filled: Counter[str] = Counter()
        self._oddities: dict[tuple[str, str], _Oddity] = {}
        self.begin(np.empty(0, int))

    def begin(self, row_numbers: Indices) -> None:
        """Turn to the next chunk."""
        self._rows = row_numbers
        self.unknown: tuple[Indices, Indices, Floats] | None = None
        self.strange: np.ndarray | None = None

    def add(self, column: str, fault: str, where: Mask | Indices, example: str) -> None:
        """`where` picks rows of the current chunk, each once."""
        rows, oddity = self._rows[where], self._oddities.setdefault((column, fault), _Oddity(example))
        oddity.rows += rows[: _MAX_ROWS_NOTED - len(oddity.rows)].tolist()
        oddity.count += len(rows)
        if self.strange is None:
            self.strange = np.full(len(self._rows), "", object)
        self.strange[where] = f"{the_column(column)} has {fault}"

    def notes(self, makes_outliers: bool = False, only: Collection[str] = ()) -> list[str]:
        """All, or those of some faults."""
        notes = []
        if (filled := +self.filled) and not only:
            most = [f"{count:,} in {quoted(name)}" for name, count in filled.most_common(_MAX_COLUMNS_NOTED)]
            notes.append(
                f"filled {counted(filled.total(), 'missing cell')} with the training median or commonest "
                f"category: {', '.join(most)}{', ...' * (len(filled) > len(most))}"
            )
        for (column, fault), oddity in list(self._oddities.items())[:_MAX_COLUMNS_NOTED]:
            if only and fault not in only:
                continue
            more = oddity.count - len(oddity.rows)
            rows = ", ".join(map(str, oddity.rows)) + (f" and {more:,} more" if more else "")
            notes.append(
                f"{the_column(column)} has {fault}, such as {oddity.example}, in "
                f"row{'s' * (oddity.count > 1)} {rows}; {_OUTLIER if makes_outliers else _TREATMENT[fault]}"
            )
        if (others := len(self._oddities) - _MAX_COLUMNS_NOTED) > 0:
            notes.append(f"so it is with {counted(others, 'more column')}")
        return notes
