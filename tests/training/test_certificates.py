"""The proven bounds hold under contamination at k*, and attacks succeed just past it."""

from types import SimpleNamespace

import numpy as np
import pytest
from planted import blobs, plane
from sklearn.metrics.pairwise import pairwise_kernels

from robust_svm_cli import RobustOneClassSVM, RobustSVC, RobustSVR
from robust_svm_cli.api.breakdown import breakdown
from robust_svm_cli.errors import NoUsableFitError, UnsolvableError

KERNELS = {
    "rbf": {"kernel": "rbf", "gamma": 0.3},
    "linear": {"kernel": "linear"},
    "poly": {"kernel": "poly", "gamma": 0.3, "degree": 2, "coef0": 1.0},
}
every_kernel = pytest.mark.parametrize("kernel", KERNELS.values(), ids=list(KERNELS))
SLACK = 1.01  # for the solver's tolerance


def gram(X, kernel):
    return pairwise_kernels(X, metric=kernel["kernel"], filter_params=True, **kernel)


def spoiled(X, y, count, rng):
    """Rows of class 0 replaced: flipped, sent to one far point, scattered, or some of each."""
    X, y, rows = X.copy(), y.copy(), np.flatnonzero(y == 0)[:count]
    kind, distance = rng.integers(4), 10.0 ** rng.integers(1, 7)
    if kind:
        X[rows] = distance * rng.normal(size=(1 if kind == 1 else count, X.shape[1]))
    y[rows] = [1, 0, 0, rng.integers(2, size=count)][kind]
    return X, y


def theorem_a_terms(model):
    """|f|, rho and b, from J = -|f|^2 / 2 and the published g / rho."""
    machine = SimpleNamespace(**model.model_.machines.record(0))
    return np.sqrt(-2 * machine.objective), machine.margin, model.intercept_[0] * machine.margin


@every_kernel
def test_theorem_a_holds_for_generated_contaminations(kernel):
    X, y = blobs(80, gap=5)
    nu, reach, fitted = 0.33, np.sqrt(gram(X, kernel).diagonal().max()), 0
    model = RobustSVC(nu=nu, mu=0.1, scale=False, **kernel)
    certified = model.fit(X, y).certified_rows_
    assert certified == 40 - 8 - 14
    for seed in range(24):
        rng = np.random.default_rng(seed)
        try:
            model.fit(*spoiled(X, y, certified if seed % 2 else rng.integers(1, certified), rng))
        except NoUsableFitError:  # f = 0 is bounded
            continue
        norm, rho, offset = theorem_a_terms(model)
        assert norm <= nu * reach * SLACK, seed
        assert rho * SLACK >= norm**2 / nu, seed
        assert abs(offset) + rho <= reach * norm * SLACK, seed
        fitted += 1
    assert fitted >= 12


@every_kernel
def test_one_flip_past_the_certificate_leaves_no_solution(kernel):
    X, y = blobs(80, gap=8)
    model = RobustSVC(nu=0.33, mu=0.1, **kernel)
    victims = np.flatnonzero(y == 0)[: model.fit(X, y).certified_rows_ + 1]
    y[victims[:-1]] = 1
    assert model.fit(X, y).certified_rows_ == 0
    y[victims[-1]] = 1
    with pytest.raises(UnsolvableError):
        model.fit(X, y)


def test_plain_linear_fit_follows_far_rows_only_past_the_certificate():
    X, y = blobs(80, gap=5)
    model = RobustSVC(nu=0.33, mu=0, kernel="linear", scale=False)
    certified = model.fit(X, y).certified_rows_

    def norm(count, distance):
        moved = X.copy()
        moved[np.flatnonzero(y == 0)[:count]] = [distance, 0, 0]
        return theorem_a_terms(model.fit(moved, y))[0]

    assert norm(certified, 1e6) == pytest.approx(norm(certified, 1e4), rel=1e-2)
    assert norm(certified + 1, 1e6) > 50 * norm(certified + 1, 1e4)


def test_one_class_follows_far_rows_only_past_the_certificate():
    X = np.random.default_rng(0).normal(4, size=(60, 2))
    model = RobustOneClassSVM(nu=0.21, mu=0.1, kernel="linear", scale=False)
    certified = model.fit(X).certified_rows_
    assert certified == 60 - 6 - 13

    def norm(count):
        return np.linalg.norm(model.fit(np.vstack([np.full((count, 2), 1e6), X[count:]])).coef_) / 60

    bound = 0.21 * np.linalg.norm(X, axis=1).max()
    assert norm(certified) <= bound * SLACK
    assert norm(certified + 1) > 1000 * bound


def test_linear_regression_follows_leverage_rows_only_past_the_certificate():
    X, y = plane(60, width=1)
    model = RobustSVR(nu=0.4, mu=0.1, C=60, kernel="linear", scale=False)
    certified = model.fit(X, y).certified_rows_
    assert certified == 6

    def slope(count, size):
        features, targets = X.copy(), y.copy()
        features[:count], targets[:count] = size**2, size**3
        return model.fit(features, targets).coef_[0, 0]

    for size in (1e2, 1e3):
        assert slope(certified, size) ** 2 <= 60 * 0.4 * np.ptp(y)
        assert slope(certified + 1, size) == pytest.approx(size, rel=1e-2)


def test_rbf_regression_stays_bounded_at_the_certificate_and_breaks_by_d_plus_q():
    X, y = plane(60)
    model = RobustSVR(nu=0.41, mu=0.1, C=60, gamma=0.3, scale=False)
    certified = model.fit(X, y).certified_rows_
    assert certified == 13 - 1

    def offset(count):
        return model.fit(X, np.where(np.arange(60) < count, 1e6, y)).intercept_[0]

    assert abs(offset(certified)) <= np.abs(y).max() + 60 * 0.41
    assert offset(6 + 13) > 1e5


@every_kernel
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("nu", "mu"), [(0.3, 0.05), (0.25, 0.125), (0.2, 0.0)])
def test_the_measured_break_of_a_classifier_is_one_row_past_the_certificate(nu, mu, classes, kernel):
    # At 79 rows a pair, (0.25, 0.125) rounds up both ways when a row is imported.
    X, y = blobs(40 * classes - 1, gap=6, classes=classes)
    result = breakdown(X, y, nu=nu, mu=mu, **kernel)
    certified = result.certified_rows
    assert result.broken_at_rows == certified + 1
    assert all(trial.survived_rows >= certified for trial in result.attacks if trial.attack != "scaling")
    if classes == 2 and mu and kernel["kernel"] != "rbf":
        assert {trial.attack: trial.broken_at_rows for trial in result.attacks}[
            "far, worst start"
        ] == certified + 1


@pytest.mark.parametrize("kernel", ["linear", "poly"])
@pytest.mark.parametrize("task", ["one-class", "regress"])
def test_the_measured_break_with_an_unbounded_kernel_is_one_row_past_the_certificate(task, kernel):
    X, y = plane(90)
    result = breakdown(
        X + 4, y, task=task, nu=0.31, mu=0.1, C=90 if task == "regress" else None, **KERNELS[kernel]
    )
    assert result.broken_at_rows == result.certified_rows + 1
