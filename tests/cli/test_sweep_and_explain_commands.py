import csv
from pathlib import Path

import pytest

FEW = "--nu 0.2,0.85 --mu 0.05,0.3"


def test_sweep_measures_the_error_that_predict_reports(cli):
    data, test, fixed = (
        "breast_cancer_dirty.csv",
        "breast_cancer_test.csv",
        "--nu 0.2 --mu 0.1 --kernel linear",
    )
    (cell,) = cli(f"sweep {data} --test {test} {fixed} --json").json["cells"]
    fitted = cli(f"fit {data} {fixed} -o model --json").json
    assert cell["error"] == pytest.approx(1 - cli(f"predict model {test} --json").json["metrics"]["accuracy"])
    assert cell["certified_rows"] == fitted["certified_rows"]
    assert cell["norm"] ** 2 / 2 == pytest.approx(-fitted["objective"], rel=0.01)


def test_sweep_shows_unsolvable_cells_in_its_table_file_and_picture(cli):
    report = cli(f"sweep moons.csv {FEW} --gamma 1 -o cells.csv --plot map.svg").out
    assert "broke 0 of 1 fit inside" in report and "2 of 2 outside" in report
    with open("cells.csv") as file:
        assert [cell["status"] for cell in csv.DictReader(file)] == ["fitted"] * 3 + ["unsolvable"]
    assert all(text in Path("map.svg").read_text(encoding="utf-8") for text in ("Theorem 1", "unsolvable"))


def test_explain_names_the_users_columns_and_cells(cli, write):
    rows = [[f"r{n}", n % 7, ("=red", "blue", "green")[n % 3], "ab"[n % 3 == 0]] for n in range(90)]
    write("data.csv", [("id", "size", "colour", "label"), *rows])
    cli("fit data.csv --nu 0.2 --mu 0.02 --gamma 0.3")
    ranked = cli("explain data.joblib --json --plot bars.svg").json["columns"]
    assert [each["column"] for each in ranked] == ["colour", "size"]
    assert "colour" in Path("bars.svg").read_text(encoding="utf-8")
    reasons = cli("explain data.joblib data.csv --top 1").rows
    assert list(reasons[0]) == ["id", "prediction", "column_1", "value_1", "effect_1"]
    assert [list(each.values())[:4] for each in reasons[:2]] == [
        ["r0", "b", "colour", "'=red"],
        ["r1", "a", "colour", "blue"],
    ]
    assert [each["prediction"] for each in reasons] == [
        each["prediction"] for each in cli("predict data.joblib data.csv").rows
    ]
    assert "over 90 rows" in cli("explain data.joblib data.csv -o reasons.csv").out
    assert len(cli("explain data.joblib data.csv --json").json["reasons"]) == 90


def test_explain_ranks_the_features_of_a_sparse_file(cli):
    cli("fit sparse.libsvm --kernel linear --nu 0.3 --mu 0.05")
    assert "more)" in cli("explain sparse.joblib").out
    assert cli("explain sparse.joblib -o -").rows[0]["column"].startswith("feature ")
    assert len(cli("explain sparse.joblib sparse.libsvm").rows) == 300
    assert "--top must be" in cli("explain sparse.joblib --top 0", status=2).err
