"""Models saved in format 2 must open, whole, in every later release."""

from pathlib import Path

import numpy as np
import pytest
from saved_models import check_saved_model
from scipy.sparse import csr_array

from robust_svm_cli import load_model
from robust_svm_cli.errors import InputError
from robust_svm_cli.model.container import read_payload, write_payload
from robust_svm_cli.model.stages import Pieces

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


@pytest.mark.parametrize("name", MODELS)
def test_it_predicts_as_it_did_and_keeps_every_part(name, tmp_path):
    check_saved_model(HERE / f"{name}.joblib", *MODELS[name], tmp_path)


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


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_a_column_is_cut_into_weighted_pieces_in_either_form(form):
    low, high = np.array([[-np.inf, 1, -np.inf], [1, np.inf, np.inf]])
    pieces = Pieces(np.array([0, 0, 1]), low, high, np.array([2.0, 10, 3]))
    rows = np.array([[-1.0, 0], [0, 2], [4, -1]])
    cut = pieces.apply(form(rows))
    assert csr_array(cut).toarray().tolist() == [[-2, 0, 0], [0, 0, 6], [2, 30, -3]]
    assert pieces.restore(cut) == pytest.approx(rows)
