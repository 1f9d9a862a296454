"""Arrays, sparse matrices and data frames as the Dataset that training takes, or the rows to predict."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from robust_svm_cli.arrays import Floats, Matrix, is_sparse
from robust_svm_cli.columns import frames
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.schema import TEXT, Schema
from robust_svm_cli.errors import InputError
from robust_svm_cli.settings import Settings


def training_data(
    X: Any, y: Any, settings: Settings, sample_weight: Any, class_weight: Any
) -> tuple[Dataset, np.ndarray]:
    """Also gives the classes as y has them."""
    targets, classes = None, np.empty(0)
    if settings.kind.target == "classes":
        classes, targets = np.unique(_labels(y), return_inverse=True)
    elif settings.kind.target == "number":
        assert_all_finite(targets := column_or_1d(y, dtype=np.float64, warn=True), input_name="y")
    notes: list[str] = []
    features, schema = training_features(X, notes)
    rows = features.shape[0]
    if targets is not None and len(targets) != rows:
        raise InputError(f"X has {rows} rows but y has {len(targets)}.")
    weights = checked_weights(sample_weight, rows)
    if isinstance(class_weight, dict):
        factors = compute_class_weight(class_weight, classes=classes, y=classes)
        if not (factors >= 0).all():
            raise InputError(f"class_weight cannot be negative, as in {class_weight}.")
        weights = factors[targets] * (1.0 if weights is None else weights)
    names = [str(label) for label in classes.tolist()]
    return Dataset(features, targets, np.arange(1, rows + 1), schema, names, weights, notes=notes), classes


def _labels(y: Any) -> np.ndarray:
    # scikit-learn's checks cost a tenth of a small fit, and a vector of integers passes them all.
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu":
        return y
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels


def training_features(X: Any, notes: list[str]) -> tuple[Matrix, Schema]:
    if frames.is_frame(X):
        return frames.fit_frame(X, notes)
    features = _matrix(X)
    return features, Schema.for_array(features.shape[1])


def prediction_features(X: Any, schema: Schema, notes: list[str], estimator: str) -> Matrix:
    if frames.is_frame(X):
        return frames.transform_frame(X, schema, notes)
    if any(column.kind == TEXT for column in schema.columns):
        raise InputError(f"This {estimator} was trained on text columns, so X must be a data frame.")
    features = _matrix(X)
    if features.shape[1] != schema.width:
        raise InputError(
            f"X has {features.shape[1]} features, but {estimator} is expecting {schema.width} features "
            "as input."
        )
    return features


def checked_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {rows} rows.")
    if weights.min() < 0:
        raise InputError(f"Weights cannot be negative, and that of row {weights.argmin()} is.")
    return weights


def _matrix(X: Any) -> Matrix:
    # check_array is slow beside a small fit, so an array that is ready passes it by.
    ready = type(X) is np.ndarray and X.ndim == 2 and X.dtype == np.float64 and X.size
    with np.errstate(over="ignore", invalid="ignore"):
        if ready and np.isfinite(X.sum()):
            return np.ascontiguousarray(X)
    features = check_array(X, accept_sparse="csr", dtype=np.float64, order="C", input_name="X")
    if is_sparse(features):
        features = sparse.csr_array(features, copy=not features.has_canonical_format)
        features.sum_duplicates()
    return features
