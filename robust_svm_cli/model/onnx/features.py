"""From one input for each column to the features: the encoders, then the unknown numbers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from robust_svm_cli.columns.cells import missing_codes
from robust_svm_cli.columns.dates import DAY
from robust_svm_cli.columns.encoders.category import Category
from robust_svm_cli.columns.encoders.date import Date
from robust_svm_cli.columns.encoders.missing import Gaps
from robust_svm_cli.columns.encoders.number import Number
from robust_svm_cli.columns.encoders.sentinels import CODES, HUGE
from robust_svm_cli.columns.encoders.vector import Vector
from robust_svm_cli.columns.encoders.words import Words
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.columns.spellings import Vocabulary
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import numerals
from robust_svm_cli.io.issues import the_column
from robust_svm_cli.model.onnx.graph import DOUBLE, FLOAT, ML_DOMAIN, STRING, Graph, Tensor

_UNSEEN = -1


class Encoded(NamedTuple):
    features: Tensor
    # For each row, whether it has a cell unlike any in training.
    strange: Tensor | None = None


def encode(graph: Graph, schema: Schema) -> Encoded:
    everywhere = schema.missing.get("", ())
    if refused := [column for column in schema.columns if type(column) not in _ENCODERS]:
        kinds = (
            f"{the_column(each.name)} is {_REFUSED.get(type(each), 'of a new kind')}" for each in refused
        )
        raise InputError(f"{', '.join(kinds)}, which ONNX cannot encode. Fit again without it: --ignore.")
    parts = [
        _ENCODERS[type(column)](graph, column, everywhere + schema.missing.get(column.name, ()))
        for column in schema.columns
    ] or [Encoded(_blanked(graph.input("features", DOUBLE, schema.own_width), everywhere))]
    features = graph.join([part.features for part in parts])
    if schema.gaps is None:
        return Encoded(features)
    features, absurd = _filled(features, schema.gaps, schema.own_width)
    strange = [part.strange.as_column() for part in [*parts, Encoded(features, absurd)] if part.strange]
    return Encoded(features, graph.join(strange).any() if schema.gaps.bounded else None)


def _blanked(numbers: Tensor, missing: Sequence[str], are_dates: bool = False) -> Tensor:
    for code in missing_codes(missing, are_dates).tolist():
        numbers = numbers.equals(code).where(np.nan, numbers)
    return numbers


def _number(graph: Graph, column: Number, missing: Sequence[str]) -> Encoded:
    return Encoded(_blanked(graph.input(column.name, DOUBLE), missing).as_column())


def _vector(graph: Graph, column: Vector, missing: Sequence[str]) -> Encoded:
    return Encoded(_blanked(graph.input(column.name, DOUBLE, column.width), missing))


def _date(graph: Graph, column: Date, missing: Sequence[str]) -> Encoded:
    seconds = _blanked(graph.input(column.name, DOUBLE), missing, are_dates=True).as_column()
    features = [seconds / float(DAY)] if column.trend else []
    for period in column.cycles:
        angle = seconds.op("Mod", float(period), fmod=1) * (2 * np.pi / period)
        # Many runtimes have no Cos for doubles.
        features.append((angle + [0, np.pi / 2]).op("Sin"))  # noqa: RUF005
    return Encoded(graph.join(features))


def _category(graph: Graph, column: Category, missing: Sequence[str]) -> Encoded:
    known, blank = Vocabulary(column.categories), Vocabulary(missing)
    other = len(column.categories) if column.pooled else _UNSEEN
    # ONNX compares text exactly, so the likely spellings are listed.
    words = [*column.categories, *column.spellings, *numerals.MISSING, "NaN", *missing]
    spellings = sorted({spelling for word in words for spelling in _spellings(word)})
    codes = [
        int(known.code(word if blank.find(word) is None else "", column.fill, other)) for word in spellings
    ]
    code = graph.input(column.name, STRING).op(
        "LabelEncoder", domain=ML_DOMAIN, keys_strings=spellings, values_int64s=codes, default_int64=other
    )
    one_hot = code.as_column().equals(np.arange(len(column.feature_names), dtype=np.int64))
    return Encoded(one_hot.cast(), code.equals(np.int64(_UNSEEN)))


def _spellings(word: str) -> set[str]:
    number = numerals.parse(word)
    as_number = set() if number is None else {repr(number), numerals.spelled(number)}
    return {word, word.lower(), word.upper(), word.title(), word.capitalize(), *as_number}


def _filled(raw: Tensor, gaps: Gaps, width: int) -> tuple[Tensor, Tensor]:
    """The features with their indicators, and which rows had an absurd value."""
    slots = gaps.slots(width)
    outside = ~((raw >= gaps.low[slots]) & (raw <= gaps.high[slots]))
    missing = ~raw.equals(raw)
    for code in sorted({code for _, code in gaps.sentinels}):
        has_it = np.isin(np.arange(width), [feature for feature, each in gaps.sentinels if each == code])
        missing |= raw.cast(FLOAT).equals(np.float32(code)) & has_it
    unknown, within = outside | missing, raw
    if gaps.clips:
        sizes = raw.op("Abs").op("Min", HUGE).cast(FLOAT)
        listed = sizes.op(
            "LabelEncoder", domain=ML_DOMAIN, keys_floats=CODES.tolist(), values_int64s=[1] * len(CODES)
        )
        unknown = (outside & listed.equals(np.int64(1)) & ~raw.equals(9.0)) | missing
        within = raw.op("Max", gaps.low[slots]).op("Min", gaps.high[slots])
    filled = unknown.where(gaps.fill[slots], within)
    if gaps.flagged:
        indicators = unknown.columns(gaps.flagged)
        if codes := gaps.codes_of_indicators:
            wanted = np.array([codes.get(at, 0) for at in range(len(gaps.flagged))], np.float32)
            is_any = np.array([at not in codes for at in range(len(gaps.flagged))])
            indicators &= raw.columns(gaps.flagged).cast(FLOAT).equals(wanted) | is_any
        filled = raw.graph.join([filled, indicators.cast()])
    return filled, (outside & ~missing).any()


_ENCODERS: dict[type, Callable[[Graph, Any, Sequence[str]], Encoded]] = {
    Number: _number,
    Vector: _vector,
    Date: _date,
    Category: _category,
}
# Standard ONNX can neither split words as we do nor fold their case without a locale.
_REFUSED: dict[type, str] = {Words: "free text"}
