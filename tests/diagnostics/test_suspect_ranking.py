"""Planted bad rows lead the ranking with their evidence, and rows that are only rare are left alone."""

import numpy as np
import pandas as pd
import pytest
from planted import blobs, flipped, plane
from scipy import sparse
from sklearn.metrics import average_precision_score

from robust_svm_cli import RobustOneClassSVM, find_outliers
from robust_svm_cli.diagnostics.audit.levels import LISTED, REMOVED
from robust_svm_cli.diagnostics.audit.reasons import (
    FAR_FEATURES,
    GROUPED,
    WRONG_CELL,
    WRONG_LABEL,
    WRONG_TARGET,
)
from robust_svm_cli.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GIVEN = {"nu": 0.3, "mu": 0.05, "gamma": 0.1}
CLASSIFIERS = pytest.mark.parametrize(
    "options",
    [{}, GIVEN | {"mu": 0.0}, {"kernel": "linear"}, {"kernel": "poly"}, {"loss": "ramp"}, {"loss": "hinge"}],
    ids=str,
)


def listed(found):
    return sorted(found.indices.tolist())


def removed(found):
    return np.flatnonzero(~found.keep).tolist()


def reasons(found):
    return dict(zip(found.indices.tolist(), found.table()["reason"], strict=True))


def noise(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return rng, rng.normal(size=(rows, columns))


@CLASSIFIERS
def test_clean_separated_data_has_no_doubted_rows(options):
    found = find_outliers(*blobs(200, gap=8), all=True, **options)
    assert (found.doubted, found.wrong_labels, found.judged) == (0, 0, True)
    assert listed(found) == list(range(200)) and set(reasons(found).values()) == {""}


@CLASSIFIERS
@pytest.mark.parametrize("classes", [2, 3])
def test_wrong_labels_and_far_rows_are_told_apart(classes, options):
    X, y = blobs(180, gap=8, classes=classes)
    X[6:8, 2] = 999, -999
    found = find_outliers(X, flipped(y, 6), **options)
    assert listed(found) == removed(found) == list(range(8))
    assert [reasons(found)[row].split(":")[0] for row in range(8)] == [WRONG_LABEL] * 6 + [WRONG_CELL] * 2
    assert found.to_frame().loc[range(6), "suggested"].tolist() == y[:6].tolist()
    assert (np.diff(found.table()["suspicion"]) <= 0).all()


@pytest.mark.parametrize("rates", [(0.1, 0.1), (0.2, 0.0)])
def test_suspicion_is_the_probability_that_bayes_rule_gives(rates):
    X, y = blobs(2000, gap=3)
    bad = np.random.default_rng(1).random(len(y)) < np.take(rates, y)
    given = y ^ bad
    second = 1 / (1 + np.exp(3 * X[:, 0]))
    own = np.where(given, second, 1 - second)
    error = (1 - own) * np.take(rates, 1 - given)
    found = find_outliers(X, given)
    assert np.abs(found.label_suspicion - error / (error + own * (1 - np.take(rates, given)))).mean() < 0.03
    low, high = found.wrong_labels_interval
    assert low <= bad.sum() <= high < 1.5 * bad.sum()


@pytest.mark.parametrize("seed", range(2))
def test_true_exceptions_in_half_of_the_rows_are_not_taken_for_errors(seed):
    """As many people live where they grew up, and the others anywhere."""
    rng, X = noise(1000, 3, seed)
    origin = rng.integers(8, size=1000)
    found = find_outliers(
        np.c_[X, origin], np.where(rng.random(1000) < 0.5, rng.integers(8, size=1000), origin)
    )
    assert found.label_suspicion.max() < 0.75 and found.wrong_labels_interval[0] == 0


@pytest.mark.parametrize("seed", range(2))
def test_free_choices_among_overlapping_classes_are_not_taken_for_errors(seed):
    rng, X = noise(1000, 3, seed)
    is_free, anything = rng.random(1000) < 0.4, rng.integers(3, size=1000)
    found = find_outliers(X, np.where(is_free, anything, (2 * X + rng.gumbel(size=X.shape)).argmax(axis=1)))
    assert found.label_suspicion.max() < 0.6 and found.wrong_labels_interval[0] == 0


def test_many_small_classes():
    rng, X = noise(600, 10)
    y = np.arange(600) % 30
    found = find_outliers(X + 3 * rng.normal(size=(30, 10))[y], flipped(y, 20))
    assert listed(found) == list(range(20))


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_that_overlaps_the_rest_is_kept(seed):
    rng, X = noise(2000, 8, seed)
    claims = rng.random(2000) < 1 / (1 + np.exp(3.7 - X[:, 0] - 0.7 * X[:, 1]))
    counts = find_outliers(X, claims).classes["True"]
    assert counts["doubted"] < counts["rows"] / 10 and counts["removed"] == 0


def test_labels_that_nothing_predicts_are_not_judged():
    rng, X = noise(500, 5)
    X[0] = 50
    with pytest.warns(UserWarning, match="Cannot judge the labels"):
        found = find_outliers(X, rng.integers(2, size=500))
    assert (found.judged, found.wrong_labels, listed(found)) == (False, None, [0])


def test_a_class_that_nothing_predicts_is_not_judged_while_the_others_are():
    X, y = blobs(300, gap=8)
    y = flipped(y, 4)
    y[-6:] = 2
    with pytest.warns(UserWarning, match="Cannot judge the rows labelled '2'"):
        found = find_outliers(X, y)
    assert removed(found) == [0, 1, 2, 3]
    assert [each["judged"] for each in found.classes.values()] == [True, True, False]


def test_repeats_of_a_subject_are_one_piece_of_evidence():
    rng, X = noise(60, 8)
    y = X[:, 0] + rng.normal(0, 1.5, 60) > 0
    found = find_outliers(X.repeat(12, axis=0) + rng.normal(0, 0.05, (720, 8)), y.repeat(12))
    assert found.label_suspicion.max() < LISTED


@pytest.mark.parametrize("coded", [lambda y: 7 * y, lambda y: np.take(["p", "q", "r"], y)])
def test_a_copy_of_the_label_is_named_and_left_out(coded):
    X, y = blobs(240, gap=8, classes=3)
    given = flipped(y, 5)
    stale = np.where(np.arange(240) == 100, given - 1, given)
    with pytest.warns(UserWarning, match="'code' copies the label"):
        found = find_outliers(pd.DataFrame(X).assign(code=coded(stale)), given)
    assert (found.left_out, listed(found), removed(found)) == (
        ["code"],
        [0, 1, 2, 3, 4, 100],
        [0, 1, 2, 3, 4],
    )
    assert "code, which elsewhere copies the label" in reasons(found)[100]


def test_a_function_of_the_target_is_left_out():
    X, y = plane(200)
    y[:3] += 12
    found = find_outliers(pd.DataFrame(X).assign(log=np.log(y + 30).round(4)), y, task="regress")
    assert (found.left_out, listed(found)) == (["log"], [0, 1, 2])


@pytest.mark.parametrize("kind", ["scattered", "clustered", "identical"])
@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_a_tenth_of_far_rows_leads_among_heavy_tails(kind, layout):
    X, y = blobs(400, width=10)
    X[:, 2:] = np.random.default_rng(0).standard_t(2, size=(400, 8))
    X[:40] = {"scattered": 10 * X[:40], "clustered": 15 + 0.01 * X[:40], "identical": 15}[kind]
    y[:40] = 0
    # One true cell is a hundred spreads out, and may lead them all.
    assert average_precision_score(np.arange(400) < 40, find_outliers(layout(X), y).suspicion) > 0.9


def test_one_wild_cell_among_many_columns_is_named_with_what_was_expected():
    X, y = blobs(300, gap=8, width=40)
    table = pd.DataFrame(X).assign(age=20.0 + np.arange(300) % 41)
    table.loc[7, "age"] = 450
    found = find_outliers(table, y)
    (suspect,) = found.suspects
    assert removed(found) == [7] and 30 < suspect["expected"] < 50
    assert [suspect[key] for key in ("kind", "column", "value")] == ["cell", "age", 450]
    assert suspect["reason"] == f"{WRONG_CELL}: age is 450, expected {suspect['expected']:g}"


@pytest.mark.parametrize(("cells", "doubted"), [(12, 12), (100, 0)])
def test_a_sentinel_is_listed_while_it_is_rare(cells, doubted):
    X, y = blobs(400, gap=8)
    X[:cells, 2] = 999
    found = find_outliers(X, y)
    assert listed(found) == list(range(doubted))
    assert all("feature 3 is 999" in reason for reason in reasons(found).values())


def test_the_reason_gives_the_nearest_rows_with_their_labels():
    X, y = blobs(200, gap=8, width=2)
    X[78] = X[0] + 1e-3
    assert "suggest 0; the nearest rows are 79 (0), " in reasons(find_outliers(X, flipped(y, 1)))[0]


def test_of_two_copies_with_different_labels_one_is_wrong_even_where_classes_overlap():
    X, y = blobs(400, gap=1.5)
    X[:2] = 0.5, 0.3, -0.2
    found = find_outliers(X, y)
    # Which of the two it is cannot be known well enough to remove it.
    assert found.suspicion[:2].sum() >= REMOVED - 1e-3 and found.suspicion[1] > 0.5 and not removed(found)
    assert reasons(found)[1].endswith("the same features are in row 1 (0)")


def test_rows_that_are_equal_by_chance_prove_nothing():
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(600, 4))
    assert not removed(find_outliers(X, rng.random(600) < 1 / (1 + np.exp(1.5 - X[:, 0]))))


