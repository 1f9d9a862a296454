"""Intervals, drift and reasons."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robust_svm_cli import RobustSVC, RobustSVR
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import source

FORMAT_2 = Path(__file__).parents[1] / "format_2"


def people(size, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"height": rng.normal(170, 10, size), "weight": rng.normal(72, 10, size)}).round(1)
    frame["town"] = rng.choice(["north", "south", "west"], size)
    words = ["felt tired after work", "slept well and ran", "no complaints at all", "knee hurts on stairs"]
    frame["remarks"] = [" ".join(rng.choice(words, 3)) + f" visit {n}" for n in rng.integers(999, size=size)]
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        rng.integers(400, size=size) + 400 * seed, "D"
    )
    return frame.assign(label=np.where(frame.weight / (frame.height / 100) ** 2 > 25, "heavy", "light"))


@pytest.fixture(scope="module")
def classifier():
    frame = people(400, 0)
    return RobustSVC(text=["remarks"]).fit(frame.drop(columns="label"), frame.label)


CHANGES = {
    "a unit": ("height", lambda old: old / 100, "outside its training range"),
    "a shift": ("weight", lambda old: old + 12, "is above"),
    "no numbers": ("weight", lambda old: old * np.nan, "is empty in 100%"),
    "no categories": ("town", lambda old: "", "is empty in 100%"),
    "new categories": ("town", lambda old: old + "ern", "unfamiliar in 100%"),
    "one category": ("town", lambda old: "west", "has 'west' in 100%"),
    "no words": ("remarks", lambda old: "", "is empty or"),
    "other words": ("remarks", lambda old: "gut geschlafen", "unfamiliar in 100%"),
}


@pytest.mark.parametrize(("column", "change", "sign"), CHANGES.values(), ids=CHANGES)
def test_drift_names_the_column_that_moved_and_no_other(cli, classifier, column, change, sign):
    new = people(300, 1).drop(columns="label")
    new[column] = change(new[column])
    new.to_csv("new.csv", index=False)
    classifier.save("model")
    result = cli("predict model new.csv --strict --json -o out.csv", 4)
    (found,) = [each for each in result.json["drift"] if each["column"]]
    assert found["column"] == column and sign in found["message"] and found["message"] in result.err
    assert len(pd.read_csv("out.csv")) == 300 and "Drift" in cli("predict model new.csv").err
    with pytest.warns(UserWarning) as caught:
        classifier.predict(new)
    assert any(found["message"] in str(each.message) for each in caught)


@pytest.mark.parametrize("size", [1, 2, 5, 20, 100, 3000])
def test_later_rows_of_the_same_kind_raise_no_alarm(classifier, size):
    with warnings.catch_warnings(action="error"):
        for seed in range(1, 11):
            assert len(classifier.predict(people(size, seed).drop(columns="label"))) == size


def test_drift_is_that_of_the_whole_file_however_it_is_cut(cli, classifier, monkeypatch):
    new = people(600, 1).sort_values("height")
    new.assign(weight=new.weight.where(new.index % 2 == 0)).to_csv("new.csv", index=False)
    classifier.save("model")
    whole = cli("predict model new.csv --json").json["drift"]
    monkeypatch.setattr(source, "BLOCK_BYTES", 2000)
    monkeypatch.setattr("robust_svm_cli.columns.prediction._MAX_VALUES_PER_CHUNK", 500)
    assert cli("predict model new.csv --json").json["drift"] == whole
    assert [each["column"] for each in whole] == ["weight"]


def test_predictions_that_move_are_drift_too(cli, classifier):
    people(600, 1).query("label == 'heavy'").to_csv("new.csv", index=False)
    classifier.save("model")
    assert "of the predictions are 'heavy'" in cli("predict model new.csv").err


def test_an_older_model_predicts_without_them(cli):
    line = f"predict {FORMAT_2}/regression.joblib line.csv"
    assert "too old" in cli(f"{line} --strict").err
    assert "Fit it again" in cli(f"{line} --interval 0.9", 2).err


def fanning(size, seed, fan=1.0):
    """The noise grows along the first column."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 1, (size, 3))
    return X, 3 * np.sin(4 * X[:, 1]) + (0.3 + fan * (2 * X[:, 0] ** 2 - 0.25)) * rng.normal(size=size)


@pytest.mark.filterwarnings("ignore:Intervals may be")
@pytest.mark.parametrize("fan", [0.0, 1.0])
def test_intervals_cover_what_they_say_and_follow_the_noise(fan):
    model, (X, y) = RobustSVR().fit(*fanning(1500, 0, fan)), fanning(5000, 1, fan)
    for coverage in (0.5, 0.9):
        lower, upper = model.predict_interval(X, coverage).T
        covered = (lower <= y) & (y <= upper)
        assert covered.mean() == pytest.approx(coverage, abs=0.03)
    noisy, errors = X[:, 0] > 0.5, y - model.predict(X)
    assert min(covered[noisy].mean(), covered[~noisy].mean()) > 0.85
    constant = 2 * np.quantile(np.abs(errors), covered.mean())
    assert np.mean(upper - lower) / constant < (0.9 if fan else 1.03)


def test_the_command_writes_pythons_intervals_and_names_rows_outside_the_range(cli):
    X, y = fanning(300, 0)
    frame = pd.DataFrame(X, columns=list("abc"))
    model = RobustSVR().fit(frame, y)
    model.save("model")
    frame.loc[2, "b"] = 1.5
    frame[:5].to_csv("new.csv", index=False)
    result = cli("predict model new.csv --interval 0.8 --reasons")
    assert [row["reason"] for row in result.rows] == ["", "", "outside the training range in 'b'", "", ""]
    assert "as in 1 row: 3." in result.err
    with pytest.warns(UserWarning, match="outside the training range"):
        ends = model.predict_interval(frame[:5], 0.8)
    assert np.allclose([[float(row["lower"]), float(row["upper"])] for row in result.rows], ends, atol=1e-4)
    for coverage in (0, 90, 0.9999, np.nan):
        with pytest.raises(InputError, match="coverage must be above 0"):
            model.predict_interval(frame[:2], coverage)


def test_a_classifier_has_no_intervals(cli):
    cli("fit moons.csv --nu 0.2 --mu 0.05 --gamma 1")
    assert "use --proba" in cli("predict moons.joblib moons.csv --interval 0.9", 2).err


def test_every_one_class_flag_has_its_columns(cli):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 4)), columns=list("abcd"))
    frame["e"] = frame.d + 0.02 * rng.normal(size=400)
    frame.to_csv("data.csv", index=False)
    pd.DataFrame([[0, 7, 0, 0, 0], [0, 0, 0, 1, -1], [0, 0, 0, 0, 0]], columns=list(frame)).to_csv(
        "new.csv", index=False
    )
    cli("fit data.csv --task one-class --contamination 0.05")
    far, broken, usual = (row["reason"] for row in cli("predict data.joblib new.csv --reasons").rows)
    assert (far, usual) == ("unusual in 'b'", "") and broken in ("unusual in 'd', 'e'", "unusual in 'e', 'd'")
    rows = cli("predict data.joblib data.csv --reasons").rows
    assert all(bool(row["reason"]) == (row["prediction"] == "outlier") for row in rows)
