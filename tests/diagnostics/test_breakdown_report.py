"""What `measure_breakdown` reports for each task. test_certificates.py checks the measured breaks."""

import json
from dataclasses import replace

import numpy as np
import pytest
from planted import blobs, dataset, plane
from scipy import sparse

from robust_svm_cli.api import breakdown as api
from robust_svm_cli.diagnostics.breakdown.refits import Recipe
from robust_svm_cli.diagnostics.breakdown.spoiling import Rows
from robust_svm_cli.parallel import cluster_in_use
from robust_svm_cli.progress import SILENT
from robust_svm_cli.region import Region
from robust_svm_cli.search.train import train
from robust_svm_cli.settings import Settings

LINEAR = Settings(kernel="linear", nu=0.25, mu=0.1)


def measure_breakdown(data, settings):
    return api.measure_breakdown(data, settings, SILENT)


@pytest.fixture(scope="module")
def data():
    return dataset(*blobs(300, gap=5))


@pytest.fixture(scope="module")
def result(data):
    return measure_breakdown(data, LINEAR)


def point(result, attack, rows):
    return next(each for each in result.curve if (each.attack, each.rows) == (attack, rows))


def test_the_summary_is_json_about_all_the_rows(data, result):
    summary = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert summary["certified_rows"] == train(data, LINEAR).model.certified_rows == 150 - 30 - 38
    assert (summary["nu"], summary["mu"], summary["theorem_bound"]) == (0.25, 0.1, 0.1)
    assert (summary["fbp"], summary["broken_at_rows"]) == (82 / 300, 83)
    assert {each["attack"] for each in summary["curve"]} == {"flip", "far", "collapse", "clustered"}
    assert {"rows", "accuracy", "plain_accuracy"} <= summary["curve"][0].keys()
    assert summary["verdict"].count(". ") == 1


def test_python_gets_the_same_result_as_a_frame_a_figure_and_text(data, result):
    answer = api.breakdown(data.features, data.targets, kernel="linear", nu=0.25, mu=0.1)
    assert answer.to_dict() == result.to_dict()
    assert answer.to_frame().accuracy.tolist() == [each.accuracy for each in result.curve]
    assert len(answer.plot().axes) == 4
    assert repr(answer).replace("\n", " ").startswith(answer.verdict)


def test_one_row_collapses_the_plain_model_and_not_the_robust_one(result):
    after_one = point(result, "collapse", 1)
    assert after_one.accuracy > 0.95
    assert after_one.plain_accuracy == result.guessing
    lead = next(lead for lead in result.half_leads if lead.attack == "collapse")
    assert lead.plain_share == after_one.share
    assert lead.share > 0.1


def test_the_scaling_gives_way_before_the_certificate(data, result):
    assert result.guaranteed_rows == 60 < result.scaling_broken_at_rows <= 62
    assert "up to 60 bad rows" in result.verdict
    unscaled = measure_breakdown(data, replace(LINEAR, scale=False))
    assert (unscaled.guaranteed_rows, unscaled.scaling_broken_at_rows) == (82, None)


@pytest.mark.parametrize("error", [-20, 20])
def test_the_break_is_measured_and_not_copied_from_the_certificate(data, monkeypatch, error):
    certified = Region.certified
    monkeypatch.setattr(Region, "certified", lambda *arguments: certified(*arguments) + error)
    misled = measure_breakdown(data, LINEAR)
    assert misled.certified_rows == 82 + error
    assert misled.broken_at_rows == 83


def test_wild_rows_of_the_users_own_do_not_change_the_measured_break(data):
    features = data.features.copy()
    features[:3] *= 1e6
    assert measure_breakdown(replace(data, features=features), LINEAR).broken_at_rows == 83


def test_the_result_does_not_depend_on_cores_or_storage(data, result):
    assert measure_breakdown(data, replace(LINEAR, jobs=1)).to_dict() == result.to_dict()
    stored = measure_breakdown(replace(data, features=sparse.csr_array(data.features)), LINEAR)
    assert (stored.broken_at_rows, stored.scaling_broken_at_rows) == (
        result.broken_at_rows,
        result.scaling_broken_at_rows,
    )
    # Planted points differ in their last bits, which can tip one of the 100 held-out rows.
    assert stored.to_frame().accuracy.tolist() == pytest.approx(
        result.to_frame().accuracy.tolist(), abs=0.011
    )