def test_a_small_distant_class_is_not_far():
    X, y = blobs(200, gap=8)
    X[:12], y[:12] = X[:12] / 4 + 100, 2
    assert listed(find_outliers(X, y)) == []


@pytest.mark.parametrize("cut", [{}, {"top": 60}, {"min_suspicion": 0.01}], ids=str)
@pytest.mark.parametrize("task", ["classify", "regress", "one-class"])
def test_a_far_group_is_listed_but_never_removed(task, cut):
    X, y = plane(400) if task == "regress" else blobs(400, gap=8)
    X[:20, 2] = 300 + 40 * X[:20, 2]
    X[20, 0] = -500
    found = find_outliers(X, y, task=task, **cut)
    assert set(listed(found)) >= set(range(21)) and removed(found)[0] == 20
    assert reasons(found)[0].endswith(GROUPED) and found.suspicion[:20].max() <= 0.5


@pytest.mark.parametrize("seed", [5, 6, 10])
def test_a_target_that_is_hard_to_predict_within_a_far_group_is_kept(seed):
    X, y = plane(400, seed=seed)
    X[:20, 2] = 300 + 40 * X[:20, 2]
    X[20, 0] = -500
    found = find_outliers(X, y, task="regress")
    assert removed(found) == [20] and found.suspicion[:20].max() <= 0.5


