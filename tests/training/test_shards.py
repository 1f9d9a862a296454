"""Many rows are fitted in shards, whose mean is one model with a certificate."""

import numpy as np
import pytest
from planted import blobs, dataset, flipped, plane

from robust_svm_cli import RobustOneClassSVM, RobustSVC, RobustSVR, load_model
from robust_svm_cli.report.model import model_facts
from robust_svm_cli.search.splitters import split
from robust_svm_cli.search.train import start
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.shards import deal

ROWS = 30_000


def test_each_shard_has_its_share_of_every_class_and_of_the_extreme_targets():
    X, y = plane(1000)
    labels = np.digitize(y, np.quantile(y, [0.7, 0.99]))
    X[:300] = X[0]
    sample = start(dataset(X, labels), Settings())[1]
    for shard in deal(sample, 4):
        own = shard.of(sample)
        assert np.bincount(own.targets, own.weights) == pytest.approx([175, 72.5, 2.5], abs=0.5)
    sample = start(dataset(X, np.where(np.arange(1000) < 200, 1e9, y)), Settings("regress"))[1]
    assert [(own := shard.of(sample)).weights @ (own.given > 1e8) for shard in deal(sample, 4)] == [50] * 4


@pytest.mark.parametrize("count", [2, 5, 10])
def test_every_shard_keeps_its_share_of_each_folds_training_rows(count):
    sample = start(dataset(*blobs(4000)), Settings())[1]
    for fold in split(sample, 5).folds:
        for shard in deal(sample, count):
            labels = sample.targets[shard.rows]
            assert np.bincount(labels, fold.kept[shard.rows]) / np.bincount(labels) == pytest.approx(
                [0.8] * 2, abs=0.12
            )


def test_a_classifier_in_shards_is_as_good_as_the_exact_one_and_says_so(tmp_path):
    (X, y), test = blobs(ROWS), blobs(5000, seed=1)
    given = {"gamma": 0.1, "mu": 0.02}
    model, exact = (RobustSVC(exact=each, **given).fit(X, flipped(y, 1500)) for each in (False, True))
    assert (model.model_.shards, exact.model_.shards) == (2, 1)
    assert "the mean of 2 shards" in model_facts(model.model_)["Model"]
    assert "--exact" not in model_facts(exact.model_)["Model"]
    assert model.score(*test) == pytest.approx(exact.score(*test), abs=0.005)
    assert model.outlier_mask_.sum() == pytest.approx(600, abs=2) and model.outlier_mask_[:1500].sum() > 500
    assert model.certified_rows_ == pytest.approx(ROWS * (0.5 - 0.02 - model.nu_ / 2), abs=2)
    model.save(tmp_path / "model")
    assert np.array_equal(load_model(tmp_path / "model").predict(test[0]), model.predict(test[0]))


@pytest.mark.filterwarnings("ignore:Set aside")
def test_a_regression_in_shards_survives_its_guaranteed_rows():
    X, y = plane(ROWS)
    model = RobustSVR(gamma=0.1, mu=0.05)
    count = model.fit(X, y).guaranteed_rows_
    assert model.model_.shards == 2 and model.score(X, y) > 0.98
    assert np.abs(model.fit(X, np.where(np.arange(ROWS) < count, 1e12, y)).predict(X)).max() < 100


def test_one_class_in_shards_flags_a_group_and_few_normal_rows():
    rows = np.random.default_rng(0).normal(size=(ROWS, 5))
    rows[:900] = 4 + rows[:900] / 10
    flags = RobustOneClassSVM().fit_predict(rows) < 0
    assert flags[:900].all() and flags[900:].mean() < 0.02


def test_given_parameters_are_never_sharded():
    assert RobustSVC(nu=0.3, mu=0, gamma=0.1).fit(*blobs(ROWS)).model_.shards == 1
