"""The printed guarantee, from rows to scores: so many rows are replaced, and everything is chosen again."""

import numpy as np
import pytest

from robust_svm_cli import RobustOneClassSVM, RobustSVC, RobustSVR
from robust_svm_cli.columns.memory import prediction_data
from robust_svm_cli.errors import NoUsableFitError

ROWS = 120
ESTIMATORS = {"classify": RobustSVC, "one-class": RobustOneClassSVM, "regress": RobustSVR}
# How many times larger the clean rows' scores may become. A broken fit follows the bad values.
ORDINARY = 100
SIZES = (1e12, 1e-12, 1e100, 1e-9)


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


def largest_score(model, X):
    """With several classes, of any pair: the votes themselves are always bounded."""
    return np.abs(next(model.model_.decisions(prediction_data(X, model.model_.schema).features))).max()


def growth(task, kernel, scale, seed):
    """The largest score of a clean row after the attack against that before; for a cubic, the cube root."""
    rng, model = np.random.default_rng(seed), ESTIMATORS[task](kernel=kernel, scale=scale)
    X, y = clean_rows(task, rng)
    count, before = model.fit(X, y).model_.guaranteed_rows, largest_score(model, X)
    try:
        model.fit(*spoiled(X, y, task, count, SIZES[seed % len(SIZES)], rng))
    except NoUsableFitError:  # f = 0, which is bounded
        return 0.0
    return (largest_score(model, X) / max(before, y.max())) ** (1 / 3 if kernel == "poly" else 1)


# A default fit takes a while, so the seeds are those whose attacks come closest to a weak spot.
SEEDS = {
    ("classify", "rbf", True): [1],
    ("classify", "rbf", False): [60],
    ("classify", "linear", True): [1, 2, 3],
    ("classify", "linear", False): [0, 30],
    ("regress", "rbf", True): [28],
    ("regress", "rbf", False): [54],
    ("regress", "linear", False): [66],
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("task", ESTIMATORS)
def test_the_printed_number_of_rows_leaves_the_scores_ordinary(task, kernel, scale):
    for seed in range(12) if task == "one-class" else SEEDS.get((task, kernel, scale), [1]):
        assert growth(task, kernel, scale, seed) < ORDINARY, seed
