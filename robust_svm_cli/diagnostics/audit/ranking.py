"""Each row's probability of being wrong, the list that follows from it, and the rows that may be removed.

mu is only a budget, so being dropped by a fit is no evidence. The evidence is what models that never saw a
row say about its label, and how far its features lie from the other rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.judges import Panel, convene
from robust_svm_cli.diagnostics.audit.labels import judge_labels
from robust_svm_cli.diagnostics.audit.leaks import find_leaks, without
from robust_svm_cli.diagnostics.audit.neighbours import GROUP
from robust_svm_cli.diagnostics.audit.normality import judge_normality, remoteness
from robust_svm_cli.diagnostics.audit.reasons import Reasons
from robust_svm_cli.diagnostics.audit.targets import judge_targets
from robust_svm_cli.diagnostics.audit.verdict import LISTED, Verdict
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.progress import Progress
from robust_svm_cli.settings import Settings

_EVEN = 0.5  # as likely wrong as right
_FAINT = 0.05  # evidence below this is not given as a reason
_FEWEST_OF_A_CLASS = 2  # that cleaning leaves
_JUDGES = {"classes": judge_labels, "number": judge_targets, "none": judge_normality}


class Cut(NamedTuple):
    """The user's own limits, which hold for the list and for cleaning alike."""

    top: int | None = None
    min_suspicion: float | None = None


@dataclass(frozen=True)
class Suspects:
    """Every array but `ranking` has one entry for each of the user's rows, in their order."""

    model: Model
    verdict: Verdict
    ranking: Indices  # positions, most suspect first; the doubted rows lead
    suspicion: Floats
    doubted: Mask
    removed: Mask  # by cleaning
    spared: Mask  # from cleaning, as part of a group or the last of a class
    far: Mask  # doubted for their features
    reasons: dict[int, str]  # of the doubted rows
    leaks: list[str]  # the columns that were left out


class _Support(NamedTuple):
    """What the nearest rows say for the rows that were examined."""

    rows: Indices
    nearest: Indices
    grouped: Mask  # of all rows: their features are borne out
    agreed: Mask  # and their labels


def rank_suspects(data: Dataset, settings: Settings, progress: Progress, cut: Cut) -> Suspects:
    if settings.contamination is not None and cut == Cut():
        cut = Cut(top=int(settings.contamination * data.features.shape[0]))
    leaks = find_leaks(data)
    with using_cores(settings.cores):
        panel = convene(without(data, leaks), settings, progress)
        progress.step("Weighing the evidence")
        verdict = _JUDGES[settings.kind.target](panel)
        wrong, far = verdict.wrong, panel.near.far()
        if data.targets is None:  # a row without a label can only be far
            far = np.maximum(far, remoteness(panel.near.distances))
            is_lone = far > _EVEN  # so odd that the model's word is not all there is against it
            wrong, far = np.zeros_like(far), wrong if panel.model.settings.bounded else np.maximum(far, wrong)
        for leak in leaks:  # either the label or its copy is wrong
            wrong = np.maximum(wrong, _EVEN * leak.differs)

        # Only rows that may be listed or removed are worth a search for their neighbours.
        alone = _either(wrong, far)
        support = _support(panel, verdict, _doubted(alone, _ranking(alone, verdict), cut) | (alone >= _EVEN))
        wrong, far = (
            np.minimum(wrong, 1 - _EVEN * support.agreed),
            np.minimum(far, 1 - _EVEN * support.grouped),
        )
        is_far = (far >= np.clip(wrong, _FAINT, _EVEN)) | (data.targets is None)
        protected = np.where(is_far, support.grouped, support.agreed) & (np.maximum(wrong, far) <= _EVEN)
        suspicion = np.minimum(_either(wrong, far), 1 - _EVEN * protected)
        ranking = _ranking(suspicion, verdict)
        doubted = _doubted(suspicion, ranking, cut)

        listed = np.flatnonzero(doubted)
        if not np.isin(listed, support.rows).all():  # others have moved up into the top
            support = _support(panel, verdict, doubted)
            protected |= np.where(is_far, support.grouped, support.agreed) & (suspicion <= _EVEN)
    words, nearest = Reasons(data, panel, verdict, leaks), support.nearest[support.rows.searchsorted(listed)]
    reasons = {
        row: words.of_row(row, near, is_far[row], protected[row])
        for row, near in zip(listed.tolist(), nearest, strict=True)
        if suspicion[row] >= _FAINT
    }
    due = alone > _EVEN if cut == Cut() else doubted
    if data.targets is None and cut == Cut():
        due &= is_lone
    removed = _sparing_classes(data, due & ~protected)
    left_out = [data.schema.column_names[leak.column] for leak in leaks]
    masks = doubted, removed, due & ~removed, doubted & is_far
    return Suspects(panel.model, verdict, ranking, suspicion, *masks, reasons, left_out)


def _either(wrong: Floats, far: Floats) -> Floats:
    return wrong + far - wrong * far


def _ranking(suspicion: Floats, verdict: Verdict) -> Indices:
    return np.lexsort((-verdict.surprise, -suspicion))


def _doubted(suspicion: Floats, ranking: Indices, cut: Cut) -> Mask:
    least = cut.min_suspicion if cut.min_suspicion is not None else LISTED if cut.top is None else 0.0
    doubted = suspicion >= least
    doubted[ranking[len(ranking) if cut.top is None else cut.top :]] = False
    return doubted


def _support(panel: Panel, verdict: Verdict, examined: Mask) -> _Support:
    nearest = panel.near.nearest(rows := np.flatnonzero(examined))
    grouped, agreed = np.zeros((2, len(examined)), bool)
    grouped[rows] = panel.near.are_grouped(rows, nearest)
    if verdict.agrees is not None:
        agreed[rows] = verdict.agrees(rows, nearest.rows).sum(axis=1) >= GROUP
        if panel.data.targets is None:  # a row can look like others, and yet break their relation
            grouped[rows] &= agreed[rows] | panel.near.continue_a_tail(rows)
    return _Support(rows, nearest.rows, grouped, agreed)


def _sparing_classes(data: Dataset, removed: Mask) -> Mask:
    labels = np.asarray(data.targets) if data.classes else np.zeros(len(removed), np.intp)
    return removed & (np.bincount(labels, ~removed) >= _FEWEST_OF_A_CLASS)[labels]
