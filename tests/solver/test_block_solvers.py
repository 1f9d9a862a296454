"""The QP machinery against SciPy's general solvers, and the block solvers against each other."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

from robust_svm_cli import compiled
from robust_svm_cli.kernels.functions import Kernel
from robust_svm_cli.kernels.gram import make_gram
from robust_svm_cli.solver import kkt
from robust_svm_cli.solver import osqp as osqp_block
from robust_svm_cli.solver.decomposition import OSQP, SMO, Solver, Status
from robust_svm_cli.solver.qp import QP, Box
from robust_svm_cli.solver.state import State


def random_program(rng, size, split):
    box = Box(-rng.random(size) * (rng.random(size) < 0.5), rng.random(size), split)
    inside = box.lower + rng.random(size) * (box.upper - box.lower)
    return QP(box, np.arange(size), rng.normal(size=size), box.totals(inside), [1.0] * len(box.groups))


def solve(program, gram, blocks, finish=False):
    zero = np.zeros(len(gram))
    point = State(gram, program.rows, program.fill(program.linear), program.linear.copy(), zero)
    solver = Solver(blocks, 1e7)
    assert (solver.finish if finish else solver.solve)(program, point, 1e-6).status is Status.SOLVED
    assert (program.box.lower <= point.coef).all() and (point.coef <= program.box.upper).all()
    np.testing.assert_allclose(program.box.totals(point.coef), program.totals, atol=1e-9)
    return point.coef @ (point.gradient + program.linear) / 2


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("blocks", [SMO, OSQP], ids=["smo", "osqp"])
def test_the_optimum_is_slsqps(seed, blocks):
    rng = np.random.default_rng(seed)
    gram = make_gram(
        rng.normal(size=(30, 3)), Kernel(["rbf", "linear", "poly"][seed % 3], 0.4, 2, 1.0), 1e8, np.float64
    )
    program, matrix = random_program(rng, 30, [12, 30][seed % 2]), gram.block(np.arange(30))
    reference = optimize.minimize(
        lambda b: b @ matrix @ b / 2 + program.linear @ b,
        program.fill(program.linear),
        jac=lambda b: matrix @ b + program.linear,
        bounds=optimize.Bounds(program.box.lower, program.box.upper),
        constraints={"type": "eq", "fun": lambda b: np.subtract(program.box.totals(b), program.totals)},
        method="SLSQP",
        options={"ftol": 1e-13, "maxiter": 500},
    )
    assert solve(program, gram, blocks) == pytest.approx(reference.fun, abs=1e-6)


def test_the_solvers_agree_across_many_blocks():
    rng = np.random.default_rng(7)
    gram, program = (
        make_gram(rng.normal(size=(1500, 6)), Kernel("rbf", 0.3), 1e8),
        random_program(rng, 1500, 600),
    )
    assert solve(program, gram, OSQP) == pytest.approx(solve(program, gram, SMO), rel=1e-8)


def test_coordinate_sweeps_agree_with_dense_blocks():
    rng = np.random.default_rng(8)
    rows = sparse.random_array((1300, 1100), density=0.01, format="csr", rng=rng)
    program, sparse_gram = random_program(rng, 1300, 500), make_gram(rows, Kernel("linear"), 1e8)
    assert Solver(SMO, 1).sweeps(sparse_gram)
    expected = solve(program, make_gram(rows.toarray(), Kernel("linear"), 1e8), SMO)
    assert solve(program, sparse_gram, SMO) == pytest.approx(expected, rel=1e-8)


def test_finishing_ends_with_osqp(monkeypatch):
    calls, smo, call_osqp = [], compiled.smo, osqp_block._call_osqp
    monkeypatch.setattr(compiled, "smo", lambda *given: calls.append("smo") or smo(*given))
    monkeypatch.setattr(osqp_block, "_call_osqp", lambda *given: calls.append("osqp") or call_osqp(*given))
    rng = np.random.default_rng(9)
    solve(
        random_program(rng, 300, 100),
        make_gram(rng.normal(size=(300, 4)), Kernel("rbf", 0.3), 1e8),
        SMO,
        True,
    )
    assert (calls[0], calls[-1]) == ("smo", "osqp")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(st.integers(-4, 4), st.integers(0, 3)), min_size=1, max_size=30), st.floats(0.01, 1)
)
def test_pouring_is_filling_in_sorted_order(items, share):
    keys, room = (np.array(column, float) for column in zip(*items, strict=True))
    mass, taken, expected = round(2 * share * room.sum()) / 2, np.empty(len(keys)), np.empty(len(keys))
    level = compiled.pour(keys, room, mass, taken)
    order = np.argsort(keys, kind="stable")
    expected[order] = np.clip(mass - (room[order].cumsum() - room[order]), 0, room[order])
    assert taken.tolist() == expected.tolist()
    assert not mass or level == keys[expected > 0].max()


def test_kept_wild_rows_do_not_starve_the_others_of_steps():
    rng = np.random.default_rng(9)
    features, signs = rng.normal(size=(600, 100)), np.repeat([1.0, -1.0], 300)
    features[:, 0] += signs
    features[::15] *= 1e3
    gram = make_gram(features, Kernel("poly", 1 / 200, 3, 1.0), 1e8)
    matrix, box = gram.block(np.arange(600)), Box(np.minimum(signs, 0), np.maximum(signs, 0), 300)
    start = 0.2 * signs * (np.arange(600) % 15 > 0)
    coef, _ = SMO.solve(matrix, matrix @ start, start, box, 1e-3, 1e7)
    assert kkt.gap(box, State(gram, np.arange(600), coef, matrix @ coef, coef)) < 2e-3
