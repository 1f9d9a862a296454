"""Probabilities agree with the labels and stay calibrated when training labels are wrong."""

import numpy as np
import pytest
from planted import blobs, flipped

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


def test_probabilities_must_be_asked_for():
    model = RobustSVC(nu=0.3, mu=0, gamma=0.2).fit(*blobs())
    assert not hasattr(model, "predict_proba")
    assert hasattr(model.set_params(probability=True).fit(*blobs()), "predict_proba")
