"""`outliers`, and `correct` on its list as a spreadsheet saves it."""

import csv
from pathlib import Path

import pytest

EVERY_KIND = [
    "moons.csv",
    "sparse.libsvm --loss ramp",
    "wine.csv --kernel linear --nu 0.2 --mu 0.02",
    "sensors.csv --task one-class",
    "line.csv --task regress --kernel linear",
]
LABELS = ["=a", "b, c"]


def lines(name):
    return Path(name).read_bytes().splitlines(keepends=True)


def read_list(name="list.csv"):
    with open(name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def save_list(rows, delimiter=","):
    with open("list.csv", "w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def planted(write):
    rows = [[f"{n:03}", n % 10 + 30 * (n % 2), n % 7, LABELS[n % 2]] for n in range(100)]
    rows[10][3], rows[21][1], rows[33][3] = LABELS[1], 1e6, LABELS[0]
    write("data.csv", [("id", "x", "z", "label"), *rows])


@pytest.fixture
def review(cli, planted):
    """The list, by row number."""
    cli("outliers data.csv -o list.csv")
    return {int(row["row"]): row for row in read_list()}


def test_outliers_finds_planted_rows_and_cleans_the_file(cli, planted):
    result = cli("outliers data.csv --nu 0.2 --mu 0.05 --gamma 0.5 --clean clean.csv")
    assert ",".join(result.rows[0]) == "row,id,label,suggested,suspicion,kind,column,value,expected,reason"
    far, flipped, _ = (next(row for row in result.rows if row["row"] == each) for each in ("22", "11", "34"))
    assert far["reason"] == f"cell looks wrong: x is 1000000, expected {float(far['expected']):g}"
    assert (far["kind"], far["column"], float(far["value"])) == ("cell", "x", 1e6)
    assert [flipped[title] for title in ("id", "label", "suggested", "kind")] == [
        "010",
        "b, c",
        "'=a",
        "label",
    ]
    assert lines("clean.csv") == [line for at, line in enumerate(lines("data.csv")) if at not in (11, 22, 34)]
    assert "of 100 labels (90% interval: " in result.err
    assert "removed 3 rows: 2 of 50 'b, c', 1 of 50 '=a'; clean.csv has the other 97" in result.err


def test_outliers_takes_the_probabilities_that_predict_writes(cli, planted):
    cli("fit data.csv -o model")
    cli("predict model data.csv --proba -o chances.csv")
    report = cli("outliers data.csv --probabilities chances.csv --json").json
    assert {each["row"] for each in report["suspects"]} == {11, 22, 34}
    assert (
        "need --task classify" in cli("outliers line.csv --task regress --probabilities chances.csv", 2).err
    )


@pytest.mark.parametrize("data", EVERY_KIND)
def test_outliers_can_rank_every_row_and_correct_accepts_its_list(cli, data):
    report = cli(f"outliers {data} --all --json -o list.csv --clean clean").json
    suspicion, name = [each["suspicion"] for each in report["suspects"]], data.split()[0]
    assert suspicion == sorted(suspicion, reverse=True)
    assert sorted(each["row"] for each in report["suspects"]) == list(range(1, report["rows"] + 1))
    assert (
        len(lines(name)) - len(lines("clean")) == report["removed"] == sum(each > 0.75 for each in suspicion)
    )
    assert "changes nothing" in cli(f"correct {name} list.csv -o same").err
    assert lines("same") == lines(name)
    save_list([row | {"corrected": "drop" * (float(row["suspicion"]) > 0.75)} for row in read_list()])
    cli(f"correct {name} list.csv -o dropped")
    assert lines("dropped") == lines("clean")


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_correct_changes_only_what_the_list_says(cli, review, delimiter):
    review[11] |= {"corrected": "'=a", "id": "10", "row": "11.0"}
    review[22] |= {"corrected": " Drop "}
    review[34] |= {"corrected": "B, C", "label": "=a"}
    save_list([row | {"note": "seen"} for row in reversed(review.values())], delimiter)
    assert cli("correct data.csv list.csv -o new.csv --json").json == {
        "relabelled": [11, 34],
        "mended": [],
        "dropped": [22],
    }
    expected = lines("data.csv")
    expected[11], expected[34] = b'010,0,3,"=a"\r\n', b'033,33,5,"b, c"\r\n'
    assert lines("new.csv") == expected[:22] + expected[23:]


def test_correct_takes_rounded_targets_and_keeps_the_decimal_mark(cli):
    Path("data.csv").write_text(Path("line.csv").read_text().replace(",", ";").replace(".", ","))
    cli("outliers data.csv --task regress -o list.csv")
    first = read_list()[0]
    save_list([first | {"label": f"{float(first['label']):.1f}", "corrected": "1.250"}])
    cli("correct data.csv list.csv -o new.csv")
    expected, at = lines("data.csv"), int(first["row"])
    expected[at] = expected[at].split(b";")[0] + b";1,25\n"
    assert lines("new.csv") == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"row": "101"}, "the data has no row '101'"),
        ({"row": "12"}, "the id of row 12 is '011', not '010'"),
        ({"label": "'=a"}, "the label of row 11 is 'b, c'"),
        ({"corrected": "d"}, "'d' is no label of the data"),
        ({"corrected": "drop"}, "corrected twice"),
    ],
)
def test_correct_refuses_a_list_that_does_not_match(cli, review, change, message):
    review[11]["corrected"] = "=a"
    save_list([*review.values(), review[11] | change])
    assert message in (error := cli("correct data.csv list.csv -o new.csv", 2).err)
    assert "line 5" in error and not Path("new.csv").exists()


