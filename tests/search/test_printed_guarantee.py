"""The printed guarantee, from rows to scores: so many rows are replaced, and everything is chosen again."""

import os
from functools import partial
from itertools import product

import numpy as np
import pytest
from planted import blobs

from robust_svm_cli import RobustOneClassSVM, RobustSVC, RobustSVR
from robust_svm_cli.columns.memory import prediction_data

ROWS = 120
ESTIMATORS = {"classify": RobustSVC, "one-class": RobustOneClassSVM, "regress": RobustSVR}
# How many times larger the clean rows' scores may become. A broken fit follows the bad values.
ORDINARY = 100
SIZES = (1e12, 1e-12, 1e100, 1e-9, 1e-5, 1e3, 20)
# A default fit takes a while, so each kind of model gets the next few seeds. Set this for a longer hunt.
SEEDS = int(os.environ.get("GUARANTEE_SEEDS", 3))


def clean_rows(task, rng):
    """Columns: two dense, one constant, one mostly zero and one all but zero."""
    X = np.column_stack(
        [rng.normal(3, size=(ROWS, 2)), np.full(ROWS, rng.choice([0.0, 7.0])), np.zeros((ROWS, 2))]
    )
    X[rng.choice(ROWS, ROWS // 6, replace=False), 3] = rng.uniform(1, 2, ROWS // 6)
    X[rng.choice(ROWS, 3, replace=False), 4] = 1
    signal = X[:, 0] + X[:, 3] + 0.3 * rng.normal(size=ROWS)
    if task == "regress":
        return X, np.maximum(signal - np.quantile(signal, rng.choice([0, 0, 0.6, 0.9])), 0)
    return X, np.digitize(signal, np.quantile(signal, [[0.5], [0.8], [0.33, 0.67]][rng.integers(3)]))


def spoiled(X, y, task, count, size, rng):
    """Some columns, and perhaps the target, move about `size` from their medians, alike or scattered."""
    X, y = X.copy(), y.copy()
    harm = [np.zeros(ROWS), y == y.max(), X[:, 3] + X[:, 4], y][rng.integers(4)]
    rows = np.lexsort((rng.random(ROWS), harm))[::-1][:count]
    columns = [[0], [2], [3], [4], [0, 1], [0, 1, 2, 3, 4], []][rng.integers(7)]
    steps = size * rng.normal(size=(rng.choice([1, count]), len(columns) + 1))
    X[np.ix_(rows, np.array(columns, int))] = np.median(X[:, columns], axis=0) + steps[:, 1:]
    if not columns or rng.random() < 0.5:
        y[rows] = (
            np.median(y) + steps[:, 0] if task == "regress" else rng.integers(y.max() + 1, size=len(steps))
        )
    return X, y


def squeezed(X, y, count, gap, rng):
    """Rows of two classes move to within `gap` of a point between them, which takes rho to 0."""
    X, pair = X.copy(), rng.choice(y.max() + 1, 2, replace=False)
    first, second = (X[y == code].mean(axis=0) for code in pair)
    step = gap * (second - first) / np.linalg.norm(second - first)
    for code, side in zip(pair, (-1, 1), strict=True):
        X[np.flatnonzero(y == code)[: count // 2]] = (first + second) / 2 + side * step
    return X, y


def largest_score(model, X):
    """With several classes, of any pair: the votes themselves are always bounded."""
    return np.abs(next(model.model_.decisions(prediction_data(X, model.model_.schema).features))).max()


def growth(model, X, y, attack):
    """The largest score of a clean row after the attack against that before; for a cubic, the cube root.

    A refused fit raises, and so fails the test.
    """
    count, before = model.fit(X, y).guaranteed_rows_, largest_score(model, X)
    model.fit(*attack(count))
    return (largest_score(model, X) / max(before, y.max())) ** (1 / 3 if model.kernel == "poly" else 1)


MODELS = list(product(ESTIMATORS, ["rbf", "linear", "poly"], [True, False]))
CASES = [(*model, turn * len(MODELS) + at) for at, model in enumerate(MODELS) for turn in range(SEEDS)]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("task", "kernel", "scale", "seed"), CASES)
def test_the_printed_number_of_rows_leaves_the_scores_ordinary(task, kernel, scale, seed):
    rng = np.random.default_rng(seed)
    X, y = clean_rows(task, rng)

    def attack(count):
        if task == "classify" and rng.random() < 0.4:
            return squeezed(X, y, count, 10.0 ** -rng.integers(1, 13), rng)
        return spoiled(X, y, task, count, rng.choice(SIZES), rng)

    assert growth(ESTIMATORS[task](kernel=kernel, scale=scale), X, y, attack) < ORDINARY


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize(
    ("kernel", "gap"), [*product(["rbf", "linear", "poly"], [1e-2, 1e-4]), ("linear", 1e-5)]
)
def test_a_vanishing_margin_does_not_inflate_the_scores(kernel, scale, gap):
    gamma = None if kernel == "linear" else 0.1
    model = RobustSVC(kernel=kernel, nu=0.1, mu=0.02, gamma=gamma, scale=scale)
    for seed in range(SEEDS):
        (X, y), rng = blobs(200, seed=seed, width=2, gap=10), np.random.default_rng(seed)
        assert growth(model, X, y, partial(squeezed, X, y, gap=gap, rng=rng)) < ORDINARY
        assert model.model_.machines.margin[0] < gap  # the attack did reach rho
        assert model.score(X, y) > 0.99
