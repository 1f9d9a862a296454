"""What `fit` prints of its threshold and its score is what the saved model does."""

import numpy as np
import pytest
from sklearn import metrics

from robust_svm_cli import RobustSVC, RobustSVR, load_model
from robust_svm_cli.api.predict import deciding
from robust_svm_cli.errors import InputError, NoUsableFitError

MEASURES = {
    "accuracy": metrics.accuracy_score,
    "balanced-accuracy": metrics.balanced_accuracy_score,
    "f1": metrics.f1_score,
}


def rare(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return X, (rng.random(rows) < 1 / (1 + np.exp(3.5 - 1.5 * X[:, 0] - X[:, 1]))).astype(int)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("metric", MEASURES)
def test_the_printed_score_is_the_saved_models(metric, class_weight, tmp_path):
    model, (X, y) = RobustSVC(metric=metric, class_weight=class_weight), rare(20_000, 1)
    model.fit(*rare(500, 0), validation=(X[:900], y[:900])).save(tmp_path / "model")
    predicted = load_model(tmp_path / "model").predict(X[:900])
    assert model.validation_.score == pytest.approx(MEASURES[metric](y[:900], predicted))
    model.fit(*rare(1500, 0))
    assert model.validation_.score == pytest.approx(MEASURES[metric](y, model.predict(X)), abs=0.07)


def test_so_is_a_regressions():
    X, _ = rare(900, 0)
    y = np.exp(X[:, 0] + 0.3 * np.random.default_rng(0).normal(size=900))
    model = RobustSVR().fit(X[:400], y[:400], validation=(X[400:], y[400:]))
    assert model.validation_.score_with_wild == pytest.approx(model.score(X[400:], y[400:]))


@pytest.mark.parametrize("metric", ["f1", "balanced-accuracy"])
def test_a_metric_chooses_the_threshold(metric):
    X, y = rare(20_000, 1)
    best = max(MEASURES[metric](y, 1.5 * X[:, 0] + X[:, 1] > level) for level in np.linspace(0, 4, 21))
    assert MEASURES[metric](y, RobustSVC(metric=metric).fit(*rare(1500, 0)).predict(X)) > best - 0.04


@pytest.mark.parametrize(
    "least", [{"min_recall": 0.9}, {"min_precision": 0.6}, {"min_recall": 0.5, "min_precision": 0.3}], ids=str
)
def test_a_least_recall_or_precision_is_met_with_the_most_of_the_other(least):
    held = rare(3000, 1)
    model = RobustSVC(**least).fit(*rare(800, 0), validation=held)
    predicted, found = model.predict(held[0]), model.validation_
    assert found.recall == pytest.approx(metrics.recall_score(held[1], predicted))
    assert found.precision == pytest.approx(metrics.precision_score(held[1], predicted))
    assert found.recall >= least.get("min_recall", 0) and found.precision >= least.get("min_precision", 0)
    assert np.array_equal(predicted, model.predict_proba(held[0])[:, 1] > model.model_.threshold)
    precisions, recalls, _ = metrics.precision_recall_curve(held[1], model.decision_function(held[0]))
    if least == {"min_recall": 0.9}:
        assert found.precision == pytest.approx(precisions[recalls >= 0.9].max())
    if least == {"min_precision": 0.6}:
        assert found.recall == pytest.approx(recalls[precisions >= 0.6].max())


def test_what_no_threshold_can_do_is_refused():
    X, y = rare(600, 0)
    with pytest.raises(NoUsableFitError, match=r"min_precision=0.9.*the most is 0\.\d"):
        RobustSVC(min_recall=0.9, min_precision=0.9).fit(X, y)
    with pytest.raises(InputError, match="leave out threshold"):
        RobustSVC(min_recall=0.9, threshold=0.3).fit(X, y)
    with pytest.raises(InputError, match="min_recall is for two classes"):
        RobustSVC(min_recall=0.9).fit(X, np.arange(600) % 3)
    with pytest.raises(InputError, match="too few"):
        RobustSVC(min_recall=0.9).fit([[0.0], [1.0]], [0, 1])


def test_a_given_threshold_goes_with_the_positive_class_and_a_chosen_one_stays():
    X, y = rare(800, 0)
    given, chosen = (RobustSVC(**each).fit(X, y).model_ for each in ({"threshold": 0.2}, {"min_recall": 0.8}))
    other = deciding(given, "0", None)
    assert np.array_equal(
        other.read(other.predictions, X) == 0, given.read(given.probabilities, X)[:, 0] > 0.2
    )
    other = deciding(chosen, "0", None)
    assert np.array_equal(other.read(other.predictions, X), chosen.read(chosen.predictions, X))
