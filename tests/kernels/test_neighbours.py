import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from robust_svm_cli.kernels.functions import RBF, Laplace
from robust_svm_cli.kernels.neighbours import nearest


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", [Laplace(), RBF()])
def test_they_are_scikit_learns(kernel, form):
    rows, others = np.split(np.random.default_rng(0).normal(size=(1500, 6)), [600])
    expected = NearestNeighbors(metric=kernel.metric).fit(others).kneighbors(rows, 7)
    positions, distances = nearest(kernel, form(rows), form(others), 7)
    assert (positions == expected[1]).all()
    np.testing.assert_allclose(distances, expected[0])
