"""Class probabilities from held-out decision values.

Here the noise model has one rate: the chance that a label was drawn at random. That absorbs the wrong labels,
and most of it is left out of what is published.
"""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.model import voting
from robust_svm_cli.search.calibration.noise import Noise, Prior, fit_noise
from robust_svm_cli.search.held_out import HeldOut

# Noise must earn its place, in nats for each unit of it: left free, it would also explain honest overlap, and
# the rows of a rare class. This is for two even classes, and grows as the rarest class shrinks.
_PRICE_OF_NOISE = 40.0
# Random labels may be the truth of the matter, so this much of their chance stays in the probabilities.
_MOST_DOUBT = 0.03
# Weak priors decide where held-out rows cannot.
_SLOPE_PRECISION, _OFFSET_PRECISION = 0.3, 2.0
_LEAST_SLOPE = 0.05
# Beyond this a margin says no more, and one wild row must not set the slope.
_LARGEST_MARGIN = 3.0
# To rank candidates, and to publish one.
_FEW_STEPS, _MANY_STEPS = 6, 30


class Logistic(NamedTuple):
    """Each has an entry for every one of several tables."""

    slopes: Floats
    offsets: Floats  # by classes
    noises: Floats
    likelihoods: Floats  # of each row's label


class Calibration(NamedTuple):
    """Probabilities are `voting.probabilities` of the decisions, once each class has its gain."""

    gains: Floats
    sharpness: Floats
    doubt: float
    coupling: float | None = None

    @classmethod
    def of(cls, slope: float, offsets: Floats, noise: float) -> Calibration:
        # Between the two leading classes the margins are opposite, so their logits part at twice the slope.
        return cls(offsets / (2 * slope), np.full(len(offsets), slope), min(noise, _MOST_DOUBT))


def calibrate(table: HeldOut, may_shift: bool) -> Calibration:
    """Where the boundary must stay LIBSVM's, two classes get a slope for each side in place of offsets."""
    if not may_shift:
        sides = [table.decisions[:, 0] <= 0, table.decisions[:, 0] > 0] if table.classes == 2 else [True]
        slopes = [
            fit_logistic([table._replace(trust=table.trust * side)], _MANY_STEPS, False).slopes
            for side in sides
        ]
        return Calibration(np.zeros(table.classes), np.resize(slopes, table.classes), 0.0)
    best = fit_logistic([table], _MANY_STEPS)
    if table.classes > 2:  # again, on the margins that this slope gives
        best = fit_logistic([table], _MANY_STEPS, coupling=float(best.slopes[0]))
    return Calibration.of(float(best.slopes[0]), best.offsets[0], float(best.noises[0]))


def fit_logistic(
    tables: list[HeldOut], steps: int = _FEW_STEPS, free: bool = True, coupling: float | None = None
) -> Logistic:
    """Offsets are drawn to those that undo the class weights."""
    labels, weights, classes = tables[0].targets, tables[0].weights * tables[0].trust, tables[0].classes
    # A fit that is all but collapsed has a tiny rho, and so large margins.
    some = np.array([voting.margins(table.decisions[:: 1 + len(labels) // 200], classes) for table in tables])
    sizes = np.maximum(1, np.median(np.abs(some.max(axis=2)), axis=1))
    x = np.array(
        [
            voting.margins(table.decisions, classes, coupling).T / size
            for table, size in zip(tables, sizes, strict=True)
        ]
    ).clip(-_LARGEST_MARGIN, _LARGEST_MARGIN)[:, None]
    usual = -np.log([table.factors for table in tables])
    prior = Prior(
        np.column_stack([np.full(len(x), voting.USUAL_SLOPE), usual - usual.mean(axis=1, keepdims=True)]),
        np.append(_SLOPE_PRECISION, np.full(classes, _OFFSET_PRECISION if free else 1e12)),
    )
    counts, theta = np.bincount(labels, weights, classes) + 1, np.insert(prior.mean[:, 1:], 0, 0, axis=1)
    if free:
        theta[:, 1:] = np.log(counts) - np.log(counts).mean()
    price, same = _PRICE_OF_NOISE * counts.mean() / counts.min(), np.eye(classes)

    def at_random(chances: Floats) -> Floats:
        return same + chances[:, None, None] * (1 / classes - same)

    def flips_from(pairs: Floats) -> Floats:
        return at_random((pairs * (1 - same)).sum(axis=(1, 2)) / (weights.sum() * (1 - 1 / classes) + price))

    start = Noise(theta, at_random(np.full(len(x), counts.min() / counts.sum() / 10)))
    noise = fit_noise(start, x, labels, weights, prior, flips_from, steps)
    slopes = np.maximum(noise.theta[:, 0], _LEAST_SLOPE)
    likelihoods = noise.given(noise.chances(x), labels)[1]
    return Logistic(slopes / sizes, noise.theta[:, 1:], classes * noise.flips[:, 0, 1], likelihoods)