def test_a_list_does_not_fit_the_file_that_it_has_corrected(cli, review):
    save_list([review[11] | {"corrected": "d"}])
    cli("correct data.csv list.csv -o new.csv --new-labels")
    assert lines("new.csv")[11] == b'010,0,3,"d"\r\n'
    assert "the file has changed" in cli("correct new.csv list.csv -o newer.csv --new-labels", 2).err


def test_a_class_named_drop_is_a_label(cli, write):
    write("data.csv", [("x", "label"), *([n, ["keep", "drop"][n % 2]] for n in range(6))])
    write("list.csv", [("row", "label", "corrected"), (1, "keep", "drop"), (2, "drop", "drop row")])
    result = cli("correct data.csv list.csv -o new.csv --json")
    assert result.json == {"relabelled": [1], "mended": [], "dropped": [2]}
    assert "'drop' is a class here" in result.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("correct moons.csv wine.csv", "-o FILE"),
        ("correct moons.csv wine.csv -o new.csv", "no column 'row'"),
        ("correct moons.csv absent.csv -o new.csv", "absent.csv"),
        ("correct moons.csv wine.csv -o wine.csv", "would overwrite"),
        ("outliers moons.csv -o new.csv --clean new.csv", "would overwrite"),
        ("outliers moons.csv --top 0", "--top"),
        ("outliers moons.csv --min-suspicion 50", "--min-suspicion"),
    ],
)
def test_mistakes_are_explained(cli, line, message):
    assert message in cli(line, 2).err


def test_a_list_does_not_fit_a_copy_whose_rows_have_shifted_within_one_label(cli, write):
    rows = [[n % 10 + 30 * ((n >= 50) != (n in (10, 30, 70))), n % 7, "ab"[n >= 50]] for n in range(100)]
    write("data.csv", [("x", "z", "label"), *rows])
    cli("outliers data.csv -o list.csv --clean clean.csv")
    save_list([row | {"corrected": "drop"} for row in read_list()])
    assert "has other cells" in cli("correct clean.csv list.csv -o new.csv", 2).err
    assert cli("correct data.csv list.csv -o new.csv --json").json["dropped"] == [11, 31, 71]
