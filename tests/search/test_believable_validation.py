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
    codes = units(sample)[sample.origin]
    assert len(set(codes)) == len(set(zip(codes, subjects, strict=True))) == 50
    assert train(data, Settings()).model.validation.score < 0.75


def test_independent_rows_are_no_near_copies():
    sample = start(dataset(*blobs(600, width=6)), Settings())[1]
    assert len(set(units(sample))) > 590


def test_groups_are_never_parted_even_where_their_rows_are_equal():
    data, subjects = visits(1.0)
    data.features[50:100] = data.features[0]
    sample = start(replace(data, groups=subjects), Settings())[1]
    folds = split(sample, 5)
    np.testing.assert_array_equal(sum(fold.held for fold in folds), sample.weights)
    for held, kept in folds:
        assert not set(subjects[held[sample.origin] > 0]) & set(subjects[kept[sample.origin] > 0])


def test_with_times_every_fold_trains_on_the_past():
    times = np.random.default_rng(0).integers(30, size=300).astype(float)
    sample = start(replace(dataset(*blobs(300)), times=times), Settings())[1]
    folds = split(sample, 5)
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
