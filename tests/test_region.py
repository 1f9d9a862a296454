import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robust_svm_cli.region import round_down
from robust_svm_cli.tasks import TASKS

regions = st.builds(
    lambda task, bounded, small, more: TASKS[task].region(
        bounded, 2 * small + more, small if task == "classify" else 2 * small + more
    ),
    st.sampled_from(["classify", "one-class", "regress"]),
    st.booleans(),
    st.integers(1, 500),
    st.integers(0, 5000),
)
seeded = settings(derandomize=True, deadline=None, max_examples=200)


def test_counts_are_snapped_before_rounding():
    region = TASKS["classify"].region(True, 100, 50)
    assert (region.budget(0.29), region.carriers(0.14), region.certified(0.2, 0.05)) == (29, 7, 35)


@seeded
@given(regions, st.floats(0.001, 0.99), st.floats(0, 0.3))
def test_shares_give_admissible_pairs_that_survive_their_budget(region, nu_share, mu_share):
    nu, mu = region.complete(None, None, nu_share, mu_share)
    assert region.admissible(nu, mu) and region.solvable(nu, mu)
    assert region.certified(nu, mu) >= region.budget(mu)


@seeded
@given(regions, st.floats(0, 0.9))
def test_the_suggested_pair_and_the_printed_limit_work(region, mu):
    assert region.admissible(*region.working_pair(mu))
    if region.nu_limit(mu) > 0:
        assert region.solvable(round_down(region.nu_limit(mu), 4), mu)


@pytest.mark.parametrize(("bounded", "expected"), [(True, True), (False, False)])
def test_only_unbounded_kernels_need_nu_above_twice_mu(bounded, expected):
    assert TASKS["classify"].region(bounded, 100, 50).admissible(0.1, 0.1) is expected
