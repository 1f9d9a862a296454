"""Wrong cells, suspects with one cause, and true rows that cleaning must keep."""

import numpy as np
import pandas as pd
import pytest
from planted import blobs, flipped
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from robust_svm_cli import find_outliers
from robust_svm_cli.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SEEDS = pytest.mark.parametrize("seed", range(3))
TASKS = pytest.mark.parametrize("task", ["classify", "regress", "one-class"])


def people(rows=500, seed=0):
    rng = np.random.default_rng(seed)
    sex = rng.integers(2, size=rows)
    height = 164 + 13 * sex + 6 * rng.normal(size=rows)
    weight = 0.8 * height - 66 + 6 * rng.normal(size=rows)
    table = {"height": height, "weight": weight, "span": height + rng.normal(size=rows)}
    return pd.DataFrame(table).round(1).assign(age=rng.integers(18, 80, rows).astype(float)), sex


def audited(table, sex, task):
    return find_outliers(
        table, sex + 0.1 * np.sin(np.arange(len(sex))) if task == "regress" else sex, task=task
    )


def found_as(found, kind):
    return [each for each in found.findings if each["kind"] == kind]


@TASKS
def test_a_wrong_cell_is_named_with_its_expected_value_in_every_task(task):
    table, sex = people()
    true = table.copy()
    table.loc[0, "weight"] *= 10
    table.loc[1, "age"] = 0
    table.loc[2, "span"] += 12  # an ordinary span, but not this person's
    found = audited(table, sex, task)
    rows = found.to_frame().loc[[0, 1, 2]]
    assert set(np.argsort(-found.cell_suspicion)[:3]) == {0, 1, 2} and set(rows.kind) == {"cell"}
    assert rows.column.tolist()[:2] == ["weight", "age"] and "span" in rows.reason[2]
    assert rows.expected[0] == pytest.approx(true.weight[0], abs=15) and rows.value[0] == table.weight[0]
    assert np.flatnonzero(~found.keep).tolist() == [0] and found.cells[0]["row"] == 1


@SEEDS
@TASKS
def test_nothing_is_removed_from_a_clean_table_and_few_cells_are_listed(task, seed):
    found = audited(*people(seed=seed), task)
    assert found.keep.all() and (found.cell_suspicion >= 0.2).mean() <= 0.005
    assert {each["kind"] for each in found.findings} <= {"label", "target", "cell", "row"}


def test_a_column_computed_from_a_wrong_cell_does_not_hide_it():
    table, _ = people()
    row = table.height.idxmax()
    table.loc[row, "height"] = table.height.median()
    found = find_outliers(table.assign(inches=table.height / 2.54), task="one-class")
    assert {"height", "inches"} <= {cell["column"] for cell in found.cells if cell["row"] == row + 1}


def test_the_few_large_values_of_a_mostly_empty_column_are_kept():
    X, y = blobs(600, gap=8)
    X[:, 2] = np.r_[0.6, 0.9, np.arange(1, 31) % 4 / 255, np.zeros(568)]
    assert find_outliers(X, y).keep.all()


def test_label_and_cell_suspicion_are_separate():
    X, y = blobs(300, gap=8)
    X[5, 2] = 80
    found = find_outliers(X, flipped(y, 3))
    assert np.flatnonzero(found.label_suspicion > 0.5).tolist() == [0, 1, 2]
    assert np.flatnonzero(found.cell_suspicion > 0.5).tolist() == [5]


@pytest.mark.parametrize("rows", [7, 40, 150])
def test_a_heap_of_zeros_is_one_finding_and_stays(rows):
    table, sex = people()
    table.loc[: rows - 1, "weight"] = 0
    found = find_outliers(table, sex)
    (heap,) = found_as(found, "heap")
    assert (heap["column"], heap["rows"]) == ("weight", list(range(1, rows + 1)))
    assert set(range(rows)) <= set(found.indices) and found.keep.all()


@pytest.mark.parametrize(("column", "factor"), [("height", 1 / 2.54), ("weight", 2.2), ("weight", 1000)])
def test_a_second_unit_is_one_finding_with_its_ratio(column, factor):
    table, sex = people()
    table.loc[:59, column] *= factor
    found = find_outliers(table, sex)
    (unit,) = found_as(found, "unit")
    size = unit["message"].split("about ")[1].split()[0]
    assert (1 / float(size[2:]) if size.startswith("1/") else float(size)) == pytest.approx(factor, rel=0.1)
    assert unit["column"] == column and len(set(unit["rows"]) ^ set(range(1, 61))) <= 5 and found.keep.all()


