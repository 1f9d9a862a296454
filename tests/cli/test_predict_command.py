from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from robust_svm_cli.io import source
from robust_svm_cli.model import tallies

MOONS = "fit moons.csv --nu 0.2 --mu 0.05 --gamma 1"


def last_column(name):
    return [line.rsplit(",", 1)[1] for line in Path(name).read_text().splitlines()[1:]]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1)
    monkeypatch.setattr("robust_svm_cli.columns.prediction._MAX_VALUES_PER_CHUNK", 50)


def test_ids_lead_and_the_score_is_positive_for_the_second_class(cli):
    cli("fit breast_cancer_dirty.csv --kernel linear --nu 0.3 --mu 0.1 -o m")
    result = cli("predict m breast_cancer_test.csv --scores")
    assert list(result.rows[0]) == ["id", "prediction", "score"] and result.rows[0]["id"] == "P002"
    assert all((float(row["score"]) > 0) == (row["prediction"] == "malignant") for row in result.rows)
    assert "accuracy 0.9" in result.err


def test_the_prediction_has_the_highest_score_and_probability(cli):
    cli("fit wine.csv --nu 0.2 --mu 0.02 --gamma 0.05 --proba")
    for row in cli("predict wine.joblib wine.csv --scores --proba").rows:
        for prefix in ("score_", "p_"):
            values = {title: float(row[title]) for title in row if title.startswith(prefix)}
            assert len(values) == 3 and max(values, key=values.get) == prefix + row["prediction"]


def test_one_class_says_inlier_or_outlier(cli):
    cli("fit sensors.csv --task one-class")
    report = cli("predict sensors.joblib sensors.csv --json").json
    labels = [row["prediction"] for row in report["predictions"]]
    assert {label: labels.count(label) for label in labels} == {
        "inlier": report["metrics"]["inliers"],
        "outlier": report["metrics"]["outliers"],
    }


def test_class_metrics_add_up_over_chunks(cli, small_chunks):
    cli(MOONS)
    truth = last_column("moons.csv")
    predicted = [row["prediction"] for row in cli("predict moons.joblib moons.csv").rows]
    report = cli("predict moons.joblib moons.csv --json -o out.csv").json
    assert Path("out.csv").read_text().split() == ["prediction", *predicted]
    assert report["metrics"]["confusion"] == metrics.confusion_matrix(truth, predicted).tolist()
    assert report["metrics"]["f1"] == pytest.approx(metrics.f1_score(truth, predicted, pos_label="upper"))


def test_an_unseen_label_is_a_mistake_and_an_empty_one_does_not_count(cli, write):
    cli(MOONS)
    write("new.csv", [("x1", "x2", "label"), (0, 1, "upper"), (0, 1, "other"), (0, 1, "")])
    report = cli("predict moons.joblib new.csv --json").json
    assert (report["rows"], report["metrics"]["labelled_rows"], report["metrics"]["accuracy"]) == (3, 2, 0.5)


def test_regression_metrics_add_up_over_chunks(cli, small_chunks, monkeypatch):
    cli("fit line.csv --task regress --kernel linear --nu 0.5 --mu 0.1 --C 100")
    truth = np.array(last_column("line.csv"), float)
    report = cli("predict line.joblib line.csv --json").json
    predicted = np.array([row["prediction"] for row in report["predictions"]])
    for name, measure in [
        ("r2", metrics.r2_score),
        ("mean_absolute_error", metrics.mean_absolute_error),
        ("median_absolute_error", metrics.median_absolute_error),
    ]:
        assert report["metrics"][name] == pytest.approx(measure(truth, predicted))
    monkeypatch.setattr(tallies, "_MOST_ERRORS_KEPT", 60)
    thinned = cli("predict line.joblib line.csv --json").json["metrics"]["median_absolute_error"]
    assert thinned == pytest.approx(np.median(np.abs(truth - predicted)[::4]))


def test_a_late_bad_row_leaves_the_earlier_output(cli, small_chunks, folder):
    cli(MOONS)
    Path("out.csv").write_text("earlier")
    Path("bad.csv").write_text(Path("moons.csv").read_text() + "1,oops,upper\n")
    assert "line 302" in cli("predict moons.joblib bad.csv -o out.csv", status=2).err
    assert Path("out.csv").read_text() == "earlier" and not list(folder.glob(".*"))


@pytest.mark.parametrize(
    ("fit", "flag"),
    [(MOONS, "--proba"), ("fit line.csv --task regress --kernel linear --nu 0.5 --mu 0 --C 1", "--scores")],
)
def test_columns_that_the_model_cannot_give_are_refused(cli, fit, flag):
    cli(f"{fit} -o m")
    result = cli(f"predict m {fit.split()[1]} {flag}", status=2)
    assert flag in result.err and not result.out
