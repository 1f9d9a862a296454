from fractions import Fraction
from math import ceil, floor

import pytest


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_pairs_are_exactly_those_of_the_theorem(cli, kernel):
    ratio, step, rows = Fraction(3, 10), Fraction(1, 50), 130
    expected = [
        {"nu": float(nu), "mu": float(mu), "certified_rows": 39 - floor(mu * rows) - ceil(nu * rows / 2)}
        for mu in (step * count for count in range(25))
        for nu in (step * count for count in range(1, 51))
        if (0 if kernel == "rbf" else 2 * mu) < nu < 2 * (ratio - 2 * mu)
    ]
    report = cli(f"grid --ratio 0.3 --rows 130 --step 0.02 --kernel {kernel} --json").json
    assert report["pairs"] == expected
    assert report["ruled_out"] == pytest.approx(1 - len(expected) / 1250)


def test_listed_values_are_filtered_under_either_name(cli):
    report = cli("admissible-grid --ratio 0.3 --nu 0.1,0.5 --mu 0 --mu 0.1 --json").json
    assert report["pairs"] == [{"nu": 0.1, "mu": 0}, {"nu": 0.5, "mu": 0}, {"nu": 0.1, "mu": 0.1}]
    assert "25.0% are ruled out" in cli("grid --ratio 0.3 --nu 0.1,0.5 --mu 0,0.1").out


def test_a_rare_class_gets_a_finer_step(cli):
    assert 10 < len(cli("grid --ratio 0.0002 --json").json["pairs"]) < 100


@pytest.mark.parametrize(
    ("data", "cost"),
    [
        ("moons.csv", ""),
        ("wine.csv", ""),
        ("wine.csv --class-weight balanced", ""),
        ("sensors.csv --task one-class", ""),
        ("line.csv --task regress", "--C 10"),
    ],
)
def test_the_certificate_is_the_one_that_fit_gives(cli, data, cost):
    (pair,) = cli(f"grid {data} --nu 0.3 --mu 0.05 --json").json["pairs"]
    fitted = cli(f"fit {data} --nu 0.3 --mu 0.05 --gamma 0.1 {cost} --json").json
    assert pair["certified_rows"] == fitted["certified_rows"]
