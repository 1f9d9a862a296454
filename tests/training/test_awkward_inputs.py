"""Inputs that SVM tools tend to get wrong: a right answer or a clear message, and never NaN."""

import re

import numpy as np
import pytest
from planted import blobs, flipped, plane
from sklearn.base import clone

from robust_svm_cli import RampSVC, RobustOneClassSVM, RobustSVC, RobustSVR
from robust_svm_cli.errors import InputError, NoUsableFitError, UnsolvableError

GIVEN = {
    "classify": RobustSVC(nu=0.3, mu=0.05, gamma=0.2),
    "ramp": RampSVC(C=1, gamma=0.2),
    "one-class": RobustOneClassSVM(nu=0.1, mu=0.05, gamma=0.2),
    "regress": RobustSVR(nu=0.4, mu=0.05, C=200, gamma=0.2),
}
every_task = pytest.mark.parametrize("task", GIVEN)
every_kernel = pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])


def column(*values):
    return np.array(values, float)[:, None]


def problem(task, rows=100):
    X, y = plane(rows) if task == "regress" else blobs(rows, gap=4)
    return clone(GIVEN[task]), X, y if task == "regress" else flipped(y, 3)


def scores(model, X):
    return model.predict(X) if isinstance(model, RobustSVR) else model.decision_function(X)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("nu", [0.2, 0.3])
@pytest.mark.parametrize("wild", [100, 1e4, 1e12])
def test_one_far_row_on_the_wrong_side_is_dropped(wild, nu, scale):
    X, y = column(*range(-10, 0), *range(1, 11), wild), ["a"] * 10 + ["b"] * 10 + ["a"]
    model = RobustSVC(nu=nu, mu=0.05, kernel="linear", scale=scale).fit(X, y)
    assert np.flatnonzero(model.outlier_mask_).tolist() == [20]
    assert abs(model.intercept_[0] / model.coef_[0, 0]) < 0.5


@pytest.mark.parametrize(
    ("sizes", "given", "limit"), [((9, 1), {"nu": 0.5, "mu": 0}, "0.2"), ((95, 5), {"mu": 0.05}, "0.05")]
)
def test_an_unsolvable_pair_is_refused_with_one_that_works(sizes, given, limit):
    X, y = column(*range(sum(sizes))), np.repeat(["a", "b"], sizes)
    with pytest.raises(UnsolvableError, match=f"'b'.* {limit}\\. ") as refusal:
        RobustSVC(**given).fit(X, y)
    assert refusal.value.exit_status == 2
    nu, mu = map(float, re.search(r"nu=(\S+) mu=(\S+),", str(refusal.value)).groups())
    assert set(RobustSVC(nu=nu, mu=mu).fit(X, y).predict(X)) == {"a", "b"}


def test_classes_that_coincide_collapse_and_leave_no_model():
    model = RobustSVC(nu=0.5, mu=0, kernel="linear")
    with pytest.raises(NoUsableFitError, match=r"f = 0.*overlap.*Try") as failure:
        model.fit(column(0, 0, 1, 1), list("abab"))
    assert failure.value.exit_status == 3
    assert not hasattr(model, "support_")


@every_kernel
@pytest.mark.parametrize(("nu", "mu"), [(0.6, 0.0), (0.4, 0.1)])
def test_nu_at_its_solvable_limit_gives_a_finite_model(nu, mu, kernel):
    X, y = column(*range(20)), np.repeat([0, 1], [14, 6])
    model = RobustSVC(nu=nu, mu=mu, kernel=kernel).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert model.predict(column(3, 18)).tolist() == [0, 1]


def test_columns_of_very_different_size_end_at_once():
    X, y = np.column_stack([np.arange(1, 7), [3e7, 1e7, 4e7, 2e7, 5e7, 1.5e7]]), list("aaabbb")
    assert RobustSVC(kernel="linear").fit(X, y).score(X, y) == 1
    # Unscaled, the kernel values span 14 digits, which dual coefficients can hardly resolve.
    unscaled = RobustSVC(kernel="linear", scale=False).fit(X, y)
    assert unscaled.model_.converged and np.abs(unscaled.decision_function(X)).max() < 10


