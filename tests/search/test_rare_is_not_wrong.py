"""Default fits keep what the columns explain, however rare, and still shrug off what they do not."""

import numpy as np
import pytest
from planted import blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.svm import OneClassSVM

from robust_svm_cli import RobustOneClassSVM, RobustSVC, RobustSVR, load_model
from robust_svm_cli.search.calibration.values import explicable


def claims(rows, seed):
    """About one row in twenty is positive, and every label is true."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, 4))
    logits = features[:, 0] + 0.7 * features[:, 1] - 3.5
    return features, (rng.random(rows) < 1 / (1 + np.exp(-logits))).astype(int), logits


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_rare_class_is_ranked_well_and_gets_the_populations_probabilities(class_weight):
    (features, labels, _), (test, truth, logits) = claims(1400, 0), claims(6000, 1)
    model = RobustSVC(class_weight=class_weight, probability=True).fit(features, labels)
    chances, predicted = model.predict_proba(test)[:, 1], model.predict(test)
    assert roc_auc_score(truth, chances) > 0.97 * roc_auc_score(truth, logits)
    assert chances.mean() == pytest.approx(labels.mean(), rel=0.2)
    peer = LogisticRegression().fit(features, labels).predict_proba(test)
    assert log_loss(truth, chances) < 1.05 * log_loss(truth, peer)
    # Equal costs ask for the likelier class; balanced ones for any chance above the class's share.
    assert (predicted == (chances > (labels.mean() if class_weight else 0.5))).all()
    assert (predicted == (model.decision_function(test) > 0)).all()


def test_a_threshold_moves_the_prediction_and_not_the_probabilities(tmp_path):
    features, labels, _ = claims(500, 2)
    given = {"nu": 0.08, "mu": 0, "gamma": 0.3, "probability": True}
    chances = RobustSVC(**given).fit(features, labels).predict_proba(features)
    RobustSVC(threshold=0.06, **given).fit(features, labels).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    np.testing.assert_allclose(model.predict_proba(features), chances, atol=1e-9)
    assert model.predict(features).sum() > 0 and (model.predict(features) == (chances[:, 1] > 0.06)).all()


TARGETS = {
    "premium": (lambda x, noise: 100 + 10 * x[:, 0] + 900 * (x[:, 1] > 1.7) + 3 * noise, 0.8),
    "mostly zero": (lambda x, _: np.where(x[:, 0] > 1.25, 500 + 100 * x[:, 1], 0), 0.85),
    "skewed": (lambda x, noise: np.exp(5 + 0.8 * x[:, 0] + 0.6 * noise), 0.4),
}


@pytest.mark.parametrize(("kind", "wild"), [*((kind, 0) for kind in TARGETS), ("skewed", 0.05)])
def test_regression_keeps_groups_and_totals(kind, wild):
    rng, (formula, least) = np.random.default_rng(0), TARGETS[kind]
    features = rng.normal(size=(8700, 2))
    targets = formula(features, rng.normal(size=8700))
    model = RobustSVR().fit(features[:700], targets[:700] * np.where(rng.random(700) < wild, 100, 1))
    assert model.score(features[700:], targets[700:]) > least
    assert model.predict(features[:700]).sum() == pytest.approx(targets[:700].sum(), rel=0.07)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("share", [0, 0.05, 0.2])
def test_a_long_tail_is_explicable_and_a_gap_is_not(seed, share):
    rng = np.random.default_rng(seed)
    level = np.exp(rng.normal(size=2000))
    targets, wild = level * np.exp(0.5 * rng.normal(size=2000)), rng.random(2000) < share
    kept = explicable(level - 1, targets * np.where(wild, 100, 1) - 1)
    assert targets[kept & ~wild].sum() > 0.97 * targets[~wild].sum()
    assert kept[wild].sum() <= 0.02 * wild.sum()


def test_two_columns_that_matter_are_found_among_many(tmp_path):
    features = np.random.default_rng(0).normal(size=(1600, 25))
    labels = features[:, 3] * features[:, 7] > 0
    model = RobustSVC().fit(features[:600], labels[:600])
    assert model.score(features[600:], labels[600:]) > 0.9
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    np.testing.assert_array_equal(loaded.decision_function(features), model.decision_function(features))
    np.testing.assert_allclose(loaded.support_vectors_, features[model.support_], atol=1e-9)


def test_the_search_follows_a_fine_pattern_to_a_narrow_kernel():
    rng = np.random.default_rng(0)
    turn, side = rng.uniform(1, 8 * np.pi, 1800), rng.choice([-1, 1], 1800)
    features = (side * turn * [np.cos(turn), np.sin(turn)]).T
    assert RobustSVC().fit(features[:800], side[:800]).score(features[800:], side[800:]) > 0.97


def test_rows_of_unit_length_and_flags_are_left_alone():
    features, labels = blobs(width=6)
    given = {"nu": 0.3, "mu": 0.05, "gamma": 0.5}
    for rows in (features / np.linalg.norm(features, axis=1, keepdims=True), 1.0 * (features > 0.4)):
        scores = [
            RobustSVC(scale=each, **given).fit(rows, labels).decision_function(rows) for each in (True, False)
        ]
        np.testing.assert_allclose(*scores, atol=1e-3)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("size", [1e-12, 1e7])
def test_bad_cells_that_outnumber_a_sparse_columns_values_do_not_mute_or_inflate_it(kernel, size):
    rng = np.random.default_rng(0)
    features = np.column_stack(
        [rng.normal(size=(900, 2)), (np.arange(900) % 20 == 0) * rng.uniform(5, 10, 900)]
    )
    labels, spoiled = features[:, 2] > 0, features[:600].copy()
    spoiled[1::15, 2] = np.where(labels[1:600:15], spoiled[1::15, 2], size * rng.uniform(1, 2, 40))
    model = RobustSVC(kernel=kernel).fit(spoiled, labels[:600])
    assert np.abs(model.decision_function(features[600:])).max() < 100
    assert model.score(features[600:], labels[600:]) > 0.98


@pytest.mark.parametrize("width", [2, 3, 20])
def test_one_class_flags_few_normal_rows_and_every_far_one(width):
    rows = np.random.default_rng(width).normal(size=(4700, width))
    assert (RobustOneClassSVM().fit(rows[:700]).predict(rows[700:]) < 0).mean() <= 0.02
    rows[:35] += 7
    assert (RobustOneClassSVM().fit(rows[:700]).predict(rows[:35]) < 0).all()


def test_a_long_tail_does_not_hide_a_far_group_from_one_class():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1000, 10))
    rows[:300] *= 3.5
    rows[:50] = 14 + 0.1 * rng.normal(size=(50, 10))
    flagged = RobustOneClassSVM().fit(rows).predict(rows) < 0
    assert flagged[:50].all()
    assert flagged[50:].mean() <= 0.02


def test_contamination_sets_the_share_flagged_and_a_given_nu_keeps_its_meaning():
    rows = np.random.default_rng(0).normal(size=(400, 3))
    assert (RobustOneClassSVM(contamination=0.1).fit(rows).predict(rows) < 0).sum() == 40
    ours = RobustOneClassSVM(nu=0.21, mu=0, gamma=0.2, scale=False).fit(rows)
    theirs = OneClassSVM(nu=0.21, gamma=0.2, tol=1e-8).fit(rows)
    np.testing.assert_allclose(ours.decision_function(rows), theirs.decision_function(rows), atol=0.01)
