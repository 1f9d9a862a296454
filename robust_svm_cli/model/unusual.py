"""What makes each row to predict unlike the training rows, in words."""

import numpy as np

from robust_svm_cli.arrays import Indices, Mask, to_dense
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.io.issues import listed
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import spans

_NAMED = 3  # columns


def reasons(model: Model, data: Dataset, flagged: Mask) -> np.ndarray:
    """Empty for an ordinary row. `flagged` are a one-class model's outliers."""
    texts = np.full(len(flagged), "", object)
    if model.settings.kind.target == "number" and model.baseline:
        outside = _are_outside(model, data)
        for row in np.flatnonzero(outside.any(axis=1)):
            texts[row] = (
                f"outside the training range in {_names(model, model.baseline.numbers[outside[row]])}"
            )
    rows, sources = np.flatnonzero(flagged), model.scaling.sources
    for span in spans(len(rows), 2**20 // len(sources)):
        # As the kernel sees them, where a broken relation between columns is a feature too.
        scaled = to_dense(model.scaling.apply(data.features, rows[span]))
        distances = np.abs(scaled - (0 if model.feature_means is None else model.feature_means))
        for row, own in zip(rows[span], distances, strict=True):
            far = np.flatnonzero(2 * own >= own.max())
            texts[row] = f"unusual in {_names(model, sources[far[np.argsort(-own[far], kind='stable')]])}"
    return texts if data.strange is None else np.where(data.strange != "", data.strange, texts)


def rows_outside(model: Model, data: Dataset) -> list[int]:
    """The numbers of the rows with a value outside its column's training range."""
    return data.row_numbers[_are_outside(model, data).any(axis=1)].tolist()


def _are_outside(model: Model, data: Dataset) -> Mask:
    """Rows by the baseline's numbers."""
    assert model.baseline
    return model.baseline.are_outside(to_dense(data.features[:, model.baseline.numbers]))


def _names(model: Model, features: Indices) -> str:
    return listed(list(dict.fromkeys(map(model.schema.source_name, features.tolist()))), _NAMED)
