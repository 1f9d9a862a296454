"""The user's own validation or test rows, encoded as the training rows were."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from robust_svm_cli.arrays import stacked
from robust_svm_cli.columns.dataset import UNSEEN_LABEL, Dataset
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.issues import counted
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.progress import Progress
from robust_svm_cli.settings import Settings


def read_validation(
    path: str | None,
    reading: ReadOptions,
    training: Dataset,
    settings: Settings,
    progress: Progress,
    name: str = "validation",
) -> Dataset | None:
    if path is None:
        return None
    from robust_svm_cli.columns.reading import read_for_prediction

    # The training file's format, sheet and folds say nothing about this one.
    reading = replace(reading, format=None, sheet=None, group=None, time=None)
    chunks = list(read_for_prediction(path, reading, training.schema, settings.task, training.classes))
    if chunks[0].targets is None and training.targets is not None:
        raise InputError(f"{path} lacks the label column, which --{name} needs; check --target.")
    for note in chunks[-1].notes:
        progress.note(f"{path}: {note}")
    return _labelled(chunks, training, name)


def validation_data(
    pair: Any, training: Dataset, progress: Progress, name: str = "validation"
) -> Dataset | None:
    """`pair` is (X, y), or for one-class X alone."""
    if pair is None:
        return None
    from robust_svm_cli.columns.memory import prediction_data

    if training.targets is None:
        return prediction_data(pair[0] if isinstance(pair, tuple) else pair, training.schema)
    if not isinstance(pair, tuple) or len(pair) != 2:
        raise InputError(f"{name} must be a tuple (X, y).")
    data, y = prediction_data(pair[0], training.schema), np.ravel(pair[1])
    if len(y) != len(data.row_numbers):
        raise InputError(f"In {name}, X has {counted(len(data.row_numbers), 'row')} but y has {len(y):,}.")
    for note in data.notes:
        progress.note(f"In {name}, {note}")
    if training.labels is None:
        return _labelled([replace(data, targets=y.astype(np.float64))], training, name)
    codes = {label: code for code, label in enumerate(training.labels.tolist())}
    targets = np.array([codes.get(label, UNSEEN_LABEL) for label in y.tolist()])
    return _labelled([replace(data, targets=targets)], training, name)


def _labelled(chunks: Sequence[Dataset], training: Dataset, name: str) -> Dataset:
    """The rows whose label the model could predict, as one Dataset."""
    features, targets, rows, weights = (
        _joined([getattr(chunk, part) for chunk in chunks])
        for part in ("features", "targets", "row_numbers", "weights")
    )
    if training.targets is None:
        return Dataset(features, None, rows, training.schema, weights=weights)
    known = targets >= 0 if training.classes else np.isfinite(targets)
    if not known.any():
        raise InputError(f"No row of --{name} has a label that the training data has.")
    weights = None if weights is None else weights[known]
    return Dataset(features[known], targets[known], rows[known], training.schema, training.classes, weights)


def _joined(parts: list[Any]) -> Any:
    return parts[0] if parts[0] is None or len(parts) == 1 else stacked(parts)
