"""The one model of label noise, which calibration and the audit share.

A row's true class has the probabilities softmax(slopes @ margins + offsets), with a slope for each model
that scored it. It is then given the label k with the probability flips[true class, k]. Every array has a
leading axis, so that several fits run as one; margins then go by models, classes and rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.model.voting import softmax


class Prior(NamedTuple):
    """Gaussian, on the slopes and then the offsets."""

    mean: Floats
    precision: Floats


class Noise(NamedTuple):
    theta: Floats  # the slopes, then the offsets
    flips: Floats

    def chances(self, margins: Floats) -> Floats:
        """Of each true class, by rows."""
        slopes, offsets = np.split(self.theta, [margins.shape[1]], axis=1)
        return softmax((slopes[:, :, None, None] * margins).sum(axis=1) + offsets[:, :, None])

    def given(self, chances: Floats, labels: Indices) -> tuple[Floats, Floats]:
        """The chances once the labels are known, and each label's likelihood."""
        joint = chances * self.flips.take(labels, axis=2)
        likelihoods = joint.sum(axis=1) + 1e-300
        return joint / likelihoods[:, None], likelihoods


def fit_noise(
    start: Noise,
    margins: Floats,
    labels: Indices,
    weights: Floats,
    prior: Prior,
    flips_from: Callable[[Floats], Floats],
    steps: int,
) -> Noise:
    """Newton's method inside EM. `flips_from` takes the expected weights by true class and label."""
    noise, (models, classes) = start, margins.shape[1:3]
    by_label, same = np.eye(classes)[labels] * weights[:, None], np.eye(classes)
    for _ in range(steps):
        chances = noise.chances(margins)
        truth, likelihoods = noise.given(chances, labels)
        # As far as any class would have been given a row's label, that row says nothing about the slope.
        telling = weights * (1 - noise.flips.min(axis=1).take(labels, axis=1) / likelihoods)
        apart = margins - (chances[:, None] * margins).sum(axis=2, keepdims=True)
        shares = chances * telling[:, None]
        pulls, flat = shares[:, None] * apart, (len(chances), models, -1)
        mixed, of_offsets = pulls.sum(axis=3), same * shares.sum(axis=2)[:, None] - shares @ chances.mT
        hessian = np.block([[pulls.reshape(flat) @ apart.reshape(flat).mT, mixed], [mixed.mT, of_offsets]])
        hessian += np.diag(prior.precision)
        gradient = np.hstack([(truth[:, None] * apart).sum(axis=2), truth - chances]) @ weights
        gradient -= prior.precision * (noise.theta - prior.mean)
        step = np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
        theta = noise.theta + step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / 2)
        theta[:, :models] = theta[:, :models].clip(min=0)
        noise = Noise(theta, flips_from(truth @ by_label))
    return noise
