"""The cells of `sweep` against scikit-learn and the theorems."""

import math
import sys

import numpy as np
import pytest
from planted import blobs, plane
from sklearn.svm import NuSVC

from robust_svm_cli.api.sweep import sweep
from robust_svm_cli.errors import InputError


def test_a_plain_cell_is_scikit_learns_nu_svm():
    (X, y), (other_X, other_y) = blobs(101, gap=2), blobs(200, gap=2, seed=1)
    names = np.array(["no", "yes"])
    result = sweep(
        X + 1,
        names[y],
        nu=0.5,
        mu=0,
        kernel="linear",
        scale=False,
        tol=1e-6,
        test=(other_X + 1, names[other_y]),
    )
    peer = NuSVC(nu=0.5, kernel="linear", tol=1e-8).fit(X + 1, y)
    rho, (cell,) = 0.5 / np.abs(peer.dual_coef_).sum(), result.cells
    assert cell.error == pytest.approx(1 - peer.score(other_X + 1, other_y))
    assert cell.norm == pytest.approx(rho * np.linalg.norm(peer.coef_), rel=1e-3)
    # Features are centred on their medians, so b is the value there.
    assert cell.bias == pytest.approx(
        rho * abs(peer.decision_function([np.median(X + 1, axis=0)])[0]), rel=1e-2
    )


@pytest.mark.parametrize("kernel", [{"gamma": 0.3}, {"kernel": "linear"}], ids=["rbf", "linear"])
@pytest.mark.parametrize("classes", [2, 3])
def test_cells_break_exactly_where_the_theorems_say(classes, kernel):
    result = sweep(
        *blobs(50 * classes, gap=5, classes=classes), nu=[0.25, 0.55, 0.85], mu=[0.05, 0.15, 0.3], **kernel
    )
    for cell in result.cells:
        dropped = round(100 * cell.mu)
        certified = 50 - dropped - math.ceil(50 * cell.nu)
        assert (cell.status == "unsolvable") == (certified < 0) == (cell.error is None)
        assert cell.certified_rows == (certified if certified >= 0 else None)
        assert cell.broken == (certified < dropped)
        assert cell.admissible == (2 * cell.mu * ("kernel" in kernel) < cell.nu < 1 - 4 * cell.mu)


@pytest.mark.filterwarnings("ignore:This model does no better")
def test_the_error_is_on_rows_that_the_fit_never_saw():
    rng = np.random.default_rng(0)
    (cell,) = sweep(rng.normal(size=(200, 5)), rng.integers(2, size=200), nu=0.3, mu=0.02, gamma=5).cells
    assert 0.4 < cell.error < 0.6


def test_regression_needs_a_mu_that_covers_its_wild_rows_and_below_one_half():
    X, y = plane(100)
    X[:8], y[:8] = 30, -300
    plain, robust, beyond = sweep(
        X, y, task="regress", kernel="linear", C=100, nu=0.1, mu=[0, 0.15, 0.6]
    ).cells
    assert robust.error < plain.error / 2
    assert [(cell.admissible, cell.broken) for cell in (robust, beyond)] == [(True, False), (False, True)]


def test_one_class_breaks_only_with_an_unbounded_kernel_outside_the_region():
    X = np.random.default_rng(0).normal(5, size=(80, 2))
    for kernel, broken in (("linear", [False, True]), ("rbf", [False, False])):
        assert [
            cell.broken for cell in sweep(X, task="one-class", kernel=kernel, nu=0.4, mu=[0.1, 0.4]).cells
        ] == broken


def test_the_default_grid_crosses_both_boundaries_and_the_picture_has_the_theorems():
    result = sweep(*blobs(40, gap=6), gamma=0.3)
    frame = result.to_frame()
    assert {*zip(frame.admissible, frame.status, strict=True)} >= {
        (True, "fitted"),
        (False, "fitted"),
        (False, "unsolvable"),
    }
    nu, mu = result.plot().axes[0].lines[-1].get_data()
    assert nu[nu > 0] == pytest.approx(2 * (0.5 - 2 * mu[nu > 0]))
    assert "broke 0 of" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "ramp"}, "loss='ramp' does not have"),
        ({"nu": [0.2, 3]}, "^nu must be"),
        ({"test": blobs(10)[0]}, "test must be a tuple"),
        ({"nu": np.linspace(0.1, 0.9, 60), "mu": np.linspace(0, 0.2, 60)}, "at most 2,500 cells"),
    ],
)
def test_what_cannot_be_swept_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        sweep(*blobs(40), **options)


@pytest.mark.parametrize(
    "cells",
    [
        {"kernel": "laplace", "nu": [0.2, 0.4], "mu": [0.02, 0.1]},
        {"kernel": "rbf", "nu": [0.2], "mu": [0.1]},
    ],
    ids=["laplace", "rbf"],
)
def test_a_subsample_of_many_rows_keeps_the_region_and_the_certificate(monkeypatch, cells):
    monkeypatch.setattr(sys.modules[sweep.__module__], "_MOST_ROWS", 800)
    X, y = blobs(2400, gap=2)
    X, y = (each[(y == 0) | (np.arange(2400) % 3 == 0)] for each in (X, y))
    some, every = (sweep(X, y, gamma=0.2, exact=flag, **cells) for flag in (False, True))
    assert 795 <= some.fitted_rows <= 800 and every.fitted_rows is None and "--exact" in some.report()[3]
    for cell, exact in zip(some.cells, every.cells, strict=True):
        names = ("status", "admissible", "certified_rows", "broken")
        assert [getattr(cell, name) for name in names] == [getattr(exact, name) for name in names]
        assert cell.error == pytest.approx(exact.error, abs=0.02)
