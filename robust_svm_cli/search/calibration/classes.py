"""Class probabilities from held-out decision values.

A label is modelled as drawn from softmax(slope * margins + offsets), or with some chance at random. That
chance absorbs the wrong labels, and most of it is left out of what is published.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.model import voting
from robust_svm_cli.model.model import Model
from robust_svm_cli.training.prepare import TrainingSet

_NOISE = np.array([0.0, 0.01, 0.03, 0.06, 0.1, 0.2, 0.3, 0.4])
# Noise must earn its place, in nats for each unit of it: left free, it would also explain honest overlap, and
# the rows of a rare class. This is for two even classes, and grows as the rarest class shrinks.
_PRICE_OF_NOISE = 40.0
# Random labels may be the truth of the matter, so this much of their chance stays in the probabilities.
_MOST_DOUBT = 0.03
# Weak priors decide where held-out rows cannot. The slope is typical of a margin of 1.
_USUAL_SLOPE, _SLOPE_PRECISION, _OFFSET_PRECISION = 1.2, 0.3, 2.0
_LEAST_SLOPE = 0.05
# Beyond this a margin says no more, and one wild row must not set the slope.
_LARGEST_MARGIN = 3.0
# More held-out rows than this no longer change a few numbers.
ENOUGH_ROWS = 6000


class Logistic(NamedTuple):
    """Each has an entry for every one of several fits."""

    slopes: Floats
    offsets: Floats  # by classes
    logits: Floats  # by classes by rows
    likelihoods: Floats  # of each row's label


class Scores(NamedTuple):
    """Of held-out rows."""

    margins: Floats
    labels: Indices
    weights: Floats  # the population's
    factors: Floats  # by which training multiplied each class's weights

    @classmethod
    def of(cls, sample: TrainingSet, rows: Indices, held: Floats, margins: Floats) -> "Scores":
        some = slice(None, None, 1 + len(rows) // (2 * ENOUGH_ROWS))
        labels = sample.targets[rows[some]]
        weights = held[some] / sample.class_factors[labels] * sample.trust[rows[some]]
        return cls(margins[some], labels, weights / weights.mean(), sample.class_factors)


class _Choice(NamedTuple):
    merit: float
    slope: float
    offsets: Floats
    noise: float


def fit_logistic(
    margins: Floats,
    labels: Indices,
    weights: Floats,
    usual: Floats,
    noise: Any,
    steps: int = 6,
    free: bool = True,
) -> Logistic:
    """Newton's method on `margins`, fits by rows by classes. Offsets are drawn to `usual`, or held there."""
    # A fit that is all but collapsed has a tiny rho, and so margins of any size.
    sizes = np.maximum(1, np.median(np.abs(margins[:, :: 1 + len(labels) // 200].max(axis=2)), axis=1))
    x = np.ascontiguousarray(margins.transpose(0, 2, 1)) / sizes[:, None, None]
    np.clip(x, -_LARGEST_MARGIN, _LARGEST_MARGIN, out=x)
    (count, classes, size), noise = x.shape, np.reshape(noise, (-1, 1))
    given, diagonal = (slice(None), labels, np.arange(size)), np.arange(classes + 1)
    prior = np.append(_USUAL_SLOPE, usual - usual.mean())
    precision = np.append(_SLOPE_PRECISION, np.full(classes, _OFFSET_PRECISION if free else 1e12))
    start = np.log(np.bincount(labels, weights, classes) + 1) if free else usual
    theta = np.tile(np.append(0.0, start - start.mean()), (count, 1))
    while True:
        logits = theta[:, :1, None] * x + theta[:, 1:, None]
        chances = voting.softmax(logits)
        own = (1 - noise) * chances[given]
        likelihoods = own + noise / classes + 1e-300
        if (steps := steps - 1) < 0:
            return Logistic(np.maximum(theta[:, 0], _LEAST_SLOPE) / sizes, theta[:, 1:], logits, likelihoods)
        trusted = weights * own / likelihoods
        apart, shares = x - (chances * x).sum(axis=1, keepdims=True), chances * trusted[:, None]
        surplus = -shares
        surplus[given] += trusted
        gradient = np.column_stack([(trusted * apart[given]).sum(axis=1), surplus.sum(axis=2)])
        hessian = np.empty((count, classes + 1, classes + 1))
        hessian[:, 1:, 1:] = -shares @ chances.transpose(0, 2, 1)
        hessian[:, 0, 1:] = hessian[:, 1:, 0] = (shares * apart).sum(axis=2)
        hessian[:, 0, 0] = 0
        curvature = np.column_stack([(shares * apart**2).sum(axis=(1, 2)), shares.sum(axis=2)])
        hessian[:, diagonal, diagonal] += curvature + precision
        step = np.linalg.solve(hessian, (gradient - precision * (theta - prior))[:, :, None])[:, :, 0]
        theta += step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / 2)
        theta[:, 0] = np.maximum(theta[:, 0], 0)


def calibrated(model: Model, scores: Scores) -> Model:
    """Without scaling the model must stay LIBSVM's, so there the boundary is not moved."""
    margins, labels, weights, factors = scores
    settings, classes = model.settings, len(model.classes)
    if not settings.scale and not settings.class_weight:
        # Two classes get a slope for each side, which makes up for the missing offset when one is rare.
        sides = [margins[:, 1] <= 0, margins[:, 1] > 0] if classes == 2 else [True]
        slopes = [
            _likeliest(margins, labels, weights * side, np.zeros(classes), False).slope for side in sides
        ]
        return replace(model, sharpness=np.resize(slopes, classes))
    held, free = (_likeliest(margins, labels, weights, -np.log(factors), each) for each in (False, True))
    # Without class weights, the SVM's own boundary stands unless held-out rows speak against it (Akaike).
    _, slope, offsets, noise = free if np.ptp(factors) or free.merit > held.merit + classes - 1 else held
    return _with_offsets(replace(model, doubt=min(noise, _MOST_DOUBT)), slope, offsets)


def by_prior(model: Model, factors: Floats, some: Scores | None) -> Model:
    """Where not every class can be validated, the offsets only undo the class weights.

    The slope is that of `some` classes, or the usual one.
    """
    slope = _USUAL_SLOPE if some is None else _likeliest(*some[:3], -np.log(some.factors), True).slope
    return _with_offsets(model, slope, -np.log(factors))


def _with_offsets(model: Model, slope: float, offsets: Floats) -> Model:
    # Between the two leading classes the margins are opposite, so their logits part at twice the slope.
    gains, model = offsets / (2 * slope), replace(model, sharpness=np.full(len(offsets), slope))
    return model.shifted(gains) if model.settings.scale else replace(model, tilt=-gains)


def _likeliest(margins: Floats, labels: Indices, weights: Floats, usual: Floats, free: bool) -> _Choice:
    classes, noise = margins.shape[1], _NOISE[:: 1 + margins.size // 10**6]
    copies = np.broadcast_to(margins, (len(noise), *margins.shape))
    fits = fit_logistic(copies, labels, weights, usual, noise, 14, free)
    rarity = (weights.sum() + classes) / (np.bincount(labels, weights, classes).min() + 1) / classes
    merits = np.log(fits.likelihoods) @ weights - _PRICE_OF_NOISE * rarity * noise
    best = int(merits.argmax())
    return _Choice(float(merits[best]), float(fits.slopes[best]), fits.offsets[best], float(noise[best]))
