"""Regression keeps costly cases, sets codes and slips aside, and says which it did."""

import numpy as np
import pandas as pd
import pytest
from planted import dataset, plane

from robust_svm_cli import RobustSVR
from robust_svm_cli.report.model import model_facts
from robust_svm_cli.search.column_weights import CrossFit
from robust_svm_cli.search.grid import Search
from robust_svm_cli.search.subsample import pool_of
from robust_svm_cli.search.train import start
from robust_svm_cli.settings import Settings


def patients(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.uniform(18, 80, 1200), rng.normal(size=1200)])
    return X, 20 * X[:, 0] * np.exp(0.3 * rng.normal(size=1200)), rng.random(1200) < 0.06, rng


@pytest.mark.filterwarnings("ignore:This model does no better")
@pytest.mark.parametrize("seed", range(2))
def test_costly_cases_keep_their_share_of_the_total(seed):
    X, cost, costly, rng = patients(seed)
    cost += costly * np.exp(10 + 0.4 * rng.normal(size=len(cost)))
    model = RobustSVR().fit(X, cost)
    assert model.predict(X).sum() == pytest.approx(cost.sum(), rel=0.07)
    assert model_facts(model.model_)["Set aside"] == "no targets"


@pytest.mark.parametrize(
    "spoil",
    [lambda y: 100 * y, lambda y: y + 30_000, lambda y: 0 * y + 25_000],
    ids=["unit", "shift", "stuck"],
)
def test_slips_of_the_same_size_are_set_aside_and_counted(spoil):
    X, cost, slipped, _ = patients(0)
    given = np.where(slipped, spoil(cost), cost)
    with pytest.warns(UserWarning, match=rf"Set aside {slipped.sum()} held-out targets.*give mu=0"):
        model = RobustSVR().fit(X, given)
    assert model.predict(X).sum() == pytest.approx(cost.sum(), rel=0.04)
    assert model.validation_.set_aside_share == pytest.approx(given[slipped].sum() / given.sum())
    assert model.validation_.score_with_wild < 0.1 < 0.4 < model.validation_.score


@pytest.mark.filterwarnings("ignore:Set aside")
@pytest.mark.parametrize("noise", [0, 0.01, 0.1])
def test_slips_are_no_costly_cases_for_following_a_close_fit_less_closely(noise):
    X, _, slipped, rng = patients(0)
    cost = 20 * X[:, 0] * np.exp(noise * rng.normal(size=len(X)))
    factors = np.where(slipped, rng.choice([100, 100, 100, 60], len(X)), 1)
    assert RobustSVR().fit(X, factors * cost).score(X, cost) > 0.9


@pytest.mark.filterwarnings("ignore:This model does no better")
def test_a_mu_of_0_keeps_them():
    X, cost, slipped, _ = patients(0)
    given = np.where(slipped, 20 * cost, cost)
    assert RobustSVR(mu=0).fit(X, given).predict(X).sum() == pytest.approx(given.sum(), rel=0.07)


@pytest.mark.filterwarnings("ignore:Set aside")
@pytest.mark.parametrize("code", [999, -9999])
def test_a_code_is_not_learnt_although_the_columns_predict_it(code):
    X, y = plane(1600)
    coded = X[:600, 1] > 1.8
    model = RobustSVR().fit(X[:600], np.where(coded, code, y[:600]))
    assert model.score(X[600:], y[600:]) > 0.95
    assert model.outlier_mask_[coded].all() and model.validation_.set_aside >= coded.sum()


@pytest.mark.filterwarnings("ignore:Set aside")
def test_a_stuck_cluster_does_not_tilt_a_line():
    X, y = plane(1600)
    X[:18], y[:18] = 2 + X[:18] / 10, 100
    assert RobustSVR(kernel="linear").fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.97


@pytest.mark.filterwarnings("ignore:.* is read as missing")
def test_prices_that_look_like_codes_are_told_apart():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"price": rng.choice([5, 9, 15, 25, 99, 999], 900), "months": rng.integers(6, 13, 900)})
    for target in (X.price * X.months, X.price):
        assert RobustSVR().fit(X[:500], target[:500]).score(X[500:], target[500:]) > 0.98


def test_counts_are_never_negative():
    X, _ = plane(200, width=2)
    counts = np.maximum(0, (5 * X[:, 0] * X[:, 1]).round())
    assert RobustSVR().fit(X, counts).predict(plane(2000, width=2, seed=1)[0]).min() == 0
    assert RobustSVR().fit(X, counts - 1).predict(X).min() < -0.9


def test_a_bounded_kernel_does_not_overshoot_the_least_target_but_a_line_goes_on():
    X = np.random.default_rng(0).uniform(size=(300, 1))
    y, later = 3 * X[:, 0] - 1, np.linspace(-1, 1, 50)[:, None]
    assert RobustSVR(kernel="rbf").fit(X, y).predict(later).min() == y.min()
    assert RobustSVR(kernel="linear").fit(X, y).predict(later).min() == pytest.approx(-4, abs=0.05)


def column_weights(spoil):
    """The columns' learnt weights, where only the first two shape the ordinary targets."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 12))
    y = np.sin(3 * X[:, 0]) + np.sin(3 * X[:, 1]) + 0.1 * rng.normal(size=800)
    _, sample, _ = start(dataset(X, spoil(X, y, rng)), Settings("regress"))
    weights = CrossFit.of(pool_of(sample, Search(), 800, 0), np.arange(12))
    weights.for_halves(2)
    return np.exp(weights.for_all())


def test_wild_targets_hardly_blur_the_weights_of_the_columns():
    clean = column_weights(lambda X, y, rng: y)
    wild = column_weights(lambda X, y, rng: y + 50 * (rng.random(800) < 0.08))
    contrasts = [np.log(each[:2].min() / each[2:].mean()) for each in (clean, wild)]
    assert contrasts[1] > 0.7 * contrasts[0] > 2


def test_the_column_that_marks_a_rare_group_of_far_targets_keeps_its_weight():
    weights = column_weights(lambda X, y, rng: y + 50 * (X[:, 2] > 2))
    assert weights[2] > 30 * weights[3:].max()
