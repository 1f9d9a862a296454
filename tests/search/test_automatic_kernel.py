"""`auto` takes the kernel that suits the table, and the sturdier of equal candidates."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import blobs, flipped

from robust_svm_cli import RobustSVC, RobustSVR, load_model


def kernel_of(model):
    return model.model_.settings.kernel


def test_steps_in_single_columns_get_the_laplace_kernel(tmp_path):
    X = np.random.default_rng(0).normal(size=(2000, 5))
    y = (X > 0.3).sum(axis=1) * 1.0
    model = RobustSVR().fit(X[:500], y[:500])
    assert kernel_of(model) == "laplace" and model.score(X[500:], y[500:]) > 0.9
    model.save(tmp_path / "model")
    assert load_model(tmp_path / "model").kernel == "auto"


def test_spectra_do_not():
    rng = np.random.default_rng(0)
    baseline, amount = 10 * rng.normal(size=(1200, 1)), rng.normal(size=(1200, 1))
    X = baseline + amount * np.sin(np.arange(30) / 4) + 0.05 * rng.normal(size=(1200, 30))
    model = RobustSVR().fit(X[:200], amount[:200, 0])
    assert kernel_of(model) != "laplace" and model.score(X[200:], amount[200:, 0]) > 0.95


def test_a_trend_over_orders_of_magnitude_gets_the_linear_kernel():
    rng = np.random.default_rng(0)
    X = np.exp(2 * rng.normal(size=(1000, 1))) * (1 + 0.01 * rng.normal(size=(1000, 4)))
    model = RobustSVR().fit(X[:300, :3], X[:300, 3])
    assert kernel_of(model) == "linear" and model.score(X[300:, :3], X[300:, 3]) > 0.99


@pytest.mark.parametrize("given", [{"gamma": 0.3}, {"gamma": "scale"}, {"scale": False}], ids=str)
def test_a_gamma_or_no_scaling_means_rbf(given):
    assert kernel_of(RobustSVC(**given).fit(*blobs())) == "rbf"


@pytest.mark.parametrize("seed", range(3))
def test_the_nu_chosen_on_easy_rows_stands_flipped_labels(seed):
    (X, y), test = blobs(300, seed=seed, gap=8), blobs(1000, seed=9, gap=8)
    clean = RobustSVC().fit(X, y)
    assert clean.nu_ > 0.2 and kernel_of(clean) != "linear"
    given = {"kernel": kernel_of(clean), "nu": clean.nu_, "mu": clean.mu_, "gamma": clean.gamma_}
    assert RobustSVC(**given).fit(X, flipped(y, 30)).score(*test) > 0.99


def test_the_first_fit_of_the_readme_leaves_room_for_wrong_labels():
    table = pd.read_csv(Path(__file__).parents[2] / "sample_data" / "breast_cancer_dirty.csv")
    assert RobustSVC().fit(table.drop(columns="diagnosis"), table.diagnosis).nu_ > 0.1


def test_a_category_does_not_turn_off_the_scaling_of_a_mostly_zero_amount():
    rng = np.random.default_rng(0)
    amount = np.where(rng.random(3000) < 0.2, rng.uniform(1, 1000, 3000), 0)
    X, y = pd.DataFrame({"amount": amount, "shop": rng.choice(list("abc"), 3000)}), amount > 500
    for rows in (X, pd.get_dummies(X).to_numpy(float)):
        model = RobustSVC().fit(rows[:1500], y[:1500])
        assert model.score(rows[amount > 0], y[amount > 0]) > 0.98


def test_two_classes_that_coincide_do_not_cost_a_third_its_model():
    X, y = np.repeat([0.0, 0.0, 1.0], 30)[:, None], np.repeat([0, 1, 2], 30)
    predicted = RobustSVC().fit(X, y).predict([[0.0], [1.0]])
    assert predicted[0] in (0, 1) and predicted[1] == 2
