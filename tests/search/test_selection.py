from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.datasets import make_blobs, make_moons
from sklearn.svm import NuSVC

from robust_svm_cli import RobustSVC
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.memory import training_data
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.model import metrics
from robust_svm_cli.search.cross_validation import hold_out
from robust_svm_cli.search.grid import Grid, Search
from robust_svm_cli.search.held_out import HeldOut
from robust_svm_cli.search.round import Round
from robust_svm_cli.search.splitters import split
from robust_svm_cli.search.train import train
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import prepare


def dataset(features, labels):
    classes = [str(code) for code in range(labels.max() + 1)]
    return Dataset(features, labels, np.arange(1, len(labels) + 1), Schema(features.shape[1]), classes)


def test_held_out_values_are_those_of_a_model_that_never_saw_the_rows():
    settings = Settings(scale=False)
    sample = prepare(dataset(*make_moons(203, noise=0.25, random_state=0)), np.ones(203), settings)
    candidates = [Params(gamma=gamma, nu=nu, mu=0) for gamma in (0.5, 1, 2) for nu in (0.61, 0.43)]
    folds = split(sample, 5).folds[:1]
    held, rest = folds[0].held > 0, folds[0].kept > 0
    found = [each for at in (0, 2, 4) for each in hold_out(sample, candidates[at : at + 2], settings, folds)]
    for candidate, decisions in zip(candidates, found, strict=True):
        model = NuSVC(nu=candidate.nu, gamma=candidate.gamma).fit(sample.features[rest], sample.targets[rest])
        np.testing.assert_allclose(decisions[:, 0], model.decision_function(sample.features[held]), atol=0.1)


def test_folds_are_stratified_and_hold_each_row_out_once():
    labels = np.repeat([0, 1, 2], [100, 25, 10])
    sample = prepare(dataset(np.arange(135.0)[:, None], labels), np.ones(135), Settings())
    folds = [fold.held for fold in split(sample, 5).folds]
    assert (sum(folds) == 1).all()
    assert all(np.bincount(sample.targets, fold).tolist() == [20, 5, 2] for fold in folds)


@pytest.mark.parametrize("rows", [10, 300, 5000])
def test_the_choice_is_admissible_repeatable_and_good(rows, threads_on_small_tables):
    features, labels = make_moons(rows, noise=0.1, random_state=1)
    labels[: rows // 10] ^= 1
    first, second = (RobustSVC(n_jobs=jobs).fit(features, labels) for jobs in (1, 2))
    assert first.model_.admissible and first.model_.converged
    assert np.array_equal(first.decision_function(features), second.decision_function(features))
    assert first.score(*make_moons(500, noise=0.1, random_state=2)) > (0.97 if rows > 10 else 0.6)


@pytest.mark.parametrize("given", [{"nu": 0.4}, {"mu": 0.07}, {"gamma": 0.3}])
def test_a_given_value_is_held_fixed(given):
    model = RobustSVC(**given).fit(*make_moons(150, noise=0.2, random_state=3)).model_
    assert {name: getattr(model, name) for name in given} == given


def test_far_rows_make_the_linear_kernel_choose_a_budget():
    features, labels = make_blobs(400, centers=[(-2, 0), (2, 0)], random_state=4)
    spoiled = features.copy()
    spoiled[:30] *= -30
    model = RobustSVC(kernel="linear").fit(spoiled, labels)
    assert model.model_.mu >= 0.05
    assert model.score(features, labels) > 0.96


def test_many_classes_are_selected_for_on_a_few_of_them():
    features, labels = make_blobs(900, centers=12, n_features=5, random_state=5)
    assert RobustSVC().fit(features[:600], labels[:600]).score(features[600:], labels[600:]) > 0.97


def test_a_wide_search_ranks_the_listed_candidates_by_its_metric():
    search = Search(wide=True, nu=(0.3, 0.6), mu=(0, 0.05), gamma=(0.01, 2))
    training = train(
        dataset(*make_moons(200, noise=0.15, random_state=6)), Settings(metric="auc"), search=search
    )
    scores = [row.score for row in training.selection.tried if row.score is not None]
    assert len(training.selection.tried) == 8
    assert scores == sorted(scores, reverse=True)
    assert (training.model.gamma, training.model.validation.baseline) == (2, 0.5)
    assert training.model.validation.score == pytest.approx(scores[0], abs=1e-9)


@pytest.mark.parametrize("classes", [2, 4])
def test_metrics_match_scikit_learn(classes):
    rng = np.random.default_rng(classes)
    labels, predicted, weights = (
        rng.integers(classes, size=200),
        rng.integers(classes, size=200),
        rng.random(200),
    )
    counts, given = metrics.confusion(labels, predicted, classes, weights), {"sample_weight": weights}
    average = "binary" if classes == 2 else "macro"
    assert metrics.accuracy(counts) == pytest.approx(reference.accuracy_score(labels, predicted, **given))
    assert metrics.balanced_accuracy(counts) == pytest.approx(
        reference.balanced_accuracy_score(labels, predicted, **given)
    )
    assert metrics.f1(counts, 1 if classes == 2 else None) == pytest.approx(
        reference.f1_score(labels, predicted, average=average, **given)
    )
    scores = rng.integers(9, size=200).astype(float)
    assert metrics.auc(labels, scores, weights) == pytest.approx(
        reference.roc_auc_score(labels == 1, scores, **given)
    )


@pytest.mark.parametrize("seed", range(3))
def test_more_rows_lead_on_to_a_finer_model_than_the_subsample_could_support(seed, monkeypatch):
    monkeypatch.setattr("robust_svm_cli.search.select._FEW_ROWS", 100)  # about one for each square
    X = np.random.default_rng(seed).random((3000, 2))
    y = np.floor(9 * X).sum(axis=1) % 2
    assert RobustSVC().fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > 0.83


def test_a_large_table_looks_around_the_first_kernels_best_even_where_a_rival_leads(monkeypatch):
    monkeypatch.setattr("robust_svm_cli.search.select._FEW_ROWS", 100)
    monkeypatch.setattr("robust_svm_cli.search.select._MANY_ROWS", 600)
    X = np.random.default_rng(0).normal(size=(600, 3))
    selection = train(training_data(X, np.sin(X.sum(axis=1)), "regress"), Settings("regress")).selection
    on_all_rows = [row.candidate.kernel for row in selection.tried if row.rows == 600]
    assert selection.best.kernel == "rbf" and on_all_rows.count("laplace") > 1


def test_more_rows_lead_to_a_smaller_nu_that_collapses_unless_the_kernel_narrows_too():
    settings = Settings(kernel="laplace")
    sample = prepare(dataset(*make_moons(1000, noise=0.2, random_state=0)), np.ones(1000), settings)
    grid = Grid(sample, settings, Search(), weighs=False, rival=False)
    home, noise = grid.home(), np.random.default_rng(0).normal(size=1000)

    def table(candidate):
        if candidate.nu_share < home.nu_share and candidate.gamma == home.gamma:
            return None
        scores = (2 * sample.targets - 1) * (1 - candidate.nu_share) + noise
        return HeldOut.of(sample, np.arange(1000), sample.weights, scores[:, None])

    validator = SimpleNamespace(
        pool=SimpleNamespace(independence=1.0, sample=sample),
        tables=lambda candidates, _effort: {each: table(each) for each in candidates},
    )
    field = [home, *grid.neighbours(home, more_rows=True)]
    leader = Round(validator, {"laplace": grid}, None, more_rows=True).run(field).leader
    assert leader.nu_share < home.nu_share and leader.gamma > home.gamma
