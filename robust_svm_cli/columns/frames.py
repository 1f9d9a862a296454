"""Superseded by columns/memory."""

from typing import Any

from robust_svm_cli.columns import memory
from robust_svm_cli.io.formats.frame import is_frame as is_frame


def fit_frame(frame: Any, notes: list[str]) -> Any:
    data = memory.training_data(frame, None, "one-class")
    notes += data.notes
    return data.features, data.schema


def transform_frame(frame: Any, schema: Any, notes: list[str]) -> Any:
    data = memory.prediction_data(frame, schema)
    notes += data.notes
    return data.features
