"""The way in that all the Python functions share, seen through `admissible_grid`."""

from pathlib import Path

import pandas as pd
import pytest

from robust_svm_cli import admissible_grid
from robust_svm_cli.api.shared.messages import python_terms

WINE = Path(__file__).parents[2] / "sample_data" / "wine.csv"


@pytest.mark.filterwarnings("ignore")
def test_a_file_and_its_frame_give_the_same_answer():
    frame = pd.read_csv(WINE)
    label = frame.columns[-1]
    from_file = admissible_grid(WINE, label, kernel="linear")
    from_frame = admissible_grid(frame.drop(columns=label), frame[label], kernel="linear")
    assert from_file.pairs and from_file.to_dict() == from_frame.to_dict()
    assert list(from_file.to_frame()) == ["nu", "mu", "certified_rows"]


def test_a_ratio_stands_in_for_data():
    grid = admissible_grid(ratio=0.3, rows=100, nu=[0.1, 0.5], mu=0.1)
    assert grid.pairs == [{"nu": 0.1, "mu": 0.1, "certified_rows": 30 - 10 - 5}]
    assert "50.0% are ruled out" in repr(grid)


def test_mistakes_are_named_as_in_python():
    with pytest.raises(ValueError, match=r"as in ratio=0\.3"):
        admissible_grid()
    with pytest.raises(TypeError, match=r"'seed' is no parameter.*random_state"):
        admissible_grid(ratio=0.3, seed=1)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Try --nu 0.2 --jobs 2.", "Try nu=0.2 n_jobs=2."),
        ("Too wide. Use --kernel rbf, or --no-scale.", "Too wide. Use kernel='rbf', or scale=False."),
        ("--kernel must be rbf.", "kernel must be rbf."),
        ("One class; use --task one-class", "One class; use RobustOneClassSVM"),
        (
            "No number. Leave it out with --ignore. Check --decimal too.",
            "No number. Leave it out with ignore=[...].",
        ),
        ("Too many cells; check --delimiter, or save less", "Too many cells, or save less"),
    ],
)
def test_advice_names_only_parameters_that_exist(message, expected):
    assert python_terms(message, ["nu", "n_jobs", "kernel", "scale", "ignore"]) == expected
