"""Planted bad rows lead the ranking with the right reason, and clean rows are not doubted."""

import numpy as np
import pytest
from planted import blobs, dataset, flipped, plane
from scipy import sparse
from sklearn.metrics import average_precision_score

from robust_svm_cli.api.outliers import find_outliers
from robust_svm_cli.diagnostics.audit.ranking import FAR_FEATURES, WRONG_LABEL, WRONG_TARGET, rank_suspects
from robust_svm_cli.search.train import train
from robust_svm_cli.settings import Settings

GIVEN = {"nu": 0.3, "mu": 0.05, "gamma": 0.1}
CLASSIFIERS = pytest.mark.parametrize(
    "options",
    [
        {},
        {"nu": 0.3, "mu": 0.0, "gamma": 0.1},
        {"kernel": "linear", "nu": 0.3, "mu": 0.1},
        {"loss": "ramp", "C": 1.0, "gamma": 0.1},
        {"loss": "hinge", "C": 1.0, "gamma": 0.1},
    ],
    ids=str,
)


def suspects_of(features, targets=None, weights=None, **options):
    data, settings = dataset(features, targets, weights), Settings(**options)
    return rank_suspects(data, train(data, settings), settings)


def doubted_rows(suspects):
    return np.flatnonzero(suspects.doubted).tolist()


@CLASSIFIERS
def test_clean_separated_data_has_no_doubted_rows(options):
    suspects = suspects_of(*blobs(200, gap=8), **options)
    assert doubted_rows(suspects) == []
    assert set(suspects.reasons) == {""}
    assert sorted(suspects.ranking) == list(range(200))


@CLASSIFIERS
@pytest.mark.parametrize("classes", [2, 3])
def test_wrong_labels_and_far_rows_are_told_apart(classes, options):
    X, y = blobs(180, gap=8, classes=classes)
    X[6:8, 2] = 999, -999
    suspects = suspects_of(X, flipped(y, 6), **options)
    assert doubted_rows(suspects) == sorted(suspects.ranking[:8]) == list(range(8))
    assert suspects.reasons[:8] == [WRONG_LABEL] * 6 + [FAR_FEATURES] * 2
    assert np.array_equal(suspects.suggested[:6], y[:6])
    assert (np.diff(suspects.suspicion[suspects.ranking]) <= 0).all()


@pytest.mark.parametrize("kind", ["scattered", "clustered", "identical"])
@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_a_tenth_of_far_rows_leads_among_heavy_tails(kind, layout):
    X, y = blobs(400, width=10)
    X[:, 2:] = np.random.default_rng(0).standard_t(2, size=(400, 8))
    X[:40] = {"scattered": 10 * X[:40], "clustered": 15 + 0.01 * X[:40], "identical": 15}[kind]
    y[:40] = 0
    suspects = suspects_of(layout(X), y, **GIVEN)
    assert average_precision_score(np.arange(400) < 40, suspects.suspicion) > 0.95


def test_a_small_distant_class_is_not_far():
    X, y = blobs(200, gap=8)
    X[:12], y[:12] = X[:12] / 4 + 100, 2
    assert doubted_rows(suspects_of(X, y, nu=0.1, mu=0.0, gamma=0.1)) == []


@pytest.mark.parametrize("options", [{"kernel": "linear"}, {"gamma": 0.02}], ids=str)
def test_regression_tells_wrong_targets_from_far_rows(options):
    X, y = plane(200)
    true = y.copy()
    y[:4] += [15, -15, 1e3, 1e300]
    X[4] = 500
    suspects = suspects_of(X, y, task="regress", nu=0.5, mu=0.05, C=5000, **options)
    assert doubted_rows(suspects) == list(range(5))
    assert suspects.reasons[:5] == [WRONG_TARGET] * 4 + [FAR_FEATURES]
    assert suspects.suggested[:4] == pytest.approx(true[:4], abs=1.5)


def test_an_exact_line_has_no_doubted_rows():
    assert doubted_rows(suspects_of(*plane(100, noise=0), task="regress", kernel="linear")) == []


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_one_class_doubts_far_rows_and_not_its_whole_budget(kernel):
    X = np.random.default_rng(0).normal(10, size=(300, 4))
    X[:5] += 12
    suspects = suspects_of(X, task="one-class", kernel=kernel)
    assert suspects.dropped.sum() == 15
    assert doubted_rows(suspects) == list(range(5))
    assert suspects.suggested is None


def test_copies_and_weightless_rows_are_judged_in_their_own_places():
    X, y = blobs(120, gap=8)
    X[2], y = X[0], flipped(y, 3)
    suspects = suspects_of(X, y, np.where(np.isin(np.arange(120), [1, 50]), 0.0, 1.0), **GIVEN)
    assert doubted_rows(suspects) == [0, 1, 2]
    assert suspects.suspicion[0] == suspects.suspicion[2]


def test_too_few_rows_to_hold_any_out():
    suspects = suspects_of(np.array([[0.0], [1.0]]), np.array([0, 1]))
    assert suspects.suggested.tolist() == [0, 1]
    assert doubted_rows(suspects) == []


def test_python_gets_the_list_that_the_command_prints():
    X, y = blobs(120, gap=8)
    found = find_outliers(X, flipped(y, 3), **GIVEN)
    assert sorted(found.to_frame()["row"]) == [1, 2, 3]
    assert found.to_dict()["doubted"] == 3 and "doubted 3 rows" in repr(found)
