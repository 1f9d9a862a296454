"""The QP machinery against SciPy's general solvers, and the block solvers against each other."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

from robust_svm_cli.kernels.functions import make_kernel
from robust_svm_cli.kernels.gram import LinearGram, made_whole, make_gram
from robust_svm_cli.kernels.windows import Windows
from robust_svm_cli.solver import decomposition, newton, osqp, smo
from robust_svm_cli.solver.decomposition import SolveOptions
from robust_svm_cli.solver.qp import QP, Box
from robust_svm_cli.solver.state import State

ONE = np.ones(1, bool)


def random_qp(rng, size, split):
    box = Box(-rng.random((1, size)) * (rng.random(size) < 0.5), rng.random((1, size)), split)
    inside = box.lower + rng.random(size) * (box.upper - box.lower)
    return QP(box, rng.normal(size=(1, size)), box.totals(inside))


def at_zero(qp, gram):
    lengths = np.array([[qp.box.split, len(gram) - qp.box.split]])
    return State.at_zero(Windows.onto(gram, np.array([[0, qp.box.split]]), lengths), qp)


def solved(qp, gram, tolerance=1e-6, work=1e7, **options):
    state = at_zero(qp, gram)
    decomposition.solve(qp, state, SolveOptions(tolerance, work, **options), ONE)
    assert (qp.box.lower <= state.alpha).all() and (state.alpha <= qp.box.upper).all()
    np.testing.assert_allclose(qp.box.totals(state.alpha), qp.totals, atol=1e-9)
    return state


def optimum(qp, gram, **options):
    state = solved(qp, gram, **options)
    assert state.solved.all()
    return state.alpha[0] @ (state.gradient + qp.linear)[0] / 2


def true_gap(qp, gram, alpha):
    alpha, (lower, upper, _) = alpha.ravel(), qp.box.of(0)
    gradient = (gram.finer or gram).block(np.arange(len(gram))) @ alpha + qp.linear[0]
    return max(
        gradient[group][(alpha > lower)[group]].max() - gradient[group][(alpha < upper)[group]].min()
        for group in qp.box.groups
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("way", ["whole", "blocks", "osqp"])
def test_the_optimum_is_slsqps(seed, way):
    rng = np.random.default_rng(seed)
    kernel = make_kernel(["rbf", "linear", "poly"][seed % 3], 0.4, 2, 1.0)
    gram = made_whole(make_gram(rng.normal(size=(30, 3)), kernel, 1e8, np.float64), 1e8 * (way == "whole"))
    qp, matrix = random_qp(rng, 30, [12, 30][seed % 2]), gram.block(np.arange(30))
    (linear,), box = qp.linear, qp.box.of(0)
    reference = optimize.minimize(
        lambda a: a @ matrix @ a / 2 + linear @ a,
        qp.fill(qp.linear)[0],
        jac=lambda a: matrix @ a + linear,
        bounds=optimize.Bounds(box.lower, box.upper),
        constraints={"type": "eq", "fun": lambda a: box.totals(a) - qp.totals[0]},
        method="SLSQP",
        options={"ftol": 1e-13, "maxiter": 500},
    )
    assert optimum(qp, gram, only_osqp=way == "osqp") == pytest.approx(reference.fun, abs=1e-6)


def test_the_solvers_agree_across_many_blocks():
    rng = np.random.default_rng(7)
    gram, qp = make_gram(rng.normal(size=(1500, 6)), make_kernel("rbf", 0.3), 1e8), random_qp(rng, 1500, 600)
    assert optimum(qp, gram, only_osqp=True) == pytest.approx(optimum(qp, gram), rel=1e-8)


def test_coordinate_sweeps_agree_with_dense_blocks():
    rng = np.random.default_rng(8)
    rows, qp = (
        sparse.random_array((1300, 1100), density=0.01, format="csr", rng=rng),
        random_qp(rng, 1300, 500),
    )
    assert SolveOptions(1, 1).sweeps(LinearGram(rows))
    assert optimum(qp, LinearGram(rows)) == pytest.approx(optimum(qp, LinearGram(rows.toarray())), rel=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_the_exact_finish_closes_the_gap(seed):
    rng = np.random.default_rng(seed)
    qp, gram = random_qp(rng, 300, 100), make_gram(rng.normal(size=(300, 4)), make_kernel("rbf", 0.3), 1e8)
    rough, exact = (true_gap(qp, gram, solved(qp, gram, 3e-3, exact=on).alpha) for on in (False, True))
    assert rough > 1e-3 and exact < 3e-6


def flat_valley():
    """Curvatures that span eight orders of magnitude, with the optimum inside the box."""
    rng = np.random.default_rng(3)
    rows, best = (
        np.linalg.qr(rng.normal(size=(40, 40)))[0] * np.geomspace(1, 1e-4, 40),
        rng.uniform(-1, 1, 40),
    )
    box = Box(np.full((1, 40), -9.0), np.full((1, 40), 9.0), 40)
    return QP(box, -(rows @ rows.T @ (best - best.mean()))[None], np.zeros((1, 1))), made_whole(
        LinearGram(rows), 1e8
    )


def test_osqp_takes_the_block_on_which_smo_stalls(monkeypatch):
    monkeypatch.setattr(decomposition, "MOST_FREE", 0)  # no Newton steps
    qp, gram = flat_valley()
    assert true_gap(qp, gram, solved(qp, gram, 1e-9, 10_000).alpha) < 1e-8
    monkeypatch.setattr(osqp, "LARGEST", 0)
    assert true_gap(qp, gram, solved(qp, gram, 1e-9, 10_000).alpha) > 1e-6


def test_a_newton_step_crosses_a_flat_valley():
    qp, gram = flat_valley()
    assert (
        true_gap(qp, gram, newton.newton_step(gram.whole, qp.linear[0], np.zeros(40), qp.box.of(0))) < 1e-12
    )


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(st.integers(-4, 4), st.integers(0, 3)), min_size=1, max_size=30), st.floats(0.01, 1)
)
def test_a_group_is_filled_in_sorted_order(items, share):
    keys, room = (np.array(column, float) for column in zip(*items, strict=True))
    mass, expected, order = (
        round(2 * share * room.sum()) / 2,
        np.empty(len(keys)),
        np.argsort(keys, kind="stable"),
    )
    expected[order] = np.clip(mass - (room[order].cumsum() - room[order]), 0, room[order])
    qp = QP(Box(0 * room[None], room[None], len(room)), None, np.array([[mass]], float))
    assert qp.fill(keys[None])[0].tolist() == expected.tolist()
    assert not mass or qp.multipliers(keys[None]) == keys[expected > 0].max()


def test_kept_wild_rows_do_not_starve_the_others_of_steps():
    rng = np.random.default_rng(9)
    features, signs = rng.normal(size=(600, 100)), np.repeat([[1.0, -1.0]], 300, axis=1)
    features[:, 0] += signs[0]
    features[::15] *= 1e3
    gram = made_whole(make_gram(features, make_kernel("poly", 1 / 200, 3, 1.0), 1e8), 1e8)
    box, start = Box(np.minimum(signs, 0), np.maximum(signs, 0), 300), 0.2 * signs * (np.arange(600) % 15 > 0)
    qp = QP(box, 0 * signs, box.totals(start))
    state = at_zero(qp, gram)
    state.alpha = start
    decomposition.check_kkt(qp, state, SolveOptions(1e-3, 1e7), np.arange(1))
    steps = smo.solve_whole(box, state, np.arange(1), np.array([1e-3]), 10**6)
    assert steps < smo.most_steps(600) and true_gap(qp, gram, state.alpha) < 2e-3


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("fault", ["indefinite", "no number", "crossed bounds"])
def test_a_block_that_osqp_would_refuse_prints_nothing(fault, capfd):
    hessian = np.array([[1.0, 3.0], [3.0, 1.0]]) if fault == "indefinite" else np.eye(2)
    slope = np.array([1.0, np.nan if fault == "no number" else -1.0])
    low, high = np.array([-1.0, 2.0 if fault == "crossed bounds" else -1.0]), np.ones(2)
    step, _, _ = osqp._call_osqp(hessian, slope, low, high, np.ones(2), Box(low, high, 2))
    assert not step.any() and capfd.readouterr() == ("", "")
