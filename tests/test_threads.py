"""Work that is shared among threads gives one answer, in whatever order the threads get to it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import numpy as np
import pytest
from planted import blobs
from scipy import sparse

from robust_svm_cli import RobustSVC, breakdown, find_outliers, parallel
from robust_svm_cli.kernels.gram import StoredGram


def table(kind, rows):
    """A dense or a one-hot table is computed in tiles. The columns of a wide or a sparse one are stored."""
    X, y = blobs(rows, width=4, gap=4)
    width = {"dense": 1, "one-hot": 200, "wide": 200, "sparse": 150}[kind]
    X = np.hstack([X, np.eye(width)[np.random.default_rng(0).integers(width, size=rows)]])
    if kind == "wide":
        X += 0.01 * np.random.default_rng(1).normal(size=X.shape)
    if kind == "sparse":  # with as many cells as a long text
        rare = sparse.random_array((rows, 4000), density=0.03, rng=np.random.default_rng(1))
        return sparse.hstack([sparse.csr_array(X), 0.02 * rare], "csr"), y
    return X, y


def backwards(work, items):
    """The worst that threads can do, every time: each piece on a thread of its own, and the last first."""
    results = []
    for item in reversed(items):
        with ThreadPoolExecutor(1) as thread:
            results.append(thread.submit(copy_context().run, work, item).result())
    return reversed(results)


def fitted(X, y, **options):
    return RobustSVC(**options).fit(X, y).decision_function(X[:500]).tolist()


def audited(X, y, **options):
    return find_outliers(X, y, **options).suspicion.tolist()


def attacked(X, y, **options):
    return breakdown(X, y, **options).to_dict()


@pytest.mark.parametrize("kind", ["wide", "sparse"])
def test_stored_columns_have_one_owner(kind, monkeypatch):
    X, y = table(kind, 2400)
    options = {"nu": 0.3, "mu": 0.02, "gamma": 0.1, "probability": True, "memory": 16}
    expected, keep, users = fitted(X, y, n_jobs=1, **options), StoredGram.keep, {}

    def watched(gram, columns):
        users.setdefault(gram, set()).add(threading.current_thread())
        keep(gram, columns)

    monkeypatch.setattr(StoredGram, "keep", watched)
    monkeypatch.setattr(parallel, "_in_order", backwards)
    assert fitted(X, y, **options) == expected
    assert {len(threads) for threads in users.values()} == {1}


@pytest.mark.parametrize("answer", [fitted, audited, attacked])
@pytest.mark.parametrize("classes", [2, 5])
def test_the_order_of_the_work_changes_nothing(answer, classes, monkeypatch):
    X, y = blobs(500, classes=classes)
    expected = answer(X, y, n_jobs=1)
    monkeypatch.setattr(parallel, "_in_order", backwards)
    assert answer(X, y) == expected


@pytest.mark.parametrize(
    ("answer", "kind"), [(fitted, "dense"), (fitted, "one-hot"), (fitted, "sparse"), (audited, "one-hot")]
)
def test_jobs_change_nothing_on_ten_thousand_rows(answer, kind):
    X, y = table(kind, 10_000)
    assert answer(X, y, n_jobs=2) == answer(X, y, n_jobs=1)


def test_jobs_change_nothing_where_memory_decides_the_form_of_the_matrix():
    X, y = table("wide", 2400)
    options = {"nu": 0.3, "mu": 0.02, "gamma": 0.1, "probability": True, "memory": 32}
    assert fitted(X, y, n_jobs=2, **options) == fitted(X, y, n_jobs=1, **options)
