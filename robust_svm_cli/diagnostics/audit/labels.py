"""The probability that each label is wrong, from the labels and held-out scores alone.

The noise model is fitted for each of several overall rates, and Bayes' rule is averaged over them. The
likeliest rate alone would not do: where classes overlap, a wide range of rates fits about equally well.
"""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.diagnostics.audit.levels import KEPT, LISTED
from robust_svm_cli.model.voting import USUAL_SLOPE, softmax
from robust_svm_cli.parallel import share, spans
from robust_svm_cli.search.calibration.noise import Noise, Prior, fit_noise

# Each is half as large again as the last, from one row in a thousand; and a table may have no errors at all.
_RATES = np.append(0, np.geomspace(0.001, 0.35, 14))
# The prior chance of that, and otherwise the mean of the rate's exponential prior.
_ALL_RIGHT = _USUAL_RATE = 0.2
# No class loses more of its rows to errors. Beyond that, any weak classifier would pass for the truth.
_MOST_FLIPPED = 0.25
# No model is quite right, so m rows count as only this many times the root of m.
_TRUST = 3.0
# In rows for each class: how firmly errors are expected to go to all classes, and more to the common ones.
_EVENNESS = 0.8
# Two distant clusters with 2% of odd labels fit "2% are wrong" and "each is 98% pure" equally well, and only
# the first is believable. So the prior rises with this power as the overlap falls below a slight one.
_SEPARABLE, _SLIGHT, _NO_OVERLAP = 5.0, 0.05, 1e-4
# Rare is not wrong: the prior falls as labels differ in purity, by this power over the number of classes.
_PURE = 16.0
# Where classes overlap, what looks like noise may be the truth of the matter. The odds of that are this times
# the overlap, the table's rate and the class's own, which keeps suspicions calibrated on public tables.
_GENUINE = 80.0
_PRECISION, _STEPS = 0.4, 20
_LARGEST_MARGIN = 6.0  # in typical ones; an unbounded kernel gives far rows any score
_ENOUGH_VALUES = 40_000  # more scores than these hardly change the fit
_PREDICTED = 1.8  # in standard errors, beyond the best that so many classes reach by luck


class Labels(NamedTuple):
    wrong: Floats
    interval: tuple[int, int]  # holds the number of wrong labels with probability 90%
    chances: Floats  # of each true class, by the scores alone
    judged: Mask  # the classes that the scores tell from the others


