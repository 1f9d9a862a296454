"""Fits large enough for the coarse start and the focused descents, against scikit-learn on the kept rows."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC, NuSVC, NuSVR, OneClassSVM

from robust_svm_cli import RampSVC, RobustOneClassSVM, RobustSVC, RobustSVR
from robust_svm_cli.errors import NoUsableFitError

ROWS = 3501


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(ROWS, 6))
    signal = features[:, 0] + np.sin(2 * features[:, 1]) + 0.2 * rng.normal(size=ROWS)
    return features, signal, (signal > 0) ^ (rng.random(ROWS) < 0.05)


@pytest.mark.parametrize(
    ("kernel", "solver"),
    [("rbf", "auto"), ("rbf", "osqp"), ("rbf", "smo"), ("linear", "auto"), ("poly", "auto")],
)
def test_classification(rows, kernel, solver):
    features, _, labels = rows
    options = {"kernel": kernel} | {"rbf": {"gamma": 0.1}, "linear": {}, "poly": {"gamma": 0.1, "coef0": 1}}[
        kernel
    ]
    model = RobustSVC(nu=0.45, mu=0.05, scale=False, solver=solver, **options).fit(features, labels)
    kept, scores = ~model.outlier_mask_, model.decision_function(features)
    reference = NuSVC(nu=0.45 * ROWS / kept.sum(), tol=1e-5, **options).fit(features[kept], labels[kept])
    np.testing.assert_allclose(scores, reference.decision_function(features), atol=1e-2)
    margins = np.where(labels, scores, -scores)
    assert (~kept).sum() == 175
    assert margins[~kept].max() <= margins[kept].min()


def test_one_class(rows):
    features = rows[0]
    model = RobustOneClassSVM(nu=0.1, mu=0.03, gamma=0.1, scale=False).fit(features)
    kept = ~model.outlier_mask_
    reference = OneClassSVM(nu=0.1 * ROWS / kept.sum(), gamma=0.1, tol=1e-5).fit(features[kept])
    np.testing.assert_allclose(
        model.decision_function(features), reference.decision_function(features), atol=1e-2
    )


def test_regression(rows):
    features, signal, _ = rows
    target = signal + 50 * (np.arange(ROWS) < 100)
    model = RobustSVR(nu=0.4, mu=0.05, gamma=0.1, C=ROWS, scale=False).fit(features, target)
    kept = ~model.outlier_mask_
    reference = NuSVR(nu=0.4 * ROWS / kept.sum(), gamma=0.1, C=1).fit(features[kept], target[kept])
    assert not kept[:100].any()
    np.testing.assert_allclose(model.predict(features), reference.predict(features), atol=1e-2)


def test_ramp_is_the_c_svm_of_its_unflagged_rows(rows):
    features, _, labels = rows
    model = RampSVC(C=1, gamma=0.1, scale=False).fit(features, labels)
    kept = ~model.outlier_mask_
    reference = SVC(gamma=0.1, tol=1e-5).fit(features[kept], labels[kept])
    np.testing.assert_allclose(
        model.decision_function(features), reference.decision_function(features), atol=1e-2
    )


def test_wide_sparse_linear():
    rng = np.random.default_rng(1)
    features = sparse.random_array((2001, 1500), density=0.01, format="csr", rng=rng)
    labels = features @ rng.normal(size=1500) > 0
    model = RobustSVC(kernel="linear", nu=0.5, mu=0.02, scale=False).fit(features, labels)
    kept = ~model.outlier_mask_
    reference = NuSVC(kernel="linear", nu=0.5 * 2001 / kept.sum(), tol=1e-5).fit(features[kept], labels[kept])
    np.testing.assert_allclose(
        model.decision_function(features), reference.decision_function(features), atol=1e-2
    )


def test_memory_and_cores_do_not_change_the_model(rows):
    features, _, labels = rows
    scores = [
        RobustSVC(nu=0.3, mu=0, gamma=0.1, **options).fit(features, labels).decision_function(features)
        for options in ({}, {"n_jobs": 1}, {"memory": 16})
    ]
    assert np.array_equal(scores[0], scores[1])
    np.testing.assert_allclose(scores[0], scores[2], atol=1e-2)


def test_landmarks_approach_the_exact_model_and_avoid_far_rows(rows):
    features, _, labels = rows
    spoiled = features.copy()
    spoiled[:300] *= 1e4
    exact, rough = (
        RobustSVC(nu=0.3, mu=0.1, gamma=0.3, landmarks=n).fit(spoiled, labels) for n in (None, 300)
    )
    assert np.abs(rough.model_.expansion.vectors).max() < 10
    assert rough.score(features, labels) > exact.score(features, labels) - 0.02


def test_one_class_says_when_too_many_rows_are_beyond_the_landmarks():
    features = np.random.default_rng(0).normal(size=(400, 5))
    features[:60] *= 1e4
    with pytest.raises(NoUsableFitError, match="far from every landmark"):
        RobustOneClassSVM(kernel="rbf", landmarks=50, nu=0.02, mu=0.05).fit(features)
    assert (RobustOneClassSVM(landmarks=50, mu=0.2).fit_predict(features)[:60] == -1).all()


def test_a_regression_that_passes_through_its_rows_converges_without_its_matrix():
    X = np.random.default_rng(0).normal(size=(7000, 6))
    y = X[:, 0] * X[:, 1] + X[:, 2]
    model = RobustSVR(kernel="laplace", nu=0.6, mu=0, C=4e6, gamma=0.1, memory=50, tol=0.02)
    model.fit(X[:6000], y[:6000])
    assert model.model_.converged and model.score(X[6000:], y[6000:]) > 0.99
    assert np.abs(model.predict(X[:6000]) - y[:6000]).max() < 0.02