@every_kernel
def test_a_constant_column_and_too_few_rows_for_folds_are_harmless(kernel):
    X = np.array([[7, 1000], [7, 2000], [7, 8000], [7, 9000]])
    assert RobustSVC(kernel=kernel).fit(X, list("aabb")).predict(X).tolist() == list("aabb")


def test_one_sentinel_row_barely_moves_scaling_gamma_and_accuracy():
    (X, y), test = blobs(300), blobs(1000, seed=1)
    clean = RobustSVC(nu=0.3, mu=0.02).fit(X, y)
    dirty = RobustSVC(nu=0.3, mu=0.02).fit(np.vstack([X[:-1], np.full(3, 999999)]), y)
    assert dirty.model_.scaling.factor == pytest.approx(clean.model_.scaling.factor, rel=0.05)
    assert dirty.score(*test) == pytest.approx(clean.score(*test), abs=0.015)
    widths = [RobustOneClassSVM().fit(rows).gamma_ for rows in (X, np.vstack([X, np.full(3, 999999)]))]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


@every_task
def test_the_order_of_the_rows_does_not_matter(task):
    model, X, y = problem(task)
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = clone(model).fit(X[order], y[order])
    assert scores(shuffled, X) == pytest.approx(scores(model.fit(X, y), X), abs=1e-6)
    assert np.array_equal(shuffled.outlier_mask_, model.outlier_mask_[order])


@pytest.mark.parametrize("task", ["classify", "ramp"])
def test_the_names_of_the_classes_do_not_matter(task):
    model, X, y = problem(task)
    renamed = clone(model).fit(X, np.array(["z", "a"])[y])
    assert -renamed.decision_function(X) == pytest.approx(model.fit(X, y).decision_function(X), abs=1e-6)


@every_kernel
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("second", [[5, 5.1, 5.2, 5.3], [5, 5, 5, 5]])
def test_one_class_rows_on_the_boundary_are_inliers(second, scale, kernel):
    X = np.column_stack([[5] * 4, second])
    assert (RobustOneClassSVM(nu=0.02, mu=0, kernel=kernel, scale=scale).fit_predict(X) == 1).all()


def test_one_class_flags_a_tight_far_cluster_within_its_budget():
    X = np.random.default_rng(0).normal(size=(400, 4))
    X[:20] = 8 + 0.05 * X[:20]
    assert (RobustOneClassSVM(nu=0.1, mu=0.06).fit_predict(X)[:20] == -1).all()


@pytest.mark.parametrize(("factor", "shift"), [(1e5, 0), (1, 1e9), (1e-150, 0), (1e150, 0)])
@pytest.mark.parametrize(
    ("rows", "options"),
    [(80, {"kernel": "linear"}), (80, {"kernel": "laplace"}), (5000, {"gamma": 0.1, "C": 5000, "mu": 0})],
)
def test_the_units_of_the_target_do_not_matter(rows, options, factor, shift):
    X, y = plane(rows)
    model = RobustSVR(**options)
    expected = model.fit(X, y).score(X, y)
    assert expected > 0.98
    assert model.fit(X, y * factor + shift).score(X, y * factor + shift) == pytest.approx(expected, abs=1e-3)


def test_leverage_rows_do_not_turn_the_slope():
    X = np.linspace(-1, 1, 100)[:, None]
    y = 2 * X[:, 0]
    X[:3, 0], y[:3] = [50, 60, 70], [-100, -120, -140]
    model = RobustSVR(mu=0.05, kernel="linear").fit(X, y)
    assert model.coef_[0, 0] == pytest.approx(2, abs=0.05)
    assert model.outlier_mask_[:3].all()


