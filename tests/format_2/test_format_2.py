"""Models saved in format 2 must open, whole, in every later release."""

from pathlib import Path

import pandas as pd
import pytest

from robust_svm_cli import load_model
from robust_svm_cli.cli.app import run
from robust_svm_cli.errors import InputError
from robust_svm_cli.model.container import read_payload, write_payload

HERE = Path(__file__).parent
SAMPLES = HERE.parent.parent / "sample_data"
# The data to predict, and the options for `predict`.
MODELS = {
    "mixed": (HERE / "mixed_rows.jsonl", ["--scores", "--proba"]),
    "multiclass": (SAMPLES / "wine.csv", ["--scores", "--proba"]),
    "one_class": (SAMPLES / "sensors.csv", ["--scores"]),
    "regression": (SAMPLES / "line.csv", []),
    "sparse": (SAMPLES / "sparse.libsvm", ["--scores"]),
    "landmarks": (SAMPLES / "moons.csv", ["--scores", "--proba"]),
}


def within(new, old):
    """The parts of a new payload that an old one has."""
    return {key: within(new[key], old[key]) for key in old} if isinstance(old, dict) else new


@pytest.mark.parametrize("name", MODELS)
def test_it_predicts_as_it_did_and_keeps_every_part(name, tmp_path):
    (data, options), path = MODELS[name], HERE / f"{name}.joblib"
    assert run(["predict", str(path), str(data), "-o", str(tmp_path / "now.csv"), *options]) == 0
    now, then = pd.read_csv(tmp_path / "now.csv"), pd.read_csv(HERE / f"{name}.csv")
    pd.testing.assert_frame_equal(now[: len(then)], then, atol=1e-6, rtol=1e-6)
    load_model(path).save(tmp_path / "again.joblib")
    first = read_payload(path)[1]
    assert repr(within(read_payload(tmp_path / "again.joblib")[1], first)) == repr(first)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda payload: payload["scaling"]["pieces"]["sources"].fill(0),
        lambda payload: payload["scaling"]["pieces"].update(low=payload["scaling"]["pieces"]["low"][1:]),
        lambda payload: payload["scaling"].update(largest=3.0),
        lambda payload: payload["validation"].update(score="good"),
        lambda payload: payload["settings"].update(positive="no such class"),
        lambda payload: payload.update(doubt=2.0),
    ],
)
def test_parts_that_do_not_fit_are_refused(spoil, tmp_path):
    _, payload = read_payload(HERE / "mixed.joblib")
    spoil(payload)
    write_payload(payload, tmp_path / "spoiled.joblib", version=2)
    with pytest.raises(InputError, match="do not fit together"):
        load_model(tmp_path / "spoiled.joblib")
