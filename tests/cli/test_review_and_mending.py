"""The workbook for review, and `correct` on cells."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from robust_svm_cli import correct, find_outliers
from robust_svm_cli.errors import InputError

QUICK = "--nu 0.2 --mu 0.05 --gamma 0.5"


@pytest.fixture
def frame():
    n = np.arange(100)
    frame = pd.DataFrame(
        {
            "id": [f"{each:03}" for each in n],
            "weight": n % 10 + 30 * (n % 2) + 0.5,
            "visits": n % 7,
            "=site": np.array(["=1+1", "http://example.org", "north"])[n % 3],
            "label": np.array(["=a", "b"])[n % 2],
        }
    )
    frame.loc[10, "label"], frame.loc[21, "weight"], frame.loc[33, "label"] = "b", 1e6, "=a"
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.fixture
def book(cli, frame):
    cli(f"outliers data.csv {QUICK} -o review.xlsx")
    return openpyxl.load_workbook("review.xlsx")


def by_row(sheet):
    titles, *rows = sheet.iter_rows()
    return {
        row[0].value: {title.value: cell for title, cell in zip(titles, row, strict=True)} for row in rows
    }


def test_the_workbook_has_the_rows_values_and_choices_and_no_formula(book):
    sheet = book.worksheets[0]
    rows, (choices,) = by_row(sheet), sheet.data_validations.dataValidation
    assert sorted(rows) == [11, 22, 34] and sheet.freeze_panes == "B2"
    assert [rows[22][title].value for title in ("id", "weight", "visits", "=site")] == ["021", 1e6, 0, "=1+1"]
    assert rows[22]["weight"].fill.fgColor.rgb != rows[11]["weight"].fill.fgColor.rgb
    assert rows[11]["corrected"].coordinate in choices.sqref and "Choices" in choices.formula1
    assert [cell.value for cell in book["Choices"]["A"]] == ["ok", "drop", "=a", "b"]
    cells = [cell for each in book for row in each.iter_rows() for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)


def test_a_filled_in_workbook_is_applied_and_never_overwritten(cli, frame, book):
    cli(f"outliers data.csv {QUICK} -o review.xlsx")
    rows = by_row(book.worksheets[0])
    for row, text in {11: "drop", 22: "Weight = 31.5; visits=3", 34: "OK"}.items():
        rows[row]["corrected"].value = text
    book.save("review.xlsx")
    assert "corrections" in cli(f"outliers data.csv {QUICK} -o review.xlsx", 2).err
    result = cli("correct data.csv review.xlsx -o new.csv --json")
    assert result.json == {"relabelled": [], "mended": [22], "dropped": [11]}
    frame.loc[21, ["weight", "visits"]] = 31.5, 3
    assert Path("new.csv").read_text() == frame.drop(10).to_csv(index=False)


@pytest.mark.parametrize("listed", [0, 3])
def test_the_list_is_found_beside_a_reviewers_own_sheet_even_if_empty(cli, frame, book, listed):
    book["Suspects"].delete_rows(2 + listed, 3)
    own = book.create_sheet("Counts", 0)
    for row in (["kind", "rows"], ["label", 2], ["cell", 1]):
        own.append(row)
    book.save("review.xlsx")
    cli("correct data.csv review.xlsx -o new.csv")
    assert Path("new.csv").read_text() == Path("data.csv").read_text()


FORMATS = {
    "data.csv": (lambda frame, name: frame.to_csv(name, index=False), lambda name: pd.read_csv(name)),
    "semicolons.csv": (
        lambda frame, name: frame.to_csv(name, index=False, sep=";", decimal=",", encoding="utf-16"),
        lambda name: pd.read_csv(name, sep=";", decimal=",", encoding="utf-16"),
    ),
    "data.jsonl": (
        lambda frame, name: frame.to_json(name, orient="records", lines=True),
        lambda name: pd.read_json(name, lines=True),
    ),
    "data.parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
}


@pytest.mark.parametrize("name", FORMATS)
def test_cells_are_mended_in_every_format_and_nothing_else_changes(cli, write, frame, name):
    save, load = FORMATS[name]
    frame = frame.drop(columns="id").rename(columns={"=site": "site"})
    save(frame, name)
    corrections = ["site=süd, east; weight=2.25; label=b", "weight=", "visits=12;", "ok"]
    write("list.csv", [("row", "corrected"), *enumerate(corrections, 1)])
    result = cli(f"correct {name} list.csv -o new-{name} --json")
    assert result.json == {"relabelled": [1], "mended": [1, 2, 3], "dropped": []}
    frame.loc[0, ["site", "weight", "label"]] = "süd, east", 2.25, "b"
    frame.loc[1, "weight"], frame.loc[2, "visits"] = np.nan, 12
    pd.testing.assert_frame_equal(load(f"new-{name}"), frame)


@pytest.mark.parametrize(
    ("name", "text", "correction", "expected"),
    [
        (
            "data.libsvm",
            "1 1:2 4:5 # a\n0 2:1\n",
            "1=7; 2=8; 3=9; feature 5=1",
            "1 1:7 2:8 3:9 4:5 5:1 # a\n0 2:1\n",
        ),
        (
            "data.arff",
            "@relation r\n@attribute a real\n@attribute b real\n@attribute c {p,q}\n@attribute y {n,m}\n"
            "@data\n{3 m}\n{0 1,1 2,2 q}\n",
            "a=4; b=5; c=s t",
            "@relation r\n@attribute a real\n@attribute b real\n@attribute c {p,q,'s t'}\n"
            "@attribute y {n,m}\n@data\n{0 4,1 5,2 's t',3 m}\n{0 1,1 2,2 q}\n",
        ),
        ("data.csv", "cost,y\n$5,a\n$6,b\n", "cost=7.5", "cost,y\n$7.5,a\n$6,b\n"),
    ],
)
def test_sparse_rows_and_units_are_written_as_the_file_writes_them(
    cli, write, name, text, correction, expected
):
    Path(name).write_text(text)
    write("list.csv", [("row", "corrected"), (1, correction)])
    cli(f"correct {name} list.csv -o new")
    assert Path("new").read_text() == expected


@pytest.mark.parametrize(
    ("correction", "message"),
    [("wieght=5", "no column 'wieght'"), ("weight=heavy", "'heavy' is no number"), ("label=c", "no label")],
)
def test_a_slip_in_a_correction_is_refused(cli, write, frame, correction, message):
    write("list.csv", [("row", "corrected"), (1, correction)])
    assert message in cli("correct data.csv list.csv -o new.csv", 2).err and not Path("new.csv").exists()


def test_python_mends_a_frame_and_keeps_its_index_and_types(frame):
    frame = frame.astype({"=site": "category"}).set_axis(range(500, 400, -1))
    before = frame.copy()
    review = find_outliers(frame, "label", nu=0.2, mu=0.05, gamma=0.5).to_frame()
    review["corrected"] = pd.Series({490: "=a", 479: "weight=31.5; visits=2; =site=south", 467: "drop"})
    mended = correct(frame, review, "label")
    pd.testing.assert_frame_equal(frame, before)
    before["=site"] = before["=site"].cat.add_categories("south")
    before.loc[490, "label"], before.loc[479, ["weight", "visits", "=site"]] = "=a", (31.5, 2, "south")
    pd.testing.assert_frame_equal(mended, before.drop(467))


def test_a_review_fits_the_same_rows_in_a_file_or_a_frame_and_no_others(frame, book):
    by_row(book.worksheets[0])[22]["corrected"].value = "drop"
    book.save("review.xlsx")
    assert correct(frame, "review.xlsx", "label").equals(frame.drop(21))
    with pytest.raises(InputError, match="row 22 has other cells"):
        correct(frame.assign(visits=1 + frame.visits), "review.xlsx", "label")


@pytest.mark.parametrize("name", ["review.html", "review.xlsx", "review.csv"])
def test_python_saves_a_review_of_arrays(frame, name):
    find_outliers(frame[["weight", "visits"]].to_numpy(), frame.label.to_numpy(), gamma=0.5).save(name)
    if name.endswith("html"):
        assert '"row": 22' in Path(name).read_text(encoding="utf-8")
    else:
        assert 22 in list((pd.read_excel if name.endswith("xlsx") else pd.read_csv)(name).row)
