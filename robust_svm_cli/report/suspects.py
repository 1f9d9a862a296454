"""The list of suspect rows, and what is said about it."""

from typing import Any

import numpy as np

from robust_svm_cli.arrays import Indices, Mask, Numbers
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.cells import Cell
from robust_svm_cli.diagnostics.audit.findings import PLAIN, Finding
from robust_svm_cli.diagnostics.audit.levels import LISTED, REMOVED
from robust_svm_cli.diagnostics.audit.ranking import Suspects
from robust_svm_cli.diagnostics.audit.reasons import Reason, rounded, written
from robust_svm_cli.io.issues import counted, listed, quoted, some_of, the_column
from robust_svm_cli.io.text import Values
from robust_svm_cli.report.content import Report, TextTable
from robust_svm_cli.report.rows import Columns, records, with_ids
from robust_svm_cli.report.wording import rows_of

ROWS_IN_A_REPR = 20
_MOST_FINDINGS = 8
_OF_A_CELL = ("column", "value", "expected")


def wrong_labels(found: Suspects) -> int | None:
    """The expected number, if they were judged."""
    interval = found.verdict.interval
    return interval and int(np.clip(round(found.wrong.sum()), *interval))


def summary(data: Dataset, found: Suspects, findings: list[Finding]) -> list[str]:
    lines, doubted, size = [], int(found.doubted.sum()), len(found.doubted)
    if interval := found.verdict.interval:
        labels, (low, high) = counted(size, _noun(data)), interval
        lines.append(
            f"probably wrong: {wrong_labels(found):,} of {labels} (90% interval: {low:,} to {high:,})"
        )
        if low == 0 and wrong_labels(found) and found.wrong.max() <= REMOVED:
            lines[0] += "; there may be none, since errors and true exceptions look alike here"
    caused = [finding.message for finding in findings if finding.kind not in PLAIN]
    lines += caused[:_MOST_FINDINGS]
    if len(caused) > _MOST_FINDINGS:
        lines.append(f"--json has {counted(len(caused) - _MOST_FINDINGS, 'more finding')}")
    if not doubted:
        is_clear = not caused and (data.targets is None or wrong_labels(found) == 0)
        return [*lines, "no row looks wrong" if is_clear else "no single row stands out"]
    cells = int((found.doubted & found.for_a_cell).sum())
    features = f", {cells:,} for their cells" if cells else ""
    if data.targets is None:
        features = f", of which the model flags {np.count_nonzero(found.wrong[found.doubted]):,}"
    return [*lines, f"doubted {rows_of(doubted, size)}{features}{_by_class(data, found.doubted)}"]


def cleaning(data: Dataset, found: Suspects, path: str) -> str:
    removed, rows = int(found.removed.sum()), len(found.removed)
    parts = [f"removed {counted(removed, 'row')}{_by_class(data, found.removed)}"] if removed else []
    parts.append(f"{path} has {'the other' if removed else 'all'} {counted(rows - removed, 'row')}")
    if kept := int((found.doubted & ~found.removed).sum()):
        parts.append(
            f"kept {counted(kept, 'doubted row')} that may be right, or would take a group or a class along"
        )
    return "; ".join(parts)


def left_out(data: Dataset, found: Suspects) -> list[str]:
    return [data.schema.column_names[leak.column] for leak in found.leaks]


def warnings(data: Dataset, found: Suspects) -> list[str]:
    noun = _noun(data)
    texts = [
        f"The {the_column(name)} copies the {noun}, and would confirm wrong ones too, so it is left out."
        for name in left_out(data, found)
    ]
    if data.targets is not None and found.verdict.interval is None:
        left = "wrong cells" if data.classes else "wrong cells and wild targets"
        texts.append(f"Cannot judge the {noun}s: the columns do not predict them. Only {left} can be found.")
    elif names := [data.classes[code] for code in found.verdict.unjudged]:
        texts.append(
            f"Cannot judge the rows labelled {listed(names)}: too few, or the columns do not predict them."
        )
    return texts