def test_a_far_group_that_a_category_explains_is_not_listed():
    table, sex = people()
    table["kind"] = np.where(np.arange(500) < 25, "statue", "person")
    table.loc[:24, "weight"] += 900
    assert find_outliers(table, sex).cell_suspicion[:25].max() < 0.2


def test_a_row_that_is_large_in_every_way_is_kept():
    rng = np.random.default_rng(0)
    size = np.append(np.exp(rng.normal(size=400)), 400)
    assert find_outliers(size[:, None] * np.exp(0.1 * rng.normal(size=(401, 4))), task="one-class").keep.all()


def test_a_column_without_a_scale_has_no_wild_values():
    rng = np.random.default_rng(0)
    sizes = 10.0 ** rng.normal(0, 12, 300)
    assert find_outliers(
        np.column_stack([sizes, rng.normal(size=300)]), sizes[::-1], task="regress"
    ).keep.all()


def test_spellings_and_duplicates_are_findings():
    table, sex = people()
    table["city"] = np.array(["Lisbon", "Hamburg", "Type A", "Type B"])[np.arange(500) % 4]
    table.loc[[3, 4, 5], "city"] = "Hambrug", "Lisbonn", "Type C"
    table.iloc[490:], sex[490:] = table.iloc[10:20].to_numpy(), sex[10:20]
    found = find_outliers(table, sex)
    assert [each["rows"] for each in found_as(found, "spelling")] == [[4, 5]]
    assert [each["rows"] for each in found_as(found, "duplicates")] == [list(range(491, 501))]


def test_names_and_codes_that_differ_at_either_end_are_no_misspellings():
    table, sex = people()
    table["kind"] = np.array(["FuseA", "Dolly", "Irene"])[np.arange(500) % 3]
    table.loc[[3, 4, 5], "kind"] = "FuseP", "Holly", "Rene"
    assert not found_as(find_outliers(table, sex), "spelling")


def test_a_misspelt_label_is_found_and_a_rare_class_with_a_like_name_is_not():
    X, y = blobs(300, gap=8)
    labels = np.array(["benign", "malignant", "malignnat", "benigns"])
    y[1], y[10:22], X[10:22] = 2, 3, X[10:22] + 30
    found = find_outliers(X, labels[y])
    assert found.indices.tolist() == [1] and found.suspects[0]["suggested"] == "malignant"
    assert len(found_as(found, "spelling")) == 1 and found.keep.all()


@pytest.mark.parametrize("by", ["features", "group"])
def test_the_outvoted_labels_of_an_item_are_found_where_classes_overlap(by):
    rng, (X, y) = np.random.default_rng(0), blobs(150, gap=1)
    items, bad = np.arange(750) // 5, (np.arange(750) % 5 == 0) & (rng.random(750) < 0.4)
    rows = X[items] + (by == "group") * rng.normal(size=(750, 3))
    found = find_outliers(rows, y[items] ^ bad, groups=items if by == "group" else None)
    assert found.suspicion[bad].min() > 0.3 and found.suspicion[bad].min() > np.quantile(
        found.suspicion[~bad], 0.99
    )


@SEEDS
@pytest.mark.parametrize("step", [0.01, 2.54, 5])
def test_rounding_removes_no_row(step, seed):
    table, sex = people(1000, seed)
    assert find_outliers((table[["height"]] / step).round(), sex).keep.all()


@SEEDS
def test_a_price_list_loses_no_product(seed):
    rng = np.random.default_rng(seed)
    products = pd.DataFrame({"name": [f"item {n // 3}" for n in range(90)], "size": list("SML") * 30})
    products["price"] = (12 + 4 * (np.arange(90) % 3) + rng.integers(8, size=90) / 4).round(2)
    sold = products.iloc[rng.choice(90, 2000, p=rng.dirichlet(np.ones(90)))]
    assert find_outliers(sold, "size").keep.all() and find_outliers(sold, "price", task="regress").keep.all()


