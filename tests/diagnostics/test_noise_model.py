"""The functions of labels and held-out scores, against Bayes' rule and general optimisers."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from robust_svm_cli.diagnostics.audit import expectations
from robust_svm_cli.diagnostics.audit.labels import judge_labels
from robust_svm_cli.search.calibration.noise import Noise, Prior, fit_noise


def drawn(chances, rng):
    return (rng.random((len(chances), 1)) > chances.cumsum(axis=1)).sum(axis=1)


def test_the_fit_finds_the_optimum_that_a_general_method_does():
    rng = np.random.default_rng(0)
    margins, flips = rng.normal(size=(2, 3, 400)), np.array([[0.8, 0.2, 0], [0.05, 0.9, 0.05], [0, 0, 1]])
    labels, weights = drawn(softmax(2 * margins[0] + margins[1], axis=0).T @ flips, rng), rng.random(400)
    prior = Prior(np.zeros(5), np.ones(5))

    def cost(theta):
        chances = softmax(np.tensordot(theta[:2], margins, 1) + theta[2:, None], axis=0).T @ flips
        return theta @ theta / 2 - weights @ np.log(chances[np.arange(400), labels])

    start = Noise(np.zeros((1, 5)), flips[None])
    found = fit_noise(start, margins[None], labels, weights, prior, lambda _: flips[None], 200)
    assert found.theta[0] == pytest.approx(minimize(cost, np.zeros(5)).x, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_errors_between_one_pair_of_classes_are_learnt_as_that_pairs(seed):
    rng, true = np.random.default_rng(seed), np.arange(4000) % 5
    scores = 4 * np.eye(5)[true] + rng.normal(size=(4000, 5))
    bad = (true == 0) & (rng.random(4000) < 0.2)
    found = judge_labels(np.where(bad, 1, true), scores[None], np.ones(4000))
    low, high = found.interval
    assert low <= bad.sum() <= high and (found.wrong[bad] > 0.5).mean() > 0.85
    assert (found.wrong[~bad] > 0.5).mean() < 0.01


@pytest.mark.parametrize("gap", [0.5, 1.5, 3, 12])
def test_true_labels_are_not_counted_and_never_certified(gap):
    true = np.arange(1500) % 2
    scores = gap * np.eye(2)[true] + np.random.default_rng(0).normal(size=(1500, 2))
    found = judge_labels(true, scores[None], np.ones(1500))
    assert found.interval[0] == 0 < found.interval[1] and (found.wrong > 0.75).mean() < 0.005


def test_the_names_of_the_classes_and_the_order_of_the_rows_do_not_matter():
    rng = np.random.default_rng(0)
    scores = 2 * rng.normal(size=(500, 3))
    labels, order = drawn(0.9 * softmax(2 * scores, axis=1) + 0.1 / 3, rng), rng.permutation(500)
    first = judge_labels(labels, scores[None], np.ones(500)).wrong
    second = judge_labels(2 - labels[order], scores[None, order, ::-1], np.ones(500)).wrong
    assert second == pytest.approx(first[order], abs=1e-6)


def test_each_line_is_a_ridge_regression_that_left_the_row_out():
    angles = np.random.default_rng(0).uniform(
        0, 2 * np.pi, (80, 2)
    )  # no row is far, so none is weighted down
    rows = np.hstack([np.sin(angles), np.cos(angles)]) @ (np.eye(4) + 0.2)
    lines, doubts, *_ = expectations.by_lines(rows, np.ones(4, bool))
    others = np.column_stack([rows[:, 1:], np.ones(80)])
    expected = cross_val_predict(Ridge(0.03, fit_intercept=False), others, rows[:, 0], cv=LeaveOneOut())
    assert lines[:, 0] == pytest.approx(expected, abs=1e-3) and not doubts.any()
