"""Votes and margins against plain loops, and memory when the pairs far outnumber the classes."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from scipy.special import softmax

from robust_svm_cli import RobustSVC
from robust_svm_cli.model import voting


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_votes_and_margins_follow_their_definitions(classes):
    pairs = list(combinations(range(classes), 2))
    decisions = np.random.default_rng(classes).integers(-2, 3, (50, len(pairs))) / 2
    votes, margins = np.zeros((50, classes)), np.full((50, classes), np.inf)
    for values, (first, second) in zip(decisions.T, pairs, strict=True):
        votes[np.arange(50), np.where(values > 0, second, first)] += 1
        margins[:, first] = np.minimum(margins[:, first], -values)
        margins[:, second] = np.minimum(margins[:, second], values)
    assert np.array_equal(voting.class_scores(decisions, classes).round(), votes)
    assert np.array_equal(voting.margins(decisions, classes), margins)


def test_prediction_never_holds_every_rows_pairs():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(30), 4)
    features = 10 * rng.normal(size=(30, 5))[labels] + 0.1 * rng.normal(size=(120, 5))
    model = RobustSVC(kernel="linear", nu=0.5, mu=0).fit(features, labels)
    many = np.tile(features, (1000, 1))
    tracemalloc.start()
    predicted = model.predict(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(predicted, np.tile(labels, 1000))
    assert peak < len(many) * 435 * 8 / 2


@pytest.mark.parametrize("size", [0.1, 3, 1e6])
def test_pairs_that_agree_are_coupled_into_their_softmax(size):
    logits = size * np.random.default_rng(0).normal(size=(50, 7))
    decisions = np.array([voting.pair_gains(row) for row in logits]) / (2 * 1.5)
    chances = voting.probabilities(decisions, np.full(7, 1.5), 0.0, coupling=1.5)
    assert np.allclose(chances, softmax(logits, axis=1), atol=1e-9)
    assert np.array_equal(voting.winners(decisions, 7, 1.5), logits.argmax(axis=1))
    assert ((voting.margins(decisions, 7, 1.5) > 0).sum(axis=1) == 1).all()
