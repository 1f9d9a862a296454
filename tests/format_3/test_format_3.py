"""Models saved in format 3 must open, whole, in every later release."""

from pathlib import Path

import pytest
from saved_models import check_saved_model

from robust_svm_cli import load_model
from robust_svm_cli.errors import InputError
from robust_svm_cli.model.container import read_payload, write_payload

HERE = Path(__file__).parent
SAMPLES = HERE.parent.parent / "sample_data"
# The data to predict, and the options for `predict`.
MODELS = {
    "mixed": (HERE.parent / "format_2" / "mixed_rows.jsonl", ["--scores", "--proba"]),
    "multiclass": (SAMPLES / "wine.csv", ["--scores", "--proba"]),
    "coupled": (SAMPLES / "wine.csv", ["--scores", "--proba"]),
    "one_class": (HERE / "twin_rows.csv", ["--scores"]),
    "regression": (HERE / "visit_rows.csv", ["--interval", "0.8"]),
    "sparse": (SAMPLES / "sparse.libsvm", ["--scores"]),
    "landmarks": (SAMPLES / "moons.csv", ["--scores", "--proba"]),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_predicts_as_it_did_and_keeps_every_part(name, tmp_path):
    check_saved_model(HERE / f"{name}.joblib", *MODELS[name], tmp_path)


@pytest.mark.parametrize(
    ("name", "stage", "key"),
    [
        ("one_class", "residuals", "mixing"),
        ("one_class", "curves", "knots"),
        ("regression", "curves", "columns"),
        ("regression", "weights", "factors"),
    ],
)
def test_a_stage_that_does_not_fit_is_refused(name, stage, key, tmp_path):
    _, payload = read_payload(HERE / f"{name}.joblib")
    payload["scaling"][stage][key] = payload["scaling"][stage][key][1:]
    write_payload(payload, tmp_path / "spoiled.joblib", version=3)
    with pytest.raises(InputError, match="do not fit together"):
        load_model(tmp_path / "spoiled.joblib")
