"""Ways to replace rows of the user's data by bad ones.

Every attack takes scaled rows and replaces the first `count`, so the caller chooses the victims by their
order, and a larger attack includes a smaller one. Weights stay as they are.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robust_svm_cli.arrays import Floats, Indices, is_sparse
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.kernels.functions import squared_norms
from robust_svm_cli.method.problem import FAR
from robust_svm_cli.training.prepare import TrainingSet, scaled_targets

# A misplaced decimal point: how many times too large a far row, or how many spreads off a target, is.
_WILD = 10.0
# A cluster has this share of the data's own spread.
_TIGHT = 0.1
# A planted point fills at most this many columns of sparse data, which so stays sparse.
_MOST_FILLED = 256


def scaled_rows(data: Dataset, weights: Floats, sample: TrainingSet, rows: Indices, task: str) -> Dataset:
    """Some of the user's rows in the model's units, with nothing that cannot go to another process."""
    targets = None if task == "one-class" or data.targets is None else data.targets[rows]
    if task == "regress" and targets is not None:
        targets = scaled_targets(targets, sample.target_center, sample.target_spread)
    features = sample.scaling.apply(data.features, rows)
    classes = data.classes if task == "classify" else []
    return Dataset(features, targets, data.row_numbers[rows], data.schema, classes, weights[rows])


def relabelled(data: Dataset, targets: Indices | Floats) -> Dataset:
    """The first rows get these targets."""
    changed = targets_of(data).copy()
    changed[: len(targets)] = targets
    return replace(data, targets=changed)


def moved(data: Dataset, count: int, stretch: float, spots: Floats, which: Indices | None = None) -> Dataset:
    """Each victim x becomes stretch * x + spots[which]; by default the first spot serves all."""
    which = np.zeros(count, np.intp) if which is None else which
    victims, others = data.features[:count] * stretch, data.features[count:]
    if not is_sparse(victims):
        return replace(data, features=np.vstack([victims + spots[which], others]))
    from scipy import sparse

    spots = spots.copy()
    spots[:, np.argsort(-np.abs(spots).max(axis=0), kind="stable")[_MOST_FILLED:]] = 0
    features = sparse.vstack([victims + sparse.csr_array(spots)[which], others], format="csr")
    features.sum_duplicates()
    return replace(data, features=features)


def targets_of(data: Dataset) -> NDArray[Any]:
    """Class codes or numbers; zeros for one-class."""
    return np.zeros(data.features.shape[0], np.intp) if data.targets is None else data.targets


def typical_norm(data: Dataset) -> float:
    squares = squared_norms(data.features)
    return float(np.sqrt(np.median(squares[squares > 0]))) if squares.any() else 1.0


def centers(data: Dataset) -> Floats:
    """The mean of each class, or of all rows, with the user's own wild rows weighted down."""
    limit = (FAR * typical_norm(data)) ** 2
    pull = limit / np.maximum(squared_norms(data.features), limit)
    members = [targets_of(data) == code for code in range(len(data.classes))] or [True]
    return np.array([(pull * member / (pull * member).sum()) @ data.features for member in members])


def unit_vector(vector: Floats) -> Floats:
    """As a spot for `moved`; along the first axis if `vector` is 0."""
    length = np.linalg.norm(vector)
    return vector[None] / length if length else np.eye(1, len(vector))


def _flip(data: Dataset, count: int) -> Dataset:
    """Another class, each of the others in turn."""
    classes = len(data.classes)
    return relabelled(data, (targets_of(data)[:count] + 1 + np.arange(count) % (classes - 1)) % classes)


def _scatter(data: Dataset, count: int) -> Dataset:
    """Far from the centre, each in its own direction."""
    return moved(data, count, _WILD, (1 - _WILD) * centers(data).mean(axis=0, keepdims=True))


def _far_and_flipped(data: Dataset, count: int) -> Dataset:
    return _flip(_scatter(data, count), count)


def _collapse(data: Dataset, count: int) -> Dataset:
    """So far beyond the next class that a class's mean lands on it, which makes f = 0 feasible."""
    own, labels = centers(data), targets_of(data)[:count]
    reach = data.features.shape[0] / max(1, count)
    return moved(data, count, 0.0, own + reach * (np.roll(own, -1, axis=0) - own), labels)


def _cluster_in_next_class(data: Dataset, count: int) -> Dataset:
    own, labels = centers(data), targets_of(data)[:count]
    return moved(data, count, _TIGHT, np.roll(own, -1, axis=0) - _TIGHT * own, labels)


def _far_cluster(data: Dataset, count: int) -> Dataset:
    """On the side of the origin, since a one-class model with an unbounded kernel flags no other."""
    center = centers(data)[0]
    away = -_WILD * typical_norm(data) * unit_vector(center)
    return moved(data, count, _TIGHT, (1 - _TIGHT) * center + away)


def _shift(data: Dataset, count: int) -> Dataset:
    return relabelled(data, targets_of(data)[:count] + _WILD)


def _leverage(data: Dataset, count: int) -> Dataset:
    """Far rows whose targets follow the opposite trend."""
    return relabelled(_scatter(data, count), -_WILD * targets_of(data)[:count])


def _shifted_cluster(data: Dataset, count: int) -> Dataset:
    return relabelled(moved(data, count, _TIGHT, (1 - _TIGHT) * centers(data)), np.full(count, _WILD))


CONTAMINATIONS: dict[str, dict[str, Callable[[Dataset, int], Dataset]]] = {
    "classify": {
        "flip": _flip,
        "far": _far_and_flipped,
        "collapse": _collapse,
        "clustered": _cluster_in_next_class,
    },
    "one-class": {"far": _scatter, "clustered": _far_cluster},
    "regress": {"shift": _shift, "far": _leverage, "clustered": _shifted_cluster},
}
