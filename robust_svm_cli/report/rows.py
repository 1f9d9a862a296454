"""Output that has one line for each row of the data, held as columns by title."""

from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.text import Values
from robust_svm_cli.model.model import Model

type Columns = dict[str, Values]


def spelled(model: Model, predictions: Indices | Floats) -> Values:
    """Labels as the training file had them."""
    if model.classes:
        return np.array(model.classes, object)[predictions.astype(np.intp)]
    is_number = model.settings.kind.target == "number"
    return predictions if is_number else np.where(predictions > 0, "inlier", "outlier")


def id_title(model: Model, reading: ReadOptions) -> str | None:
    """The name given to --id, or else that of the training file's id."""
    return reading.id if reading.id and not reading.id.isdecimal() else model.schema.id


def with_ids(columns: Columns, ids: Values | None, title: str | None) -> Columns:
    """The ids first, under the user's own title unless that is taken."""
    return columns if ids is None else {title if title and title not in columns else "id": ids} | columns


def records(columns: Columns) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
