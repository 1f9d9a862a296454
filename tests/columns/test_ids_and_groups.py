"""Columns that name a row or a subject never become features, and measurements always do."""

import numpy as np
import pandas as pd
import pytest

from robust_svm_cli.columns.memory import training_data
from robust_svm_cli.errors import InputError

ROWS = 120
RANDOM = np.random.default_rng(0)
COUNT = np.arange(1, ROWS + 1)


def table(name, values, header=True):
    noise = np.random.default_rng(1).normal(size=ROWS).round(3)
    frame = pd.DataFrame({name: values, "size": noise, "label": np.repeat(["a", "b"], ROWS // 2)})
    return frame.to_csv(index=False, header=header).encode()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("zork", COUNT),
        ("X", COUNT * 1.0),
        ("obs", RANDOM.permutation(COUNT) + 5000),
        ("zork", RANDOM.integers(1, 9, ROWS).cumsum()),
        ("zork", COUNT[::-1] * 5),
        ("zork", np.tile(COUNT[:60], 2)),
        ("account", RANDOM.integers(10**8, 10**9, ROWS)),
        ("zork", [f"{n:06}" for n in RANDOM.choice(10**4, ROWS, replace=False)]),
        ("zork", [f"case-{n}" for n in COUNT]),
        ("zork", [f"Ann Lee No{n}" for n in COUNT]),
        ("customer_no", RANDOM.integers(1, 10**5, ROWS)),
        ("orderNumber", RANDOM.integers(10**4, 10**5, ROWS)),
        ("", np.tile(COUNT[:8], 15)),
    ],
)
def test_an_id_is_found_whatever_its_name(reader, name, values):
    data = reader.train(table(name, values))
    assert data.schema.feature_names == ["size"] and len(data.ids) == ROWS
    assert "is the id" in data.warnings[0]


@pytest.mark.parametrize("values", [COUNT, RANDOM.integers(10**5, 10**7, ROWS)])
def test_an_id_is_found_without_a_header(reader, values):
    data = reader.train(table("", values, header=False))
    assert (data.schema.id, data.schema.width) == ("column 1", 1)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("zork", np.sort(RANDOM.normal(50_000, 9000, ROWS).round())),
        ("zork", np.sort(RANDOM.integers(18, 200, ROWS))),
        ("zork", np.sort(RANDOM.normal(size=ROWS))),
        ("zork", COUNT - 60),
        ("zork", np.tile(COUNT[:24], 5)),
        ("reynolds_number", RANDOM.integers(500, 10**5, ROWS)),
        ("year", COUNT),
        ("season", COUNT + 1900),
        ("zork", RANDOM.integers(10**4, 10**5, ROWS) * 1000),
        ("zork", RANDOM.permutation(COUNT)),
        ("ID", RANDOM.uniform(10, 50, ROWS).round(2)),
        ("departure", [f"{n:04}" for n in RANDOM.choice(RANDOM.integers(500, 2300, 400), ROWS)]),
        ("salePrice", RANDOM.integers(10**6, 10**7, ROWS)),
    ],
)
def test_a_measurement_is_kept(reader, name, values):
    assert reader.train(table(name, values)).schema.feature_names == [name, "size"]


@pytest.mark.parametrize("spread", [30, 300, 3000, 30_000])
def test_random_whole_measurements_are_never_taken_for_ids(spread):
    random = np.random.default_rng(spread)
    columns = np.sort(random.normal(5 * spread, spread, (ROWS, 50)).round(), axis=0)
    assert not training_data(pd.DataFrame(columns).add_prefix("m"), None, "one-class").warnings


def test_a_count_stays_if_it_is_kept_alone_or_in_an_array(reader):
    assert reader.train(table("zork", COUNT), keep=("zork",)).schema.width == 2
    assert reader.train(table("zork", COUNT), ignore=("size",)).schema.feature_names == ["zork"]
    matrix = np.column_stack([COUNT, COUNT % 3])
    assert all(training_data(X, None, "one-class").schema.width == 2 for X in (matrix, pd.DataFrame(matrix)))