def test_an_island_of_one_label_within_another_is_kept():
    X, y = blobs(600, gap=8)
    X[10:15], y[10:15] = [4, 1, 1] + X[10:15] / 100, 1
    assert removed(find_outliers(X, flipped(y, 10))) == list(range(10))


def test_a_heavy_tail_is_not_doubted():
    X, y = blobs(1000, gap=8)
    X[:, 2] = np.exp(2 * np.sort(X[:, 2]).clip(max=2.6))
    found = find_outliers(X, y)
    assert found.doubted <= 1 and not removed(found)


def test_no_cut_removes_a_class():
    X, y = blobs(60, gap=8)
    X[0], y[0] = 500, 2
    assert set(y[find_outliers(X, y, min_suspicion=0).keep]) == {0, 1, 2}


def test_the_cut_moves_for_the_list_and_for_cleaning():
    X, y = blobs(400, gap=4)
    top, sure = (find_outliers(X, flipped(y, 40), **cut) for cut in ({"top": 5}, {"min_suspicion": 0.9}))
    assert listed(top) == removed(top) == sorted(np.argsort(-top.suspicion)[:5])
    assert listed(sure) == removed(sure) == np.flatnonzero(sure.suspicion >= 0.9).tolist() != []


@pytest.mark.parametrize("cut", [{"top": 0}, {"top": 1.5}, {"min_suspicion": 2}, {"min_suspicion": np.nan}])
def test_a_cut_out_of_range_is_refused_by_its_python_name(cut):
    with pytest.raises(InputError, match=f"^{next(iter(cut))} must be"):
        find_outliers(*blobs(), **cut)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_regression_tells_wrong_targets_from_far_rows(kernel):
    X, y = plane(200)
    true = y.copy()
    y[:4] += [15, -15, 1e3, 1e300]
    X[4] = 500
    found = find_outliers(X, y, task="regress", kernel=kernel)
    assert listed(found) == list(range(5))
    assert [reasons(found)[row].split(":")[0] for row in range(5)] == [WRONG_TARGET] * 4 + [FAR_FEATURES]
    assert found.to_frame().loc[range(4), "suggested"].tolist() == pytest.approx(true[:4], abs=1.5)


