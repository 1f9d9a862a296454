"""`explain` against numerical integration, permutation importance and planted columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import blobs, plane
from scipy import sparse
from sklearn.inspection import permutation_importance

from robust_svm_cli import RobustOneClassSVM, RobustSVC, RobustSVR
from robust_svm_cli.api.explain import explain
from robust_svm_cli.errors import InputError

KERNELS = {
    "rbf": {"gamma": 0.3},
    "landmarks": {"gamma": 0.3, "landmarks": 40},
    "linear": {"kernel": "linear"},
    "poly": {"kernel": "poly", "gamma": 0.3},
}
every_kernel = pytest.mark.parametrize("kernel", KERNELS.values(), ids=list(KERNELS))
FIXED = {"nu": 0.3, "mu": 0.05}


def effects_of(model, X):
    """Rows by columns."""
    names, width = model.model_.schema.column_names, X.shape[1]
    effects = np.zeros(X.shape)
    for row, reason in zip(effects, explain(model, X, top=width).reasons, strict=True):
        for rank in range(1, width + 1):
            if reason[f"column_{rank}"] is not None:
                row[names.index(reason[f"column_{rank}"])] = reason[f"effect_{rank}"]
    return effects


def integrated_gradients(function, row, average):
    nodes, weights = np.polynomial.legendre.leggauss(60)
    line = average + np.outer((nodes + 1) / 2, row - average)
    slopes = [(function(line + step) - function(line - step)) / 2e-5 for step in 1e-5 * np.eye(len(row))]
    return (row - average) * (np.array(slopes) @ weights / 2)


def average_row(model):
    return model.model_.feature_means + model.model_.scaling.center


@every_kernel
@pytest.mark.parametrize("task", ["classify", "one-class", "regress"])
def test_effects_are_the_integrated_gradients(task, kernel):
    X, y = plane(100) if task == "regress" else blobs(100)
    X += 3
    kind = {"classify": RobustSVC, "one-class": RobustOneClassSVM, "regress": RobustSVR}[task]
    model = kind(scale=False, **FIXED, **kernel, **({"C": 100} if task == "regress" else {})).fit(X, y)
    rows = np.vstack([X[:3], X[3] + [0, 12, 0]])
    function = model.predict if task == "regress" else model.decision_function
    expected = np.array([integrated_gradients(function, row, average_row(model)) for row in rows])
    if task != "regress":
        expected *= np.sign(function(rows))[:, None]
    assert effects_of(model, rows) == pytest.approx(expected, rel=1e-3, abs=1e-4 * np.abs(expected).max())


@every_kernel
def test_with_many_classes_effects_are_against_the_runner_up(kernel):
    X, y = blobs(160, classes=4)
    model = RobustSVC(scale=False, **FIXED, **kernel).fit(X, y)
    rows, plain = X[:8], model.model_
    reasons, pairs = explain(model, rows).reasons, [(a, b) for a in range(4) for b in range(a + 1, 4)]
    order = np.argsort(-model.decision_function(rows))[:, :2].tolist()
    assert [[int(each["prediction"]), int(each["runner_up"])] for each in reasons] == order
    for row, effects, (winner, rival) in zip(rows, effects_of(model, rows), order, strict=True):
        machine = pairs.index((min(winner, rival), max(winner, rival)))
        lead = integrated_gradients(
            lambda at, k=machine: next(plain.decisions(at))[:, k], row, average_row(model)
        )
        assert effects == pytest.approx(np.sign(winner - rival) * lead, rel=1e-3, abs=1e-4)


@every_kernel
def test_the_ranking_without_data_is_that_of_permutation_importance(kernel):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4)) * [1e3, 1, 1e-3, 50]
    y = X / X.std(axis=0) @ [0.7, 0, 4, 2] + 0.2 * rng.normal(size=400)
    model = RobustSVR(C=400, **FIXED, **{**kernel, **({"gamma": 0.05} if "gamma" in kernel else {})}).fit(
        X, y
    )
    shuffled = permutation_importance(model, X, y, n_repeats=2, random_state=0).importances_mean
    expected = [f"feature {at + 1}" for at in np.argsort(-shuffled)]
    assert [each.column for each in explain(model).columns] == expected
    assert [each.column for each in explain(model, X).columns] == expected


def test_columns_that_matter_only_together_are_found():
    X = np.random.default_rng(0).uniform(-1, 1, size=(400, 5))
    ranked = explain(RobustSVC(gamma=0.2, **FIXED).fit(X, X[:, 1] * X[:, 3] > 0)).columns
    assert {each.column for each in ranked[:2]} == {"feature 2", "feature 4"}
    assert ranked[1].importance > 2 * ranked[2].importance


@pytest.mark.parametrize("scale", [True, False])
def test_a_linear_model_knows_the_spread_of_each_column_and_category(scale):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": 5 * rng.normal(size=400),
            "colour": rng.choice(["red", "blue", "pink"], 400, p=[0.7, 0.2, 0.1]),
        }
    )
    parts = {"size": 0.1 * X["size"], "colour": X.colour.map({"red": 0.0, "blue": 2.0, "pink": -1.0})}
    model = RobustSVR(kernel="linear", nu=0.5, mu=0, C=4000, scale=scale).fit(X, sum(parts.values()))
    expected = {name: part.std() for name, part in parts.items()}
    for result in (explain(model), explain(model, X)):
        assert {each.column: each.importance for each in result.columns} == pytest.approx(expected, rel=0.05)
    first = explain(model, X[X.colour == "blue"]).reasons[0]
    assert (first["column_1"], first["value_1"]) == ("colour", "blue")
    assert first["effect_1"] == pytest.approx(2 - parts["colour"].mean(), rel=0.05)


def test_a_text_or_a_date_is_one_column_and_a_text_names_its_deciding_word():
    rng, filler = np.random.default_rng(0), ["the", "food", "was", "night", "table", "place", "very", "we"]
    good, days = rng.random(200) < 0.5, np.datetime64("2020-01-01") + rng.integers(0, 900, 200)
    reviews = [" ".join([*rng.choice(filler, 7), "great" if each else "awful"]) for each in good]
    X = pd.DataFrame({"day": days, "review": reviews})
    model = RobustSVC(gamma=0.1, **FIXED).fit(X, good)
    assert [each.column for each in explain(model).columns] == ["review", "day"]
    words = explain(model, X).to_frame().value_1
    assert set(words[good]) <= {"has great", "lacks awful"} and set(words[~good]) <= {
        "has awful",
        "lacks great",
    }


@every_kernel
def test_sparse_rows_get_the_same_effects(kernel):
    X, y = blobs(100, width=6)
    X[np.abs(X) < 1] = 0
    dense, stored = (RobustSVC(tol=1e-6, **FIXED, **kernel).fit(rows, y) for rows in (X, sparse.csr_array(X)))
    assert effects_of(stored, sparse.csr_array(X[:20])) == pytest.approx(effects_of(stored, X[:20]), abs=1e-4)
    assert effects_of(dense, sparse.csr_array(X[:20])) == pytest.approx(effects_of(dense, X[:20]), abs=1e-4)


def test_the_reason_for_an_outlier_is_its_wild_column():
    X = np.random.default_rng(0).normal(size=(300, 5))
    rows = X[:5] + np.diag([20, -30, 300, 1e12, 1e300])
    with pytest.warns(UserWarning, match="far beyond"):
        reasons = explain(RobustOneClassSVM().fit(X), rows).reasons
    assert [(each["prediction"], each["column_1"]) for each in reasons] == [
        ("outlier", f"feature {at + 1}") for at in range(5)
    ]


def test_a_wild_row_does_not_decide_the_ranking():
    X, y = plane(200)
    model = RobustSVR(kernel="linear", C=200, scale=False, **FIXED).fit(X, y)
    X[0, 0] = 1e4
    assert explain(model, X).columns[0].column == "feature 3"


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[1] / "format_1").glob("*.joblib")), ids=lambda path: path.stem
)
def test_a_model_of_format_1_is_ranked(path):
    assert sum(each.share for each in explain(path).columns) == pytest.approx(1)


@pytest.mark.filterwarnings("ignore:This model does no better")
def test_a_constant_model_relies_on_nothing():
    X, _ = plane(80)
    model = RobustSVR().fit(X, np.ones(80))
    for result in (explain(model), explain(model, X)):
        assert [each.importance for each in result.columns] == pytest.approx([0, 0, 0], abs=1e-5)


def test_the_result_is_a_frame_a_figure_and_text():
    X, y = blobs(100)
    model = RobustSVC(gamma=0.3, **FIXED).fit(pd.DataFrame(X, columns=["$a$", "b", "c"]), y)
    result = explain(model, top=2)
    assert result.to_frame().column[0] == "$a$"
    assert result.plot().axes[0].get_yticklabels()[0].get_text() == r"\$a\$"
    assert "(1 more)" in repr(result)
    assert explain(model, X, n_jobs=1).to_dict() == explain(model, X).to_dict()


def test_bad_arguments_are_refused_in_python_terms():
    with pytest.raises(InputError, match="fitted"):
        explain(RobustSVC())
    with pytest.raises(InputError, match=r"^top must be"):
        explain(RobustSVC(gamma=0.3, **FIXED).fit(*blobs()), top=0)


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_importance_follows_the_unit_of_the_target(unit):
    X, y = plane(80)
    model = RobustSVR(gamma=0.3, C=100, **FIXED)
    usual, scaled = (explain(model.fit(X, y * each), X).ranking()["importance"] for each in (1, unit))
    np.testing.assert_allclose(np.array(scaled) / unit, usual, rtol=0.01)
