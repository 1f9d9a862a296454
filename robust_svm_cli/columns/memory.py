"""Arrays, sparse matrices and data frames as Datasets. Frames follow the same column rules as files."""

from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Matrix, is_sparse
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.encoders.matrix import Encoding
from robust_svm_cli.columns.matching import match_columns
from robust_svm_cli.columns.profile import profiles_of
from robust_svm_cli.columns.roles import Roles
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.columns.training import fit_features, read_all
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.formats.frame import FrameTable, is_frame
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.tasks import TASKS


def training_data(
    X: Any, y: Any, task: str, sample_weight: Any = None, options: ReadOptions | None = None
) -> Dataset:
    target, notes = TASKS[task].target, list[str]()
    labels, targets = None, None if target == "none" else _vector(y, target)
    if is_frame(X):
        table = FrameTable(X)
        roles = Roles.given(table, options or ReadOptions())
        chunks = read_all(table, roles, "none")
        features, schema = fit_features(table, chunks, roles, profiles_of(table, chunks), notes)
    else:
        features = _matrix(X)
        schema = Schema(features.shape[1])
    rows = np.arange(1, features.shape[0] + 1)
    if targets is not None and len(targets) != len(rows):
        raise InputError(f"X has {len(rows)} rows but y has {len(targets)}.")
    if targets is not None and target == "classes":
        labels, targets = np.unique(targets, return_inverse=True)
    classes = [] if labels is None else list(map(str, labels.tolist()))
    weights = None if sample_weight is None else _weights(sample_weight, len(rows))
    return Dataset(features, targets, rows, schema, classes, weights, notes=notes, labels=labels)


def prediction_data(X: Any, schema: Schema, owner: str = "the model") -> Dataset:
    notes: list[str] = []
    if is_frame(X):
        table = FrameTable(X)
        positions, notes = match_columns(table, schema, Roles())
        encoding = Encoding(table, schema.table_columns, positions)
        features = encoding.transform(table.whole(()))
        notes += encoding.notes()
    elif schema.text_columns:
        raise InputError(f"X must be a data frame, since {owner} was trained on text columns.")
    elif (width := (features := _matrix(X)).shape[1]) != schema.width:
        raise InputError(
            f"X has {width} features, but {owner} is expecting {schema.width} features as input."
        )
    return Dataset(features, None, np.arange(1, features.shape[0] + 1), schema, notes=notes)


# scikit-learn's checks cost a tenth of a small fit and a second to import, so input that is ready skips them.
def _is_ready(array: Any, dimensions: int, kinds: str) -> bool:
    if type(array) is not np.ndarray or array.ndim != dimensions or array.dtype.kind not in kinds:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(array.size and np.isfinite(array.sum()))


def _matrix(X: Any) -> Matrix:
    if _is_ready(X, 2, "f"):
        return np.ascontiguousarray(X, np.float64)
    from scipy.sparse import csr_array
    from sklearn.utils import check_array

    features = check_array(X, accept_sparse="csr", dtype=np.float64, order="C", input_name="X")
    if is_sparse(features):
        features = csr_array(features, copy=not features.has_canonical_format)
        features.sum_duplicates()
    return features


def _vector(y: Any, target: str) -> np.ndarray:
    if not _is_ready(y, 1, "biu" if target == "classes" else "f"):
        from sklearn.utils import assert_all_finite, column_or_1d, multiclass

        y = column_or_1d(y, dtype=None if target == "classes" else np.float64, warn=True)
        assert_all_finite(y, input_name="y")
        if target == "classes":
            multiclass.check_classification_targets(y)
    return y if target == "classes" else np.ascontiguousarray(y, np.float64)


def _weights(sample_weight: Any, rows: int) -> Floats:
    from sklearn.utils import check_array

    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {rows} rows.")
    if weights.min() < 0:
        raise InputError(f"Weights cannot be negative, and that of row {weights.argmin()} is.")
    return weights