def class_counts(data: Dataset, found: Suspects) -> dict[str, dict[str, Any]]:
    masks = {"rows": np.ones_like(found.doubted), "doubted": found.doubted, "removed": found.removed}
    counts = {title: _counts(data, rows) for title, rows in masks.items()}
    return {
        name: {title: each[code] for title, each in counts.items()}
        | {"judged": code not in found.verdict.unjudged}
        for code, name in enumerate(data.classes)
    }


def cell_records(data: Dataset, found: Suspects) -> list[dict[str, Any]]:
    """Each cell that would list its row by itself, most suspect first."""
    cells = [cell for own in found.cells.by_row.values() for cell in own if cell.suspicion >= LISTED]
    return [
        {"row": int(data.row_numbers[cell.row])}
        | _cell_record(data, cell)
        | {"suspicion": min(cell.suspicion, float(found.cells.suspicion[cell.row]))}
        for cell in sorted(cells, key=lambda cell: -min(cell.suspicion, found.cells.suspicion[cell.row]))
    ]


def _cell_record(data: Dataset, cell: Cell | None) -> dict[str, Any]:
    """Numbers, but dates and amounts with a unit are text."""
    if cell is None:
        return dict.fromkeys(_OF_A_CELL)
    numbers = cell.value, rounded(cell.expected, cell.deviation)
    shown = (
        number if (text := written(data, cell.feature, number)) == f"{number:.10g}" else text
        for number in numbers
    )
    return dict(zip(_OF_A_CELL, (data.schema.source_name(cell.feature), *shown), strict=True))


def suspect_columns(data: Dataset, found: Suspects, reasons: dict[int, Reason], everything: bool) -> Columns:
    rows = found.ranking if everything else found.ranking[: found.doubted.sum()]
    own = [reasons.get(row, Reason("", "")) for row in rows.tolist()]
    cells = [_cell_record(data, reason.cell) for reason in own]
    columns: Columns = {
        "row": data.row_numbers[rows],
        "label": _spelled(data, data.targets, rows),
        "suggested": _spelled(data, found.verdict.suggested, rows),
        "suspicion": found.suspicion[rows],
        "kind": [reason.kind for reason in own],
        **{title: [cell[title] for cell in cells] for title in _OF_A_CELL},
        "reason": [reason.text for reason in own],
    }
    ids = None if data.ids is None else [data.ids[row] for row in rows.tolist()]
    title = None if data.schema.id in ("check", "corrected") else data.schema.id
    return {"row": columns["row"]} | with_ids(columns, ids, title)


def listing(columns: Columns, most: int | None = None) -> Report:
    """The reason repeats what is left out."""
    columns = {title: values for title, values in columns.items() if title not in ("kind", *_OF_A_CELL)}
    align = "".join(">" if title in ("row", "suspicion") else "<" for title in columns)
    shown = records({title: values[:most] for title, values in columns.items()})
    rows, more = [list(map(_shown, row.values())) for row in shown], len(columns["row"]) - len(shown)
    return [TextTable(list(columns), rows, align), *[f"and {more:,} more"] * (more > 0)] if rows else []


def _noun(data: Dataset) -> str:
    return "label" if data.classes else "target"


def _counts(data: Dataset, rows: Mask) -> list[int]:
    return (
        np.bincount(np.asarray(data.targets)[rows], minlength=len(data.classes)).tolist()
        if data.classes
        else []
    )


def _by_class(data: Dataset, rows: Mask) -> str:
    counts = zip(_counts(data, rows), _counts(data, np.ones_like(rows)), data.classes, strict=True)
    ordered = sorted(counts, key=lambda each: -each[0])
    parts = [f"{count:,} of {size:,} {quoted(name)}" for count, size, name in ordered]
    return f": {some_of(parts)}" if parts else ""


def _spelled(data: Dataset, labels: Numbers | None, rows: Indices) -> Values:
    """Classes have the types that Python passed."""
    if labels is None:
        return [None] * len(rows)
    names = np.array(data.classes, object) if data.labels is None else data.labels
    return names[labels[rows]] if data.classes else labels[rows]


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if 0.001 <= abs(value) < 1e9 else f"{value:.4g}"
    return "" if value is None else str(value)
