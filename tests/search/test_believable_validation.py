"""What validation reports is what new rows would get."""

from dataclasses import replace

import numpy as np
import pytest
from planted import blobs, dataset

from robust_svm_cli.search.grid import Search
from robust_svm_cli.search.splitters import split, units
from robust_svm_cli.search.train import start, train
from robust_svm_cli.settings import Settings


def visits(jitter):
    """Eight rows of each of 50 subjects, whose labels are random."""
    rng, subjects = np.random.default_rng(0), np.arange(400) % 50
    features = rng.normal(size=(50, 8))[subjects] + jitter * rng.normal(size=(400, 8))
    return dataset(features, rng.integers(2, size=50)[subjects]), subjects


def test_near_copies_stay_in_one_fold_unasked():
    data, subjects = visits(0.03)
    sample = start(data, Settings())[1]
    codes = units(sample, np.ones(len(sample), bool))[sample.origin]
    assert len(set(codes)) == len(set(zip(codes, subjects, strict=True))) == 50
    assert train(data, Settings()).model.validation.score < 0.75


def test_independent_rows_are_no_near_copies():
    sample = start(dataset(*blobs(600, width=6)), Settings())[1]
    assert len(set(units(sample, np.ones(len(sample), bool)))) > 590


def test_groups_are_never_parted_even_where_their_rows_are_equal():
    data, subjects = visits(1.0)
    data.features[50:100] = data.features[0]
    sample = start(replace(data, groups=subjects), Settings())[1]
    folds = split(sample, 5).folds
    np.testing.assert_array_equal(sum(fold.held for fold in folds), sample.weights)
    for held, kept in folds:
        assert not set(subjects[held[sample.origin] > 0]) & set(subjects[kept[sample.origin] > 0])


def test_with_times_every_fold_trains_on_the_past():
    times = np.random.default_rng(0).integers(30, size=300).astype(float)
    sample = start(replace(dataset(*blobs(300)), times=times), Settings())[1]
    folds = split(sample, 5).folds
    assert len(folds) == 5
    for held, kept in folds:
        assert times[kept[sample.origin] > 0].max() < times[held[sample.origin] > 0].min()


def test_a_validation_file_is_scored_in_place_of_folds():
    features, labels = blobs(200, gap=8)
    spoiled = dataset(features[:100] + 0.01, np.where(np.arange(100) < 20, 1 - labels[:100], labels[:100]))
    found = train(dataset(features, labels), Settings(), search=Search(validation=spoiled)).model.validation
    assert (found.score, found.scheme) == (pytest.approx(0.8), "100 validation rows")


@pytest.mark.parametrize("task", ["classify", "regress"])
@pytest.mark.parametrize(("rows", "width"), [(300, 4), (80, 120)])
def test_noise_does_not_beat_guessing_although_column_weights_could_fit_it(task, rows, width):
    rng = np.random.default_rng(width)
    targets = rng.integers(2, size=rows) if task == "classify" else rng.normal(size=rows)
    data = dataset(rng.normal(size=(rows, width)), targets)
    assert not train(data, Settings(task=task)).model.validation.beats_guessing
    data.features[:, 0] = targets + 0.1 * data.features[:, 0]
    assert train(data, Settings(task=task)).model.validation.beats_guessing


@pytest.mark.parametrize("task", ["classify", "regress"])
@pytest.mark.parametrize("levels", [6, 12])
def test_noise_on_coarse_columns_does_not_beat_guessing_although_rows_repeat(task, levels):
    rng = np.random.default_rng(levels)
    targets = rng.integers(2, size=2000).astype(int if task == "classify" else float)
    data = dataset(rng.integers(levels, size=(2000, 3)).astype(float), targets)
    found = train(data, Settings(task=task)).model.validation
    assert not found.beats_guessing and found.score < found.baseline + 0.03


def test_copies_stay_together_across_groups():
    rng = np.random.default_rng(0)
    data = dataset(np.tile(rng.normal(size=(200, 5)), (2, 1)), np.tile(rng.integers(2, size=200), 2))
    found = train(replace(data, groups=np.arange(400).clip(min=1)), Settings()).model.validation
    assert found.score < 0.62 and not found.beats_guessing


@pytest.mark.parametrize(("shops", "rows", "noise"), [(3, 9, 1.0), (100, 900, 2.0), (40, 300, 0.0)])
def test_a_category_that_recurs_is_no_copy(shops, rows, noise):
    rng, shop = np.random.default_rng(0), np.arange(rows) % shops
    prices = 40.0 * rng.permutation(shops)
    model = train(
        dataset(np.eye(shops)[shop], prices[shop] + noise * rng.normal(size=rows)), Settings("regress")
    ).model
    assert model.validation.score > 0.95
    assert model.read(model.predictions, np.eye(shops)) == pytest.approx(prices, abs=0.05 * np.ptp(prices))


def test_known_settings_are_fitted_where_new_ones_cannot_be_and_both_scores_are_given():
    data, subjects = visits(0.03)
    strengths = np.random.default_rng(1).normal(size=50)[subjects]
    model = train(dataset(data.features[:300], strengths[:300]), Settings("regress")).model
    assert model.validation.score < 0.2 and model.validation.familiar_score > 0.9
    assert np.mean((model.read(model.predictions, data.features[300:]) - strengths[300:]) ** 2) < 0.1
