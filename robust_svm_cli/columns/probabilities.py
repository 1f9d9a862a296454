"""Another model's probabilities for the rows of a Dataset."""

import os
from contextlib import closing
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.profile import profiles_of
from robust_svm_cli.columns.spellings import Vocabulary, folded_label
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.formats import open_table
from robust_svm_cli.io.formats.frame import FrameTable, is_frame
from robust_svm_cli.io.issues import counted, listed
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import Table

_ROUNDING = 0.05  # of a row's sum


def read_probabilities(source: Any, data: Dataset) -> Floats:
    """Rows by classes, from a file, a frame or an array."""
    if not data.classes:
        raise InputError("--probabilities are those of classes, so they need --task classify.")
    if isinstance(source, str | os.PathLike):
        with closing(open_table(source, ReadOptions(), data.classes)) as table:
            chances = _by_class(table, data.classes)
    elif is_frame(source) or (source := np.asarray(source)).ndim == 2:
        chances = _by_class(FrameTable(source), data.classes)
    else:
        raise InputError(f"--probabilities need a column for each class, and have the shape {source.shape}.")
    size, last = len(data.row_numbers), data.row_numbers[-1]
    if len(chances) != size:
        if size == last or len(chances) < last:
            raise InputError(
                f"--probabilities have {counted(len(chances), 'row')}, and the data has {size:,}."
            )
        chances = chances[data.row_numbers - 1]  # they are also of the rows without a label
    if not (is_valid := (chances >= 0).all(axis=1) & (np.abs(chances.sum(axis=1) - 1) <= _ROUNDING)).all():
        row = data.row_numbers[is_valid.argmin()]
        raise InputError(
            f"--probabilities must be from 0 to 1 and add up to 1, and in row {row} they do not."
        )
    return chances


def _by_class(table: Table, classes: list[str]) -> Floats:
    """Columns are named as their classes or as by `predict --proba`. Without names, they are in order."""
    titles = Vocabulary([title.removeprefix("p_") for title in table.titles], folded_label)
    found = [titles.find(name.removeprefix("p_")) for name in classes]
    places = [at for at in found if at is not None]
    if not table.named and len(table.titles) == len(classes):
        places = list(range(len(classes)))
    if len(places) < len(classes):
        raise InputError(
            f"--probabilities need a column for each of {listed(classes)}, and have {listed(table.names)}."
        )
    profiles = profiles_of(table, list(table.chunks(())))
    columns = [np.concatenate([piece.numbers("") for piece in profiles[at].pieces()]) for at in places]
    table.problems.raise_if_any()
    return np.column_stack(columns)
