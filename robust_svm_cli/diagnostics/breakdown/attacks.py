"""Each task's attacks: extreme ones that try to break a fit, and everyday ones that cost it accuracy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.diagnostics.breakdown.spoiling import Rows
from robust_svm_cli.kernels.functions import squared_norms
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import kernel_of

# A slipped decimal point: how many times too large a far row, or how many spreads off a target, is.
_SLIP = 10.0
# As a share of the data's own spread.
_CLUSTER_SIZE = 0.1


@dataclass(frozen=True)
class Victim:
    """One machine, with its scaling and parameters held fixed."""

    data: Rows  # the rows of its smaller class first, as class 0
    exposed: int  # how many those are; without classes, all rows
    params: Params
    settings: Settings
    among_others: bool  # whether there are more classes than its two

    @cached_property
    def reach(self) -> float:
        """R, and never 0."""
        return (
            float(kernel_of(self.settings, self.params.gamma).feature_norm(self.data.features).max()) or 1.0
        )

    @cached_property
    def height(self) -> float:
        """Above every target."""
        return 1 + float(np.abs(self.data.targets).max())


def _leave_class(victim: Victim, count: int, _distance: float) -> Rows:
    return victim.data.relabelled(np.ones(count, np.intp))


def _leave_and_import(victim: Victim, count: int, distance: float) -> Rows:
    """One of the bad rows comes from a third class, as a copy of a row of the larger one."""
    weights = victim.data.weights
    return replace(
        _leave_class(victim, count - 1, distance), weights=np.append(weights[:-1], 2 * weights[-1])
    )


def _far_point(victim: Victim, count: int, distance: float) -> Rows:
    """One row holds only 1 / m of the dual mass, so it must go m times further to be felt."""
    weights = victim.data.weights
    return _moved_out(victim, count, distance * float(weights.sum() / weights.min()))


def _huge_target(victim: Victim, count: int, distance: float) -> Rows:
    return victim.data.relabelled(np.full(count, distance * victim.height))


def _steep_line(victim: Victim, count: int, distance: float) -> Rows:
    """So far out that the bad rows are cheaper to follow than to miss."""
    cost = (victim.params.C or 1.0) * float(victim.data.weights.min())
    reaches = distance * max(1.0, victim.height / cost / victim.reach**2)
    return _moved_out(victim, count, reaches).relabelled(np.full(count, distance * victim.height * reaches))


def _moved_out(victim: Victim, count: int, reaches: float) -> Rows:
    """To their own class's side, where the bad rows look right, so that the fit drops clean ones instead."""
    kernel, length = kernel_of(victim.settings, victim.params.gamma), reaches * victim.reach
    if kernel.bounded:
        length = reaches * float(np.sqrt(squared_norms(victim.data.features).max()))
    elif victim.params.gamma is not None:
        length = length ** (1 / kernel.degree) / np.sqrt(kernel.gamma)
    means = victim.data.centers()
    return victim.data.moved(count, 0.0, length * _direction(means[0] - means[1:].sum(axis=0)))


def _flip(data: Rows, count: int) -> Rows:
    """Another class, each of the others in turn."""
    classes = len(data.classes)
    return data.relabelled((data.targets[:count] + 1 + np.arange(count) % (classes - 1)) % classes)


def _scatter(data: Rows, count: int) -> Rows:
    """Far from the centre, each in its own direction."""
    return data.moved(count, _SLIP, (1 - _SLIP) * data.centers().mean(axis=0, keepdims=True))


def _far_and_flipped(data: Rows, count: int) -> Rows:
    return _flip(_scatter(data, count), count)


def _collapse(data: Rows, count: int) -> Rows:
    """So far beyond the next class that a class's mean lands on it, which makes f = 0 feasible."""
    own, labels = data.centers(), data.targets[:count]
    reach = data.features.shape[0] / max(1, count)
    return data.moved(count, 0.0, own + reach * (np.roll(own, -1, axis=0) - own), labels)


def _cluster_in_next_class(data: Rows, count: int) -> Rows:
    own, labels = data.centers(), data.targets[:count]
    return data.moved(count, _CLUSTER_SIZE, np.roll(own, -1, axis=0) - _CLUSTER_SIZE * own, labels)


def _far_cluster(data: Rows, count: int) -> Rows:
    """On the side of the origin, since a one-class model with an unbounded kernel flags no other."""
    center = data.centers()
    away = np.copysign(_SLIP * data.spreads(), -center)
    return data.moved(count, _CLUSTER_SIZE, (1 - _CLUSTER_SIZE) * center + away)


def _shift(data: Rows, count: int) -> Rows:
    return data.relabelled(data.targets[:count] + _SLIP * data.target_scale()[1])


def _leverage(data: Rows, count: int) -> Rows:
    """Far rows whose targets follow the opposite trend."""
    median = data.target_scale()[0]
    return _scatter(data, count).relabelled(median - _SLIP * (data.targets[:count] - median))


def _shifted_cluster(data: Rows, count: int) -> Rows:
    median, spread = data.target_scale()
    cluster = data.moved(count, _CLUSTER_SIZE, (1 - _CLUSTER_SIZE) * data.centers())
    return cluster.relabelled(np.full(count, median + _SLIP * spread))


def _direction(vector: Floats) -> Floats:
    """As a spot for `moved`; along the first axis if `vector` is 0."""
    return vector[None] / np.linalg.norm(vector) if vector.any() else np.eye(1, len(vector))


class Attack(NamedTuple):
    name: str
    plant: Callable[[Victim, int, float], Rows]  # so many bad rows, so many times further out than the data
    applies: Callable[[Victim], bool] = lambda victim: True
    worst_start: bool = False  # the fit begins by dropping clean rows


class Attacks(NamedTuple):
    extreme: list[Attack]
    everyday: dict[str, Callable[[Rows, int], Rows]]


def _unbounded(victim: Victim) -> bool:
    return not victim.settings.bounded


_WORST_START = Attack("far, worst start", _far_point, lambda it: _unbounded(it) and bool(it.params.mu), True)
ATTACKS = {
    "classify": Attacks(
        [
            Attack("flip", _leave_class),
            Attack("flip and import", _leave_and_import, lambda victim: victim.among_others),
            Attack("far", _far_point, _unbounded),
            _WORST_START,
        ],
        {"flip": _flip, "far": _far_and_flipped, "collapse": _collapse, "clustered": _cluster_in_next_class},
    ),
    "one-class": Attacks(
        [Attack("far", _far_point), _WORST_START], {"far": _scatter, "clustered": _far_cluster}
    ),
    "regress": Attacks(
        [Attack("shift", _huge_target), Attack("leverage", _steep_line, _unbounded)],
        {"shift": _shift, "far": _leverage, "clustered": _shifted_cluster},
    ),
}


def exams_for(held: Rows, source: Rows, settings: Settings, attack: str) -> list[Rows]:
    """Without labels, a model is also to flag new bad rows, made from the last of `source`."""
    if settings.kind.target != "none":
        return [held]
    count = len(source.weights)
    intruders = ATTACKS[settings.task].everyday[attack](source, count).relabelled(np.ones(count, np.intp))
    return [held, intruders.take(np.arange(count)[-len(held.weights) :])]
