from pathlib import Path

import numpy as np
import pytest

FIXED = "--nu 0.2 --mu 0.06 --gamma 1"
EVERY_KIND = [
    f"moons.csv {FIXED}",
    "moons.csv --loss ramp --C 1 --gamma 1",
    "wine.csv --kernel linear --nu 0.2 --mu 0.02",
    "sensors.csv --task one-class",
    "line.csv --task regress --kernel linear --nu 0.5 --mu 0.1 --C 100",
]


def test_tune_ranks_the_listed_values_and_saves_the_chosen_one(cli):
    line = "tune moons.csv --nu 0.2,0.4 --mu 0.05 --gamma 0.1,1 --folds 3 --metric balanced-accuracy"
    report = cli(f"{line} --json").json
    assert sorted((each["nu"], each["mu"], each["gamma"]) for each in report["candidates"]) == [
        (nu, 0.05, gamma) for nu in (0.2, 0.4) for gamma in (0.1, 1)
    ]
    (chosen,) = (each for each in report["candidates"] if each["chosen"])
    saved = cli("inspect moons.joblib --json").json
    assert (saved["nu"], saved["gamma"], report["folds"]) == (chosen["nu"], chosen["gamma"], 3)
    assert "baseline" in cli(line).out


def test_tune_has_nothing_to_compare_for_one_class_and_still_saves(cli):
    result = cli("tune sensors.csv --task one-class --json")
    assert result.json["candidates"] == [] and "no labels to validate on" in result.err
    assert Path("sensors.joblib").exists()


def test_breakdown_gives_the_bounds_and_the_curves(cli):
    report = cli(f"breakdown moons.csv {FIXED} --json").json
    assert (report["theorem_bound"], report["certified_rows"], report["broken_at_rows"]) == (0.06, 99, 100)
    assert report["fbp"] == 99 / 300
    assert set(report["curve"][0]) >= {"attack", "rows", "accuracy", "plain_accuracy"}


@pytest.mark.parametrize("data", EVERY_KIND[1:])
def test_breakdown_reports_on_every_kind_of_model(cli, data):
    report = cli(f"breakdown {data}").out
    assert all(title in report for title in ("you ran the same fit", "untouched rows", "Seen to break at"))


@pytest.mark.parametrize(
    ("line", "texts"),
    [
        (f"fit moons.csv {FIXED}", ["The boundary", "dropped by the fit"]),
        (f"outliers {EVERY_KIND[-1]}", ["The fit", "doubted"]),
        ("grid --ratio 0.3 --rows 100", ["admissible", "certified bad rows"]),
        ("tune moons.csv --nu 0.2,0.3 --mu 0,0.05 --gamma 1", ["admissible", "chosen"]),
        ("tune moons.csv --loss hinge --kernel linear --C 1,10", ["chosen"]),
        (f"breakdown moons.csv {FIXED}", ["wrong labels", "survives up to"]),
    ],
)
def test_pictures_show_their_subject(cli, line, texts):
    cli(f"{line} --plot picture.svg")
    assert all(text in Path("picture.svg").read_text(encoding="utf-8") for text in texts)


@pytest.mark.parametrize(("name", "signature"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_the_suffix_chooses_the_picture_format(cli, name, signature):
    cli(f"grid --ratio 0.4 --plot {name}")
    assert Path(name).read_bytes().startswith(signature)


def test_explain_shows_a_list_and_the_cycles_of_a_date_as_they_were_written(cli, write):
    rng = np.random.default_rng(0)
    times = np.datetime64("2020-09-28T04:00") + 60 * np.append(0, rng.integers(-9000, 9000, 199))
    lists = [[-0.5, 1.25, 2.0, 0.0], *rng.normal(size=(199, 4)).round(2).tolist()]
    write("log.csv", [["when", "reading"], *zip(times, lists, strict=True)])
    cli("fit log.csv --task one-class")
    first = cli("explain log.joblib log.csv --top 2").rows[0]
    assert {first[f"column_{rank}"]: first[f"value_{rank}"] for rank in (1, 2)} == {
        "when": "September Monday 04:00",
        "reading": "[-0.5, 1.25, 2, ...]",
    }
