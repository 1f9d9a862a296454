"""Arrays, sparse matrices and data frames as the features and weights that training takes."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from robust_svm_cli.arrays import Floats, Matrix, is_sparse
from robust_svm_cli.columns import frames
from robust_svm_cli.columns.schema import TEXT, Schema
from robust_svm_cli.errors import InputError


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
