"""The list of suspect rows, and what is said about it."""

from typing import Any

import numpy as np

from robust_svm_cli.arrays import Indices, Mask, Numbers
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.ranking import Suspects
from robust_svm_cli.io.issues import counted, listed, quoted, some_of, the_column
from robust_svm_cli.io.text import Values
from robust_svm_cli.report.content import Report, Table
from robust_svm_cli.report.rows import Columns, records, with_ids
from robust_svm_cli.report.wording import rows_of

ROWS_IN_A_REPR = 20


def summary(data: Dataset, found: Suspects) -> list[str]:
    lines, doubted, far = [], int(found.doubted.sum()), int(found.far.sum())
    if wrong := found.verdict.wrong_rows:
        labels, (low, high) = counted(found.model.rows, _noun(data)), wrong.interval
        lines.append(f"probably wrong: {wrong.expected:,} of {labels} (90% interval: {low:,} to {high:,})")
    if not doubted:
        return [*lines, "no row looks wrong" if wrong or data.targets is None else "no row stands out"]
    features = f", {far:,} for far features" if far and data.targets is not None else ""
    return [*lines, f"doubted {rows_of(doubted, found.model.rows)}{features}{_by_class(data, found.doubted)}"]


def cleaning(data: Dataset, found: Suspects, path: str) -> str:
    removed, spared, rows = int(found.removed.sum()), int(found.spared.sum()), found.model.rows
    parts = [f"removed {counted(removed, 'row')}{_by_class(data, found.removed)}"] if removed else []
    parts.append(f"{path} has {'the other' if removed else 'all'} {counted(rows - removed, 'row')}")
    if spared:
        parts.append(f"kept {counted(spared, 'doubted row')}, so as not to lose a group or a class")
    if likely := int((found.doubted & ~found.removed & ~found.spared).sum()):
        parts.append(f"kept {counted(likely, 'doubted row')} as more likely right than wrong")
    return "; ".join(parts)


def warnings(data: Dataset, found: Suspects) -> list[str]:
    noun = _noun(data)
    texts = [
        f"The {the_column(name)} copies the {noun}, and would confirm wrong ones too, so it is left out."
        for name in found.leaks
    ]
    if data.targets is not None and found.verdict.interval is None:
        left = "far rows" if data.classes else "far rows and wild targets"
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


def suspect_columns(data: Dataset, found: Suspects, everything: bool) -> Columns:
    rows = found.ranking if everything else found.ranking[: found.doubted.sum()]
    columns: Columns = {
        "row": data.row_numbers[rows],
        "label": _spelled(data, data.targets, rows),
        "suggested": _spelled(data, found.verdict.suggested, rows),
        "suspicion": found.suspicion[rows],
        "dropped": np.isin(rows, found.model.dropped),
        "reason": [found.reasons.get(row, "") for row in rows.tolist()],
    }
    ids = None if data.ids is None else [data.ids[row] for row in rows.tolist()]
    title = None if data.schema.id == "corrected" else data.schema.id
    return {"row": columns["row"]} | with_ids(columns, ids, title)


def listing(columns: Columns, most: int | None = None) -> Report:
    align = "".join(">" if title in ("row", "suspicion") else "<" for title in columns)
    shown = records({title: values[:most] for title, values in columns.items()})
    rows, more = [list(map(_shown, row.values())) for row in shown], len(columns["row"]) - len(shown)
    return [Table(list(columns), rows, align), *[f"and {more:,} more"] * (more > 0)] if rows else []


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
    if isinstance(value, np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}" if 0.001 <= abs(value) < 1e9 else f"{value:.4g}"
    return "" if value is None else str(value)
