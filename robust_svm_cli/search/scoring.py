"""How good candidates' held-out decision values are.

Each is judged as it would be published: after its own calibration, on the population's weights.
"""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.model import metrics, voting
from robust_svm_cli.search.calibration import values
from robust_svm_cli.search.calibration.classes import fit_logistic
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.robust_scale import LARGEST

# The chance of a random label, against the rarest class's share. It bounds what one wrong label can cost.
_NOISE = 0.1
# Luck seldom gains this many nats over guessing, even with the best of a hundred candidates.
_BEYOND_LUCK = 6.0
# A search goes no further for less than this, in nats a row or in R^2.
_WORTHWHILE = 0.003
# Below this share of the rows, accuracy says little about a class.
RARE = 0.2


class Goal(NamedTuple):
    metric: str | None  # None for one that suits the data
    positive: int | None  # the class of an F1; by default the rarer
    ranks: bool  # the metric decides, and merit only breaks ties


class Marks(NamedTuple):
    """An entry for each candidate."""

    scores: Floats  # the metric
    merits: Floats  # log-likelihood gained over guessing, in nats: a steadier guide than any count of errors


class ClassJudge:
    hopeful = None

    def __init__(self, sample: TrainingSet, rows: Indices, weights: Floats, goal: Goal) -> None:
        self.classes, self.labels = sample.classes, sample.targets[rows]
        self.population = weights / sample.class_factors[self.labels]
        self.weights = self.population * sample.trust[rows]
        self.weights /= self.weights.mean()
        self.shares = np.bincount(self.labels, self.weights, self.classes) / len(rows)
        self.metric = goal.metric or (
            "auc" if self.classes == 2 and self.shares.min() < RARE / 2 else "accuracy"
        )
        self.entropy = -float(self.weights @ np.log(self.shares[self.labels]))
        self.beyond_luck = min(_BEYOND_LUCK, self.entropy / 3)
        self.positive = goal.positive if self.classes == 2 else None
        self.baseline = self._measure(np.broadcast_to(self.shares[:, None], (self.classes, len(rows))))
        self._marks: dict[int, tuple[float, float]] = {}

    def mark(self, decisions: list[Floats], factors: list[Floats]) -> Marks:
        """`decisions` may only grow from call to call. `factors` are the class weights of each one's fit."""
        noise = _NOISE * self.shares[self.shares > 0].min()
        for key in {each.tobytes() for each in factors[len(self._marks) :]}:
            new = [at for at, each in enumerate(factors) if at not in self._marks and each.tobytes() == key]
            margins = np.array([voting.margins(decisions[at], self.classes) for at in new])
            fits = fit_logistic(margins, self.labels, self.weights, -np.log(factors[new[0]]), noise)
            merits = np.log(fits.likelihoods) @ self.weights + self.entropy
            self._marks |= zip(new, zip(map(self._measure, fits.logits), merits, strict=True), strict=True)
        return Marks(*np.array([self._marks[at] for at in range(len(decisions))]).T)

    def worthwhile(self, _score: float) -> float:
        return 1 + _WORTHWHILE * len(self.labels)

    def _measure(self, logits: Floats) -> float:
        if self.metric == "auc":
            scores = logits[1] - logits[0] if self.classes == 2 else voting.softmax(logits.T)
            return metrics.auc(self.labels, scores, self.population)
        if self.metric == "balanced-accuracy":
            logits = logits - np.log(np.maximum(self.shares, 1e-9))[:, None]
        counts = metrics.confusion(self.labels, logits.argmax(axis=0), self.classes, self.population)
        return (
            metrics.f1(counts, self.positive)
            if self.metric == "f1"
            else metrics.FROM_CONFUSION[self.metric](counts)
        )


class ValueJudge:
    """Absolute error picks a reference, since no wild target can sway it while any group counts in full.

    Targets that even the reference cannot explain are set aside, and squared error on the rest decides.
    """

    hopeful: int | None = None
    metric, baseline = "R^2 without wild targets", 0.0

    def __init__(self, sample: TrainingSet, rows: Indices, weights: Floats, _goal: Goal) -> None:
        self.sample, self.weights = sample, weights / weights.mean()
        self.targets = np.clip(sample.targets[rows], -LARGEST, LARGEST)
        self.remote = sample.trust[rows] < 1
        self.beyond_luck = min(_BEYOND_LUCK, len(rows) / 4)

    def mark(self, decisions: list[Floats], _factors: list[Floats]) -> Marks:
        predicted = (np.array(decisions)[:, :, 0] - self.sample.target_center) / self.sample.target_spread
        # A far row's prediction can be wrong without bound, so there an error counts for at most one spread.
        most = np.where(self.remote, 1.0, np.inf)
        absolute = np.minimum(np.abs(predicted - self.targets), most) @ self.weights
        explicable = self.remote | values.explicable(
            predicted[reference := int(absolute.argmin())], self.targets
        )
        # What it cannot explain yet may be a group that a more flexible neighbour would.
        self.hopeful = None if explicable.all() else reference
        weights = self.weights * explicable
        self.trusted = near = weights * np.where(self.remote, 1e-30, 1.0)
        slopes, offsets = values.fit_lines(predicted, self.targets, near)
        errors = np.minimum(np.abs(slopes[:, None] * predicted + offsets[:, None] - self.targets), most)
        guessing = np.minimum(np.abs(self.targets - np.average(self.targets, weights=near)), most)
        left = (errors**2 @ weights + 1e-9) / (guessing**2 @ weights + 1e-9)
        return Marks(1 - left, -np.log(left) * len(weights) / 2)

    def worthwhile(self, score: float) -> float:
        return 1 + _WORTHWHILE * len(self.targets) / 2 / max(1 - score, _WORTHWHILE)


Judge = ClassJudge | ValueJudge
