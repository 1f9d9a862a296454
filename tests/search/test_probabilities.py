"""Probabilities agree with the labels and stay calibrated when training labels are wrong."""

import numpy as np
import pytest
from planted import blobs, flipped
from sklearn.model_selection import GridSearchCV

from robust_svm_cli import RampSVC, RobustSVC


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("model", [RobustSVC(nu=0.5, mu=0.05), RampSVC(C=1)], ids=str)
def test_the_predicted_class_is_the_most_probable(model, classes):
    X, y = blobs(200, gap=2, classes=classes)
    model = type(model)(**model.get_params() | {"gamma": 0.2, "probability": True}).fit(X, flipped(y, 10))
    probes = np.random.default_rng(1).normal(size=(4000, 3)) * np.geomspace(0.01, 100, 4000)[:, None]
    chances = model.predict_proba(probes)
    assert np.array_equal(chances.argmax(axis=1), model.predict(probes))
    assert chances.min() >= 0
    assert chances.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("kernel", [{"kernel": "linear"}, {"gamma": 0.05}], ids=str)
@pytest.mark.parametrize("flips", [0, 100])
def test_probabilities_are_close_to_the_true_ones(flips, kernel):
    (X, y), (probes, _) = blobs(1000), blobs(4000, seed=1)
    model = RobustSVC(nu=0.4, mu=0.1, probability=True, **kernel).fit(X, flipped(y, flips))
    true = 1 / (1 + np.exp(3 * probes[:, 0]))  # for unit Gaussians 3 apart
    assert np.abs(model.predict_proba(probes)[:, 1] - true).mean() < 0.04


def test_probabilities_that_were_not_calibrated_name_the_parameter():
    model = RobustSVC(nu=0.3, mu=0, gamma=0.2).fit(*blobs())
    with pytest.warns(UserWarning, match="probability=True"):
        chances = model.predict_proba(blobs()[0])
    assert np.array_equal(chances.argmax(axis=1), model.predict(blobs()[0]))


@pytest.mark.filterwarnings("ignore:With every parameter given")
def test_a_grid_search_can_be_scored_by_log_loss():
    grid = {"nu": [0.3, 0.6], "mu": [0.02], "gamma": [0.1, 100]}
    search = GridSearchCV(RobustSVC(), grid, scoring="neg_log_loss", cv=3, error_score="raise").fit(*blobs())
    assert search.best_params_["gamma"] == 0.1 and search.best_score_ > -0.4


def test_a_search_over_many_classes_gives_probabilities_and_a_true_score():
    X, y = blobs(24 * 140, classes=24, gap=4)
    model = RobustSVC().fit(X[:1440], y[:1440])
    chances, accuracy = model.predict_proba(X[1440:]), model.score(X[1440:], y[1440:])
    assert model.validation_.score == pytest.approx(accuracy, abs=0.025)
    assert chances.max(axis=1).mean() == pytest.approx(accuracy, abs=0.03)
