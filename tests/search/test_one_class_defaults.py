"""What the default one-class model sees, and that `outliers` lists the same rows."""

import numpy as np
import pandas as pd
import pytest

from robust_svm_cli import RobustOneClassSVM, find_outliers

every_seed = pytest.mark.parametrize("seed", range(3))


def flagged(train, rows):
    return (RobustOneClassSVM().fit(train).predict(rows) < 0).mean()


@every_seed
@pytest.mark.parametrize("rows", [600, 3000])
def test_a_mode_of_15_percent_is_normal_and_a_group_of_5_is_not(rows, seed):
    rng = np.random.default_rng(seed)
    running, rest = rng.normal(size=(rows, 4)), -12 + 0.4 * rng.normal(size=(rows, 4))
    assert flagged(np.vstack([running[: rows * 85 // 100], rest[: rows * 15 // 100]]), rest[-200:]) < 0.03
    assert flagged(np.vstack([running[: rows * 95 // 100], rest[: rows * 5 // 100]]), rest[-200:]) == 1


@every_seed
@pytest.mark.parametrize("correlation", [0, 0.6])
def test_a_tight_group_at_three_deviations_is_flagged(correlation, seed):
    rng = np.random.default_rng(seed)
    rows = correlation**0.5 * rng.normal(size=(2000, 1)) + (1 - correlation) ** 0.5 * rng.normal(
        size=(2000, 8)
    )
    rows[:50] = 3 + 0.1 * rng.normal(size=(50, 8))
    assert flagged(rows[:1000], rows[:50]) > 0.95 and flagged(rows[:1000], rows[1000:]) < 0.04


@every_seed
def test_one_far_cell_among_many_is_flagged(seed):
    rows = np.random.default_rng(seed).normal(size=(1200, 40))
    assert flagged(rows[:700], rows[700:]) < 0.02
    rows[700:, seed] = 11 * (-1) ** seed
    assert flagged(rows[:700], rows[700:]) == 1


@every_seed
def test_columns_that_stop_moving_together_are_flagged(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(900, 1)) + 0.05 * rng.normal(size=(900, 4))
    broken = rows[600:] + [1, 0, 0, 0]  # noqa: RUF005
    assert flagged(rows[:600], rows[600:]) < 0.03 and flagged(rows[:600], broken) == 1
    assert find_outliers(np.vstack([rows[:600], broken[:1]]), task="one-class").suspicion[-1] > 0.5


def test_a_clock_is_left_out_and_a_sorted_measurement_is_not():
    rows = np.random.default_rng(0).normal(size=(400, 2))
    table = pd.DataFrame(
        {"size": np.sort(rows[:, 0]), "noise": rows[:, 1], "at": 1.7e9 + 60.0 * np.arange(400)}
    )
    with pytest.warns(UserWarning, match="ignored 'at'"):
        model = RobustOneClassSVM().fit(table)
    assert (model.predict(table.assign(at=table["at"] + 1e6)) < 0).mean() < 0.03
    assert (model.predict(table.assign(size=20)) < 0).all()


@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}, {"nu": 0.05}, {"contamination": 0.04}], ids=str)
def test_predict_and_outliers_flag_the_same_rows(options):
    rows = np.random.default_rng(0).standard_t(3, size=(800, 5))
    flags = np.flatnonzero(RobustOneClassSVM(**options).fit_predict(rows) < 0)
    found = find_outliers(rows, task="one-class", **options)
    for_cells = np.flatnonzero(found.cell_suspicion >= 0.2) if "contamination" not in options else []
    assert len(flags) and set(found.indices) == {*flags, *for_cells}
    assert f"the model flags {len(flags)}" in found.summary()[-1]