def judge_labels(labels: Indices, scores: Floats, weights: Floats, independence: float = 1.0) -> Labels:
    """`scores` are models by rows by classes. The share `independence` of the rows are separate draws."""
    (size, classes), margins = scores.shape[1:], np.array([list(map(_margins, scores))])
    some = np.lexsort((margins[0, 0, labels, np.arange(size)], labels))[
        :: 1 + size * classes // _ENOUGH_VALUES
    ]
    worth = min(independence * size, _TRUST * (independence * size) ** 0.5)
    noise, evidence, overlap = _fit(
        margins[..., some], labels[some], weights[some] * worth / weights[some].sum()
    )
    prior = np.gradient(_RATES) * np.exp(-_RATES / _USUAL_RATE)
    prior = np.append(_ALL_RIGHT, (1 - _ALL_RIGHT) * prior[1:] / prior[1:].sum())
    posterior = softmax(evidence + np.log(prior), axis=0)

    def judge(rows: slice) -> tuple[Floats, Floats]:
        own, chances = labels[rows], noise.chances(margins[..., rows])
        right = noise.given(chances, own)[0][:, own, np.arange(len(own))]
        return 1 - right, np.tensordot(posterior, chances, 1)

    wrong, chances = map(np.hstack, zip(*share(judge, spans(size, _ENOUGH_VALUES // classes)), strict=True))
    judged = _are_predicted(labels, margins[0].mean(axis=0), independence)
    of_class = np.array([np.bincount(labels, each) for each in wrong]) / np.bincount(labels).clip(min=1)
    errors = wrong / (1 + _GENUINE * (overlap * _RATES)[:, None] * of_class)[:, labels]
    suspicion = posterior @ errors * np.where(judged, 1.0, KEPT if judged.any() else LISTED)[labels]
    posterior *= errors.sum(axis=1) / (wrong.sum(axis=1) + 1e-12)
    posterior[0] += 1 - posterior.sum()
    return Labels(suspicion, _interval(wrong, posterior), chances.T, judged)


def _margins(scores: Floats) -> Floats:
    """Classes by rows. The two leading classes are opposite, and typically at 1 and -1."""
    margins = scores.T - np.sort(scores)[:, -2:].mean(axis=1)
    return np.clip(margins / (np.median(margins.max(axis=0)) or 1.0), -_LARGEST_MARGIN, _LARGEST_MARGIN)


def _fit(margins: Floats, labels: Indices, weights: Floats) -> tuple[Noise, Floats, Floats]:
    """At each rate: the noise model, its log posterior but for the rate's prior, and the classes' overlap."""
    (models, classes), rows = margins.shape[1:3], np.arange(len(labels))
    sizes, same = np.bincount(labels, weights, classes) + weights.mean(), np.eye(classes)
    usual = (1 - same) * np.outer(sizes, sizes**0.5)
    usual *= _EVENNESS * classes / usual.sum()

    def flips_from(pairs: Floats) -> Floats:
        errors, true_sizes = pairs * (1 - same) + usual, pairs.sum(axis=2, keepdims=True) + weights.mean()
        flips = errors * (_RATES * sizes.sum() / errors.sum(axis=(1, 2)))[:, None, None] / true_sizes
        flips /= np.maximum(1, flips.sum(axis=2, keepdims=True) / _MOST_FLIPPED)
        return flips + same * (1 - flips.sum(axis=2, keepdims=True))

    mean = np.append(np.full(models, USUAL_SLOPE / models), np.log(sizes) - np.log(sizes).mean())
    prior = Prior(mean, np.full(len(mean), _PRECISION))
    start = Noise(np.tile(prior.mean, (len(_RATES), 1)), flips_from(np.diag(sizes)[None]))
    noise = fit_noise(start, margins, labels, weights, prior, flips_from, _STEPS)
    chances = noise.chances(margins)
    (truth, likelihoods), own = noise.given(chances, labels), chances[:, labels, rows]
    evidence = np.log(likelihoods) @ weights - (noise.theta - prior.mean) ** 2 @ prior.precision / 2
    pairs = truth @ (same[labels] * weights[:, None])
    errors = pairs * (1 - same) + usual
    evidence += (usual * np.log(errors / errors.sum(axis=(1, 2), keepdims=True) + same)).sum(axis=(1, 2))
    overlap = _NO_OVERLAP + (own * (1 - own)) @ (weights / sizes[labels]) / classes
    purity = (pairs.diagonal(axis1=1, axis2=2) + weights.mean()) / sizes / (1 - _RATES[:, None])
    # Likewise, where all classes are all but separate, the few rows between them belong to the nearer.
    mixing = (1 - (chances**2).sum(axis=2) / (chances.sum(axis=2) + 1e-9)).max(axis=1, keepdims=True)
    noise = noise._replace(theta=noise.theta * (1 + 2 / (1 + (mixing / _SLIGHT) ** 4)))
    evidence += _SEPARABLE * np.log1p(_SLIGHT / overlap) + _PURE * np.log(purity).mean(axis=1) / classes
    return noise, evidence, overlap


def _are_predicted(labels: Indices, margins: Floats, independence: float) -> Mask:
    given = labels == np.arange(len(margins))[:, None]
    apart = margins - margins.mean(axis=1, keepdims=True)
    correlation = (apart * given).mean(axis=1) / (apart.std(axis=1) * given.std(axis=1) + 1e-12)
    return correlation * np.sqrt(independence * len(labels)) > np.sqrt(2 * np.log(len(margins))) + _PREDICTED


def _interval(wrong: Floats, posterior: Floats) -> tuple[int, int]:
    """`wrong` is rates by rows. Each rate stands for all that are nearer to it than to its neighbours."""
    steps = np.arange(len(posterior))
    places = np.interp([0.05, 0.95], np.append(0, posterior.cumsum()), np.append(steps, len(steps)) - 0.5)
    mean, variance = (np.interp(places, steps, each.sum(axis=1)) for each in (wrong, wrong - wrong**2))
    low, high = mean + np.array([-1, 1]) * np.sqrt(variance.clip(min=0) + mean)
    return max(0, round(low)), max(1, round(high))
