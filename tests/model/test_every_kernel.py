"""Each kernel in the table goes through fit, save, load, predict, explain and export, in every task."""

import numpy as np
import onnxruntime
import pytest
from planted import blobs, plane
from scipy import sparse
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.svm import NuSVC, NuSVR

from robust_svm_cli import RampSVC, RobustOneClassSVM, RobustSVC, RobustSVR, explain, export, load_model
from robust_svm_cli.kernels.functions import KERNELS, make_kernel

ESTIMATORS = [RobustSVC, RampSVC, RobustSVR, RobustOneClassSVM]
FORMS = {"dense": {}, "sparse": {}, "landmarks": {"landmarks": 60}}


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("kernel", "form"),
    [(name, form) for name in KERNELS for form in FORMS if KERNELS[name].parameters or not FORMS[form]],
)
def test_a_kernel_works_everywhere(kernel, form, estimator, tmp_path):
    X, y = plane(150, width=4) if estimator is RobustSVR else blobs(150, width=4, gap=4)
    X[:, 2] *= np.abs(X[:, 2]) > 0.8
    X = np.column_stack([X, X[:, 0] + 0.01 * X[:, 3], np.zeros(150)]) + [5, 0, 0, 0, 5, 0]  # noqa: RUF005
    given = sparse.csr_array(X) if form == "sparse" else X
    model = estimator(kernel=kernel, **FORMS[form]).fit(given, y)
    model.save(tmp_path / "model")
    loaded, rows = load_model(tmp_path / "model"), X[:40] * [1, 1.5, 1, 1, 1, 1] + [0, 0, 0, 0, 0, 0.5]
    scores, again = (
        (each.predict if estimator is RobustSVR else each.decision_function)(rows) for each in (model, loaded)
    )
    assert np.array_equal(scores, again) and loaded.kernel == kernel
    if estimator is not RobustOneClassSVM:
        assert model.score(given, y) > 0.8

    export(loaded, tmp_path / "model.onnx")
    (theirs,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["scores"], {"features": rows})
    assert theirs == pytest.approx(scores, abs=1e-6 * np.abs(scores).max())

    reasons = explain(loaded, rows, top=6).to_frame().filter(like="effect_").fillna(0).sum(axis=1)
    change = reasons if estimator is RobustSVR else reasons * np.sign(scores)
    assert np.ptp(scores - change) < 2e-3 * np.abs(scores).max()  # the effects add up from one average row


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("name", [name for name in KERNELS if KERNELS[name].parameters])
def test_a_gradient_is_the_slope_of_the_kernel(name, form):
    rng, kernel = np.random.default_rng(0), make_kernel(name, 0.3, 3, 1.0)
    rows, vectors, coef = rng.normal(size=(5, 3)), rng.normal(size=(40, 3)), rng.normal(size=40)
    vectors[::2, :2] = rows[0, 0] = 0
    formulas = {
        "laplace": lambda x: np.exp(-0.3 * np.abs(x[:, None] - vectors).sum(axis=2)),
        "rbf": lambda x: np.exp(-0.3 * ((x[:, None] - vectors) ** 2).sum(axis=2)),
        "poly": lambda x: (0.3 * x @ vectors.T + 1) ** 3,
    }
    slopes = [
        (formulas[name](rows + step) - formulas[name](rows - step)) @ coef / 2e-6 for step in 1e-6 * np.eye(3)
    ]
    assert kernel.gradient(rows, form(vectors), kernel.sizes(vectors), coef, np.float64) == pytest.approx(
        np.transpose(slopes), abs=1e-6
    )


@pytest.mark.parametrize("rows", [201, 2501])
def test_the_laplace_models_are_scikit_learns_on_the_kept_rows(rows):
    X, signal = plane(rows)
    given, gram = (
        {"kernel": "laplace", "gamma": 0.3, "scale": False, "mu": 0.04},
        laplacian_kernel(X, gamma=0.3),
    )
    model = RobustSVC(nu=0.33, **given).fit(X, signal > 0)
    kept = ~model.outlier_mask_
    peer = NuSVC(nu=0.33 * rows / kept.sum(), kernel="precomputed", tol=1e-6).fit(
        gram[kept][:, kept], signal[kept] > 0
    )
    assert model.decision_function(X) == pytest.approx(peer.decision_function(gram[:, kept]), abs=0.01)
    model = RobustSVR(nu=0.33, C=rows, **given).fit(X, signal)
    kept = ~model.outlier_mask_
    peer = NuSVR(nu=0.33 * rows / kept.sum(), kernel="precomputed", tol=1e-6).fit(
        gram[kept][:, kept], signal[kept]
    )
    assert model.predict(X) == pytest.approx(peer.predict(gram[:, kept]), abs=0.02)


def test_ranks_can_be_undone_and_are_the_same_for_sparse_rows():
    X, y = blobs(300, width=4)
    X = np.exp(X) * (np.abs(X) > [0, 0, 0.7, 2.2])
    scaling = RobustSVC(kernel="laplace", nu=0.5, mu=0, gamma=0.2).fit(X, y).model_.scaling
    scaled = scaling.apply(X)
    assert scaling.restore(scaled) == pytest.approx(X, rel=1e-6, abs=1e-9)
    assert np.array_equal(scaling.apply(sparse.csr_array(X)).toarray(), scaled)
    assert np.array_equal(np.argsort(scaled, axis=0, kind="stable"), np.argsort(X, axis=0, kind="stable"))
