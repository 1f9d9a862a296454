"""What is to be said against each row's label or target, or without one against the row as a whole."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Numbers
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit import expectations
from robust_svm_cli.diagnostics.audit.groups import Group
from robust_svm_cli.diagnostics.audit.labels import judge_labels
from robust_svm_cli.diagnostics.audit.levels import LISTED, REMOVED
from robust_svm_cli.diagnostics.audit.neighbours import outvoted
from robust_svm_cli.diagnostics.audit.scores import Scores
from robust_svm_cli.diagnostics.audit.spellings import slips
from robust_svm_cli.diagnostics.audit.table import Numeric
from robust_svm_cli.diagnostics.audit.targets import judge_targets
from robust_svm_cli.diagnostics.audit.trimmed_line import trimmed_line
from robust_svm_cli.diagnostics.audit.values import Column, compressed


@dataclass(frozen=True)
class Verdict:
    wrong: Floats
    margins: Floats  # or residuals, or one-class scores
    interval: tuple[int, int] | None = (
        None  # 90%, of the number of wrong labels; None if they were not judged
    )
    suggested: Numbers | None = None
    deviation: Floats | None = None  # of a right target
    unjudged: list[int] = field(default_factory=list)  # classes
    misspelt: dict[int, int] = field(default_factory=dict)  # from a class to the one that was meant
    voted: Indices = field(default_factory=lambda: np.zeros(0, np.intp))  # rows of items with several labels
    groups: list[Group] = field(default_factory=list)

    def agrees(self, targets: Numbers, rows: Indices, others: Indices) -> Mask:
        """Whether each of a row's `others` has a label like its own."""
        reach = 0 if self.deviation is None else np.abs(self.margins[rows, None]) / 2
        return np.abs(targets[others] - targets[rows, None]) <= reach


def of_labels(data: Dataset, scores: Scores) -> Verdict:
    labels, rows = np.asarray(data.targets), np.arange(len(data.row_numbers))
    weights = np.ones(len(labels)) if data.weights is None else data.weights
    wrong, interval, chances, judged = judge_labels(
        labels, np.vstack([scores.values, _votes_of_groups(data)]), weights, scores.independence
    )
    # Disagreement shows that one label is wrong only if there is one right label, so it removes nothing.
    voted, rivals = outvoted(scores.sample, labels, chances)
    wrong[voted] = np.maximum(np.minimum(wrong[voted], rivals), REMOVED * rivals)
    others = chances - (labels[:, None] == np.arange(len(data.classes)))
    suggested = np.where(wrong >= LISTED, others.argmax(axis=1), chances.argmax(axis=1))
    names = slips(Counter(dict(zip(data.classes, np.bincount(labels).tolist(), strict=True))))
    misspelt = {data.classes.index(slip): data.classes.index(right) for slip, right in names.items()}
    for slip, right in list(misspelt.items()):
        # A class of its own would have rows of its own kind.
        if judged[slip] and chances[labels == slip].mean(axis=0).argmax() != right:
            del misspelt[slip]
        else:
            wrong[labels == slip], suggested[labels == slip] = REMOVED, right
    unjudged = [code for code in np.flatnonzero(~judged).tolist() if code not in misspelt]
    margins = scores.values[0, rows, labels] - np.sort(scores.values[0])[:, -2:].mean(axis=1)
    return Verdict(
        wrong, margins, interval if judged.any() else None, suggested, None, unjudged, misspelt, voted
    )


def _votes_of_groups(data: Dataset) -> Floats:
    """A group is held out whole, so the labels of a row's mates are one more opinion, if they ever differ."""
    given = np.eye(len(data.classes), dtype=np.float32)[np.asarray(data.targets)]
    if data.groups is not None:
        votes = np.column_stack([np.bincount(data.groups, each) for each in given.T])
        if np.count_nonzero(votes) > np.count_nonzero(votes.any(axis=1)):
            return np.log(votes[data.groups] - given + given.mean(axis=0))[None]
    return np.empty((0, *given.shape))


def of_targets(data: Dataset, scores: Scores, table: Numeric, may_be_linear: bool) -> Verdict:
    sample, targets = scores.sample, np.asarray(data.targets, float)
    column = Column(targets, sample.target_center, sample.target_spread)
    scaled, lines, strengths = column.scaled(targets).clip(-1e6, 1e6), [], []
    for panel in table.panels():  # the slices are copied, so that each panel's matrices can be freed
        both = np.column_stack([panel.scaled, scaled])
        lines.append(expectations.by_lines(both, np.append(panel.is_number, True)).expected[:, -1].copy())
        sources = np.append(data.schema.sources[panel.features], -1)
        strengths.append(expectations.relations(both, sources)[-1, :-1].copy())
    # A bounded kernel falls short of the largest targets, which a line reaches.
    line = column.restored(compressed(np.mean(lines, axis=0)))
    lowest = 0 if targets.min() >= 0 else -np.inf  # no amount is negative
    opinions = [each.clip(lowest) for each in (scores.values[0, :, 0], line)]
    wrong, interval, expected, deviation, groups = judge_targets(
        column, opinions, expectations.related(table.scaled, np.concatenate(strengths))[0], sample.copies
    )
    if may_be_linear and (trimmed := trimmed_line(np.nan_to_num(table.scaled), targets)):
        expected = np.where(trimmed.doubt > wrong, trimmed.predicted, expected)
        wrong = np.maximum(wrong, trimmed.doubt)
    return Verdict(wrong, targets - expected, interval, expected, deviation, groups=groups)


def of_rows(scores: Scores) -> Verdict:
    """Listed just where the model flags it. Nothing calibrates this, so it removes no row."""
    values = scores.values[0, :, 0]
    return Verdict(np.where(values < 0, LISTED * (1 - values.clip(min=-1)), 0.0), values)
