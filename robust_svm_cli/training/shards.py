"""Many rows are dealt into shards, whose fits are averaged. Time then grows linearly, and the mean is still
one kernel expansion.

Rows are dealt in order of class, or of a regression's target. So each shard has the class ratio of the whole,
and its share of the extreme targets: under a bounded kernel, those are the only ways to break a fit.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from robust_svm_cli.arrays import Floats, Indices, Matrix, Numbers
from robust_svm_cli.training.fits import Choice, Fits
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet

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
        # Folds take the rows in turn too, so without a shuffle a fold could hold out a whole shard.
        run = np.random.default_rng(0).permutation(run)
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


def mean_of(parts: list[Fits], shards: list[Shard], sample: TrainingSet) -> Fits:
    """The machines, from their fits on each shard."""

    def stacked(name: str) -> Any:
        return np.array([getattr(part, name) for part in parts])

    def summed(name: str) -> Matrix:
        matrices = (getattr(part, name) for part in parts)
        return sum(
            csr_array((own.data, shard.rows[own.indices], own.indptr), (own.shape[0], len(sample)))
            for own, shard in zip(matrices, shards, strict=True)
        )

    def weakest(choices: Numbers) -> Choice:
        choice = min(choices, key=lambda each: each.certified or 0)
        # A shard may be dealt one more than its share of the targets at either end.
        rounding = 0 if sample.classes else 2 * float((sample.weights / sample.counts).max())
        return choice._replace(
            certified=choice.certified and len(parts) * max(0, choice.certified - rounding)
        )

    return Fits(
        choices=np.fromiter(map(weakest, stacked("choices").T), object),
        coef=summed("coef") / len(parts),
        dropped=summed("dropped"),
        history=np.full(len(parts[0]), None),
        steps=stacked("steps").max(axis=0),
        converged=stacked("converged").all(axis=0),
        **{name: stacked(name).any(axis=0) for name in ("collapsed", "gave_up")},
        **{
            name: stacked(name).mean(axis=0)
            for name in ("intercept", "unit", "norm", "bias", "margin", "objective")
        },
    )
