"""What `fit` and the estimators validate on, and what they say of the result."""

import numpy as np
import pytest
from planted import blobs

from robust_svm_cli import RobustSVC, load_model

QUICK = "--kernel linear --mu 0"


def test_a_model_that_only_guesses_is_called_so_everywhere(cli, write):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 3)), random.choice(["a", "b"], 200)
    write("noise.csv", [(*row, label) for row, label in zip(X, y, strict=True)])
    for line in (f"fit noise.csv {QUICK} -q", "inspect noise.joblib"):
        assert "warning: This model does no better than guessing" in cli(line).err
    assert not load_model("noise.joblib").validation_.beats_guessing
    with pytest.warns(UserWarning, match="no better than guessing"):
        RobustSVC(kernel="linear", mu=0).fit(X, y)


def test_a_validation_file_is_what_is_scored_in_the_command_and_in_python(cli, write):
    X, y = blobs(160, gap=8)
    y[100:115] = 1 - y[100:115]  # a quarter of the validation rows cannot be got right
    rows = [(*row, label) for row, label in zip(X, y, strict=True)]
    write("train.csv", rows[:100])
    write("held.csv", [*rows[100:], (*X[0], "")])
    fitted = cli(f"fit train.csv {QUICK} --validation held.csv --metric accuracy --json").json
    assert (fitted["rows"], fitted["validation"]["score"]) == (100, pytest.approx(0.75))
    assert cli("inspect train.joblib --json").json["validation"] == fitted["validation"]
    assert "accuracy 0.75 on held-out rows" in cli("inspect train.joblib").out
    model = RobustSVC(kernel="linear", mu=0).fit(X[:100], y[:100], validation=(X[100:], y[100:]))
    assert model.validation_.score == pytest.approx(0.75)
    assert "would overwrite" in cli("fit train.csv --validation held.csv -o held.csv", status=2).err


@pytest.mark.filterwarnings("ignore:This model does no better")
def test_groups_keep_a_subjects_rows_out_of_its_own_validation(cli, write):
    random = np.random.default_rng(1)
    subject = np.repeat(np.arange(24), 6)
    X, y = random.normal(size=(24, 6))[subject] + 0.3 * random.normal(size=(144, 6)), subject % 2
    write("visits.csv", [(*row, f"s{who}", label) for row, who, label in zip(X, subject, y, strict=True)])
    found = cli("fit visits.csv --group 7 --gamma 0.2 --mu 0 --json").json["validation"]
    assert not found["beats_guessing"]
    assert not RobustSVC(gamma=0.2, mu=0).fit(X, y, groups=subject).validation_.beats_guessing


def test_the_threshold_and_positive_label_survive_saving():
    X, y = blobs(gap=2)
    model = RobustSVC(kernel="linear", nu=0.5, mu=0, positive=3, threshold=0.8).fit(X, y + 3.0)
    model.save("model.joblib")
    for each in (model, load_model("model.joblib")):
        assert each.positive == 3
        assert np.array_equal(each.predict(X) == 3, each.predict_proba(X)[:, 0] > 0.8)


def test_rows_in_date_order_get_a_note_that_names_the_option(cli, write):
    walks = np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=0)
    rows = [(np.datetime64("2020-01-01") + day, *walk) for day, walk in enumerate(walks)]
    write("ordered.csv", [("date", "a", "b", "target"), *rows])
    write("mixed.csv", [("date", "a", "b", "target"), *sorted(rows, key=lambda row: row[1] % 0.1)])
    assert "order of 'date'" in (notes := cli("fit ordered.csv --task regress").err) and "--time" in notes
    assert "--time" not in cli("fit mixed.csv --task regress").err
    assert "flatter" not in cli("fit ordered.csv --task regress --time date").err


def test_a_chosen_threshold_is_printed_with_what_it_achieves(cli):
    printed = cli("fit breast_cancer_dirty.csv --min-recall 0.97 -o model").out
    assert "malignant where its probability is above" in printed and "on held-out rows, recall 0.9" in printed
    assert 0 < cli("inspect model --json").json["threshold"] < 0.5


@pytest.mark.parametrize(
    "option", ["--metric f1", "--positive lower", "--class-weight balanced", "--time x1"]
)
def test_outliers_names_an_option_that_it_cannot_use(cli, option):
    assert f"warning: {option.split()[0]} has no effect" in cli(f"outliers moons.csv {option}").err
