"""Rank the rows by how likely they are to be bad. docs/diagnostics.md explains the measures.

mu is only a budget, so being dropped is no evidence. The evidence is what models that never saw a row say
about its label, and how far its features lie from the other rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.neighbours import isolation, vote_margins
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.search.cross_validation import hold_out
from robust_svm_cli.search.splitters import split
from robust_svm_cli.search.train import Training
from robust_svm_cli.settings import FOLDS, Settings

WRONG_LABEL = "label looks wrong"
WRONG_TARGET = "target looks wrong"
FAR_FEATURES = "features are far from all others"

# On few rows one model's held-out values are noisy, and the mean of several good ones ranks better.
_JUDGES, _FEW_ROWS = 5, 5000
# There the nearest rows also vote. They err in other places than the models, and do harm with a larger say.
_NEIGHBOURS_SAY = 0.3
# On many rows a fold's model is as good with two thirds of them, and far cheaper.
_FOLDS_OF_MANY_ROWS = 3
# Doubt begins where Gaussian margins would make the other label this many times likelier,
_DOUBTED_ODDS = 20
# but as margins are seldom Gaussian, within these shares of the typical one;
_DOUBTED_DEPTH = (0.2, 0.6)
# at this many deviations of the residuals, whose tails include the model's own error at the data's edge;
_DOUBTED_RESIDUAL = 5.0
# this far from rho towards 0 in a one-class model, where a row has next to no neighbours left;
_DOUBTED_SHORTFALL = 0.8
# and at this isolation, which heavy-tailed real data, such as word counts, seldom reaches.
_DOUBTED_ISOLATION = 1.9
# Held-out fits are loose, so residuals below this share of the target's spread are their own error.
_SMALLEST_RESIDUAL = 0.05
# Far features are plain to see while a label can be merely surprising, so distance convinces sooner.
_LABEL_STEEPNESS, _FAR_STEEPNESS = 1.5, 14.0


@dataclass(frozen=True)
class Suspects:
    """Every array but `ranking` has one entry for each of the user's rows, in their order."""

    ranking: Indices  # positions, most suspect first; the doubted rows lead
    suspicion: Floats  # from 0 to 1; a score and no probability
    doubted: Mask  # suspicion above one half
    dropped: Mask  # by the fit
    suggested: Indices | Floats | None  # a position in the classes, or a value; None for one-class
    reasons: list[str]  # empty for a row that is not doubted
    margins: Floats  # held out: the margin of the given label, the residual, or the one-class score


class _Judgement(NamedTuple):
    """What the other rows say about each row's label, target or normality."""

    evidence: Floats  # never negative, and 1 where doubt begins
    reason: str
    margins: Floats
    suggested: Indices | Floats | None


def rank_suspects(
    data: Dataset, training: Training, settings: Settings, progress: Progress = SILENT
) -> Suspects:
    with using_cores(settings.jobs):
        margins = _held_out_margins(data, training, settings, progress)
        progress.step("Comparing rows with their neighbours")
        judged = _JUDGEMENTS[settings.task](margins, data.targets, training)
        far = _suspicion(isolation(data.features, training.sample) / _DOUBTED_ISOLATION, _FAR_STEEPNESS)
    suspicion = np.maximum(far, _suspicion(judged.evidence, _LABEL_STEEPNESS))
    doubted, dropped = suspicion > 0.5, np.zeros(len(suspicion), bool)
    dropped[training.model.dropped] = True
    # A model's view of a far row is a guess, so there distance is the reason.
    kinds = doubted.astype(int) + (far > 0.5)
    reasons = [("", judged.reason, FAR_FEATURES)[kind] for kind in kinds.tolist()]
    ranking = np.lexsort((-judged.evidence, -suspicion))
    return Suspects(ranking, suspicion, doubted, dropped, judged.suggested, reasons, judged.margins)


def _held_out_margins(data: Dataset, training: Training, settings: Settings, progress: Progress) -> Floats:
    """For each of the user's rows; the fitted model's own where a row cannot be held out."""
    sample, few = training.sample, len(training.sample) <= _FEW_ROWS
    good = [tried.candidate for tried in training.selection.tried if tried.score is not None]
    judges = list(dict.fromkeys([training.candidate, *good]))[: _JUDGES if few else 1]
    judges.sort(key=lambda judge: judge.gamma or 0.0)
    sums, counts = np.zeros((len(sample), max(1, sample.classes))), np.zeros(len(sample))
    if folds := split(sample, FOLDS if few else _FOLDS_OF_MANY_ROWS):
        label = "Judging each row by the others"
        held = hold_out(sample, judges, settings, folds, progress, label, as_margins=True)
        for margins in held.decisions:
            if margins is not None:
                np.add.at(sums, held.rows, margins)
                np.add.at(counts, held.rows, 1)
    means = (sums / np.maximum(counts, 1)[:, None])[sample.origin]
    unjudged = np.flatnonzero((sample.origin < 0) | (counts[sample.origin] == 0))
    if unjudged.size:
        means[unjudged] = training.model.read(training.model.margins, data.features[unjudged], settings.jobs)
    return means


def _judge_labels(margins: Floats, labels: Indices, training: Training) -> _Judgement:
    sample, given = training.sample, (np.arange(len(labels)), labels)
    support = margins / _typical(margins[given])
    if len(sample) <= _FEW_ROWS:
        votes = vote_margins(sample)[sample.origin] * (sample.origin >= 0)[:, None]
        support += _NEIGHBOURS_SAY * votes / max(_typical(votes[given]), _NEIGHBOURS_SAY)
    own = support[given] / _typical(support[given])
    depth = np.clip(np.log(_DOUBTED_ODDS) * _deviation(np.abs(own) - 1) ** 2 / 2, *_DOUBTED_DEPTH)
    return _Judgement(_softplus(-own / depth), WRONG_LABEL, margins[given], support.argmax(axis=1))


def _judge_targets(decisions: Floats, targets: Floats, training: Training) -> _Judgement:
    with np.errstate(over="ignore"):
        residuals = targets - decisions[:, 0]
        deviation = max(_deviation(residuals), _SMALLEST_RESIDUAL * training.sample.target_spread)
        evidence = np.abs(residuals) / deviation / _DOUBTED_RESIDUAL
    return _Judgement(evidence, WRONG_TARGET, residuals, decisions[:, 0])


def _judge_normality(decisions: Floats, _: object, training: Training) -> _Judgement:
    scores, rho = decisions[:, 0], _typical(training.model.expansion.intercepts)
    return _Judgement(_softplus(-scores / rho / _DOUBTED_SHORTFALL), FAR_FEATURES, scores, None)


def _typical(values: Floats) -> float:
    """The median size, but never so small that dividing by it overflows."""
    return max(float(np.median(np.abs(values))), 1e-100)


def _deviation(errors: Floats) -> float:
    """The standard deviation of Gaussian errors with this median size."""
    return 1.4826 * float(np.median(np.abs(errors)))


def _softplus(values: Floats) -> Floats:
    """Positive and in the same order, with 1 left in place."""
    return np.logaddexp(0, 3 * values) / np.logaddexp(0, 3)


def _suspicion(evidence: Floats, steepness: float) -> Floats:
    """0 at 0, one half at 1, and 1 in the limit."""
    odds = np.minimum(evidence, 1e30) ** steepness
    return odds / (1 + odds)


_JUDGEMENTS: dict[str, Callable[[Floats, Any, Training], _Judgement]] = {
    "classify": _judge_labels,
    "regress": _judge_targets,
    "one-class": _judge_normality,
}
