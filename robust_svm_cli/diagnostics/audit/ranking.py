"""Each row's probability of being wrong, the list that follows from it, and the rows that may be removed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit import verdicts
from robust_svm_cli.diagnostics.audit.cells import Cells, judge_cells
from robust_svm_cli.diagnostics.audit.groups import are_grouped
from robust_svm_cli.diagnostics.audit.leaks import Leak, find_leaks, without
from robust_svm_cli.diagnostics.audit.levels import KEPT, LISTED, REMOVED, capped
from robust_svm_cli.diagnostics.audit.neighbours import NEAREST, nearest
from robust_svm_cli.diagnostics.audit.scores import Scores, held_out_scores
from robust_svm_cli.diagnostics.audit.table import Numeric, gaps, rare_categories
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.train import cores_for
from robust_svm_cli.settings import Settings

_FEWEST_OF_A_CLASS = 2  # that cleaning leaves
_SWAMPED = 1 / 3  # of a class; on public tables, survey answers reach this with no label wrong


class Cut(NamedTuple):
    """The user's own limits, which hold for the list and for cleaning alike."""

    top: int | None = None
    min_suspicion: float | None = None


@dataclass(frozen=True)
class Suspects:
    """Every array but `ranking` has one entry for each of the user's rows, in their order."""

    scores: Scores
    verdict: verdicts.Verdict
    cells: Cells
    leaks: list[Leak]
    wrong: Floats  # the verdict's probabilities, less what excuses a row
    nearest: dict[int, Indices]  # of the rows whose label is in question
    borne_out: Mask  # by those
    excuses: dict[int, tuple[str, str]]  # a column, and that the row's cell is missing or rare
    suspicion: Floats
    ranking: Indices  # positions, most suspect first; the doubted rows lead
    doubted: Mask
    removed: Mask  # by cleaning

    @property
    def for_a_cell(self) -> Mask:
        """A wrong cell makes the label look wrong too, so it is blamed first."""
        return self.cells.suspicion >= self.wrong.clip(
            LISTED / 10, KEPT if self.verdict.suggested is not None else LISTED
        )


def rank_suspects(
    data: Dataset, settings: Settings, progress: Progress, cut: Cut, chances: Floats | None = None
) -> Suspects:
    """`chances` are another model's held-out probabilities, in place of ours."""
    leaks = find_leaks(data) if chances is None else []
    with using_cores(cores_for(data, settings)):
        scores = held_out_scores(data := without(data, leaks), settings, progress, chances)
        progress.step("Judging each cell by the others")
        cells = judge_cells(data, scores.sample, table := Numeric(data, scores.sample))
        if data.targets is None:
            verdict = verdicts.of_rows(scores)
        elif data.classes:
            verdict = verdicts.of_labels(data, scores)
        else:
            verdict = verdicts.of_targets(data, scores, table, settings.kernel in ("auto", "linear"))
        # Where a column that copies the label differs from it, one of the two is wrong.
        wrong, excuses = _excused(
            np.max([verdict.wrong, *(KEPT * leak.differs for leak in leaks)], axis=0), data
        )
        near, borne_out = {}, np.zeros(len(wrong), bool)
        if data.targets is not None:
            rows = np.flatnonzero((wrong >= LISTED) | _doubted(wrong, np.argsort(-wrong), cut))
            near = dict(zip(rows.tolist(), others := nearest(scores.sample, rows), strict=True))
            agreeing = verdict.agrees(data.targets, rows, others)
            borne_out[rows] = agreeing.sum(axis=1) >= NEAREST - 1
            if not data.classes:
                # At a step both sides are plausible, and in a far group a prediction rests on few rows.
                at_a_step = rows[(agreeing & (wrong[others] < LISTED)).any(axis=1)]
                wrong[at_a_step] = capped(wrong[at_a_step])
                wrong = np.where(are_grouped(cells.groups, len(wrong)), wrong.clip(max=KEPT), wrong)
    wrong = np.where(borne_out, KEPT * wrong, wrong)
    # Slight oddities of cells are everywhere, and would blur the order of the labels.
    suspicion = np.maximum(wrong, cells.suspicion * np.minimum(1, cells.suspicion / LISTED) ** 2)
    ranking = np.lexsort(
        (verdict.margins if verdict.deviation is None else -np.abs(verdict.margins), -suspicion)
    )
    if settings.contamination is not None and cut == Cut():  # just the rows that the model flags
        ranking = ranking[np.argsort(wrong[ranking] == 0, kind="stable")]
        cut = Cut(int(np.count_nonzero(wrong)))
    doubted, due = _doubted(suspicion, ranking, cut), suspicion > REMOVED
    if cut != Cut():
        grouped = borne_out | are_grouped(cells.groups + verdict.groups, len(wrong))
        due = doubted & (due | ~grouped)
    elif data.classes:
        due &= ~_of_swamped_classes(np.asarray(data.targets), wrong) | (cells.suspicion > REMOVED)
    masks = doubted, _sparing_classes(data, due)
    return Suspects(
        scores, verdict, cells, leaks, wrong, near, borne_out, excuses, suspicion, ranking, *masks
    )


def _excused(wrong: Floats, data: Dataset) -> tuple[Floats, dict[int, tuple[str, str]]]:
    """Where rows with an empty or rare cell look wrong more often than others, the excess is that cell's."""
    shares, excuses = np.ones(len(wrong)), dict[int, tuple[str, str]]()
    for state, columns in (("missing", gaps(data)), ("rare", rare_categories(data))):
        for name, rows in columns.items() if data.targets is not None else ():
            usual = np.delete(wrong, rows).sum() / max(1, len(wrong) - len(rows))
            share = max(float(usual / (wrong[rows].mean() + 1e-12)), KEPT / 2)
            shares[rows] = np.minimum(shares[rows], share)
            excuses |= dict.fromkeys(rows.tolist() if share < REMOVED else [], (name, state))
    return wrong * shares, excuses


def _doubted(suspicion: Floats, ranking: Indices, cut: Cut) -> Mask:
    least = cut.min_suspicion if cut.min_suspicion is not None else LISTED if cut.top is None else 0.0
    doubted = suspicion >= least
    doubted[ranking[len(ranking) if cut.top is None else cut.top :]] = False
    return doubted


def _of_swamped_classes(labels: Indices, wrong: Floats) -> Mask:
    """Rare is not wrong: where much of a class is doubted, the columns may simply say little about it."""
    return (np.bincount(labels, wrong >= LISTED) >= _SWAMPED * np.bincount(labels))[labels]


def _sparing_classes(data: Dataset, removed: Mask) -> Mask:
    labels = np.asarray(data.targets) if data.classes else np.zeros(len(removed), np.intp)
    return removed & (np.bincount(labels, ~removed) >= _FEWEST_OF_A_CLASS)[labels]
