"""The public data sets as arrays, and the contaminations that the benchmarks apply to them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
TABLES = {
    "spam": ("spam.csv", "type"),
    "pima": ("PimaIndiansDiabetes.csv", "diabetes"),
    "breast-cancer": ("BreastCancer.csv", "Class"),
    "votes": ("HouseVotes84.csv", "Class"),
    "sonar": ("Sonar.csv", "Class"),
    "vehicle": ("Vehicle.csv", "Class"),
    "satellite": ("Satellite.csv", "classes"),
    "letter": ("LetterRecognition.csv", "lettr"),
    "shuttle": ("Shuttle.csv", "Class"),
    "ozone": ("Ozone.csv", "V4"),
}
LIBSVM_FILES = {"a1a": "a1a.t", "svmguide1": "svmguide1.t", "splice": "splice.t", "heart": "heart_scale"}
CONTAMINATIONS = ("none", "flip", "one-way", "far", "sentinel")


def load(folder, name):
    """Dense features, and class codes or a numeric target."""
    if name == "fashion":
        pixels, labels = (
            np.frombuffer(
                gzip.decompress((FASHION / f"train-{kind}-ubyte.gz").read_bytes()), np.uint8, offset=offset
            )
            for kind, offset in (("images-idx3", 16), ("labels-idx1", 8))
        )
        return pixels.reshape(-1, 784) / 255, labels.astype(int)
    if name == "cod-rna":
        table = np.loadtxt(folder / "cod-rna.csv", delimiter=",")
        return table[:, 1:], (table[:, 0] > 0).astype(int)
    if name in LIBSVM_FILES:
        features, labels = load_svmlight_file(folder / LIBSVM_FILES[name])
        return features.toarray(), (labels > 0).astype(int)
    file, target = TABLES[name]
    table = pd.read_csv(folder / file).dropna(subset=target).drop(columns="Id", errors="ignore")
    labels = table.pop(target)
    table = pd.get_dummies(table).astype(float)
    features = np.ascontiguousarray(table.fillna(table.median()))
    return features, labels.to_numpy(float) if name == "ozone" else np.unique(labels, return_inverse=True)[1]


def load_binary(folder, name):
    """The first half of the classes against the second."""
    features, labels = load(folder, name)
    return features, (labels > labels.max() / 2).astype(int)


def flip_labels(labels, share, rng):
    """Give this share of the rows another class. Returns the labels and the rows."""
    rows = rng.choice(len(labels), round(share * len(labels)), replace=False)
    labels, classes = labels.copy(), labels.max() + 1
    labels[rows] = (labels[rows] + rng.integers(1, classes, len(rows))) % classes
    return labels, rows


def contaminate(features, labels, kind, rng):
    """Spoil standardised two-class data. Returns the features, the labels and the bad rows."""
    features, labels, size = features.copy(), labels.copy(), len(labels)
    if kind == "none":
        return features, labels, np.array([], int)
    if kind == "flip":
        return features, *flip_labels(labels, 0.15, rng)
    if kind == "sentinel":
        rows = rng.choice(size, round(0.03 * size), replace=False)
        for row in rows:
            features[row, rng.choice(features.shape[1], max(1, features.shape[1] // 3), replace=False)] = 999
        return features, labels, rows
    rows = rng.choice(
        np.flatnonzero(labels == np.bincount(labels).argmax()), round(0.1 * size), replace=False
    )
    labels[rows] = 1 - labels[rows]
    if kind == "far":
        features[rows] *= 10
    return features, labels, rows


def generated(rows, width, rng):
    """Two classes of three Gaussian clusters each, in a subspace of at most ten dimensions, plus noise."""
    inner = min(width, 10)
    centres, mixing = 0.9 * rng.normal(size=(6, inner)), rng.normal(size=(inner, width))
    cluster = rng.integers(6, size=rows)
    hidden = centres[cluster] + rng.normal(size=(rows, inner))
    return hidden @ mixing + 0.5 * rng.normal(size=(rows, width)), cluster % 2


def sparse_text(classes, each, rng, words=3000):
    """TF-IDF of short questions. A third of their words come from their topic, and topics share words."""
    labels, common = np.arange(classes * each) % classes, 1 / (np.arange(words) + 3.0)
    topics = 30 + rng.integers(6 * classes, size=(classes, 16))
    owners = np.repeat(np.arange(len(labels)), 4 + rng.poisson(8, len(labels)))
    topical = topics[labels[owners], np.minimum(rng.geometric(0.2, len(owners)) - 1, 15)]
    chosen = np.where(
        rng.random(len(owners)) < 1 / 3, topical, rng.choice(words, len(owners), p=common / common.sum())
    )
    counts = sparse.csr_matrix((np.ones(len(owners)), (owners, chosen)), (len(labels), words))
    return TfidfTransformer().fit_transform(counts), labels


def for_timing(folder, name, rows=None, binary=True):
    """Shuffled rows at a sensible scale, 5% of the labels flipped, and 1 / the median squared distance."""
    rng = np.random.default_rng(0)
    if name == "clusters":
        features, labels = generated(rows or 20_000, 30, rng)
    elif name.endswith(" classes"):
        labels = np.arange(rows) % (classes := int(name.split()[0]))
        features = 1.2 * rng.normal(size=(classes, 12))[labels] + rng.normal(size=(rows, 12))
    else:
        features, labels = (load_binary if binary else load)(folder, name)
    order = rng.permutation(len(labels))[:rows]
    features, labels = features[order], flip_labels(labels[order], 0.05, rng)[0]
    if name not in ("a1a", "fashion"):  # indicators and pixels already share one scale
        features = (features - features.mean(axis=0)) / features.std(axis=0)
    return (
        features,
        labels,
        1 / np.median(((features[1:1000] - features[:999][: len(features) - 1]) ** 2).sum(axis=1)),
    )
