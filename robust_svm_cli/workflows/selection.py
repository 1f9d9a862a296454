"""Choose what the user left open, by stratified validation on ever larger subsamples."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from robust_svm_cli.model import metrics, voting
from robust_svm_cli.progress import Progress
from robust_svm_cli.settings import Settings
from robust_svm_cli.workflows.candidates import Lattice, Search
from robust_svm_cli.workflows.posing import Candidate
from robust_svm_cli.workflows.sample import Sample
from robust_svm_cli.workflows.validation import hold_out, usable_folds


class Tried(NamedTuple):
    candidate: Candidate
    score: float | None  # the metric on held-out rows; None if the candidate collapsed
    rows: int  # in the largest subsample that it was validated on


@dataclass(frozen=True)
class Selection:
    attempts: list[Candidate]  # to fit, in order, until one does not collapse
    tried: list[Tried] = field(default_factory=list)  # best first; empty if there was no validation
    metric: str | None = None
    baseline: float | None = None  # the metric of always predicting the largest class, or the median
    folds: int = 0


def select(sample: Sample, settings: Settings, search: Search, progress: Progress) -> Selection:
    search.check(settings)
    lattice = Lattice(sample, settings, search)
    nodes, folds = lattice.first_field(), usable_folds(sample, search.folds)
    if not folds or (len(nodes) == 1 and not search.wide) or settings.task == "one-class":
        return Selection([lattice.candidate(lattice.default())])
    sample = sample.take(np.concatenate(sorted((run[:400] for run in sample.runs), key=lambda run: run[0])))
    candidates = [lattice.candidate(node) for node in nodes]
    held = hold_out(sample, candidates, settings, folds, folds, progress, "Choosing parameters")
    labels, tried = sample.targets[held.rows], []
    for candidate, decisions in zip(candidates, held.decisions, strict=True):
        if decisions is None:
            score = None
        elif sample.classes:
            score = metrics.accuracy(
                metrics.confusion(labels, voting.winners(decisions, sample.classes), sample.classes)
            )
        else:
            score = -float(
                np.median(np.abs((decisions[:, 0] - sample.target_center) / sample.target_spread - labels))
            )
        tried.append(Tried(candidate, score, len(sample)))
    tried.sort(key=lambda each: np.inf if each.score is None else -each.score)
    return Selection([each.candidate for each in tried[:5]], tried, "accuracy", 0.5, folds)