@every_task
def test_integer_weights_act_as_repeated_rows(task):
    model, X, y = problem(task)
    weights = np.random.default_rng(0).integers(4, size=len(y))
    repeated = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert scores(model.fit(X, y, weights), X) == pytest.approx(scores(repeated, X), abs=1e-6)
    assert scores(model, X) != pytest.approx(scores(clone(model).fit(X, y), X), abs=1e-2)


@every_task
def test_zero_weights_do_not_shift_indices(task):
    model, X, y = problem(task)
    weighted = clone(model).fit(X[::-1], y[::-1], np.arange(100) >= 10)
    model.fit(X[::-1][10:], y[::-1][10:])
    assert np.array_equal(weighted.support_, model.support_ + 10)
    assert np.array_equal(weighted.outlier_mask_, np.append([False] * 10, model.outlier_mask_))


@every_task
@pytest.mark.parametrize("factor", [1e-300, 1e-30, 1e30, 1e300])
def test_the_units_of_the_features_do_not_matter(task, factor):
    model, X, y = problem(task)
    expected = scores(model.fit(X, y), X)
    assert scores(model.fit(X * factor, y), X * factor) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("factor", [1e-300, 1e300])
def test_extreme_values_without_scaling_are_refused(factor):
    model, X, y = problem("classify")
    with pytest.raises(InputError, match="scale=False"):
        model.set_params(scale=False).fit(X * factor, y)


@every_kernel
@pytest.mark.parametrize("wild", [1e12, 1e100, -1e300])
@pytest.mark.parametrize("task", ["classify", "ramp", "regress"])
def test_extreme_cells_leave_the_other_rows_their_model(task, wild, kernel):
    model, X, y = problem(task)
    model.set_params(kernel=kernel, gamma=None if kernel == "linear" else 0.2)
    expected = model.fit(X, y).score(X[10:], y[10:])
    X[4], X[5, 0], X[6, 1] = wild, wild, 1e-300
    assert model.fit(X, y).score(X[10:], y[10:]) > expected - 0.05
    assert np.isfinite(scores(model, X)).all()


def test_an_extreme_target_is_dropped():
    model, X, y = problem("regress")
    y[:2] = 1e300, -1e300
    assert model.fit(X, y).outlier_mask_[:2].all()
    assert model.score(X[2:], y[2:]) > 0.9


@every_kernel
def test_duplicated_and_contradictory_rows_go_to_the_majority(kernel):
    X, y = column(*[0] * 30, *[1] * 30), np.repeat([0, 1, 1, 0], [27, 3, 27, 3])
    assert RobustSVC(kernel=kernel).fit(X, y).predict(column(0, 1)).tolist() == [0, 1]


@pytest.mark.parametrize("model", [RobustSVC(), RobustSVC(kernel="linear")], ids=str)
def test_identical_rows_of_two_classes_give_no_model(model):
    with pytest.raises(NoUsableFitError):
        model.fit(np.ones((10, 2)), np.arange(10) % 2)


@pytest.mark.parametrize("estimator", [RobustSVC, RampSVC])
@pytest.mark.parametrize("classes", [2, 4])
def test_one_row_for_each_class(estimator, classes):
    X, y = np.eye(classes), np.arange(classes)
    model = estimator(probability=True).fit(X, y)
    assert np.array_equal(model.predict(X), y)
    assert np.array_equal(model.predict_proba(X).argmax(axis=1), y)


@pytest.mark.parametrize("rows", [1, 2, 20])
def test_a_constant_target_is_predicted(rows):
    X = plane(rows)[0]
    assert RobustSVR().fit(X, np.full(rows, 7.0)).predict(X) == pytest.approx(7, abs=1e-2)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("width", [1, 500])
def test_one_column_and_more_columns_than_rows(width, kernel):
    y = np.arange(230) % 2
    X = np.random.default_rng(0).normal(size=(230, width)) + y[:, None] * (6 if width == 1 else 0.7)
    assert RobustSVC(kernel=kernel).fit(X[:30], y[:30]).score(X[30:], y[30:]) > 0.95
