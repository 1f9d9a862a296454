import gzip
import math
from itertools import combinations
from pathlib import Path

import pytest

MOONS = "fit moons.csv --nu 0.2 --mu 0.05 --gamma 1"
KEYS = {"task", "rows", "features", "classes", "kernel", "nu", "mu", "gamma", "objective", "iterations"}
KEYS |= {"converged", "dropped", "admissible", "certified_rows"}


@pytest.mark.parametrize("far", [100, 1e4, 1e12])
@pytest.mark.parametrize("nu", [0.2, 0.3])
def test_one_far_row_is_the_one_dropped(cli, write, far, nu):
    write("line.csv", [*((-x, "a") for x in range(1, 11)), *((x, "b") for x in range(1, 11)), (far, "a")])
    assert cli(f"fit line.csv --kernel linear --nu {nu} --mu 0.05 --json").json["dropped"] == [21]
    model = cli("inspect line.joblib --json").json
    assert abs(model["intercept"] / model["weights"]["column 1"]) < 1


@pytest.mark.parametrize(
    ("many", "few", "options", "limit"), [(9, 1, "--nu 0.5 --mu 0", "0.2"), (95, 5, "--mu 0.05", "0.05")]
)
def test_an_unsolvable_pair_is_refused_with_one_that_works(cli, write, many, few, options, limit):
    write("rare.csv", [(x, "a" if x < many else "b") for x in range(many + few)])
    message = cli(f"fit rare.csv {options}", status=2).err
    assert "'b'" in message and limit in message
    assert not Path("rare.joblib").exists()
    suggestion = message.split("Try ")[1].split(",")[0]
    assert cli(f"fit rare.csv {suggestion} --gamma 1 --json").json["admissible"]


def test_a_collapsed_fit_saves_nothing(cli, write):
    write("overlap.csv", [(0, "a"), (0, "b"), (1, "a"), (1, "b")])
    result = cli("fit overlap.csv --kernel linear --nu 0.5 --mu 0 --json --plot p.png", status=3)
    assert "overlap" in result.err and "Try" in result.err
    assert not result.out and not Path("overlap.joblib").exists() and not Path("p.png").exists()


def test_nu_at_its_limit_gives_a_finite_model(cli, write):
    write("rare.csv", [(x, "a" if x < 9 else "b") for x in range(10)])
    report = cli("fit rare.csv --kernel linear --nu 0.2 --mu 0 --json").json
    assert report["certified_rows"] == 0 and "not certified" in report["guarantee"]
    assert all(
        math.isfinite(float(row["score"])) for row in cli("predict rare.joblib rare.csv --scores").rows
    )


def test_json_describes_the_model_as_inspect_does(cli):
    fitted, inspected = cli(f"{MOONS} --json").json, cli("inspect moons.joblib --json").json
    assert {key: fitted[key] for key in KEYS} == {key: inspected[key] for key in KEYS}
    assert fitted["classes"] == {"lower": 153, "upper": 147}
    assert (len(fitted["dropped"]), fitted["certified_rows"]) == (15, 147 - 15 - 30)


def test_dropped_rows_keep_their_numbers_past_a_skipped_row(cli, write):
    rows = [(0, ""), *((-x, "a") for x in range(1, 11)), *((x, "b") for x in range(1, 11)), (100, "a")]
    write("gap.csv", [("x", "label"), *rows])
    assert cli("fit gap.csv --kernel linear --nu 0.2 --mu 0.05 --json").json["dropped"] == [22]


@pytest.mark.parametrize(
    ("line", "phrases"),
    [
        (f"{MOONS} --no-scale", ["up to 102 rows", "no promise of accuracy"]),
        ("fit moons.csv --nu 0.7 --mu 0.1 --gamma 1", ["outside the admissible region", "up to 12 rows"]),
        ("fit moons.csv --loss ramp --C 1 --gamma 1", ["Nothing is proven"]),
        ("fit sensors.csv --task one-class", ["says nothing"]),
    ],
)
def test_the_guarantee_claims_no_more_than_is_proven(cli, line, phrases):
    report = cli(line).out
    assert all(phrase in report for phrase in phrases), report


def test_multiclass_lists_its_pairs(cli):
    report = cli("fit wine.csv --kernel linear --json").json
    assert [tuple(pair["classes"]) for pair in report["pairs"]] == list(combinations(report["classes"], 2))
    assert report["nu"] == sorted(pair["nu"] for pair in report["pairs"])[1]


def test_stopping_early_warns_even_when_quiet(cli):
    result = cli("fit moons.csv --nu 0.3 --mu 0.2 --gamma 1 --max-iter 1 --quiet")
    assert result.err.startswith("warning:") and "--max-iter" in result.err and not result.out


def test_the_default_name_drops_the_compression_suffix(cli):
    Path("my.data.csv.gz").write_bytes(gzip.compress(Path("moons.csv").read_bytes()))
    assert cli("fit my.data.csv.gz --nu 0.2 --mu 0 --gamma 1 --json").json["model"] == "my.data.joblib"
    assert Path("my.data.joblib").exists()


def test_linear_weights_are_in_the_users_units(cli):
    cli("fit line.csv --task regress --kernel linear --nu 0.5 --mu 0.1 --C 100")
    model = cli("inspect line.joblib --json").json
    first = float(cli("predict line.joblib line.csv").rows[0]["prediction"])
    x = float(Path("line.csv").read_text().splitlines()[1].split(",")[0])
    assert model["weights"]["x"] == pytest.approx(2, abs=0.1)
    assert model["weights"]["x"] * x + model["intercept"] == pytest.approx(first)
    assert f"{model['weights']['x']:.6g}" in cli("inspect line.joblib").out


def test_inspect_shortens_long_lists_unless_asked(cli):
    cli("fit sparse.libsvm --kernel linear --nu 0.3 --mu 0.05")
    width = cli("inspect sparse.joblib --json").json["features"]
    assert cli("inspect sparse.joblib").out.count("\nfeature ") == 1 + 20
    assert cli("inspect sparse.joblib --all").out.count("\nfeature ") == 1 + width