@SEEDS
@pytest.mark.parametrize("kind", ["claims", "flat fee", "refunds", "costly stays"])
def test_dozens_of_large_amounts_are_kept(kind, seed):
    rng = np.random.default_rng(seed)
    X, large, sizes = rng.normal(size=(1000, 3)), rng.random(1000) < 0.05, np.exp(rng.normal(8, 0.6, 1000))
    usual = np.exp(6 + 0.3 * X[:, 0] + 0.2 * rng.normal(size=1000)) * (kind != "claims")
    amounts = {"flat fee": 9000, "refunds": -sizes}.get(kind, 4 * sizes)
    assert find_outliers(X, np.where(large, amounts, usual), task="regress").keep.all()


@pytest.mark.parametrize("empty", [3, 30])
@pytest.mark.parametrize("cell", [float, lambda value: "high" if value > 3 else "low"])
def test_a_row_whose_deciding_cell_is_empty_is_not_accused(cell, empty):
    steps = np.arange(200)
    labels = steps % 4 == 0
    table = pd.DataFrame({"a": [cell(each) for each in np.sin(steps) + 6 * labels], "b": np.cos(1.7 * steps)})
    table.loc[[0, 4, 8, *range(9, 6 + empty)], "a"] = None
    found = find_outliers(table, labels)
    assert found.keep.all() and found.suspicion.max() < 0.5
    assert all("a is missing" in each["reason"] for each in found.suspects)


def test_rows_without_any_feature_are_named():
    X, y = blobs(200, gap=8)
    X[1:4] = np.nan
    assert [each["rows"] for each in found_as(find_outliers(X, y), "empty")] == [[2, 3, 4]]


@pytest.mark.parametrize("products", [2, 4, 10])
def test_equal_rows_outvote_one_label(products):
    codes = np.arange(30 * products) % products
    found = find_outliers(pd.DataFrame({"product": [f"p{code}" for code in codes]}), flipped(codes % 2, 1))
    assert found.indices.tolist() == [0]


def test_one_odd_row_among_equal_ones():
    assert find_outliers(3000.0 * np.tri(50, 2, -48)[:, [1, 1]], task="one-class").indices.tolist() == [49]


@pytest.mark.parametrize("width", [1, 2, 5])
def test_at_most_one_in_a_hundred_gaussian_rows_is_listed(width):
    rng, column = np.random.default_rng(0), norm.ppf((np.arange(500) + 0.5) / 500)
    rows = np.column_stack([rng.permutation(column) for _ in range(width)])
    assert find_outliers(rows, task="one-class").doubted <= 5


def test_a_column_that_explains_the_list_is_named():
    steps = np.arange(300)
    number = (steps % 284) ** 2 % 9973 + np.where(steps % 9, 530_000, 5_290_000)
    found = find_outliers(np.column_stack([np.sin(steps) + 6 * (steps % 2), number]), steps % 2)
    (finding,) = found_as(found, "column")
    assert finding["column"] == "feature 2" and "ignore" in finding["message"] and found.keep.all()


def test_the_frame_of_suspects_has_the_index_of_the_data():
    X, y = blobs(200, gap=8)
    table = pd.DataFrame(X).assign(label=flipped(y, 3)).sample(frac=1, random_state=0)
    assert sorted(find_outliers(table, "label").to_frame().index) == [0, 1, 2]


@pytest.mark.parametrize(
    "form", [np.array, lambda chances: pd.DataFrame(chances[:, ::-1], columns=list("cba"))]
)
def test_another_models_probabilities_take_the_place_of_ours(form):
    X, y = blobs(600, gap=6, classes=3)
    given = np.array(list("abc"))[flipped(y, 20)]
    chances = cross_val_predict(LogisticRegression(), X, given, method="predict_proba")
    noise = np.random.default_rng(0).normal(size=X.shape)
    found = find_outliers(noise, given, probabilities=form(chances))
    assert set(np.argsort(-found.suspicion)[:20]) == set(range(20)) and found.nu is None


@pytest.mark.parametrize(
    ("chances", "message"),
    [
        (np.full((119, 2), 0.5), "119 rows"),
        (np.full((120, 3), 1 / 3), "a column for each of"),
        (np.full(120, 0.5), "a column for each class"),
        (np.full((120, 2), 50.0), "add up to 1"),
        (np.full((120, 2), np.nan), "in row 1"),
    ],
)
def test_probabilities_that_do_not_fit_are_refused(chances, message):
    with pytest.raises(InputError, match=message):
        find_outliers(*blobs(), probabilities=chances)


