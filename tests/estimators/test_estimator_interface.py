"""The estimators as scikit-learn's users meet them."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from planted import blobs, dataset, flipped, plane
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from robust_svm_cli import RampSVC, RobustOneClassSVM, RobustSVC, RobustSVR, load_model
from robust_svm_cli.errors import InputError
from robust_svm_cli.search.train import train
from robust_svm_cli.settings import Settings

GIVEN = {"nu": 0.3, "mu": 0.05, "gamma": 0.2}


@pytest.mark.filterwarnings("ignore:This model does no better")
@parametrize_with_checks(
    [
        RobustSVC(),
        RobustSVC(gamma=1.0, probability=True),
        RampSVC(C=1.0, gamma=0.5),
        RobustOneClassSVM(),
        RobustSVR(),
        RobustSVR(nu=0.5, mu=0.02, C=500.0, gamma=0.1),
    ],
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_importing_the_package_loads_no_numpy():
    code = "import sys, robust_svm_cli; print('numpy' in sys.modules, 'RobustSVC' in dir(robust_svm_cli))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "True"]


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    examples, names = re.findall(r"```python\n(.*?)```", page, re.DOTALL), {}
    monkeypatch.chdir(tmp_path)
    assert examples
    for example in examples:
        exec(example, names)


def test_the_defaults_are_the_command_lines():
    X, y = blobs(80)
    model = train(dataset(X, y), Settings()).model
    estimator = RobustSVC().fit(X, y)
    assert estimator.model_.settings == model.settings
    assert np.array_equal(estimator.decision_function(X), model.read(model.scores, X))
    assert (estimator.nu_, estimator.mu_, estimator.gamma_) == (model.nu, model.mu, model.gamma)


def test_a_grid_over_kernels_in_a_pipeline_only_warns_of_unused_parameters():
    grid = {"robustsvc__kernel": ["linear", "rbf"], "robustsvc__nu": np.array([0.3, 0.5])}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), RobustSVC(**GIVEN)), grid, cv=3, error_score="raise"
    )
    with pytest.warns(UserWarning, match="gamma is not used with kernel='linear'"):
        search.fit(*blobs(gap=5))
    assert search.cv_results_["mean_test_score"].min() > 0.9


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RobustSVC(nu=2), "^nu must be"),
        (RobustSVC(gamma="wide"), "^gamma must be"),
        (RobustSVC(kernel="sigmoid"), "^kernel must be"),
        (RobustSVC(n_jobs=0), "^n_jobs must be"),
        (RobustSVC(class_weight={0: -1}), "^class_weight cannot"),
        (RampSVC(loss="trimmed"), "^loss must be"),
        (RobustSVR(max_iter=0), "^max_iter must be"),
    ],
)
def test_bad_parameters_are_named_as_in_python(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*blobs())


@pytest.mark.parametrize("weights", [[1, 2], -np.ones(120), np.zeros(120), np.full(120, np.nan)])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match=r"(?i)weight"):
        RobustSVC(**GIVEN).fit(*blobs(), sample_weight=weights)


def test_a_dict_of_class_weights_is_by_label():
    X, y = blobs(200)
    y[::4] = 1

    def scores(class_weight):
        return RobustSVC(**GIVEN, class_weight=class_weight).fit(X, y + 5).decision_function(X)

    assert scores("balanced") == pytest.approx(scores({5: 2, 6: 2 / 3}))
    assert scores("balanced") != pytest.approx(scores(None), abs=0.05)


def test_stopping_early_warns():
    X, y = blobs(300, gap=1.5)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = RobustSVC(nu=0.4, mu=0.15, gamma=2.0, max_iter=1).fit(X, y)
    assert model.n_iter_ == 1


def test_linear_weights_are_in_the_users_units():
    X, y = blobs(classes=3)
    X = X * [1e3, 1e-3, 1] + 50
    model = RobustSVC(nu=0.3, mu=0.05, kernel="linear").fit(X[y < 2], y[y < 2])
    assert X @ model.coef_[0] + model.intercept_ == pytest.approx(model.decision_function(X), abs=1e-6)


def shop():
    X, y = blobs(gap=1)
    town = np.array(["Oslo", "Lima"])[flipped(y, 2)]
    frame = pd.DataFrame({"id": np.arange(120), "spend": X[:, 0], "town": town, "visits": X[:, 1]})
    frame.loc[5, "visits"] = np.nan
    return frame, pd.Series(np.array(["stay", "leave"])[y])


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table])
def test_frames_follow_the_rules_for_files(convert):
    frame, y = shop()
    with pytest.warns(UserWarning, match="'id'.*keep=") as caught:
        model = RobustSVC(**GIVEN).fit(convert(frame), y)
    assert caught[0].filename == __file__
    assert model.feature_names_in_.tolist() == list(frame) and model.n_features_in_ == 4
    assert any("'id'" in note for note in model.notes_)
    assert model.score(convert(frame[["visits", "town", "spend"]][6:]), y[6:]) > 0.95
    with pytest.warns(UserWarning, match="town"):
        assert len(model.predict(convert(frame[6:].assign(town="Rome")))) == 114
    with pytest.raises(InputError, match="town"):
        model.predict(convert(frame.drop(columns="town")))
    with pytest.raises(InputError, match="data frame"):
        model.predict(np.zeros((2, 3)))


def test_a_numeric_frame_gives_the_model_of_its_array():
    X, y = blobs()
    from_frame = RobustSVC(**GIVEN).fit(pd.DataFrame(X, columns=list("abc")), y)
    assert np.array_equal(from_frame.decision_function(X), RobustSVC(**GIVEN).fit(X, y).decision_function(X))


@pytest.mark.parametrize(
    "labels", [[2, 10], [-1.0, 1.0], [False, True], ["cat", "dog"], ["007", "008"], ["+1", "-1"], ["10", "9"]]
)
def test_labels_keep_their_type_in_a_file(labels, tmp_path):
    X, y = blobs()
    model = RobustSVC(**GIVEN).fit(X, np.array(labels)[y])
    model.save(tmp_path / "model.joblib")
    loaded = load_model(tmp_path / "model.joblib")
    assert loaded.classes_.dtype == model.classes_.dtype
    assert np.array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize(
    "model",
    [
        RobustSVC(**GIVEN, probability=True, random_state=3),
        RampSVC(C=np.float64(2), loss="hinge", kernel="linear"),
        RobustOneClassSVM(landmarks=20),
        RobustSVR(**GIVEN, C=50, kernel="poly", degree=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_loaded_model_is_the_same_estimator(model, tmp_path):
    with pytest.raises(NotFittedError):
        model.save(tmp_path / "model.joblib")
    X, y = plane() if isinstance(model, RobustSVR) else blobs()
    model.fit(X, y).save(tmp_path / "model.joblib")
    loaded = load_model(tmp_path / "model.joblib")
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    for name in ("support_", "dual_coef_", "intercept_", "outlier_mask_", "n_iter_", "n_features_in_"):
        assert np.array_equal(getattr(loaded, name), getattr(model, name))


def test_a_saved_model_of_an_array_fills_empty_cells_with_the_training_median(tmp_path):
    X, y = blobs(121)
    model = RobustSVC(**GIVEN).fit(X, y)
    model.save(tmp_path / "model.joblib")
    with pytest.warns(UserWarning):
        scores = load_model(tmp_path / "model.joblib").decision_function(pd.DataFrame([[np.nan, 1.0, 2.0]]))
    assert scores == pytest.approx(model.decision_function([[np.median(X[:, 0]), 1, 2]]))


def test_support_vectors_and_log_probabilities(tmp_path):
    X, y = blobs()
    model = RobustSVC(**GIVEN, probability=True).fit(X, y)
    assert np.array_equal(model.support_vectors_, X[model.support_])
    model.save(tmp_path / "model.joblib")
    assert load_model(tmp_path / "model.joblib").support_vectors_ == pytest.approx(model.support_vectors_)
    assert np.exp(model.predict_log_proba(X)) == pytest.approx(model.predict_proba(X))


def test_coef_has_an_entry_for_each_column_that_was_passed():
    X, y = blobs(60, gap=6)
    frame = pd.DataFrame({"id": range(60), "signal": X[:, 0], "noise": X[:, 2], "sex": list("ffm") * 20})
    selector = SelectFromModel(RobustSVC(kernel="linear", nu=0.3, mu=0.05), max_features=1, threshold=-np.inf)
    with pytest.warns(UserWarning, match="'id' is the id"):
        assert selector.fit(frame, y).get_support().tolist() == [False, True, False, False]


def test_a_pipeline_can_transform_the_validation_rows():
    X, y = blobs(200, gap=6)
    with config_context(enable_metadata_routing=True):
        model = RobustSVC(nu=0.3, mu=0.05).set_fit_request(X_val=True, y_val=True)
        steps = make_pipeline(StandardScaler(), model, transform_input=["X_val"])
        assert (
            steps.fit(X[:120] + 1000, y[:120], X_val=X[120:] + 1000, y_val=y[120:])[-1].validation_.score
            > 0.95
        )


@pytest.mark.parametrize("forms", [(csr_array, csr_array), (csr_array, np.array), (np.array, csr_array)])
def test_the_score_on_validation_rows_is_the_models_in_either_form(forms):
    X, y = blobs(300, gap=2)
    training, validation = forms[0](X[:200]), forms[1](X[200:])
    model = RobustSVC(**GIVEN).fit(training, y[:200], X_val=validation, y_val=y[200:])
    assert model.validation_.score == pytest.approx(model.score(validation, y[200:]))
