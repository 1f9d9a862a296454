"""Each task against scikit-learn: on all rows with mu = 0, and on the kept rows with mu > 0."""

import numpy as np
import pytest
from planted import blobs, flipped, plane
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, NuSVC, NuSVR, OneClassSVM

from robust_svm_cli import RampSVC, RobustOneClassSVM, RobustSVC, RobustSVR

KERNELS = {
    "rbf": {"kernel": "rbf", "gamma": 0.2},
    "linear": {"kernel": "linear"},
    "poly": {"kernel": "poly", "gamma": 0.2, "degree": 2, "coef0": 1.0},
}
# With this many rows nu m / 2 is no whole number, where the offset would not be unique.
ROWS, NU = 121, 0.45
EXACT = 1e-9

every_kernel = pytest.mark.parametrize("kernel", KERNELS.values(), ids=list(KERNELS))
every_mu = pytest.mark.parametrize("mu", [0.0, 0.08])
every_tolerance = pytest.mark.parametrize(
    ("options", "error"), [({}, 3e-5), ({"tol": 1e-8}, 1e-5)], ids=["default", "tight"]
)


def noisy_classes(classes=2):
    features, labels = blobs(ROWS, classes=classes)
    return features + 1, flipped(labels, 6)


def assert_worst_are_dropped(model, losses, mu, error):
    dropped = model.outlier_mask_
    assert dropped.sum() == int(mu * ROWS)
    assert losses[dropped].min(initial=np.inf) >= losses[~dropped].max() - error


@every_kernel
@every_mu
@every_tolerance
def test_classifier_is_nusvc_on_the_kept_rows(kernel, mu, options, error):
    X, y = noisy_classes()
    model = RobustSVC(nu=NU, mu=mu, scale=False, **kernel, **options).fit(X, y)
    kept, scores = ~model.outlier_mask_, model.decision_function(X)
    reference = NuSVC(nu=NU / kept.mean(), tol=EXACT, **kernel).fit(X[kept], y[kept])
    assert scores == pytest.approx(reference.decision_function(X), abs=error)
    assert_worst_are_dropped(model, -scores * (2 * y - 1), mu, 1e-9)


@every_kernel
@every_mu
@every_tolerance
def test_one_class_is_oneclasssvm_on_the_kept_rows(kernel, mu, options, error):
    X = np.random.default_rng(0).normal(2, size=(ROWS, 3))
    model = RobustOneClassSVM(nu=0.2, mu=mu, scale=False, **kernel, **options).fit(X)
    kept, scores = ~model.outlier_mask_, model.decision_function(X)
    reference = OneClassSVM(nu=0.2 / kept.mean(), tol=EXACT, **kernel).fit(X[kept])
    # These scores grow with the rows, so the error is a share of rho, as in classification.
    assert scores == pytest.approx(reference.decision_function(X), abs=error * reference.offset_[0])
    assert model.offset_ == pytest.approx(reference.offset_[0], rel=error)
    assert_worst_are_dropped(model, -scores, mu, 1e-9)


@every_kernel
@every_mu
@every_tolerance
def test_regressor_is_nusvr_on_the_kept_rows(kernel, mu, options, error):
    X, y = plane(ROWS)
    y = y / y.std() + 3 * (np.arange(ROWS) < 6)
    model = RobustSVR(nu=NU, mu=mu, C=100, scale=False, **kernel, **options).fit(X, y)
    kept, predicted = ~model.outlier_mask_, model.predict(X)
    reference = NuSVR(nu=NU / kept.mean(), C=100 / ROWS, tol=EXACT, **kernel).fit(X[kept], y[kept])
    assert predicted == pytest.approx(reference.predict(X), abs=error)
    assert_worst_are_dropped(model, np.abs(y - predicted), mu, 1e-9)


@every_kernel
@every_tolerance
def test_hinge_loss_is_svc(kernel, options, error):
    X, y = noisy_classes()
    model = RampSVC(C=0.5, loss="hinge", scale=False, **kernel, **options).fit(X, y)
    reference = SVC(C=0.5, tol=EXACT, **kernel).fit(X, y)
    assert model.decision_function(X) == pytest.approx(reference.decision_function(X), abs=error)
    assert not model.outlier_mask_.any()