def test_a_dask_cluster_gives_the_same_result(data, result):
    from distributed import Client
    from joblib import parallel_config

    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with Client(**options), parallel_config("dask"):
        token = cluster_in_use.set(True)
        try:
            assert measure_breakdown(data, LINEAR).to_dict() == result.to_dict()
        finally:
            cluster_in_use.reset(token)


def test_outside_the_admissible_region_there_is_no_theorem_bound(data):
    result = measure_breakdown(data, replace(LINEAR, nu=0.7))
    assert (result.theorem_bound, result.broken_at_rows) == (None, 16)


def test_weighted_rows_break_past_the_certificate(data):
    result = measure_breakdown(replace(data, weights=np.resize([1.0, 1.0, 3.0, 3.0], 300)), LINEAR)
    assert result.broken_at_rows == result.certified_rows + 1


def test_with_balanced_classes_the_rare_one_is_attacked(data):
    rows = np.flatnonzero((data.targets == 0) | (np.arange(300) < 60))
    rare = dataset(data.features[rows], data.targets[rows])
    result = measure_breakdown(rare, replace(LINEAR, class_weight="balanced"))
    assert result.broken_at_rows == result.certified_rows + 1 < 30
    assert (result.metric, result.guessing) == ("class-weighted accuracy", pytest.approx(0.5, abs=0.03))


@pytest.mark.parametrize("loss", ["ramp", "hinge"])
def test_a_c_svm_has_no_certificate_but_a_curve(data, loss):
    result = measure_breakdown(data, Settings(loss=loss, kernel="linear", C=1.0))
    assert (result.fbp, result.theorem_bound) == (None, None)
    assert result.verdict.startswith("If 10") and "Nothing is proven" in result.verdict
    far = point(result, "collapse", 4)
    assert (far.accuracy > far.plain_accuracy + 0.2) == (loss == "ramp")


def test_a_refit_draws_the_line_of_a_one_class_model_where_fit_does():
    data = dataset(np.random.default_rng(0).normal(size=(200, 3)))
    training = train(data, Settings("one-class", nu=0.2, mu=0.05, gamma=0.2, contamination=0.0))
    refit, _ = Recipe.of(training).fit(Rows.every(data), "full")
    assert refit.expansion.intercepts == pytest.approx(training.model.expansion.intercepts)


def test_one_class_rbf_never_breaks_and_says_so():
    features = np.random.default_rng(0).normal(size=(300, 3))
    result = measure_breakdown(dataset(features), Settings("one-class", nu=0.05, mu=0.12, gamma=0.2))
    assert result.broken_at_rows is None
    assert "only their cost matters" in result.verdict
    masked = point(result, "clustered", 20)
    assert masked.accuracy > 0.9 > masked.plain_accuracy


def test_regression_resists_leverage_within_its_budget():
    settings = Settings("regress", kernel="linear", nu=0.5, mu=0.12, C=300)
    leverage = point(measure_breakdown(dataset(*plane(300)), settings), "far", 20)
    assert leverage.accuracy > 0.95
    assert leverage.plain_accuracy < 0.5


@pytest.mark.parametrize("rows", [2, 4, 7])
def test_tiny_data_gets_a_verdict(rows):
    result = measure_breakdown(dataset(*blobs(rows, gap=9)), Settings())
    assert result.broken_at_rows == result.certified_rows + 1
    assert bool(result.curve) == (rows > 2)
    assert result.verdict.count(". ") == 1


def test_the_curves_of_many_classes_are_drawn_on_a_few():
    result = measure_breakdown(dataset(*blobs(240, gap=9, classes=10)), Settings(nu=0.3, mu=0.05, gamma=2))
    assert (len(result.curve_classes), result.training_rows + result.held_out_rows) == (8, 8 * 24)
    assert point(result, "flip", 0).accuracy > 0.95
    assert "of the 8 largest classes" in repr(result)


def test_an_attack_that_overflows_the_kernel_is_no_error():
    features = np.random.default_rng(0).normal(4, size=(60, 2))
    features[0] = 1e12
    result = measure_breakdown(dataset(features), Settings("one-class", kernel="poly", gamma=0.2))
    assert all(trial.survived_rows >= result.certified_rows for trial in result.attacks[:-1])