def test_a_stored_pandas_index_is_the_id(reader):
    frame = pd.DataFrame({"size": [1.5, 2.5, 0.5], "label": list("aba")}, pd.Index([7, 3, 90], name="sample"))
    data = reader.train(frame.to_parquet())
    assert (data.ids, data.schema.label, data.schema.width) == (["7", "3", "90"], "label", 1)


@pytest.mark.parametrize(
    ("name", "options"), [("patient_id", {}), ("Subject", {}), ("id", {}), ("zork", {"group": "zork"})]
)
def test_repeats_of_an_id_are_groups_and_no_feature(reader, name, options):
    data = reader.train(table(name, 100 + np.arange(ROWS) // 6), **options)
    assert data.groups.tolist() == (np.arange(ROWS) // 6).tolist()
    assert data.schema.feature_names == ["size"] and "20 groups" in "".join(data.notes)
    assert reader.predict(data, f"{name},size / 999,1").features.tolist() == [[1]]


def test_a_few_shops_or_a_declared_category_are_no_groups(reader):
    few = reader.train(table("store_id", COUNT % 3))
    assert few.groups is None and few.schema.feature_names[:3] == ["store_id=0", "store_id=1", "store_id=2"]
    declared = reader.train(table("store_id", COUNT % 20), categorical=("store_id",))
    assert declared.groups is None and declared.schema.width == 21
    assert reader.train(table("store_id", COUNT % 20)).schema == declared.schema


def test_numbers_with_leading_zeros_are_categories_in_any_format(reader):
    frame = pd.DataFrame({"area": ["02134", "10001"] * 2, "label": list("abba")})
    for content in frame.to_csv(index=False).encode(), frame.to_parquet():
        assert reader.train(content).schema.feature_names == ["area=02134", "area=10001"]


def test_groups_and_times_follow_the_labelled_rows(reader):
    content = "site,day,x,label / p,2020-01-03,1,a / q,2020-01-01,2, / ,2020-01-02,3,b / p,1970-01-02,4,b"
    data = reader.train(content + " / ,1970-01-01,5,a", group="site", time="day", ignore=("day",))
    assert len(set(data.groups)) == 3 and data.groups[0] == data.groups[2]
    assert data.times.tolist() == [18264 * 86400, 18263 * 86400, 86400, 0]
    assert reader.train(content, time="x").times.tolist() == [1, 3, 4]
    assert "line 3, column 'x': '' is not a time" in reader.refusal("x,z,y / 1,1,a / ,2,b", time="x")


def test_python_passes_groups_and_times():
    days = pd.Series(pd.to_datetime(["1970-01-03", "1970-01-02", "1970-01-02"]))
    data = training_data(np.eye(3), None, "one-class", groups=["b", "a", "b"], times=days)
    assert (data.groups.tolist(), data.times.tolist()) == ([0, 1, 0], [172800, 86400, 86400])
    with pytest.raises(InputError, match="X has 3 rows but groups has 2"):
        training_data(np.eye(3), None, "one-class", groups=[1, 2])


def test_a_passenger_list_needs_only_its_target(reader):
    random = np.random.default_rng(3)
    passengers = {
        "PassengerId": COUNT,
        "Survived": COUNT % 2,
        "Name": [f"Lee, Mx. No{n}" for n in COUNT],
        "Age": np.where(COUNT % 5, random.integers(1, 70, ROWS), np.nan),
        "Ticket": [f"{'' if n % 4 else 'PC '}{random.integers(7000, 7080)}" for n in COUNT],
        "Cabin": [f"C{n}" if n % 5 == 0 else "" for n in COUNT],
        "Embarked": random.choice(["S", "C", "Q"], ROWS),
    }
    content = pd.DataFrame(passengers).to_csv(index=False).encode()
    assert "'Survived'" in reader.refusal(content)
    schema = reader.train(content, target="Survived").schema
    assert (schema.id, schema.column_names) == ("PassengerId", ["Age", "Ticket", "Cabin", "Embarked"])
    assert {"Ticket is rare", "Cabin is missing", "Cabin is rare", "Age is missing"} < set(
        schema.feature_names
    )
