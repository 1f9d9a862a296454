"""Missing cells, sentinels and absurd cells, alike in tables, arrays and sparse data."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from robust_svm_cli import RobustSVC, load_model
from robust_svm_cli.arrays import to_dense
from robust_svm_cli.columns.memory import prediction_data, training_data
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions

ROWS = 400
FIXED = {"nu": 0.3, "mu": 0.05, "gamma": 0.2}
CONTAINERS = [np.array, sparse.csr_array, lambda X: pd.DataFrame(X).add_prefix("x")]


def sample(seed=0):
    X = np.random.default_rng(seed).normal(size=(ROWS, 3))
    return X, (X[:, 0] + 0.3 * X[:, 1] > 0).astype(int)


def sentinels_in(column, y=None, task="classify", **arguments):
    X, labels = sample()
    X[:, 2] = column
    data = training_data(X, labels if y is None else y, task, **arguments)
    return [value for _, value in data.schema.gaps.sentinels]


def with_code(values, code, count=60):
    return np.concatenate([np.full(count, code), np.resize(values, ROWS - count)])


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("code", [np.nan, 999, -999, -1e6, np.float32(-999.9)])
def test_an_unknown_number_becomes_the_median_and_an_indicator(container, code):
    X, y = sample()
    unknown = np.arange(ROWS) % 4 == 0
    X[unknown, 1] = code
    given = container(X)
    data = training_data(given, y, "classify")
    expected = np.column_stack([X, unknown])
    expected[unknown, 1] = np.median(X[~unknown, 1])
    np.testing.assert_allclose(to_dense(data.features), expected)
    assert sparse.issparse(data.features) == sparse.issparse(given)
    assert (data.schema.sources.tolist(), data.schema.unscaled.tolist()) == ([0, 1, 2, 1], [0, 0, 0, 1])
    assert data.schema.describe(data.features[:2], 1) == ["missing", f"{X[1, 1]:.10g}"]
    assert len(data.warnings) == (not np.isnan(code))
    again = prediction_data(given, data.schema)
    assert again.strange is None and (to_dense(again.features) == to_dense(data.features)).all()
    np.testing.assert_array_equal(given.toarray() if sparse.issparse(given) else given, X)


@pytest.mark.parametrize(
    ("values", "code", "count"),
    [
        (np.arange(18, 90), 999, 60),
        (np.arange(1, 6), 99, 6),
        (np.arange(1, 6), -9, 60),
        (np.arange(0, 28), 999, 380),
        (np.arange(100) * 1000, -999, 60),
        ([0] * 20 + [5.5] + [0] * 20 + [9.5], 1e6, 45),
        ([1e12, *np.linspace(0, 9, 399)], 999, 100),
    ],
)
def test_a_sentinel_is_found(values, code, count):
    assert sentinels_in(with_code(values, code, count)) == [code]


@pytest.mark.parametrize(
    ("values", "code", "count"),
    [
        (np.arange(18, 90), 99, 60),  # the oldest
        (np.arange(1, 6), 9, 60),
        (np.arange(5000, 5100), 0, 300),  # zero-inflated
        (np.arange(10), 2500, 60),  # a limit
        (np.arange(10), 1000, 60),
        ([0, 10, 100, 1000, 10_000], 100_000, 60),  # doses
        (np.arange(0, 40_000, 100), 99_999, 60),
        ([0], 999, 60),  # a flag
        (np.arange(10), 999, 2),
    ],
)
def test_a_real_value_is_no_sentinel(values, code, count):
    assert sentinels_in(with_code(values, code, count)) == []


def test_a_kept_column_and_an_anomaly_keep_their_values():
    column = with_code(np.arange(10), 999, 20)
    assert sentinels_in(column) == [999]
    assert sentinels_in(column, options=ReadOptions(keep=2)) == []
    assert sentinels_in(column, task="one-class") == []


def test_a_class_that_a_code_marks_can_still_be_told_by_it():
    X, _ = sample()
    X[:20] = 999
    data = training_data(X, (X[:, 0] == 999).astype(int), "classify")
    assert (data.features[:, -1] == data.targets).all()


def test_unscaled_data_is_taken_as_it_stands():
    X, y = sample()
    X[:100, 0] = 999
    data = training_data(X, y, "classify", scale=False)
    assert data.features is X and not data.notes
    assert (prediction_data(X * 1e9, data.schema).features == X * 1e9).all()


@pytest.mark.parametrize("container", CONTAINERS)
def test_an_absurd_cell_is_unknown_and_named(container):
    X, y = sample()
    schema = training_data(container(X), y, "classify").schema
    new = prediction_data(container(np.array([[1, 1, 999], [200, -200, 1], [1, -1e300, 1.0]])), schema)
    medians = np.median(X, axis=0)
    np.testing.assert_allclose(
        to_dense(new.features), [[1, 1, medians[2]], [200, -200, 1], [1, medians[1], 1]]
    )
    names = schema.column_names
    assert names[2] in new.strange[0] and new.strange[1] == "" and names[1] in new.strange[2]
    assert any(names[2] in note and "999, in row 1;" in note for note in new.notes)


def test_libsvm_files_have_sentinels_and_absurd_cells(reader):
    lines = [f"{row % 2} 1:{999 if row % 3 == 0 else row % 7 + 1} 2:{row}" for row in range(60)]
    data = reader.train(" / ".join([*lines, "1 3:1"]))
    assert data.schema.feature_names[-1] == "feature 1 is missing" and data.features.max() == 59
    new = reader.predict(data, "1 1:999 / 0 1:2 3:99999999999999999999999999999999999")
    assert new.features.toarray().tolist() == [[4, 0, 0, 1], [2, 0, 0, 0]]
    assert new.strange[0] == "" and "feature 3" in new.strange[1]
    assert prediction_data(np.array([[2, 0, np.nan]]), data.schema).features.tolist() == [[2, 0, 0, 0]]


def test_the_user_names_what_is_missing(reader):
    content = "sugar,births,zone,label / 0,0,n,0 / 5,-1,unknown,-1 / 7,4,s,0 / unknown,2,s,-1 / 1,1,s,unknown"
    data = reader.train(content, missing=("sugar=0", "-1", "Unknown"))
    assert data.classes == ["-1", "0"]
    assert data.features.tolist() == [[6, 0, 1, 0], [5, 2, 0, 1], [7, 4, 0, 1], [6, 2, 0, 1]]
    assert reader.predict(data, "Births,Sugar,zone / -1.0,0,unknown").features.tolist() == [[6, 2, 0, 1]]
    assert "Did you mean 'sugar'" in reader.refusal(content, missing=("suger=0",))


@pytest.mark.parametrize("container", CONTAINERS)
def test_python_names_what_is_missing(container):
    X = container(np.array([[1.0, 2], [-1, 4], [3, -1]]))
    data = training_data(X, None, "one-class", options=ReadOptions(missing=-1))
    for features in data.features, prediction_data(X, data.schema).features:
        assert to_dense(features).tolist() == [[1, 2], [2, 4], [3, 3]]


def test_zero_cannot_be_missing_in_sparse_data():
    with pytest.raises(InputError, match="0 cannot be missing"):
        training_data(sparse.eye(3), None, "one-class", options=ReadOptions(missing=0))


def test_blank_categories_are_a_category(reader):
    data = reader.train(" / ".join(["deck,label", *["A,a", "B,b", ",a", "NA,b", "Cabin,a"] * 3]))
    assert data.schema.feature_names == ["deck=A", "deck=B", "deck=Cabin", "deck is missing"]
    assert data.schema.describe(data.features[:4], 0) == ["A", "B", "missing", "missing"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_saved_model_learns_from_blanks_and_survives_sentinels(tmp_path):
    (X, y), (new, truth) = sample(), sample(1)
    X[::4, 0], new[::10, 2] = 999, 999
    RobustSVC(**FIXED).fit(X, y).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert model.score(new, truth) > 0.93 and model.score(new[::10], truth[::10]) > 0.9
    X[:, 0] = new[:, 2] = 0
    X[y == 1, 2], new[truth == 1, 2] = np.nan, np.nan
    assert RobustSVC(**FIXED).fit(X, y).score(new, truth) > 0.95
