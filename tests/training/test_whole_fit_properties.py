"""What holds for every fit, on seeded mixtures of tasks, kernels, shapes and dirt."""

import numpy as np
import pytest
from planted import blobs, plane
from scipy import sparse
from sklearn.base import clone

from robust_svm_cli import RampSVC, RobustOneClassSVM, RobustSVC, RobustSVR, load_model

SEEDS = range(60)


def drawn_case(seed):
    rng = np.random.default_rng(seed)
    rows, width = int(rng.integers(8, 90)), int(rng.integers(2, 7))
    X, y = blobs(rows, seed=seed, width=width, gap=5, classes=int(rng.integers(2, 5)))
    nu, mu = rng.uniform(0.2, 0.5), rng.choice([0, 0.05, 0.1])
    model = [
        RobustSVC(nu=nu, mu=mu, probability=True),
        RampSVC(C=10 ** rng.uniform(-1, 1), probability=True),
        RobustOneClassSVM(nu=nu, mu=mu),
        RobustSVR(nu=nu, mu=mu, C=rows),
    ][seed % 4]
    if isinstance(model, RobustSVR):
        X, y = plane(rows, seed=seed, width=width)
    kernel = ["rbf", "linear", "poly"][seed % 3]
    model.set_params(kernel=kernel, gamma=None if kernel == "linear" else 0.2)
    X = (X.round() if rng.random() < 0.3 else X) + 4 * isinstance(model, RobustOneClassSVM)
    X *= 10.0 ** rng.integers(-8, 9, width)
    X[rng.random(X.shape) < 0.02] *= 10.0 ** rng.integers(2, 13)
    weights = [None, rng.integers(1, 4, rows), rng.uniform(0.5, 2, rows)][rng.integers(3)]
    return model, X, y, weights


def scores(model, X):
    return model.predict(X) if isinstance(model, RobustSVR) else model.decision_function(X)


@pytest.fixture(scope="module")
def fitted():
    cases = {seed: drawn_case(seed) for seed in SEEDS}
    for model, X, y, weights in cases.values():
        model.fit(X, y, weights)
    return cases


def test_scores_are_finite_and_fits_converge(fitted):
    assert [
        seed for seed, (model, X, _, _) in fitted.items() if not np.isfinite(scores(model, X)).all()
    ] == []
    assert [seed for seed, (model, *_) in fitted.items() if not model.model_.converged] == []


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_further_steps_never_raise_the_objective(fitted):
    """By fits that are cut short, since a saved history leaves out the steps that were solved loosely."""
    falls = 0
    for seed, (model, X, y, weights) in fitted.items():
        fits = [clone(model).set_params(max_iter=steps).fit(X, y, weights) for steps in (1, 2)] + [model]
        objectives = np.array([fit.model_.machines.objective for fit in fits])
        changes = np.diff(objectives, axis=0) / (np.abs(objectives[1:]) + 1e-300)
        assert changes.max() <= 0.01, seed  # starts are compared loosely, so a near tie can go either way
        falls += changes.min() < -0.01
    assert falls >= 5


def test_no_more_is_dropped_than_mu_allows(fitted):
    for seed, (model, _, y, weights) in fitted.items():
        if model.mu_ is not None and weights is None and len(model.model_.machines) == 1:
            assert model.outlier_mask_.sum() == int(model.mu_ * len(y) + 1e-9), seed


def test_the_prediction_has_the_highest_score_and_probability(fitted):
    for seed, (model, X, _, _) in fitted.items():
        if hasattr(model, "classes_"):
            values, chances, predicted = model.decision_function(X), model.predict_proba(X), model.predict(X)
            assert np.array_equal(values > 0 if values.ndim == 1 else values.argmax(axis=1), predicted), seed
            assert np.array_equal(chances.argmax(axis=1), predicted), seed
            assert chances.sum(axis=1) == pytest.approx(1), seed


def test_a_saved_model_gives_the_same_scores(fitted, tmp_path):
    for seed, (model, X, _, _) in fitted.items():
        model.save(tmp_path / "model.joblib")
        assert np.array_equal(scores(load_model(tmp_path / "model.joblib"), X), scores(model, X)), seed


def test_the_number_of_cores_changes_nothing(fitted, threads_on_small_tables):
    for seed, (alone, X, y, weights) in fitted.items():
        model = clone(alone).set_params(n_jobs=2).fit(X, y, weights)
        assert np.array_equal(scores(alone, X), scores(model, X)), seed


def test_sparse_input_gives_the_same_model(fitted):
    for seed, (model, X, y, weights) in fitted.items():
        # A wilder row's score is rounding noise, which can lead the two to different local optima.
        if np.abs(model.model_.scaling.apply(X)).max() > 1e6:
            continue
        from_sparse = clone(model).fit(sparse.coo_matrix(X), y, weights)
        assert np.array_equal(from_sparse.outlier_mask_, model.outlier_mask_), seed
        expected = scores(model, X)
        difference = np.abs(scores(from_sparse, sparse.csc_array(X)) - expected)
        assert np.median(difference) <= 1e-2 * np.median(np.abs(expected)), seed
