"""Problems that are solved together get the answers that they get alone."""

from itertools import combinations

import numpy as np
import pytest
from planted import dataset, plane
from sklearn.svm import SVC, NuSVC, NuSVR

from robust_svm_cli import RampSVC, RobustSVC
from robust_svm_cli.model import voting
from robust_svm_cli.search import cross_validation
from robust_svm_cli.search.cross_validation import hold_out
from robust_svm_cli.search.splitters import Fold
from robust_svm_cli.settings import Settings
from robust_svm_cli.training import batches
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import prepare

SIZES = [61, 23, 47, 35, 29, 53]


@pytest.fixture(params=["one matrix", "tiles", "no shared matrix"])
def classes(request, monkeypatch):
    most = {"one matrix": 5000, "tiles": 190, "no shared matrix": 70}[request.param]
    monkeypatch.setattr(batches, "MOST_SHARED_ROWS", most)
    monkeypatch.setattr(cross_validation, "MOST_SHARED_ROWS", most)
    monkeypatch.setattr(batches, "_BATCH_VARIABLES", 10 * most)
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(6), SIZES)
    return 1.5 * rng.normal(size=(6, 4))[labels] + rng.normal(size=(len(labels), 4)), labels


def pair_values(model, features):
    return np.concatenate(list(model.model_.decisions(features)))


@pytest.mark.parametrize("model", [RobustSVC(nu=0.37, mu=0.06), RampSVC(C=2)], ids=["nu", "ramp"])
def test_each_pair_is_the_model_of_its_two_classes(classes, model):
    features, labels = classes
    together = pair_values(model.set_params(gamma=0.2, scale=False).fit(features, labels), features)
    for values, pair in zip(together.T, combinations(range(6), 2), strict=True):
        own = np.isin(labels, pair)
        assert values == pytest.approx(
            model.fit(features[own], labels[own]).decision_function(features), abs=1e-4
        )


def held_out(features, targets, settings, candidates, **options):
    """The sample, its rows that each of three folds keeps and holds, and the held-out decisions."""
    sample = prepare(dataset(features, targets), np.ones(len(targets)), settings)
    masks = [np.arange(len(sample)) % 3 == fold for fold in range(3)]
    folds = [Fold(1.0 * mask, 1.0 * ~mask) for mask in masks]
    return sample, masks, hold_out(sample, candidates, settings, folds, **options)


@pytest.mark.parametrize("loss", ["trimmed", "hinge"])
def test_held_out_values_of_many_classes(classes, loss):
    values = [("nu", 0.47), ("nu", 0.37)] if loss == "trimmed" else [("C", 0.5), ("C", 1.5)]
    candidates = [Params(gamma=0.2, mu=0, **{name: value}) for name, value in values]
    given = *classes, Settings(loss=loss, scale=False), candidates
    (sample, masks, decisions), margins = held_out(*given), held_out(*given, as_margins=True)[2]
    for (name, value), ours, by_class in zip(values, decisions, margins, strict=True):
        peer = (NuSVC if name == "nu" else SVC)(gamma=0.2, decision_function_shape="ovo", **{name: value})
        theirs = [
            -peer.fit(sample.features[~mask], sample.targets[~mask]).decision_function(sample.features[mask])
            for mask in masks
        ]
        assert np.abs(ours - np.concatenate(theirs)).mean() < 0.02
        assert np.array_equal(by_class, voting.margins(ours, 6, coupling=1.0))


def test_held_out_values_of_a_regression():
    candidates = [Params(gamma=0.2, nu=0.5, mu=0, C=cost) for cost in (0.3, 1, 3)]
    sample, masks, decisions = held_out(*plane(151), Settings("regress", scale=False), candidates)
    for params, ours in zip(candidates, decisions, strict=True):
        peer = NuSVR(nu=0.5, gamma=0.2, C=params.C)
        theirs = [
            peer.fit(sample.features[~m], sample.targets[~m]).predict(sample.features[m]) for m in masks
        ]
        assert (ours[:, 0] - sample.target_center) / sample.target_spread == pytest.approx(
            np.concatenate(theirs), abs=0.05
        )


def test_one_pair_that_collapses_does_not_veto_a_candidate():
    rng, labels = np.random.default_rng(1), np.repeat(np.arange(3), 90)
    features = rng.normal(size=(270, 2)) + np.array([[0, 0], [1.5, 0], [9, 9]])[labels]
    candidates = [Params(nu_share=share, mu=0) for share in (0.9, 0.75, 0.05, 0.02)]
    for line in (candidates, candidates[2:]):
        sample, masks, decisions = held_out(features, labels, Settings(kernel="linear"), line)
        truth = np.concatenate([sample.targets[mask] for mask in masks])
        assert all((voting.winners(each, 3) == truth).mean() > 0.75 for each in decisions)
    pair = held_out(features[:180], labels[:180], Settings(kernel="linear"), candidates)[2]
    assert [each is None for each in pair] == [False, False, True, True]
