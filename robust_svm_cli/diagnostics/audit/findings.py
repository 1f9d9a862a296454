"""What is wrong with the table, each thing once: the suspects by cause, and faults of no single row."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Indices
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit import spellings
from robust_svm_cli.diagnostics.audit.groups import Group
from robust_svm_cli.diagnostics.audit.levels import REMOVED
from robust_svm_cli.diagnostics.audit.ranking import Suspects
from robust_svm_cli.diagnostics.audit.reasons import Reason, written
from robust_svm_cli.diagnostics.audit.table import gaps
from robust_svm_cli.io.issues import counted, listed, quoted, some_of
from robust_svm_cli.io.table import as_strings, count_words
from robust_svm_cli.search.splitters import recur_by_chance

# The findings that say no more than the list does.
PLAIN = ("label", "target", "cell", "row")
_LEAST_ID = 100
_MANY = 10  # suspects, from which one column can be said to explain them


class Finding(NamedTuple):
    kind: str
    message: str
    column: str | None
    rows: Indices  # positions
    lists: bool = True  # whether it is why those rows are suspects


def findings(data: Dataset, found: Suspects, reasons: dict[int, Reason]) -> list[Finding]:
    """Those with a known cause first. Every suspect is in one of them."""
    caused = [*_groups(data, found), *_labels(data, found)]
    explained = {row for finding in caused for row in finding.rows.tolist()}
    others = {row: reason for row, reason in reasons.items() if row not in explained}
    everything = [
        *caused,
        *(
            each._replace(lists=False)
            for each in (*_spellings(data), *_rows(data, found), *_column(data, reasons))
        ),
        *_others(data, found, others),
    ]
    return sorted(everything, key=lambda finding: (finding.kind in PLAIN, -len(finding.rows)))


def _groups(data: Dataset, found: Suspects) -> Iterator[Finding]:
    waiting = sorted(found.cells.groups + found.verdict.groups, key=lambda group: -len(group.rows))
    while waiting:
        alike = [
            each for each in waiting if 2 * np.isin(waiting[0].rows, each.rows).sum() > len(waiting[0].rows)
        ]
        waiting = [each for each in waiting if not any(each is other for other in alike)]
        if len(alike) == 1:
            yield _group(data, alike[0])
        else:
            rows = np.unique(np.concatenate([each.rows for each in alike]))
            names = [_name(data, e) for e in alike]
            yield Finding(
                "group", f"{counted(len(rows), 'row')} lie apart in {listed(names)}", names[0], rows
            )


def _name(data: Dataset, group: Group) -> str:
    return data.schema.source_name(group.feature) if group.feature >= 0 else data.schema.label or "the target"


def _group(data: Dataset, group: Group) -> Finding:
    name, (low, high) = _name(data, group), (written(data, group.feature, end) for end in group[2:4])
    cells = f"{counted(len(group.rows), 'cell')} of {quoted(name)}"
    if low == high:
        message = f"{cells} are {low}, far from the other values; if that means unknown, use --missing"
        return Finding("heap", message, name, group.rows)
    if not group.ratio:
        return Finding("group", f"{cells}, from {low} to {high}, lie apart from the others", name, group.rows)
    size = f"{group.ratio:.3g} times" if group.ratio > 1 else f"1/{1 / group.ratio:.3g} of"
    return Finding(
        "unit", f"{cells} are about {size} what is expected, as in a second unit", name, group.rows
    )


def _labels(data: Dataset, found: Suspects) -> Iterator[Finding]:
    for slip, right in found.verdict.misspelt.items():
        rows, meant = np.flatnonzero(data.targets == slip), quoted(data.classes[right])
        message = (
            f"the label {quoted(data.classes[slip])} ({counted(len(rows), 'row')}) may be {meant} misspelt"
        )
        yield Finding("spelling", message, data.schema.label, rows)
    if (voted := found.verdict.voted[found.doubted[found.verdict.voted]]).size:
        message = f"the same features have another label elsewhere for {counted(len(voted), 'row')}"
        yield Finding("conflict", message, data.schema.label, voted)


def _spellings(data: Dataset) -> Iterator[Finding]:
    for name, parts in data.categories.items():
        counts, by_value = count_words(parts), defaultdict(list)
        for text, value in (spellings.longer_forms(counts) | spellings.slips(counts)).items():
            by_value[value].append(text)
        if by_value:
            sets = sorted(by_value.items(), key=lambda each: -counts[each[0]])
            examples = [" = ".join(map(quoted, [value, *texts[:3]])) for value, texts in sets]
            others = {text for texts in by_value.values() for text in texts}
            rows = np.flatnonzero([text in others for text in as_strings(parts)])
            yield Finding(
                "spelling",
                f"{quoted(name)} may spell one value in several ways: {some_of(examples, 4)}",
                name,
                rows,
            )


def _rows(data: Dataset, found: Suspects) -> Iterator[Finding]:
    sample, everyone = found.scores.sample, np.arange(len(found.suspicion))
    repeats = np.setdiff1d(everyone, np.unique(sample.origin, return_index=True)[1])
    if 0 < len(repeats) <= len(sample) and not recur_by_chance(sample):
        yield Finding(
            "duplicates",
            f"found {counted(len(repeats), 'row')} equal to an earlier one in every column used",
            None,
            repeats,
        )
    empties = Counter(row for rows in gaps(data).values() for row in rows.tolist())
    if blank := sorted(row for row, count in empties.items() if count == len(data.schema.column_names)):
        numbers = some_of(list(map(str, data.row_numbers[blank])))
        yield Finding(
            "empty",
            f"every feature is missing in {counted(len(blank), 'row')}: {numbers}",
            None,
            np.array(blank),
        )


def _column(data: Dataset, reasons: dict[int, Reason]) -> Iterator[Finding]:
    """An id is a whole number, and a column of them that is taken for amounts fills the list."""
    cells = [cell for *_, cell in reasons.values() if cell and cell.value >= _LEAST_ID and not cell.value % 1]
    for feature, count in Counter(cell.feature for cell in cells).most_common(1):
        rows, name = [cell.row for cell in cells if cell.feature == feature], data.schema.source_name(feature)
        if count >= _MANY and count > REMOVED * len(reasons):
            message = f"{quoted(name)} explains {count:,} of the {len(reasons):,} suspects"
            yield Finding(
                "column", f"{message}; if it is an id or a code, use --ignore", name, np.array(rows)
            )


def _others(data: Dataset, found: Suspects, reasons: dict[int, Reason]) -> Iterator[Finding]:
    causes: defaultdict[tuple[str, str | None, str], list[int]] = defaultdict(list)
    for row, (kind, _, cell) in reasons.items():
        if kind == "label":
            given, better = (
                quoted(data.classes[np.asarray(each)[row]])
                for each in (data.targets, found.verdict.suggested)
            )
            causes[kind, data.schema.label, f"labelled {given}, where the features suggest {better}"].append(
                row
            )
        elif kind == "cell" and cell:
            name = data.schema.source_name(cell.feature)
            causes[kind, name, f"with an unexpected value of {quoted(name)}"].append(row)
        else:
            text = "with an unexpected target" if kind == "target" else "far from all others"
            causes[kind, data.schema.label if kind == "target" else None, text].append(row)
    for (kind, column, text), rows in causes.items():
        yield Finding(kind, f"{counted(len(rows), 'row')} {text}", column, np.array(rows))
