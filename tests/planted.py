"""Seeded data with known structure, for the tests of the models."""

import numpy as np

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.schema import Schema


def blobs(rows=120, *, seed=0, width=3, gap=3.0, classes=2):
    """Gaussian classes of equal size, whose neighbouring centres lie `gap` apart."""
    labels = np.arange(rows) % classes
    angles = 2 * np.pi * labels / classes
    features = np.random.default_rng(seed).normal(size=(rows, width))
    circle = np.column_stack([np.cos(angles), np.sin(angles)]) * gap / (2 * np.sin(np.pi / classes))
    features[:, :2] += circle[:, :width]
    return features, labels


def plane(rows=120, *, seed=0, width=3, noise=0.3):
    """A linear target with the slopes 1, 2, ..."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, width))
    return features, features @ np.arange(1.0, width + 1) + noise * rng.normal(size=rows)


def flipped(labels, count):
    """The first `count` labels changed to the next class."""
    return np.concatenate([(labels[:count] + 1) % (labels.max() + 1), labels[count:]])


def dataset(features, targets=None, weights=None):
    """Integer targets are classes."""
    labelled = targets is not None and targets.dtype.kind == "i"
    classes = [str(code) for code in range(targets.max() + 1)] if labelled else []
    rows, width = features.shape
    return Dataset(features, targets, np.arange(1, rows + 1), Schema(width), classes, weights)