@TASKS
@pytest.mark.parametrize("count", [1, 30])
def test_rows_with_every_measurement_multiplied_are_far_as_a_whole(task, count):
    table, sex = people()
    table.loc[: count - 1] *= np.resize([10, 100], count)[:, None]
    found = audited(table, sex, task)
    reasons = {each["row"]: each["reason"] for each in found.suspects}
    assert all(reasons[row].startswith("features are far from all others: ") for row in range(1, count + 1))
    # A few may happen to lie together, and so bear one another out.
    assert found.keep[:count].mean() < 0.1 and found.keep[count:].all()


@pytest.mark.parametrize("kind", ["named", "tight", "wholesale"])
def test_a_group_that_is_far_in_every_column_is_kept(kind):
    table, _ = people()
    if kind == "named":
        table.loc[:24] *= 10
        table["kind"] = np.where(np.arange(500) < 25, "statue", "person")
    elif kind == "tight":
        table.loc[:24] += 900
    else:
        table[:] = np.random.default_rng(0).lognormal(0, 0.7, table.shape)
        table.loc[:24] *= 30
    assert find_outliers(table, task="one-class").keep.all()


@SEEDS
def test_a_wrong_cell_does_not_incriminate_those_predicted_from_it(seed):
    rng = np.random.default_rng(seed)
    size, depth = rng.uniform(4, 9, 2000), rng.normal(0.6, 0.02, 2000)
    table = pd.DataFrame({"x": size, "y": size, "z": size * depth, "depth": 100 * depth})
    table += rng.normal(0, [0.03, 0.03, 0.01, 0.1], table.shape)
    table.loc[0, "z"] /= 2
    first = find_outliers(table, task="one-class").suspects[0]
    assert (first["row"], first["kind"]) == (1, "cell") and "z is" in first["reason"]
    assert "x is" not in first["reason"] and "y is" not in first["reason"]


def test_no_amount_is_expected_to_be_negative():
    rng = np.random.default_rng(0)
    size = np.append(rng.uniform(0, 10, 300), 14)
    amounts = np.append(102 - 10 * size[:-1] + rng.uniform(-1, 1, 300), 60)
    found = find_outliers(size[:, None], amounts, task="regress", kernel="linear")
    assert found.suspects[0]["row"] == 301 and 0 <= found.suspects[0]["suggested"] < 20


def test_a_far_row_is_blamed_only_for_its_far_cells():
    table = people()[0].drop(columns="span")
    table.loc[0], table.loc[1] = [1700, 700, np.nan], [17_000, 7000, 50]
    reasons = [each["reason"] for each in find_outliers(table, task="one-class").suspects[:2]]
    assert all("height is" in each and "weight is" in each and "; and " in each for each in reasons)
    assert not any("age is" in each for each in reasons)


def test_a_column_computed_from_the_target_does_not_vouch_for_a_wrong_one():
    table, _ = people(300)
    span = table.pop("span")
    span[40] += 25
    with pytest.warns(UserWarning, match="'log_span' copies the target"):
        found = find_outliers(table.assign(log_span=np.log(span)), span, task="regress")
    assert found.label_suspicion.argmax() == 40 and found.label_suspicion[40] > 0.5


@pytest.mark.parametrize("task", ["regress", "one-class"])
def test_a_wide_table_is_judged_in_panels_and_each_cell_keeps_its_name(task, monkeypatch):
    monkeypatch.setattr("robust_svm_cli.diagnostics.audit.table._PANEL_WIDTH", 4)
    table = pd.concat([people(300, seed)[0].add_suffix(f"_{seed}") for seed in range(2)], axis=1)
    target = table.height_0 + table.height_1 + np.random.default_rng(9).normal(size=300)
    table.loc[5, "weight_0"] *= 10
    table.loc[7, "weight_1"] *= 10
    table.loc[9, "span_1"] += 15
    target[11] += 40
    found = find_outliers(table, target if task == "regress" else None, task=task)
    columns = found.to_frame().column
    assert [columns[5], columns[7], columns[9][-1]] == ["weight_0", "weight_1", "1"]
    assert set(np.argsort(-found.cell_suspicion)[:3]) == {5, 7, 9}
    assert task == "one-class" or found.label_suspicion.argmax() == 11
