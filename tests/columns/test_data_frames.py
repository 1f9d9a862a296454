"""Frames from pandas, Polars and Arrow, whose declared types are believed, and the y beside them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from robust_svm_cli import RobustSVC
from robust_svm_cli.columns.memory import prediction_data, training_data
from robust_svm_cli.io.options import ReadOptions

FRAME = pd.DataFrame(
    {
        "shop": pd.Categorical(["s", "n", "s", None]),
        "wait": pd.to_timedelta([1, 2, None, 6], unit="min"),
        "day": pd.to_datetime(["1970-01-02 01:00"] * 4).tz_localize("Europe/Paris"),
        "e": [np.array([1.0, 2]), np.array([3.0, 4]), None, np.array([5.0, 6])],
        "count": pd.array([1, None, 3, 3], "Int64"),
        "on": pd.array([True, False, None, True], "boolean"),
    }
)
EXPECTED = [
    [0, 1, 60, 1, 1, 2, 1, 1],
    [1, 0, 120, 1, 3, 4, 3, 0],
    [0, 1, 120, 1, 3, 4, 3, 1],
    [0, 1, 360, 1, 5, 6, 3, 1],
]
Y = [0, 1, 0, 1]


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pa.table,
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_every_library_gives_the_same_features(convert):
    data = training_data(convert(FRAME), Y, "classify")
    assert data.features.tolist() == EXPECTED and not data.warnings
    assert prediction_data(FRAME, data.schema).features.tolist() == EXPECTED


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table])
def test_declared_integer_categories_are_one_hot(convert):
    data = training_data(convert(pd.DataFrame({"shop": pd.Categorical([10, 20, 10, 30])})), Y, "classify")
    assert data.schema.feature_names == ["shop=10", "shop=20", "shop=30"]
    assert prediction_data(pd.DataFrame({"shop": [20.0]}), data.schema).features.tolist() == [[0, 1, 0]]


def test_a_duration_means_the_same_in_any_unit():
    schema = training_data(FRAME[["wait"]], Y, "classify").schema
    assert prediction_data(pa.table({"wait": pa.array([90], pa.duration("s"))}), schema).features == 90


def test_a_column_that_is_left_out_raises_a_warning():
    X = pd.DataFrame({"x": np.linspace(-1, 1, 40), "id": range(40), "blob": [{"a": 1}] * 40, "none": None})
    with pytest.warns(UserWarning) as caught:
        model = RobustSVC(nu=0.3, mu=0.05, gamma=1).fit(X, X.x > 0)
    assert all(any(repr(name) in str(each.message) for each in caught) for name in ("id", "blob", "none"))
    assert (model.n_features_in_, list(model.feature_names_in_)) == (4, list(X))


def test_an_array_may_hold_declared_categories_or_stand_for_a_frame():
    X = np.array([[1.5, 10], [2.5, 20], [0.5, 10], [3.5, 20]])
    data = training_data(X, Y, "classify", options=ReadOptions(categorical=[1]))
    assert prediction_data(X[:2], data.schema).features.tolist() == [[1.5, 1, 0], [2.5, 0, 1]]
    schema = training_data(pd.DataFrame(X, columns=["x", "id"]), Y, "classify").schema
    assert prediction_data(X[:1], schema).features.tolist() == [[1.5]]


def test_y_may_name_a_column():
    data = training_data(FRAME.assign(kind=Y), "kind", "classify")
    assert (data.features.tolist(), data.labels.tolist(), data.schema.label) == (EXPECTED, [0, 1], "kind")


@pytest.mark.parametrize(
    "y",
    [
        ["a", np.nan, "b", "a"],
        ["a", None, "b", "a"],
        np.array([0, np.nan, 1, 0]),
        pd.Series(["a", pd.NA, "b", "a"], dtype="string"),
        pl.Series(["a", None, "b", "a"]),
    ],
)
def test_a_missing_label_is_named(y):
    with pytest.raises(ValueError, match=r"1 label missing, at the positions 1 "):
        training_data(FRAME, y, "classify")


def test_x_and_y_must_line_up():
    y = pd.Series(Y)
    with pytest.raises(ValueError, match=r"different order.*y\.loc\[X\.index\]"):
        training_data(FRAME[::-1], y, "classify")
    with pytest.raises(ValueError, match="X has 4 rows but y has 3"):
        training_data(FRAME, y[:3], "classify")
    assert training_data(FRAME.set_axis([2, 4, 6, 8]), y, "classify").targets.tolist() == Y


@pytest.mark.parametrize(
    ("cells", "advice"), [(["oops", 1.5, 2, 3], "Correct"), (["1,100"] * 4, "separator")]
)
def test_advice_works_in_python(cells, advice):
    with pytest.raises(ValueError, match=advice) as caught:
        RobustSVC().fit(pd.DataFrame({"width": cells}), Y)
    assert "--" not in str(caught.value) and "decimal" not in str(caught.value)