TRUE_TARGETS = {
    "premium": lambda X, e: 100 + 10 * X[:, 0] + 900 * (X[:, 2] > 1.75) + 3 * e,
    "mostly zero": lambda X, e: np.where(X[:, 0] > 1.3, 500 + 100 * X[:, 1], 0),
    "skewed": lambda X, e: np.exp(5 + X[:, 0] + 0.7 * e),
}


@pytest.mark.parametrize("kind", TRUE_TARGETS)
def test_rare_and_skewed_targets_are_kept_while_wild_ones_are_found(kind):
    rng, X = noise(800, 3)
    y = TRUE_TARGETS[kind](X, rng.normal(size=800))
    found = find_outliers(X, y, task="regress")
    assert found.doubted <= 8 and not removed(found)
    y[:20] = 300 * (y[:20] + 100)
    assert removed(find_outliers(X, y, task="regress")) == list(range(20))


def test_the_noise_level_depends_on_the_row():
    rng, X = noise(800, 2)
    X[:5, 1] = -1
    y = X[:, 0] + rng.normal(size=800) * np.where(X[:, 1] > 0, 3, 0.1)
    y[:5] += 2.5
    assert sorted(find_outliers(X, y, task="regress", top=5).indices) == list(range(5))


@pytest.mark.parametrize("seed", range(3))
def test_bad_rows_that_mask_one_another_in_a_small_linear_table(seed):
    X, y = plane(24, width=4, seed=seed)
    X[:4] = 2 + X[:4] / 10
    y[:4] = 8 + y[:4] / 50
    assert listed(find_outliers(X, y, task="regress", kernel="linear")) == [0, 1, 2, 3]


def test_an_exact_line_has_no_doubted_rows():
    assert find_outliers(*plane(60, noise=0), task="regress", kernel="linear").doubted == 0


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_one_class_doubts_far_rows_and_not_its_whole_budget(kernel):
    _, X = noise(300, 4)
    X[:5] *= 12
    found = find_outliers(X + 10, task="one-class", kernel=kernel)
    assert set() < set(removed(found)) <= set(range(5))  # the others could be a heavy tail
    # The list also has whatever the model flags. Row 59 is 3.5 deviations out in the linear one's direction.
    flagged = np.flatnonzero(RobustOneClassSVM(kernel=kernel).fit_predict(X + 10) == -1)
    assert listed(found) == sorted({*range(5), *flagged}) == [*range(5), *[59] * (kernel == "linear")]
    assert {each["suggested"] for each in found.suspects} == {None}
    assert find_outliers(X + 10, task="one-class", kernel=kernel, contamination=0.1).doubted == 30