@every_kernel
@every_tolerance
def test_ramp_loss_is_svc_without_the_rows_that_it_flags(kernel, options, error):
    X, y = blobs(ROWS, gap=6)
    y = flipped(y, 6)
    model = RampSVC(C=0.5, scale=False, **kernel, **options).fit(X, y)
    kept, scores = ~model.outlier_mask_, model.decision_function(X)
    assert not kept.all()
    assert np.array_equal(kept, scores * (2 * y - 1) >= -1)
    reference = SVC(C=0.5, tol=EXACT, **kernel).fit(X[kept], y[kept])
    assert scores == pytest.approx(reference.decision_function(X), abs=error)


@every_kernel
def test_multiclass_scores_and_attributes_are_those_of_nusvc(kernel):
    X, y = noisy_classes(3)
    model = RobustSVC(nu=0.43, mu=0, scale=False, tol=1e-8, **kernel).fit(X, y)
    reference = NuSVC(nu=0.43, tol=EXACT, **kernel).fit(X, y)
    assert model.decision_function(X) == pytest.approx(reference.decision_function(X), abs=1e-5)
    assert np.array_equal(model.n_support_, reference.n_support_)
    assert_same_attributes(model, reference)


@every_kernel
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (RobustSVC(nu=NU, mu=0), NuSVC(nu=NU)),
        (RampSVC(C=0.5, loss="hinge"), SVC(C=0.5)),
        (RobustOneClassSVM(nu=NU, mu=0), OneClassSVM(nu=NU)),
        (RobustSVR(nu=NU, mu=0, C=ROWS), NuSVR(nu=NU, C=1)),
    ],
    ids=["nu", "hinge", "one-class", "regress"],
)
def test_attributes_follow_scikit_learn(ours, theirs, kernel):
    X, y = noisy_classes()
    y = X[:, 0] + y if isinstance(ours, RobustSVR) else y
    model = type(ours)(**ours.get_params() | kernel | {"scale": False, "tol": 1e-8}).fit(X, y)
    assert_same_attributes(model, type(theirs)(**theirs.get_params() | kernel | {"tol": EXACT}).fit(X, y))


def assert_same_attributes(model, reference):
    assert np.array_equal(model.support_, reference.support_)
    # LIBSVM keeps kernel values in float32, which moves its coefficients more than its scores.
    assert model.dual_coef_ == pytest.approx(reference.dual_coef_, abs=1e-3)
    assert model.intercept_ == pytest.approx(reference.intercept_, rel=1e-5, abs=1e-4)
    assert hasattr(model, "coef_") == hasattr(reference, "coef_")
    if hasattr(model, "coef_"):
        assert model.coef_ == pytest.approx(reference.coef_, rel=1e-5, abs=1e-4)


def test_support_refers_to_the_rows_passed_in():
    X, y = noisy_classes()
    X[20:30], y[20:30] = X[30:40], y[30:40]
    weights = np.arange(ROWS) % 3
    model = RobustSVC(nu=NU, mu=0.05, gamma=0.2, scale=False).fit(X, y, weights)
    rebuilt = (
        pairwise_kernels(X, X[model.support_], "rbf", gamma=0.2) @ model.dual_coef_[0] + model.intercept_
    )
    assert rebuilt == pytest.approx(model.decision_function(X), abs=1e-9)
    assert weights[model.support_].all()


@pytest.mark.parametrize("solver", ["auto", "osqp", "smo"])
def test_a_fit_that_goes_from_coarse_to_fine_is_nusvc_on_the_kept_rows(solver):
    X, y = blobs(2501, width=5)
    y = flipped(y, 125)
    model = RobustSVC(nu=0.2, mu=0.05, gamma=0.2, scale=False, solver=solver).fit(X, y)
    kept = ~model.outlier_mask_
    reference = NuSVC(nu=0.2 / kept.mean(), gamma=0.2, tol=1e-6).fit(X[kept], y[kept])
    assert model.decision_function(X) == pytest.approx(reference.decision_function(X), abs=1e-2)
