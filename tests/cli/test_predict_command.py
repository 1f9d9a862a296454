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


@pytest.mark.parametrize("positive", [None, "b"])
def test_two_class_metrics_are_the_rare_or_the_positive_classes(cli, write, small_chunks, positive):
    random = np.random.default_rng(0)
    truth, weights = np.where(random.random(150) < 0.25, "a", "b"), random.integers(0, 4, 150)
    x = np.round(random.normal(size=150) + 1.5 * (truth == "a"), 1)  # with ties
    write("rare.csv", [("x", "w", "label"), *zip(x, weights, truth, strict=True)])
    cli("fit rare.csv --ignore w --loss hinge --C 1 --kernel linear --proba")
    line = "predict rare.joblib rare.csv --weight w --proba" + (f" --positive {positive}" if positive else "")
    report, label = cli(f"{line} --json").json, positive or "a"
    predicted, p = ([row[key] for row in report["predictions"]] for key in ("prediction", f"p_{label}"))
    found, weighted = report["metrics"], {"sample_weight": weights}
    assert found["positive"] == label and f"finding {label}: F1" in cli(line).err
    assert found["f1"] == pytest.approx(metrics.f1_score(truth, predicted, pos_label=label, **weighted))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth == label, p, **weighted))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(truth == label, p, **weighted))
    precision = metrics.average_precision_score(truth == label, p, **weighted)
    assert found["average_precision"] == pytest.approx(precision)
    expected = metrics.precision_recall_fscore_support(truth, predicted, **weighted)
    assert [list(each.values()) for each in found["by_class"].values()] == pytest.approx(
        np.transpose(expected)
    )


def test_many_classes_get_the_mean_against_the_rest(cli):
    cli("fit wine.csv --loss hinge --C 1 --gamma 0.5 --landmarks 3 --proba")
    report, truth = cli("predict wine.joblib wine.csv --proba --json").json, last_column("wine.csv")
    p = [[row[f"p_{label}"] for label in report["metrics"]["classes"]] for row in report["predictions"]]
    assert report["metrics"]["auc"] == pytest.approx(metrics.roc_auc_score(truth, p, multi_class="ovr"))


def test_a_threshold_at_prediction_moves_the_cut_but_not_the_probabilities(cli):
    cli(f"{MOONS} --proba")
    line = "predict moons.joblib moons.csv --proba"
    usual, strict = cli(line).rows, cli(f"{line} --positive lower --threshold 0.8").rows
    assert [float(row["p_lower"]) for row in strict] == pytest.approx(
        [float(row["p_lower"]) for row in usual]
    )
    assert all((row["prediction"] == "lower") == (float(row["p_lower"]) > 0.8) for row in strict)
    assert "--positive" in cli(f"{line} --positive absent", status=2).err


def test_one_class_flags_an_unseen_category_and_is_measured_on_labels(cli, write, small_chunks):
    x = np.random.default_rng(0).normal(size=200).round(3)
    write("net.csv", [("x", "protocol"), *zip(x, ["tcp", "udp"] * 100, strict=True)])
    rows = [
        *((value, "tcp", "ok") for value in x[:60]),
        (0, "icmp", "odd"),
        (4, "tcp", "odd"),
        (0, "tcp", "odd"),
    ]
    write("new.csv", [("x", "protocol", "truth"), *rows])
    cli("fit net.csv --task one-class")
    report = cli("predict net.joblib new.csv --target truth --scores --reasons --json").json
    new, scores = report["predictions"][60], np.array([row["score"] for row in report["predictions"]])
    assert new["prediction"] == "outlier" and new["score"] == scores.min() < 0 and "protocol" in new["reason"]
    odd = np.arange(63) >= 60
    assert report["metrics"]["anomalies"] == ["odd"]
    assert report["metrics"]["auc"] == pytest.approx(metrics.roc_auc_score(odd, -scores))
    assert report["metrics"]["average_precision"] == pytest.approx(
        metrics.average_precision_score(odd, -scores)
    )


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
    monkeypatch.setattr(tallies, "_MOST_VALUES_KEPT", 200)
    thinned = cli("predict line.joblib line.csv --json").json["metrics"]["median_absolute_error"]
    assert thinned != report["metrics"]["median_absolute_error"]
    assert 0.35 < np.mean(np.abs(truth - predicted) < thinned) < 0.65


def test_a_late_bad_row_leaves_the_earlier_output(cli, small_chunks, folder):
    cli(MOONS)
    Path("out.csv").write_text("prediction\nearlier")
    Path("bad.csv").write_text(Path("moons.csv").read_text() + "1,oops,upper\n")
    assert "line 302" in cli("predict moons.joblib bad.csv -o out.csv", status=2).err
    assert Path("out.csv").read_text() == "prediction\nearlier" and not list(folder.glob(".*"))


@pytest.mark.parametrize(
    ("fit", "flag"),
    [(MOONS, "--proba"), ("fit line.csv --task regress --kernel linear --nu 0.5 --mu 0 --C 1", "--scores")],
)
def test_columns_that_the_model_cannot_give_are_refused(cli, fit, flag):
    cli(f"{fit} -o m")
    result = cli(f"predict m {fit.split()[1]} {flag}", status=2)
    assert flag in result.err and not result.out
