"""Many rows are dealt into shards, whose fits are averaged. Time then grows linearly, and the mean is still
one kernel expansion.

Rows are dealt in order of class, or of a regression's target. So each shard has the class ratio of the whole,
and its share of the extreme targets: under a bounded kernel, those are the only ways to break a fit.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.training.machines import Fit
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.space import Term

# In a shard's largest pair of classes. Larger shards see finer detail, and take longer for each row.
SHARD_ROWS = 12_000
# A rare class is not thinned below this share of a pair's rows; it is weighted down instead.
LEAST_SHARE = 0.25


class Shard(NamedTuple):
    rows: Indices
    shares: Floats  # of each one's weight

    def of(self, sample: TrainingSet) -> TrainingSet:
        part = sample.take(self.rows)
        return replace(part, weights=part.weights * self.shares, whole=False)


def shard_count(sample: TrainingSet, params: Params, rows: int = SHARD_ROWS) -> int:
    return max(1, round(sum(sorted(map(len, sample.runs))[-2:]) / rows)) if params.sharded else 1


def dealt(counts: Floats, hand: int, hands: int) -> Floats:
    """How many of each row's repeats go to this hand, when they are dealt in turn."""
    ends = counts.cumsum() + hand
    return ends // hands - (ends - counts) // hands


def deal(sample: TrainingSet, count: int) -> list[Shard]:
    largest, hands = max(map(len, sample.runs)), []
    for run in sample.runs:
        run = run[np.argsort(sample.targets[run], kind="stable")]
        ways = min(count, max(1, int(count * len(run) / largest / LEAST_SHARE)))
        own = []
        for hand in range(ways):
            shares = dealt(sample.counts[run], hand, ways) / sample.counts[run]
            own.append((run[shares > 0], shares[shares > 0] * ways / count))
        hands.append(own)
    shards = []
    for number in range(count):
        rows, shares = map(np.concatenate, zip(*(own[number % len(own)] for own in hands), strict=True))
        shards.append(Shard(np.sort(rows), shares[np.argsort(rows)]))
    return shards


def mean_of(fits: list[Fit], shards: list[Shard], sample: TrainingSet) -> Fit:
    """One machine, from its fit on each shard."""

    def summed(parts: list[tuple[Indices, Floats]]) -> tuple[Indices, Floats]:
        rows = np.concatenate([shard.rows[own] for shard, (own, _) in zip(shards, parts, strict=True)])
        rows, places = np.unique(rows, return_inverse=True)
        return rows, np.bincount(places, np.concatenate([values for _, values in parts]), len(rows)).astype(
            float
        )

    machines, (support, coef) = [fit.machine for fit in fits], summed([fit.term[:2] for fit in fits])
    numbers = [
        (f.term.intercept, f.term.unit, f.norm, f.bias, f.machine.objective, f.machine.margin) for f in fits
    ]
    intercept, unit, norm, bias, objective, margin = np.mean(numbers, axis=0).tolist()
    weakest = min(fits, key=lambda fit: fit.certified_weight or 0)
    if certified := weakest.certified_weight:
        # A shard may be dealt one more than its share of the targets at either end.
        rounding = 0 if sample.classes else 2 * float((sample.weights / sample.counts).max())
        certified = len(fits) * max(0, certified - rounding)
    machine = replace(
        weakest.machine,
        objective=objective,
        margin=margin,
        history=[objective],
        steps=max(each.steps for each in machines),
        converged=all(each.converged for each in machines),
    )
    term, dropped = (
        Term(support, coef / len(fits), intercept, unit),
        summed([(f.dropped, f.dropped_weight) for f in fits]),
    )
    collapsed = any(fit.collapsed for fit in fits)
    return Fit(weakest.params, weakest.choice, machine, term, *dropped, certified, norm, bias, collapsed)
