"""The probability that a label is wrong, when the share of wrong labels is itself unknown.

With probability `rate` a row's label was replaced, by one of several kinds of error. Otherwise it follows a
model of the held-out scores. The model and the mix of the kinds are fitted for each rate, and the rows'
probabilities are averaged over the rates. The likeliest rate alone would not do: where classes overlap,
noise and overlap look alike, and a wide range of rates fits about equally well.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import minimize

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.model.voting import softmax

_RATES = np.array([0, 0.0005, 0.002, 0.008, 0.02, 0.04, 0.065, 0.095, 0.13, 0.18, 0.24, 0.31, 0.4])
# The prior chance that nothing is wrong. It is what keeps a rare class that overlaps the others unlisted.
_ALL_RIGHT = 0.3
# No model is quite right, so m rows count as only this many times the square root of m.
_TRUST = 15.0
# How firmly the kinds of error are expected to be equally common.
_EVENNESS = 1.2
# Between no overlap of the classes and a slight one, its prior falls with this power.
_NO_OVERLAP, _SLIGHT, _SEPARABLE = 1e-4, 0.05, 3.0
# That prior comes into force as the mean probability of a class's own rows passes through this range.
_WELL_PREDICTED = (0.5, 0.65)
# More rows than this, or than fill this many cells of `kinds`, hardly change the fit.
_ENOUGH_ROWS, _ENOUGH_CELLS = 10_000, 300_000
_HOPELESS = 10.0  # higher rates are not tried once the log posterior has fallen this far
_DRAWS = 2000

# From a weight for each row to the gradient of the weighted sum of the densities' logarithms.
Gradient = Callable[[Floats], Floats]
# From parameters to the density of each row's label, if it is right.
Density = Callable[[Floats], tuple[Floats, Gradient]]


class NoiseModel(NamedTuple):
    density_of: Callable[[Indices], Density]  # for these rows
    usual: Floats  # the mean of the parameters' Gaussian prior
    spread: Floats  # its deviation
    least: Floats  # their lower bounds
    kinds: Floats  # by rows: the density of the label under each kind of error
    usual_rate: float  # the mean of the rate's exponential prior
    classes: int = 0  # a class drawn at random may be the right one, and a number never is
    predicted: Mask | None = None  # the classes that the scores tell from the others


class Posterior(NamedTuple):
    wrong: Floats  # each row's probability
    interval: tuple[int, int]  # holds the number of wrong rows with probability 90%
    parameters: Floats  # at the most probable rate


def posterior(model: NoiseModel, weights: Floats, order: Indices, independence: float) -> Posterior:
    """`order` lists the rows to learn from, at random. The share `independence` are separate draws."""
    some = order[: min(_ENOUGH_ROWS, max(_ENOUGH_CELLS // len(model.kinds), 30 * model.classes))]
    trust = independence * min(1.0, _TRUST / (independence * len(some)) ** 0.5)
    fitter = _Fitter(model, some, trust * weights[some] / weights[some].mean())
    everyone, size = model.density_of(np.arange(len(weights))), len(model.usual)
    evidence, wrong, fits = np.empty(len(_RATES)), np.empty((len(_RATES), len(weights))), []
    fit = fitter.best(np.append(model.usual, np.zeros(len(model.kinds))), 0.0, 0.0)[1]
    belief = 0.0
    if model.predicted is not None and model.predicted.sum() > 1:
        # A class that is only weakly predicted would be made "separable" by calling all of it wrong.
        recall = model.kinds @ everyone(fit[:size])[0] / model.kinds.sum(axis=1)
        belief = float(
            np.interp(np.quantile(recall[model.predicted], 0.25, method="lower"), _WELL_PREDICTED, [0, 1])
        )
    for at, rate in enumerate(_RATES * (model.classes / (model.classes - 1) if model.classes else 1)):
        evidence[at], fit = fitter.best(fit, rate, belief)
        right, error = everyone(fit[:size])[0], rate * softmax(fit[size:], axis=0) @ model.kinds
        wrong[at] = error / (error + (1 - rate) * right + 1e-300) * (1 - right if model.classes else 1)
        fits.append(fit)
        if evidence[at] < evidence[: at + 1].max() - _HOPELESS:
            evidence[at:], wrong[at:] = evidence[at] - _HOPELESS * np.arange(len(_RATES) - at), wrong[at]
            break

    places, steps = _draw_places(evidence, model.usual_rate), np.arange(len(_RATES))
    chances = np.maximum(1 - np.abs(places - steps[:, None]), 0).mean(axis=1)
    mean, variance = (np.interp(places, steps, each.sum(axis=1)) for each in (wrong, wrong - wrong**2))
    counts = mean + np.sqrt(variance) * np.random.default_rng(0).normal(size=_DRAWS)
    low, high = np.quantile(counts, [0.05, 0.95]).clip(0, len(weights))
    return Posterior(chances @ wrong, (round(low), round(high)), fits[chances.argmax()][:size])


class _Fitter:
    """The parameters are the model's own, followed by the kinds' log shares."""

    def __init__(self, model: NoiseModel, rows: Indices, weights: Floats) -> None:
        self._model, self._weights = model, weights
        self._density, self._kinds = model.density_of(rows), model.kinds[:, rows]
        self._balanced = 1 / np.maximum(self._kinds.sum(axis=1), 1) @ self._kinds / len(self._kinds)

    def best(self, start: Floats, rate: float, belief: float) -> tuple[float, Floats]:
        """The highest log posterior at this rate and belief in separability, and where it is."""
        most = self._model.usual + 10 * self._model.spread  # so that no trial step overflows
        bounds = [*zip(self._model.least, most, strict=True), *[(None, None)] * len(self._kinds)]
        result = minimize(self._cost, start, (rate, belief), "L-BFGS-B", True, bounds=bounds, tol=1e-6)
        return -result.fun, result.x

    def _cost(self, parameters: Floats, rate: float, belief: float) -> tuple[float, Floats]:
        model = self._model
        own, tilt = parameters[: len(model.usual)], parameters[len(model.usual) :]
        (right, gradient), shares = self._density(own), softmax(tilt, axis=0)
        likelihood = (1 - rate) * right + rate * shares @ self._kinds + 1e-30
        pull = self._weights / likelihood
        by_kind = rate * shares * (self._kinds @ pull)
        bonus, by_right = _separability(right, self._balanced) if belief else (0.0, 0.0)
        # The tilt's prior has exponential tails, so that errors can all go one way.
        unusual, uneven = (own - model.usual) / model.spread, np.hypot(0.5, tilt)
        prior = unusual @ unusual / 2 + _EVENNESS * uneven.sum() - belief * bonus
        slopes = (
            unusual / model.spread - gradient(right * ((1 - rate) * pull + belief * by_right)),
            _EVENNESS * tilt / uneven - by_kind + by_kind.sum() * shares,
        )
        return prior - self._weights @ np.log(likelihood), np.concatenate(slopes)


def _separability(right: Floats, weights: Floats) -> tuple[float, Floats]:
    """A log prior that favours classes which hardly overlap, and its gradient.

    Two distant clusters with 2% of odd labels fit "2% are wrong" and "each cluster is 98% pure" equally well,
    and only the first is believable.
    """
    overlap = _NO_OVERLAP + weights @ (right * (1 - right))
    slope = _SEPARABLE * (1 / (overlap + _SLIGHT) - 1 / overlap)
    return _SEPARABLE * float(np.log1p(_SLIGHT / overlap)), slope * weights * (1 - 2 * right)


def _draw_places(evidence: Floats, usual_rate: float) -> Floats:
    """Evenly spaced quantiles of the rate's posterior, as fractional positions in the list of rates."""
    rates = np.linspace(0, _RATES[-1], _DRAWS)
    prior = np.exp(-rates / usual_rate)
    prior *= (1 - _ALL_RIGHT) / prior.sum()
    prior[0] = _ALL_RIGHT
    below = np.cumsum(prior * np.exp(PchipInterpolator(_RATES, evidence - evidence.max())(rates)))
    drawn = rates[below.searchsorted((np.arange(_DRAWS) + 0.5) / _DRAWS * below[-1])]
    return np.interp(drawn, _RATES, range(len(_RATES)))
