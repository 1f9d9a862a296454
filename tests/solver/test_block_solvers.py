"""The QP machinery against SciPy's general solvers, and the block solvers against each other."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

from robust_svm_cli.kernels.functions import make_kernel
from robust_svm_cli.kernels.gram import make_gram
from robust_svm_cli.solver import _loops, decomposition, kkt, newton, osqp, smo
from robust_svm_cli.solver.decomposition import SolveOptions, Status
from robust_svm_cli.solver.qp import QP, Box
from robust_svm_cli.solver.state import State


def random_qp(rng, size, split):
    box = Box(-rng.random(size) * (rng.random(size) < 0.5), rng.random(size), split)
    inside = box.lower + rng.random(size) * (box.upper - box.lower)
    return QP(box, np.arange(size), rng.normal(size=size), box.totals(inside), [1.0] * len(box.groups))


def solve(qp, gram, blocks):
    zero = np.zeros(len(gram))
    state = State(gram, qp.rows, qp.fill(qp.linear), qp.linear.copy(), zero)
    assert decomposition.solve(qp, state, SolveOptions(1e-6, 1e7, blocks)).status is Status.SOLVED
    assert (qp.box.lower <= state.alpha).all() and (state.alpha <= qp.box.upper).all()
    np.testing.assert_allclose(qp.box.totals(state.alpha), qp.totals, atol=1e-9)
    return state.alpha @ (state.gradient + qp.linear) / 2


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("blocks", [smo, osqp], ids=["smo", "osqp"])
def test_the_optimum_is_slsqps(seed, blocks):
    rng = np.random.default_rng(seed)
    gram = make_gram(
        rng.normal(size=(30, 3)),
        make_kernel(["rbf", "linear", "poly"][seed % 3], 0.4, 2, 1.0),
        1e8,
        np.float64,
    )
    qp, matrix = random_qp(rng, 30, [12, 30][seed % 2]), gram.block(np.arange(30))
    reference = optimize.minimize(
        lambda b: b @ matrix @ b / 2 + qp.linear @ b,
        qp.fill(qp.linear),
        jac=lambda b: matrix @ b + qp.linear,
        bounds=optimize.Bounds(qp.box.lower, qp.box.upper),
        constraints={"type": "eq", "fun": lambda b: np.subtract(qp.box.totals(b), qp.totals)},
        method="SLSQP",
        options={"ftol": 1e-13, "maxiter": 500},
    )
    assert solve(qp, gram, blocks) == pytest.approx(reference.fun, abs=1e-6)


def test_the_solvers_agree_across_many_blocks():
    rng = np.random.default_rng(7)
    gram, qp = (
        make_gram(rng.normal(size=(1500, 6)), make_kernel("rbf", 0.3), 1e8),
        random_qp(rng, 1500, 600),
    )
    assert solve(qp, gram, osqp) == pytest.approx(solve(qp, gram, smo), rel=1e-8)


def test_coordinate_sweeps_agree_with_dense_blocks():
    rng = np.random.default_rng(8)
    rows = sparse.random_array((1300, 1100), density=0.01, format="csr", rng=rng)
    qp, sparse_gram = random_qp(rng, 1300, 500), make_gram(rows, make_kernel("linear"), 1e8)
    assert SolveOptions(1, 1).sweeps(sparse_gram)
    expected = solve(qp, make_gram(rows.toarray(), make_kernel("linear"), 1e8), smo)
    assert solve(qp, sparse_gram, smo) == pytest.approx(expected, rel=1e-8)


def true_gap(matrix, linear, alpha, box):
    gradient = matrix @ alpha + linear
    return max(
        gradient[group][alpha[group] > box.lower[group]].max()
        - gradient[group][alpha[group] < box.upper[group]].min()
        for group in box.groups
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_exact_finish_closes_the_gap(seed):
    rng = np.random.default_rng(seed)
    qp, gram = random_qp(rng, 300, 100), make_gram(rng.normal(size=(300, 4)), make_kernel("rbf", 0.3), 1e8)
    matrix, gaps = gram.finer.block(qp.rows), []
    for exact in (False, True):
        state = State(gram, qp.rows, qp.fill(qp.linear), qp.linear.copy(), np.zeros(300))
        decomposition.solve(qp, state, SolveOptions(3e-3, 1e7, exact=exact))
        gaps.append(true_gap(matrix, qp.linear, state.alpha, qp.box))
    assert gaps[0] > 1e-3 and gaps[1] < 1e-5


def flat_valley():
    """A block whose curvatures span eight orders of magnitude, with its optimum inside the box."""
    rng = np.random.default_rng(3)
    rows = np.linalg.qr(rng.normal(size=(40, 40)))[0] * np.geomspace(1, 1e-4, 40)
    matrix, optimum = rows @ rows.T, rng.uniform(-0.5, 0.5, 40)
    return matrix, -matrix @ (optimum - optimum.mean()), Box(np.full(40, -9.0), np.full(40, 9.0), 40)


def test_osqp_takes_the_block_on_which_smo_stalls(monkeypatch):
    monkeypatch.setattr(smo, "newton_step", lambda matrix, gradient, alpha, box: alpha)
    matrix, linear, box = flat_valley()
    assert true_gap(matrix, linear, smo.solve_block(matrix, linear, np.zeros(40), box, 1e-9)[0], box) < 1e-7
    monkeypatch.setattr(osqp, "LARGEST", 0)
    assert true_gap(matrix, linear, smo.solve_block(matrix, linear, np.zeros(40), box, 1e-9)[0], box) > 1e-6


def test_a_newton_step_crosses_a_flat_valley():
    matrix, linear, box = flat_valley()
    assert true_gap(matrix, linear, newton.newton_step(matrix, linear, np.zeros(40), box), box) < 1e-12


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(st.integers(-4, 4), st.integers(0, 3)), min_size=1, max_size=30), st.floats(0.01, 1)
)
def test_pouring_is_filling_in_sorted_order(items, share):
    keys, room = (np.array(column, float) for column in zip(*items, strict=True))
    mass, taken, expected = round(2 * share * room.sum()) / 2, np.empty(len(keys)), np.empty(len(keys))
    level = _loops.pour(keys, room, mass, taken)
    order = np.argsort(keys, kind="stable")
    expected[order] = np.clip(mass - (room[order].cumsum() - room[order]), 0, room[order])
    assert taken.tolist() == expected.tolist()
    assert not mass or level == keys[expected > 0].max()


def test_kept_wild_rows_do_not_starve_the_others_of_steps():
    rng = np.random.default_rng(9)
    features, signs = rng.normal(size=(600, 100)), np.repeat([1.0, -1.0], 300)
    features[:, 0] += signs
    features[::15] *= 1e3
    gram = make_gram(features, make_kernel("poly", 1 / 200, 3, 1.0), 1e8)
    matrix, box = gram.block(np.arange(600)), Box(np.minimum(signs, 0), np.maximum(signs, 0), 300)
    start = 0.2 * signs * (np.arange(600) % 15 > 0)
    coef, _ = smo.solve_block(matrix, matrix @ start, start, box, 1e-3)
    assert kkt.gap(box, State(gram, np.arange(600), coef, matrix @ coef, coef)) < 2e-3
