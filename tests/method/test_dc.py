"""J never rises, and on tiny data the descent is compared with every possible set of dropped rows."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from planted import blobs, flipped, plane
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import NuSVC, NuSVR

from robust_svm_cli import RobustSVC, RobustSVR
from robust_svm_cli.kernels.functions import make_kernel
from robust_svm_cli.kernels.gram import made_whole, make_gram
from robust_svm_cli.kernels.windows import Windows
from robust_svm_cli.method.dc import dca
from robust_svm_cli.method.problems import PROBLEMS
from robust_svm_cli.method.stop import Stop
from robust_svm_cli.solver.decomposition import SolveOptions
from robust_svm_cli.solver.state import State

TIGHT = {"scale": False, "tol": 1e-8}


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("task", ["classify", "ramp", "one-class", "regress"])
def test_the_objective_never_rises(task, kernel):
    lengths = []
    for seed in range(6):
        X, y = plane(150, seed=seed, noise=1.0) if task == "regress" else blobs(150, seed=seed, gap=2.5)
        if task != "regress":
            y = np.ones(150) if task == "one-class" else 2.0 * flipped(y, 10) - 1
        order, ones, split = (
            np.argsort(-y),
            np.ones((1, 150)),
            150 if task == "regress" else int((y > 0).sum()),
        )
        numbers = np.array([[1.0], [2.0], [0.4], [22.0]])  # the weights' unit, C, nu and the budget
        # Said to be bounded, so that no step is taken back.
        problem = PROBLEMS[task](y[None, order], ones, ones, split, True, *numbers)
        gram = made_whole(make_gram(X[order] + 5, make_kernel(kernel, 0.3), 1e8), 1e8)
        windows = Windows.onto(gram, np.array([[0, split]]), np.array([[split, 150 - split]]))
        state, options = State.at_zero(windows, problem.dual(ones)), SolveOptions(1e-9, 1e7)
        history = np.array(
            dca(problem, ones, state, options, Stop(problem, replace(options, history=True))).history[0]
        )
        assert (np.diff(history) <= 1e-8 * np.abs(history[1:])).all(), (seed, history)
        lengths.append(len(history))
    assert max(lengths) > 2


def squared_norm(reference, gamma):
    kernel = pairwise_kernels(
        reference.support_vectors_, metric=reference.kernel, filter_params=True, gamma=gamma
    )
    return reference.dual_coef_[0] @ kernel @ reference.dual_coef_[0]


def objective_without(dropped, X, y, nu, kernel):
    """J = -|f|^2 / 2, from NuSVC, whose f is ours divided by rho."""
    kept = np.delete(np.arange(len(y)), dropped)
    reference = NuSVC(nu=nu * len(y) / len(kept), kernel=kernel, gamma=0.3, tol=1e-7).fit(X[kept], y[kept])
    return -squared_norm(reference, 0.3) * (nu / np.abs(reference.dual_coef_).sum()) ** 2 / 2


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("seed", range(3))
def test_two_plainly_wrong_labels_give_the_global_optimum(seed, kernel):
    X, y = blobs(14, seed=seed, width=2, gap=6)
    y = flipped(y, 2)
    model = RobustSVC(nu=0.5, mu=0.15, kernel=kernel, gamma=0.3 if kernel == "rbf" else None, **TIGHT).fit(
        X, y
    )
    objectives = {pair: objective_without(pair, X, y, 0.5, kernel) for pair in combinations(range(14), 2)}
    dropped = tuple(np.flatnonzero(model.outlier_mask_))
    assert model.model_.objective == pytest.approx(objectives[dropped], rel=1e-5)
    assert dropped == min(objectives, key=objectives.get)


@pytest.mark.parametrize("seed", range(3))
def test_regression_with_two_wild_targets_reaches_the_global_optimum(seed):
    X, y = plane(12, seed=seed, width=1)
    y[:2] += [9, -7]
    nu, cost = 0.45, 30.0

    def objective(dropped):
        kept = np.delete(np.arange(12), dropped)
        reference = NuSVR(nu=nu * 12 / 10, C=cost / 12, kernel="linear", tol=1e-8).fit(X[kept], y[kept])
        return reference.dual_coef_[0] @ y[kept][reference.support_] - squared_norm(reference, None) / 2

    model = RobustSVR(nu=nu, mu=0.17, C=cost, kernel="linear", **TIGHT).fit(X, y)
    assert model.model_.objective == pytest.approx(min(map(objective, combinations(range(12), 2))), rel=1e-5)
    assert np.flatnonzero(model.outlier_mask_).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(8))
def test_d_rows_that_cancel_the_class_means_do_not_collapse_the_fit(seed):
    rng, y = np.random.default_rng(seed), np.arange(200) % 2
    X = rng.normal(size=(200, 6)) * [1, 20, 20, 20, 20, 20] + np.outer(y, [4, 0, 0, 0, 0, 0])
    spoiled = X.copy()
    spoiled[1:40:2] = [-4 * rng.uniform(3, 9), 0, 0, 0, 0, 0]  # no further out than the clean rows
    turn = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    model = RobustSVC(nu=0.35, mu=0.1, kernel="linear", scale=False).fit(spoiled @ turn, y)
    assert model.outlier_mask_[1:40:2].all() and model.score(X @ turn, y) > 0.9
