"""The pieces of the audit, against independent references."""

import numpy as np
import pytest
from scipy.integrate import trapezoid
from scipy.optimize import approx_fprime
from sklearn.ensemble import RandomForestClassifier

from robust_svm_cli.diagnostics.audit import labels, targets
from robust_svm_cli.diagnostics.audit.forest import leaf_mates


def test_mates_come_from_other_units_and_vote_as_well_as_a_forest():
    X = np.random.default_rng(0).normal(size=(600, 6))
    y, units, known = (X[:, 0] > 0) + (X[:, 1] > 0.5).astype(int), np.arange(600) // 3, np.arange(30, 600)
    mates = leaf_mates(X, [y], units, known, 0)
    assert mates.min() >= 30 and (units[mates] != units[:, None]).all()
    votes = np.array([np.bincount(each).argmax() for each in y[mates]])
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, y)
    assert (votes == y).mean() > forest.oob_score_ - 0.03


def label_model(rng):
    given = (rng.integers(3, size=50) == np.arange(3)[:, None]).astype(float)
    return labels._noise_model(rng.normal(size=(2, 3, 50)), given, np.ones(50))


def target_model(rng):
    return targets._noise_model(rng.standard_t(3, 50), rng.random((2, 50)), rng.random(50), np.ones((1, 50)))


@pytest.mark.parametrize("make", [label_model, target_model])
def test_gradients_match_finite_differences(make):
    model = make(rng := np.random.default_rng(0))
    density, counts = model.density_of(np.arange(50)), rng.random(50)
    at = model.usual + rng.normal(0, 0.5, len(model.usual))
    slopes = approx_fprime(at, lambda parameters: counts @ np.log(density(parameters)[0]))
    assert density(at)[1](counts) == pytest.approx(slopes, rel=1e-4, abs=1e-4)


def test_the_densities_of_targets_integrate_to_one():
    values = np.sinh(np.linspace(-30, 30, 20_001))
    kinds = targets._kinds_of_error(values)
    model = targets._noise_model(values, np.ones((1, len(values))), kinds[0], kinds)
    right = model.density_of(np.arange(len(values)))(np.array([-0.5, 1.0, 0.3]))[0]
    assert trapezoid([right, *kinds], values) == pytest.approx(1, abs=0.03)
