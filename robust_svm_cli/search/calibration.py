"""Probabilities from held-out decision values.

Each label is modelled as drawn from softmax(sharpness * margins), or with some chance at random. That
chance absorbs the wrong labels, and is left out of what is published. There is no offset, so the most
probable class is always the predicted one.
"""

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.model import voting
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.cross_validation import hold_out
from robust_svm_cli.search.splitters import split
from robust_svm_cli.settings import FOLDS, Settings
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet

_SHARPNESS = np.geomspace(0.02, 30, 60)
_NOISE = np.array([0.001, 0.003, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4])
# A weak prior around this, which is typical of a margin of 1, decides where held-out rows cannot.
_USUAL_SHARPNESS = 1.2
# More held-out rows than this no longer change two numbers.
_ENOUGH_ROWS = 4000


def calibrate(sample: TrainingSet, candidate: Params, settings: Settings, progress: Progress) -> Floats:
    """The sharpness for each predicted class."""
    usual = np.full(sample.classes, _USUAL_SHARPNESS)
    if not (folds := split(sample, FOLDS)):
        return usual
    used = 1 + _ENOUGH_ROWS * len(folds) // len(sample)
    label = "Calibrating probabilities"
    held = hold_out(sample, [candidate], settings, folds[:used], progress, label, as_margins=True)
    if (margins := held.decisions[0]) is None:
        return usual
    some = slice(None, None, 1 + len(margins) // (2 * _ENOUGH_ROWS))
    margins, labels, weights = margins[some], sample.targets[held.rows[some]], held.weights[some]
    # Two classes get a slope for each side, which makes up for the missing offset when one is rare.
    side = (margins[:, 1] > 0) & (sample.classes == 2)
    counts = (side == np.unique([0, sample.classes == 2])[:, None]) * (weights / weights.mean())
    fit = np.empty((len(_SHARPNESS), len(counts), len(_NOISE)))
    for number, sharpness in enumerate(_SHARPNESS):
        chance = voting.softmax(sharpness * margins)[np.arange(len(labels)), labels]
        fit[number] = counts @ np.log(np.outer(chance, 1 - _NOISE) + _NOISE / sample.classes)
        fit[number] -= np.log(sharpness / _USUAL_SHARPNESS) ** 2
    # Noise must earn its place: left free, it would also explain honest overlap and overstate confidence.
    noise = np.argmax(fit.max(axis=0).sum(axis=0) - 40 * _NOISE)
    return np.resize(_SHARPNESS[fit[:, :, noise].argmax(axis=0)], sample.classes)
