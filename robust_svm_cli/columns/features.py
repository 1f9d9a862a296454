"""Turning columns into the feature matrix, by the same code in training and in prediction.

The cells first become one number each (the value, or the category's index), then missing ones are
filled, and last the categories are spread into one-hot features.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats, Matrix
from robust_svm_cli.columns import spellings
from robust_svm_cli.columns.profile import Profile
from robust_svm_cli.columns.schema import TEXT, Column, is_mostly_zeros
from robust_svm_cli.columns.values import read_numbers, report
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits, numerals
from robust_svm_cli.io.issues import counted, listed, quoted, the_column
from robust_svm_cli.io.parallel import map_ahead
from robust_svm_cli.io.table import Chunk, Table, as_texts, chunk_starts, count_words

_UNSEEN = -1
# A column without gaps needs its median only for later files, so a sample of about this size will do.
_MEDIAN_SAMPLE_ROWS = 5_000
_MAX_COLUMNS_NOTED = 6


class Encoder:
    """Encodes chunks of one table, and counts what it had to make up."""

    def __init__(self, table: Table, columns: Sequence[Column], positions: Sequence[int]) -> None:
        self.table = table
        self.columns = list(columns)
        self.positions = positions
        self._vocabularies = [spellings.Vocabulary(column.categories) for column in columns]
        self._filled: Counter[str] = Counter()
        self._unseen: Counter[str] = Counter()
        self._unseen_example: dict[str, str] = {}

    @property
    def values_per_row(self) -> int:
        """That the feature matrix stores."""
        return len(self.columns) if is_mostly_zeros(self.columns) else sum(c.width for c in self.columns)

    def fit(self, chunks: Sequence[Chunk], marks: Sequence[str | None]) -> Matrix:
        """Encode the training rows, and set each numeric column's fill value from them."""
        rows = sum(len(chunk.rows) for chunk in chunks)
        limits.check_memory(self.table.name, rows * self.values_per_row)
        values = np.empty((rows, len(self.columns)))
        slots = np.split(values, chunk_starts(chunks))
        read = (self._read(chunk, marks) for chunk in chunks)
        gaps = set[int]().union(*map_ahead(lambda pair: _store(*pair), zip(read, slots, strict=True)))
        self.table.problems.raise_if_any()
        sample = values[:: max(rows // _MEDIAN_SAMPLE_ROWS, 1)]
        for index, column in enumerate(self.columns):
            if column.kind != TEXT:
                cells = (values if index in gaps else sample)[:, index]
                self.columns[index] = replace(column, fill=_median(cells))
        return self._finish(values, gaps)

    def transform(self, chunk: Chunk) -> Matrix:
        values = np.empty((len(chunk.rows), len(self.columns)))
        gaps = _store(self._read(chunk, [None] * len(self.columns)), values)
        self.table.problems.raise_if_any()
        for index in gaps:
            if self.columns[index].fill is None:
                advice = "The model has no values to fill gaps with, so complete these cells."
                report(
                    self.table, chunk, self.positions[index], np.isnan(values[:, index]), "is missing", advice
                )
        self.table.problems.raise_if_any()
        return self._finish(values, gaps)

    def notes(self) -> list[str]:
        notes = []
        if self._filled:
            most = self._filled.most_common(_MAX_COLUMNS_NOTED)
            notes.append(
                f"filled {counted(self._filled.total(), 'missing cell')} with the training median or "
                f"commonest category: {', '.join(f'{count:,} in {quoted(name)}' for name, count in most)}"
                + ", ..."
                * (len(self._filled) > len(most))
            )
        for name, count in self._unseen.items():
            notes.append(
                f"{the_column(name)} has {counted(count, 'cell')} with a category unseen in training, "
                f"such as {quoted(self._unseen_example[name])}; these count as no category"
            )
        return notes

    def _read(self, chunk: Chunk, marks: Sequence[str | None]) -> list[Floats]:
        return [
            self._category_indices(chunk, index)
            if column.kind == TEXT
            else read_numbers(self.table, chunk, self.positions[index], column, marks[index])
            for index, column in enumerate(self.columns)
        ]

    def _category_indices(self, chunk: Chunk, index: int) -> Floats:
        texts, name = as_texts(chunk.columns[self.positions[index]]), self.columns[index].name
        per_word: list[float] = []
        for word in texts.words:
            found = self._vocabularies[index].find(word)
            per_word.append(found if found is not None else np.nan if numerals.is_missing(word) else _UNSEEN)
        indices = texts.spread(per_word, np.float64)
        if unseen := int((indices == _UNSEEN).sum()):
            self._unseen[name] += unseen
            self._unseen_example.setdefault(name, texts.words[per_word.index(_UNSEEN)])
        return indices

    def _finish(self, values: Floats, gaps: set[int]) -> Matrix:
        for index in sorted(gaps):
            missing = np.isnan(values[:, index])
            values[missing, index] = self.columns[index].fill
            self._filled[self.columns[index].name] += int(missing.sum())
        return _one_hot(values, self.columns) if any(c.kind == TEXT for c in self.columns) else values


def plan_columns(
    table: Table, positions: Sequence[int], profiles: Sequence[Profile]
) -> tuple[list[Column], list[str]]:
    """How each column will be read, and notes on the choices. Numeric fill values come later."""
    columns: list[Column] = []
    notes: list[str] = []
    for position in positions:
        name, profile = table.names[position], profiles[position]
        if profile.kind == TEXT:
            columns.append(_text_column(table, name, profile, notes))
        else:
            columns.append(Column(name, profile.kind, unit=profile.unit))
            if profile.unit:
                notes.append(f"{the_column(name)} is read as numbers in {quoted(profile.unit)}")
    if texts := [column.name for column in columns if column.kind == TEXT]:
        notes.append(f"one-hot encoded {counted(len(texts), 'text column')}: {listed(texts)}")
    return columns, notes


def _text_column(table: Table, name: str, profile: Profile, notes: list[str]) -> Column:
    if len(profile.words) > limits.MAX_CATEGORIES:
        raise InputError(
            f"{table.name}: {the_column(name)} has {len(profile.words):,} different texts, over the "
            f"limit of {limits.MAX_CATEGORIES:,} categories; leave it out with --ignore, or group its values"
        )
    counts = Counter(profile.words)
    for word, count in count_words(profile.parts).items():
        if word.lower() == "none" or (word == "NA" and spellings.are_codes(profile.words)):
            counts[word] = count
            notes.append(f"{quoted(word)} in {the_column(name)} is a category, not a missing cell")
    if profile.mixes_numbers_and_words:
        notes.append(f"{the_column(name)} mixes numbers and words, so each value is a category")
    totals: Counter[str] = Counter()
    for word, usual in spellings.usual_spellings(counts).items():
        totals[usual] += counts[word]
    categories = spellings.in_order(totals)
    return Column(name, TEXT, categories.index(max(categories, key=totals.__getitem__)), tuple(categories))


def _store(columns: Sequence[Floats], values: Floats) -> set[int]:
    """Copy columns into the rows of `values`. Returns the columns that have missing cells."""
    # One transposed copy is several times faster than a strided copy of each column.
    stacked = np.array(columns)
    values[:] = stacked.T
    return set(np.flatnonzero(np.isnan(stacked).any(axis=1)).tolist())


def _median(cells: Floats) -> float:
    ordered = np.sort(cells[~np.isnan(cells)])
    # Halved first, since the sum of two huge values overflows.
    return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)


def _one_hot(values: Floats, columns: Sequence[Column]) -> Matrix:
    is_text = np.array([column.kind == TEXT for column in columns])
    widths = np.array([column.width for column in columns])
    places = np.where(is_text, values.clip(0), 0).astype(np.intp) + (widths.cumsum() - widths)
    entries = np.where(is_text, values != _UNSEEN, values)
    shape = len(values), int(widths.sum())
    if is_mostly_zeros(columns):
        from scipy.sparse import csr_array

        starts = np.arange(0, values.size + 1, len(columns))
        matrix = csr_array((entries.ravel(), places.ravel().astype(np.int32), starts.astype(np.int32)), shape)
        matrix.eliminate_zeros()
        return matrix
    features = np.zeros(shape)
    np.put_along_axis(features, places, entries, axis=1)
    return features
