"""Prediction intervals from held-out errors."""

from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats, Matrix, to_dense
from robust_svm_cli.model.intervals import Intervals, noise_terms

# The fullest features are looked at, and those that say most about the noise are kept.
_CANDIDATES, _FEATURES = 200, 12
_RIDGE = 30.0
_MOST_ERRORS = 999
# The noise level is raised to the power that gives the narrowest intervals at these quantiles. 0 is constant.
_POWERS, _QUANTILES = (0, 0.5, 1, 1.5), (0.05, 0.95)


def intervals_for(features: Matrix, predictions: Floats, errors: Floats, weights: Floats) -> Intervals:
    """Each row's noise is fitted without it, so that the errors' ranks are honest."""
    sizes = np.abs(errors)
    logs = np.log(sizes + np.quantile(sizes, 0.8) / 5 + 1e-100)
    logs -= logs.mean()
    fullest = np.argsort(-(features != 0).sum(axis=0), kind="stable")[:_CANDIDATES]
    values = np.column_stack([to_dense(features[:, fullest]), predictions]).clip(-1e100, 1e100)
    center = np.median(values, axis=0)
    spread = np.abs(values - center).mean(axis=0) + (np.ptp(values, axis=0) == 0)
    terms = noise_terms((values - center) / spread)
    telling = (np.abs(logs @ terms) / (terms.std(axis=0) + 1e-9)).reshape(2, -1).max(axis=0)
    top = np.append(np.argsort(-telling[:-1], kind="stable")[:_FEATURES], -1)
    found = Intervals(fullest[top[:-1]], center[top], spread[top], np.zeros(0), np.zeros(0))

    terms = found.terms(features, predictions)
    means, terms = terms.mean(axis=0), terms - terms.mean(axis=0)
    solved = np.linalg.solve(terms.T @ terms + _RIDGE * np.eye(terms.shape[1]), terms.T)
    coef, leverage = solved @ logs, np.vecdot(terms, solved.T)
    levels = np.exp((terms @ coef - leverage * logs) / (1 - leverage) + means @ coef)

    def quantiles(power: float, shares: Floats) -> Floats:
        return np.quantile(errors / levels**power, shares, weights=weights, method="inverted_cdf")

    power = min(
        _POWERS, key=lambda each: np.ptp(quantiles(each, np.array(_QUANTILES))) * (levels**each).mean()
    )
    count = min(len(errors), _MOST_ERRORS)
    return replace(found, coef=power * coef, errors=quantiles(power, (np.arange(count) + 0.5) / count))
