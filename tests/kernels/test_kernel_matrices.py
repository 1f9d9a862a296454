"""Every form of the kernel matrix against the definition, evaluated pair by pair."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from robust_svm_cli.kernels import tiles
from robust_svm_cli.kernels.functions import make_kernel
from robust_svm_cli.kernels.gram import made_whole, make_gram
from robust_svm_cli.kernels.points import dense_columns, lay_out
from robust_svm_cli.parallel import using_cores


def by_definition(rows, kernel):
    if metric := {"rbf": "sqeuclidean", "laplace": "cityblock"}.get(kernel.name):
        return np.exp(-kernel.gamma * squareform(pdist(rows, metric)))
    return rows @ rows.T if kernel.name == "linear" else (kernel.gamma * rows @ rows.T + 1) ** 3


def assert_matches(gram, expected, rng, tolerance):
    some, columns = (np.sort(rng.choice(len(expected), size, replace=False)) for size in (90, 300))
    coef = rng.normal(size=len(columns))
    close = {"atol": tolerance * np.abs(expected).max(), "rtol": 0}
    np.testing.assert_allclose(gram.block(some), expected[np.ix_(some, some)], **close)
    np.testing.assert_allclose(gram.product(columns, coef) / 10, expected[:, columns] @ coef / 10, **close)
    np.testing.assert_allclose(
        gram.product(columns, coef, some) / 10, expected[some][:, columns] @ coef / 10, **close
    )
    np.testing.assert_allclose(gram.take(some).block(np.arange(90)), expected[np.ix_(some, some)], **close)


@pytest.mark.parametrize("name", ["laplace", "rbf", "linear", "poly"])
@pytest.mark.parametrize(("width", "density"), [(5, 1), (300, 1), (40, 0.2), (2000, 0.01)])
@pytest.mark.parametrize("memory", [1e9, 1e6])
def test_blocks_and_products(name, width, density, memory):
    rng = np.random.default_rng(width)
    rows = rng.normal(size=(700, width)) * (rng.random((700, width)) < density)
    kernel = make_kernel(name, 0.5 / (width * density), 3, 1.0)
    gram = make_gram(rows if density == 1 else sparse.csr_array(rows), kernel, memory)
    expected = by_definition(rows, kernel)
    for form in (gram, made_whole(gram, memory), gram.finer or gram):
        assert_matches(form, expected, rng, 30 * form.rounding)


@pytest.mark.parametrize("distance", [10, 1e2, 1e4, 1e12, 1e29])
@pytest.mark.parametrize("as_matrix", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", ["laplace", "rbf"])
def test_rows_in_a_far_cluster_still_see_each_other(name, distance, as_matrix):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(400, 4))
    rows[:60, 0] += distance
    rows[60:80] *= distance
    kernel = make_kernel(name, 0.3)
    assert_matches(make_gram(as_matrix(rows), kernel, 1e9), by_definition(rows, kernel), rng, 3e-5)


@pytest.mark.parametrize("name", ["laplace", "rbf"])
@pytest.mark.parametrize(("width", "density"), [(7, 1), (150, 1), (600, 0.02)])
@pytest.mark.parametrize("jitted", [True, False])
def test_large_tiles_with_and_without_the_compiled_loops(name, width, density, jitted):
    rng = np.random.default_rng(width)
    rows = rng.normal(size=(900, width)) * (rng.random((900, width)) < density)
    kernel, given = (
        make_kernel(name, 0.5 / (width * density)),
        rows if density == 1 else sparse.csr_array(rows),
    )
    points, expected = lay_out(given, kernel, np.float32, dense_columns(given)), by_definition(rows, kernel)
    np.testing.assert_allclose(tiles.matrix(points, points, jitted=jitted), expected, atol=1e-5)
    for coef in (rng.normal(size=900), rng.normal(size=(900, 3))):
        np.testing.assert_allclose(
            tiles.product(points, points, coef, jitted=jitted), expected @ coef, atol=1e-4
        )


def test_products_do_not_depend_on_the_number_of_cores():
    rng = np.random.default_rng(2)
    gram, coef = make_gram(rng.normal(size=(3000, 6)), make_kernel("rbf", 0.1), 1e9), rng.normal(size=900)
    results = []
    for jobs in (1, 2):
        with using_cores(jobs):
            results.append(gram.product(np.arange(900), coef))
    assert np.array_equal(*results)
