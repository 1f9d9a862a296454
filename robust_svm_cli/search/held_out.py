"""The table from which calibration, the threshold and the printed validation all follow."""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Numbers
from robust_svm_cli.training.prepare import TrainingSet


class HeldOut(NamedTuple):
    """Rows that the fits never saw. Decisions and regression targets are in the sample's scaled units."""

    decisions: Floats  # rows by machines
    targets: Numbers
    given: Numbers  # the targets as the user gave them
    weights: Floats  # the population's, in rows
    trust: Floats
    factors: Floats  # by which training multiplied each class's weights

    @classmethod
    def of(cls, sample: TrainingSet, rows: Indices, held: Floats, decisions: Floats) -> HeldOut:
        weights = (
            held * (sample.population / sample.weights * sample.counts.sum() / sample.population.sum())[rows]
        )
        scaled = (decisions - sample.target_center) / sample.target_spread
        return cls(
            scaled,
            sample.targets[rows],
            sample.given[rows],
            weights,
            sample.trust[rows],
            sample.class_factors,
        )

    @property
    def classes(self) -> int:
        return len(self.factors)

    def joined(self, other: HeldOut) -> HeldOut:
        return HeldOut._make([*map(np.concatenate, zip(self[:-1], other[:-1], strict=True)), self.factors])
