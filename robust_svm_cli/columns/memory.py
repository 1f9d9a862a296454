"""Arrays, sparse matrices and data frames as Datasets. Frames follow the same column rules as files."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse
from robust_svm_cli.columns.cells import blanked, blanked_numbers, missing_codes
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.encoders.findings import Findings
from robust_svm_cli.columns.prediction import Reader, finished, with_notes
from robust_svm_cli.columns.profile import Profile
from robust_svm_cli.columns.roles.given import Roles, missing_words
from robust_svm_cli.columns.roles.ids import group_codes
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.columns.training import dataset_of, read_all, with_gaps_filled
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.formats.frame import FrameTable, is_frame, texts_of
from robust_svm_cli.io.issues import counted, some_of
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.tasks import TASKS

_NO_OPTIONS = ReadOptions()


def training_data(
    X: Any,
    y: Any,
    task: str,
    sample_weight: Any = None,
    options: ReadOptions = _NO_OPTIONS,
    *,
    scale: bool = True,
    groups: Any = None,
    times: Any = None,
) -> Dataset:
    """`y` may be the name of a column of X. Every row of X is a row of the Dataset."""
    target, table = TASKS[task].target, None
    beside = {
        "y": None if target == "none" else y,
        "sample_weight": sample_weight,
        "groups": groups,
        "times": times,
    }
    for name, values in beside.items():
        _check_order(X, values, name)
    if is_frame(X) or not (
        options == _NO_OPTIONS or _is_sparse(X) or (_names_no_column(options) and _is_numeric(X))
    ):
        table = _table(X)
        roles = Roles.given(table, replace(options, target=y) if isinstance(y, str) else options)
        y = y if roles.label is None else table.column(roles.label)
        missing = missing_words(table, options)
        (chunk,) = read_all(table, roles, "none")
        size = len(chunk.rows)
    else:
        raw = _matrix(X)
        size = raw.shape[0]
    labels, targets = None, None if target == "none" else _checked_length(_vector(y, target), size, "y")
    if targets is not None and target == "classes":
        labels, targets = np.unique(targets, return_inverse=True)
    if table is not None:
        data = dataset_of(table, [blanked(table, chunk, missing, None)], roles, missing, targets, scale)
    else:
        schema = Schema(raw.shape[1], missing=_missing_everywhere(options))
        data = Dataset(_blanked(raw, schema), targets, np.arange(1, size + 1), schema)
        data = with_gaps_filled(data, scale, set(), Findings())
    return replace(
        data,
        labels=labels,
        origin=table,
        classes=[] if labels is None else list(map(str, labels.tolist())),
        weights=data.weights if sample_weight is None else _weights(sample_weight, size),
        groups=data.groups if groups is None else _groups(groups, size),
        times=data.times if times is None else _times(times, size),
    )


def prediction_data(
    X: Any, schema: Schema, owner: str = "the model", task: str = "classify", date_order: str | None = None
) -> Dataset:
    is_plain = not (schema.text_columns or schema.missing) and schema.input_count == schema.own_width
    if schema.text_columns and not is_frame(X) and (_is_sparse(X) or (schema.named and _is_numeric(X))):
        raise InputError(f"X must be a data frame, since {owner} was trained on columns other than numbers.")
    if is_frame(X) or not (is_plain or _is_sparse(X)):
        reader = Reader(_table(X), ReadOptions(date_order=date_order), schema, "none", [])
        pieces = [(chunk.rows, raw) for chunk, raw in reader.chunks(sys.maxsize)]
        if not pieces:
            raise InputError("X has no rows.")
        (rows, raw), notes, findings = pieces[0], reader.notes, reader.findings
    else:
        raw, notes, findings = _blanked(_matrix(X), schema), [], Findings()
        if (width := raw.shape[1]) != schema.own_width:
            raise InputError(
                f"X has {width} features, but {owner} is expecting {schema.own_width} features as input."
            )
        findings.begin(rows := np.arange(1, raw.shape[0] + 1))
    return with_notes(finished(raw, rows, schema, findings), notes, findings, TASKS[task].target == "none")


def _is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def _is_numeric(X: Any) -> bool:
    return np.asarray(X).dtype.kind in "biuf"


def _table(X: Any) -> FrameTable:
    if not is_frame(X) and (X := np.asarray(_unmasked(X))).ndim != 2:
        raise InputError(f"X must have rows and columns, and has the shape {X.shape}. Reshape your data.")
    return FrameTable(X)


def _matrix(X: Any) -> Matrix:
    # scikit-learn's checks cost a tenth of a small fit and a second to import, so a plain array skips them.
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return np.ascontiguousarray(X, np.float64)
    from scipy.sparse import csr_array
    from sklearn.utils import check_array

    features = check_array(
        _unmasked(X), "csr", dtype=np.float64, order="C", ensure_all_finite="allow-nan", input_name="X"
    )
    if is_sparse(features):
        features = csr_array(features, copy=not features.has_canonical_format)
        features.sum_duplicates()
    return features


def _unmasked(X: Any) -> Any:
    return np.ma.filled(X.astype(np.float64), np.nan) if isinstance(X, np.ma.MaskedArray) else X


def _is_finite(array: np.ndarray) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return array.dtype.kind != "f" or bool(np.isfinite(array.sum()))


def _names_no_column(options: ReadOptions) -> bool:
    return replace(options, missing=()) == _NO_OPTIONS and not any(
        "=" in str(word) for word in options.missing
    )


def _missing_everywhere(options: ReadOptions) -> dict[str, tuple[str, ...]]:
    words = tuple(map(str, options.missing))
    if not _names_no_column(options):
        raise InputError("A sparse matrix has no columns to name. Pass a data frame or a dense array.")
    return {"": words} if words else {}


def _blanked(raw: Matrix, schema: Schema) -> Matrix:
    if not (words := schema.missing.get("")):
        return raw
    if not is_sparse(raw):
        return blanked_numbers(raw, missing_codes(words))
    return type(raw)(
        (blanked_numbers(raw.data, missing_codes(words), sparse=True), raw.indices, raw.indptr), raw.shape
    )


def _vector(y: Any, target: str) -> np.ndarray:
    kinds = "biu" if target == "classes" else "iuf"
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in kinds and _is_finite(y)):
        from sklearn.utils import assert_all_finite, column_or_1d, multiclass

        _refuse_missing(y)
        y = column_or_1d(y, dtype=None if target == "classes" else np.float64, warn=True)
        assert_all_finite(y, input_name="y")
        if target == "classes":
            multiclass.check_classification_targets(y)
    return y if target == "classes" else np.ascontiguousarray(y, np.float64)


def _refuse_missing(y: Any) -> None:
    """Skipping such rows would shift every index that a fit reports."""
    if test := getattr(y, "isna", None) or getattr(y, "is_null", None):
        is_missing = np.asarray(test())
    else:
        # Among texts, NumPy would turn NaN into the label "nan".
        values = np.asarray(y, object if isinstance(y, list | tuple) else None)
        is_missing = (values != values) | (
            np.equal(values, np.array(None)) if values.dtype == object else False
        )
    if np.ndim(is_missing) and len(rows := np.flatnonzero(is_missing)):
        raise InputError(
            f"y contains NaN or None: {counted(len(rows), 'label')} missing, at the positions "
            f"{some_of(list(map(str, rows.tolist())))} (from 0). Leave those rows out of X and y."
        )


def _check_order(X: Any, values: Any, name: str) -> None:
    """Rows are paired by position, which is wrong if one of two pandas objects was shuffled or sorted."""
    if not (hasattr(X, "iloc") and hasattr(values, "iloc")) or len(X) != len(values):
        return
    if not X.index.equals(values.index) and X.index.isin(values.index).all():
        raise InputError(
            f"X and {name} have the same index in a different order. To pair their rows by the index, pass "
            f"{name}.loc[X.index]; to pair them by position, pass {name}.to_numpy()."
        )


def _checked_length(values: Any, size: int, name: str) -> Any:
    if np.ndim(values) != 1:
        raise InputError(f"{name} has shape {np.shape(values)}, but X has {size} rows.")
    if len(values) != size:
        raise InputError(f"X has {size} rows but {name} has {len(values)}.")
    return values


def _weights(sample_weight: Any, size: int) -> Floats:
    from sklearn.utils import check_array

    given = np.full(size, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (size,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {size} rows.")
    if weights.min() < 0:
        raise InputError(f"Weights cannot be negative, and that of row {weights.argmin()} is.")
    return weights


def _groups(groups: Any, size: int) -> Indices:
    return group_codes(texts_of(_checked_length(groups, size, "groups")))


def _times(times: Any, size: int) -> Floats:
    table = FrameTable(np.asarray(_checked_length(times, size, "times"))[:, None])
    table.name = table.problems.name = "times"
    moments = Profile(table, list(table.chunks(())), 0).times()
    table.problems.raise_if_any()
    return moments
