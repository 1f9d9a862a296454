"""Models saved in format 1 must open, whole, in every later release."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from saved_models import as_records

from robust_svm_cli import load_model
from robust_svm_cli.errors import InputError
from robust_svm_cli.model.container import read_payload, write_payload

HERE = Path(__file__).parent
SAMPLES = HERE.parent.parent / "sample_data"
# The data to predict, the options for `predict`, and the model's rows, dropped rows and certificate.
MODELS = {
    "binary": ("moons.csv", ["--scores", "--proba"], (300, 15, 87)),
    "multiclass": ("wine.csv", ["--scores", "--proba"], (178, 4, 25)),
    "one_class": ("sensors.csv", ["--scores"], (400, 20, 372)),
    "regression": ("line.csv", [], (200, 10, 10)),
    "ramp": ("moons.csv", ["--scores"], (300, 15, None)),
    "sparse": ("sparse.libsvm", ["--scores"], (300, 15, 60)),
    "landmarks": ("moons.csv", ["--scores"], (300, 15, 87)),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_predicts_as_it_did(name, tmp_path):
    data, options, facts = MODELS[name]
    command = ["predict", HERE / f"{name}.joblib", SAMPLES / data, "-o", tmp_path / "now.csv", *options]
    subprocess.run([sys.executable, "-m", "robust_svm_cli", *command], check=True, capture_output=True)
    now, then = pd.read_csv(tmp_path / "now.csv"), pd.read_csv(HERE / f"{name}.csv")
    pd.testing.assert_frame_equal(now, then, atol=1e-6, rtol=1e-6)
    model = load_model(HERE / f"{name}.joblib")
    assert (len(model.outlier_mask_), model.outlier_mask_.sum(), model.certified_rows_) == facts


@pytest.mark.parametrize(
    "spoil",
    [
        lambda payload: payload.pop("scaling"),
        lambda payload: payload["classes"].pop(),
        lambda payload: payload["machines"].pop(),
        lambda payload: payload["expansion"].update(vectors=None),
        lambda payload: payload["expansion"].update(dual_coef=payload["expansion"]["dual_coef"][:, 1:]),
        lambda payload: payload["expansion"]["intercepts"].fill(float("nan")),
        lambda payload: payload["settings"].update(task="cluster"),
        lambda payload: payload.update(rows="many"),
        lambda payload: payload.update(support=[1, 2]),
        lambda payload: payload["machines"][0].update(converged="yes"),
        lambda payload: payload["schema"].update(width=3),
        lambda payload: payload["schema"].update(index_base=2),
        lambda payload: payload["schema"].update(columns=[7]),
        lambda payload: payload["schema"].update(surplus=1),
        lambda payload: payload["schema"].update(label="absent"),
        lambda payload: payload["schema"]["columns"][0].update(kind="text"),
        lambda payload: payload["schema"]["columns"][0].update(fill=float("inf")),
    ],
)
def test_parts_that_do_not_fit_are_refused_despite_a_right_checksum(spoil, tmp_path):
    _, payload = read_payload(HERE / "multiclass.joblib")
    spoil(payload)
    write_payload(payload, tmp_path / "spoiled.joblib", version=1)
    with pytest.raises(InputError, match="do not fit together"):
        load_model(tmp_path / "spoiled.joblib")


@pytest.mark.parametrize("name", MODELS)
def test_it_keeps_every_part_when_saved_in_the_present_format(name, tmp_path):
    load_model(HERE / f"{name}.joblib").save(tmp_path / "again.joblib")
    (_, again), (_, first) = read_payload(tmp_path / "again.joblib"), read_payload(HERE / f"{name}.joblib")
    assert (
        load_model(tmp_path / "again.joblib").model_.schema
        == load_model(HERE / f"{name}.joblib").model_.schema
    )
    assert (again["scaling"].pop("largest") == first["scaling"].pop("largest")).all()
    again["machines"] = as_records(again["machines"])
    for key in first.keys() - {"schema"}:
        kept = {part: again[key][part] for part in first[key]} if isinstance(first[key], dict) else again[key]
        assert repr(kept) == repr(first[key])