def test_copies_and_weightless_rows_are_judged_in_their_own_places():
    X, y = blobs(120, gap=8)
    X[2], y = X[0], flipped(y, 3)
    found = find_outliers(X, y, sample_weight=~np.isin(np.arange(120), [1, 50]), **GIVEN)
    assert listed(found) == [0, 1, 2]
    assert found.suspicion[0] == found.suspicion[2]


def test_neither_the_order_of_the_rows_nor_the_cores_matter():
    X, y = blobs(300)
    y, order = flipped(y, 30), np.random.default_rng(0).permutation(300)
    shuffled = find_outliers(X[order], y[order], n_jobs=1).suspicion
    assert shuffled == pytest.approx(find_outliers(X, y).suspicion[order], abs=1e-3)


@pytest.mark.parametrize("rows", [2, 3, 5, 9])
@pytest.mark.parametrize("task", ["classify", "regress", "one-class"])
def test_too_few_rows_to_hold_any_out(task, rows):
    X, y = plane(rows) if task == "regress" else blobs(rows)
    found = find_outliers(X, y, task=task, top=rows)
    assert np.isfinite(found.suspicion).all() and found.doubted == rows and found.keep.sum() >= 2


@pytest.mark.parametrize("task", ["classify", "regress", "one-class"])
def test_large_tables_have_fewer_folds_and_are_judged_alike(task, monkeypatch):
    monkeypatch.setattr("robust_svm_cli.diagnostics.audit.scores._LARGE", 200)
    X, y = plane(600) if task == "regress" else blobs(600, gap=8)
    if task == "one-class":
        X[:12] = 300 * noise(12, 3, 1)[1]
    else:
        y = y + 20 * (np.arange(600) < 12) if task == "regress" else flipped(y, 12)
    found = find_outliers(X, y, task=task)
    assert removed(found) == list(range(12))


def test_errors_that_swamp_a_class_are_listed_but_the_class_stays():
    X, y = blobs(600, gap=8, classes=3)
    y = flipped(y, 60)
    y[60:80] = 3
    found = find_outliers(X, y)
    assert (
        np.flatnonzero(found.label_suspicion >= 0.2).tolist() == list(range(80)) and found.keep[60:80].all()
    )


def test_wrong_labels_are_found_on_a_spiral():
    rng = np.random.default_rng(0)
    turn, y = rng.uniform(1, 8 * np.pi, 1200), np.arange(1200) % 2
    X = (2 * y[:, None] - 1) * turn[:, None] * np.column_stack([np.cos(turn), np.sin(turn)])
    assert average_precision_score(np.arange(1200) < 60, find_outliers(X, flipped(y, 60)).suspicion) > 0.4


@pytest.mark.parametrize("seed", range(3))
def test_a_class_that_the_columns_explain_only_in_part_is_not_thinned(seed):
    """Half of the unemployed look just like those who work."""
    X, y = blobs(900, gap=6, classes=3, seed=seed)
    hidden = np.flatnonzero(y == 0)[:45]
    y[hidden] = 2
    kept = np.setdiff1d(np.arange(900), np.flatnonzero(y == 2)[-255:], assume_unique=True)
    found = find_outliers(X[np.union1d(kept, hidden)], y[np.union1d(kept, hidden)])
    assert found.suspicion.max() > REMOVED and found.keep.all()


def test_rows_that_only_a_stale_copy_of_the_label_speaks_against_are_listed_and_kept():
    """Some players really did change league."""
    league, moved = np.arange(320) % 2, np.arange(320) % 17 == 0
    table = pd.DataFrame(noise(320, 3)[1]).assign(next_league=np.take(["A", "N"], league ^ moved))
    with pytest.warns(UserWarning):
        found = find_outliers(table, league)
    assert found.keep.all() and listed(found) == np.flatnonzero(moved).tolist()
