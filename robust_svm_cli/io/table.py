"""The form in which every table reaches the column rules, whatever it was read from."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.io import numerals
from robust_svm_cli.io.issues import Problems
from robust_svm_cli.io.names import column_names

# The kinds of column. The last three can only be declared, and OTHER is a type that cannot be read.
NUMBER, FLAG, CATEGORY, DATE, WORDS, VECTOR = "number", "flag", "category", "date", "words", "vector"
DURATION, ID, OTHER = "duration", "id", "other"


@dataclass(eq=False)
class Texts:
    """Cells as indices into their distinct texts, so that rules run once per text and not once per row."""

    words: list[str]
    codes: Indices

    @classmethod
    def of(cls, texts: Iterable[str]) -> Texts:
        index: dict[str, int] = {}
        codes = [index.setdefault(text, len(index)) for text in texts]
        return cls([word.strip() for word in index], np.array(codes, dtype=np.intp))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Mask | slice) -> Texts:
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Texts([self.words[code] for code in used.tolist()], codes)

    def spread(self, per_word: Sequence[Any], dtype: Any) -> np.ndarray:
        """One value for each cell, from one value for each word."""
        return np.array(per_word, dtype=dtype)[self.codes]


# Numbers have NaN where a cell is missing. Dates and durations are seconds, and lists are rows of a matrix.
Cells = Texts | Floats


@dataclass(eq=False)
class SparseRows:
    """Numbers in compressed sparse form, with each row's indices in rising order."""

    lengths: Indices
    indices: Indices
    values: Floats

    @classmethod
    def of(cls, numbers: Floats) -> SparseRows:
        size, width = numbers.reshape(len(numbers), -1).shape
        return cls(np.full(size, width), np.tile(np.arange(width), size), numbers.ravel())

    @property
    def owners(self) -> Indices:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def entries(self, kept: Mask) -> SparseRows:
        lengths = np.bincount(self.owners[kept], minlength=len(self.lengths))
        return SparseRows(lengths, self.indices[kept], self.values[kept])

    def __getitem__(self, rows: Mask | Indices | slice) -> SparseRows:
        lengths, ends = self.lengths[rows], self.lengths.cumsum()[rows]
        kept = np.arange(lengths.sum()) + np.repeat(ends - lengths.cumsum(), lengths)
        return SparseRows(lengths, self.indices[kept], self.values[kept])


@dataclass(eq=False)
class Chunk:
    """Consecutive rows of a table."""

    rows: Indices
    columns: list[Cells]
    sparse: Any = None  # SparseRows, if the table is sparse

    def take(self, rows: Mask | slice) -> Chunk:
        return Chunk(self.rows[rows], [c[rows] for c in self.columns], self.sparse and self.sparse[rows])


class Table:
    """Columns with names. Subclasses supply the rows."""

    is_sparse = False  # Then the one column is the label, and the features are in `Chunk.sparse`.
    counts_from_zero = False  # Whether it says so of those features.
    is_file = True
    is_predicted = False  # Then a line of empty cells between rows is a row too.
    is_matrix = False  # Whether it is an array from Python, all of whose columns are meant as features.

    def __init__(self, name: str, titles: Sequence[str], named: bool) -> None:
        self.name = name
        self.titles = [title.strip() for title in titles]
        self.names = column_names(titles)
        self.named = named
        self.notes: list[str] = []
        # The decimal mark that the user gave, and the one that the first rows show.
        self.given_mark: str | None = None
        self.evident_mark: str | None = None
        self.trained_mark: str | None = None  # at prediction, that of the training file
        self.day_first: bool | None = None  # as the user gave it
        # The time zones that the format gives to columns, and the kinds that it or the user gives.
        self.zones: dict[int, str] = {}
        self.declared: dict[int, str] = {}
        # Each column's first cells, where the format stores text.
        self.sample: list[Sequence[str]] = []
        self.problems = Problems(name, self.locate)

    def chunks(self, as_text: Collection[int]) -> Iterator[Chunk]:
        """All data rows. The columns `as_text` keep their spelling even if they hold numbers."""
        raise NotImplementedError

    def close(self) -> None:
        """Release the file."""

    def locate(self, rows: set[int]) -> dict[int, str]:
        return {row: f"row {row}" for row in rows}

    def estimated_values(self) -> float:
        return 0

    def real_columns(self) -> list[int]:
        """All but the untitled, empty columns that separators at the ends of lines leave."""
        real = list(range(len(self.names)))
        while self.sample and len(real) > 1 and not self.titles[real[-1]] and not any(self.sample[real[-1]]):
            real.pop()
        return real


def zones_of(types: Iterable[Any]) -> dict[int, str]:
    """For `Table.zones`, from the types of Arrow or pandas."""
    given = {
        at: str(zone)
        for at, kind in enumerate(types)
        if (zone := getattr(getattr(kind, "pyarrow_dtype", kind), "tz", None))
    }
    return {at: "UTC" if zone in ("UTC", "Etc/UTC", "+00:00") else "offset" for at, zone in given.items()}


def chunk_starts(chunks: Sequence[Chunk]) -> Indices:
    """Where to split an array of all rows into the rows of each chunk."""
    return np.cumsum([len(chunk.rows) for chunk in chunks[:-1]], dtype=int)


def as_texts(cells: Cells) -> Texts:
    if isinstance(cells, Texts):
        return cells
    if cells.ndim == 2:
        return Texts.of("" if math.isnan(row[0]) else str(row) for row in cells.tolist())
    numbers, codes = np.unique(cells, return_inverse=True)
    return Texts([numerals.spelled(number) for number in numbers.tolist()], codes)


def row_cells(table: Table, rows: Indices) -> dict[int, list[str]]:
    """The cells of these rows as text. The features of a sparse row are one cell."""
    found: dict[int, list[str]] = {}
    for whole in table.chunks(range(len(table.names))) if len(rows) else ():
        if (wanted := np.isin(whole.rows, rows)).any():
            chunk = whole.take(wanted)
            cells = [as_strings([column]) for column in chunk.columns]
            if table.is_sparse:
                pairs = map(
                    "{}:{}".format,
                    chunk.sparse.indices,
                    map(numerals.spelled, chunk.sparse.values.tolist()),
                    strict=True,
                )
                cells.append([" ".join(islice(pairs, length)) for length in chunk.sparse.lengths])
            found |= dict(zip(chunk.rows.tolist(), map(list, zip(*cells, strict=True)), strict=True))
    return found


def count_words(parts: Iterable[Cells]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for texts in map(as_texts, parts):
        tally = np.bincount(texts.codes, minlength=len(texts.words))
        part = dict(zip(texts.words, tally.tolist(), strict=True))
        if len(part) < len(tally) or not tally.all():  # Stripping or blanking has made two words equal.
            part = Counter(as_strings([texts]))
        # Counter.update would loop in Python over every word.
        dict.update(counts, part | {word: counts[word] + part[word] for word in counts.keys() & part.keys()})
    return counts


def as_strings(parts: Iterable[Cells]) -> list[str]:
    return [text for texts in map(as_texts, parts) for text in texts.spread(texts.words, object).tolist()]
