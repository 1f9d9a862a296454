"""An exported model, run by onnxruntime on the raw columns, gives what `predict` gives."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file

from robust_svm_cli import RobustSVC, export
from robust_svm_cli.cli.app import run
from robust_svm_cli.errors import InputError
from robust_svm_cli.model import file
from robust_svm_cli.model.onnx import graph
from robust_svm_cli.model.stages import Pieces

SAMPLES, FORMAT_1 = Path(__file__).parents[2] / "sample_data", Path(__file__).parents[1] / "format_1"
FIXED = "--nu 0.3 --mu 0.03"
ROWS = 240


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mixed_table(seed):
    """Every kind of column that can be exported, with gaps, a sentinel, a heavy tail and rare categories."""
    random = np.random.default_rng(seed)
    x, days = random.normal(size=(ROWS, 4)), random.uniform(-400, 900, ROWS)
    frame = pd.DataFrame(
        {
            "size": np.where(random.random(ROWS) < 0.1, np.nan, x[:, 0]),
            "age": np.where(random.random(ROWS) < 0.06, 999, (40 + 8 * x[:, 1]).round()),
            "income": np.exp(2 * x[:, 2]),
            "member": x[:, 3] > 0,
            "scores": random.choice(["red", "Dark Blue", "grün", ""], ROWS),
            "size class": random.choice(["S", "M", "L"], ROWS),
            "shop": [f"s{n}" for n in random.zipf(1.5, ROWS)],
            "day": pd.to_datetime((days * 86400).round(), unit="s"),
            "embedding": list(random.normal(size=(ROWS, 3))),
        }
    )
    signal = x[:, 0] + x[:, 1] + (frame.scores == "red") + 0.3 * random.normal(size=ROWS)
    return frame, signal


def strange_rows(frame):
    frame = frame.copy()
    frame.loc[0, "income"], frame.loc[1, "age"], frame.loc[2, "day"] = 1e15, np.nan, pd.NaT
    frame.loc[3:6, "size class"] = ["XXL", "s", "NA", ""]
    frame.loc[7, "shop"], frame.loc[8, "scores"] = "new", "DARK BLUE"
    return frame


def run_onnx(path, data):
    onnx.checker.check_model(path, full_check=True)
    session, feeds = onnxruntime.InferenceSession(path), {}
    for each in session.get_inputs():
        column = data[each.name.removesuffix(" (input)")]
        if each.type == "tensor(string)":
            feeds[each.name] = column.fillna("").to_numpy(object)
        elif getattr(column, "dtype", np.dtype(float)).kind == "M":
            feeds[each.name] = (column - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        else:
            feeds[each.name] = np.array(list(column), float)
    return dict(zip([each.name for each in session.get_outputs()], session.run(None, feeds), strict=True))


def check_against_predict(model, path, data):
    fitted = file.load(model)
    is_regression = fitted.settings.task == "regress"
    extras = ["--scores"] * (not is_regression) + ["--proba"] * fitted.has_probabilities
    assert run(["predict", str(model), str(path), "-o", "out.csv", "-q", *extras]) == 0
    assert run(["export", str(model), "-o", "out.onnx", "-q"]) == 0
    expected, found = pd.read_csv("out.csv", dtype={"prediction": str}), run_onnx("out.onnx", data)
    close = {"rtol": 1e-7, "atol": 1e-7}
    if is_regression:
        np.testing.assert_allclose(found["prediction"], expected.prediction.astype(float), **close)
        return
    assert found["prediction"].tolist() == expected.prediction.tolist()
    assert expected.prediction.nunique() > 1 and ("probabilities" in found) == fitted.has_probabilities
    for name, titles in (("scores", "^score"), ("probabilities", "^p_")):
        if name in found:
            np.testing.assert_allclose(
                found[name], expected.filter(regex=titles).to_numpy().squeeze(), **close
            )


def fit_mixed(options, classes):
    frame, signal = mixed_table(0)
    label = pd.qcut(signal, classes, labels=list("dcba"[:classes])).astype(str) if classes else signal
    (frame if "one-class" in options else frame.assign(label=label)).to_parquet("train.parquet")
    assert run(f"fit train.parquet -o model -q {options}".split()) == 0
    (test := strange_rows(mixed_table(1)[0])).to_parquet("test.parquet")
    return test


@pytest.mark.parametrize(
    ("options", "classes"),
    [
        ("", 2),
        ("", 3),
        ("--task regress", 0),
        ("--task one-class", 0),
        (f"{FIXED} --kernel linear --proba", 4),
        (f"{FIXED} --kernel poly --gamma 0.1 --degree 3", 3),
        ("--nu 0.7 --mu 0.03 --gamma 0.05 --landmarks 30", 3),
        (f"{FIXED} --gamma 0.05 --missing age=40 --missing L", 2),
        ("--loss ramp --C 3 --gamma 0.05 --proba --threshold 0.2", 2),
        (f"{FIXED} --task regress --kernel linear --C 1 --no-scale --ignore day,income", 0),
        (f"{FIXED} --task one-class --kernel poly --gamma 0.1", 0),
    ],
)
def test_every_task_and_kernel_on_every_kind_of_column(options, classes):
    check_against_predict("model", "test.parquet", fit_mixed(options, classes))


def test_each_sentinels_own_indicator_and_the_lowest_prediction_are_exported():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"price": random.choice([5, 9, 15, 99, 999, np.nan], 300), "x": random.normal(size=300)}
    )
    frame.assign(target=np.maximum(0, frame.x + frame.price.fillna(0) % 7 - 3)).to_csv(
        "train.csv", index=False
    )
    assert run(["fit", "train.csv", "--task", "regress", "-o", "model"]) == 0
    model = file.load("model")
    assert (
        model.schema.feature_names[2:] == ["price is missing", "price is 99", "price is 999"]
        and model.lowest == 0
    )
    check_against_predict("model", "train.csv", frame)


def test_the_doubt_in_probabilities_is_exported():
    test = fit_mixed(f"{FIXED} --gamma 0.05 --proba", 3)
    file.save(replace(file.load("model"), doubt=0.03), "model")
    check_against_predict("model", "test.parquet", test)


def test_column_weights_and_a_tilt_are_exported():
    test, random = fit_mixed(f"{FIXED} --gamma 0.05 --proba", 3), np.random.default_rng(0)
    model = file.load("model").tilted(np.array([0.3, -0.2, 0.0]))
    sources = np.repeat(np.arange(model.schema.width), 2)
    ends = (np.tile(pair, model.schema.width) for pair in ([-1e30, 0.4], [0.4, 1e30]))
    pieces = Pieces(sources, *ends, random.uniform(0.5, 1.5, len(sources)))
    expansion = replace(model.expansion, vectors=pieces.apply(model.expansion.vectors))
    scaling = replace(model.scaling, pieces=pieces)
    file.save(
        replace(model, scaling=scaling, expansion=expansion, feature_means=None, feature_spreads=None),
        "model",
    )
    check_against_predict("model", "test.parquet", test)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        *((name, "moons.csv") for name in ("binary", "ramp", "landmarks")),
        ("multiclass", "wine.csv"),
        ("one_class", "sensors.csv"),
        ("regression", "line.csv"),
        ("sparse", "sparse.libsvm"),
    ],
)
def test_models_of_format_1(model, data):
    path = SAMPLES / data
    columns = {"features": load_svmlight_file(path)[0].toarray()} if model == "sparse" else pd.read_csv(path)
    check_against_predict(FORMAT_1 / f"{model}.joblib", path, columns)


def test_an_estimator_of_an_array_has_one_input():
    X = np.random.default_rng(0).normal(size=(80, 3))
    model = RobustSVC(nu=0.3, mu=0.05, gamma=0.5).fit(X, X[:, 0] > 0)
    assert export(model, "a.onnx")["inputs"] == {"features": "double[rows, 3]"}
    np.testing.assert_allclose(
        run_onnx("a.onnx", {"features": X})["scores"], model.decision_function(X), atol=1e-9
    )
    assert run_onnx("a.onnx", {"features": X[:1]})["prediction"].shape == (1,)


def test_free_text_is_refused_by_name(capfd):
    words = np.random.default_rng(0).choice(["amber", "brisk", "cedar", "dune", "ember"], (60, 9))
    notes = [" ".join(row) for row in words]
    pd.DataFrame({"remark": notes, "label": words[:, 0] < "c"}).to_csv("notes.csv", index=False)
    assert (
        run(["fit", "notes.csv", "--text", "remark", "--nu", "0.5", "--mu", "0", "--gamma", "1", "-q"]) == 0
    )
    assert run(["export", "notes.joblib"]) == 2 and not Path("notes.onnx").exists()
    assert "'remark' is free text" in capfd.readouterr().err


def test_only_an_earlier_export_is_replaced():
    for _ in range(2):
        export(FORMAT_1 / "ramp.joblib", "a.onnx")
    Path("a.onnx").write_text("x,label\n")
    with pytest.raises(InputError, match="not replaced"):
        export(FORMAT_1 / "ramp.joblib", "a.onnx")


def test_a_model_that_is_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(graph, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="passes the limit"):
        export(FORMAT_1 / "sparse.joblib", "a.onnx")


def test_a_missing_extra_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("robust_svm_cli.model.onnx")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match=r"robust-svm\[onnx\]"):
        export(FORMAT_1 / "ramp.joblib", "a.onnx")


@pytest.mark.parametrize("options", ["--kernel linear", "--kernel rbf", "--task one-class"])
def test_spellings_missing_dates_and_far_values_are_read_as_by_predict(options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=200), "born": pd.date_range("1980", periods=200, freq="9D")})
    frame["firm"] = rng.permutation(["Acme Inc"] * 100 + ["Acme Inc."] * 8 + ["Other"] * 92)
    frame.loc[::4, "born"] = pd.Timestamp("1900-01-01")
    frame.assign(label=np.where((frame.x > 0) | (frame.born.dt.year == 1900), "a", "b")).to_csv(
        "a.csv", index=False
    )
    assert run(["fit", "a.csv", "--missing", "1900-01-01", "-o", "model", "-q", *options.split()]) == 0
    frame.loc[:5, "x"] = 6e4, -1e6, 9999, -99999, 1e35, 2**31
    frame.to_csv("new.csv", index=False)
    check_against_predict("model", "new.csv", frame)


def test_far_support_vectors_do_not_cancel():
    rows = np.random.default_rng(0).normal(size=(100, 2)) + np.outer(np.arange(100) < 40, [1e8, 0])
    model = RobustSVC(nu=0.3, mu=0.05, gamma=0.5, scale=False, missing=[-1]).fit(rows, rows[:, 1] > 0)
    export(model, "out.onnx")
    assert run_onnx("out.onnx", {"features": rows})["scores"] == pytest.approx(
        model.decision_function(rows), abs=1e-5
    )
