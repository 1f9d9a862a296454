"""The evidence against a row, in the user's own columns, labels and row numbers."""

from typing import NamedTuple

import numpy as np

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.encoders.number import Number
from robust_svm_cli.diagnostics.audit.cells import Cell
from robust_svm_cli.diagnostics.audit.levels import LISTED
from robust_svm_cli.diagnostics.audit.ranking import Suspects
from robust_svm_cli.io.issues import short, some_of

WRONG_LABEL = "label looks wrong"
WRONG_TARGET = "target looks wrong"
WRONG_CELL = "cell looks wrong"
FAR_FEATURES = "features are far from all others"
GROUPED = "but similar rows bear it out"

_SHOWN = 3  # cells, or rows


class Reason(NamedTuple):
    kind: str  # label, target, cell or row
    text: str
    cell: Cell | None = None


def reasons(data: Dataset, found: Suspects) -> dict[int, Reason]:
    """Of the doubted rows."""
    for_a_cell, rows = found.for_a_cell, np.flatnonzero(found.doubted).tolist()
    return {
        row: (_of_cells if for_a_cell[row] or data.targets is None else _of_label)(data, found, row)
        for row in rows
    }


def _of_cells(data: Dataset, found: Suspects, row: int) -> Reason:
    cells = found.cells.by_row.get(row, [])
    cells = [cell for cell in cells if cell.suspicion > cells[0].suspicion / 2]
    texts = [
        f"{name_of(data, cell.feature)} is {written(data, cell.feature, cell.value)}, "
        f"expected {written(data, cell.feature, rounded(cell.expected, cell.deviation))}"
        for cell in cells
    ]
    if not cells or found.cells.suspicion[row] < min(LISTED, found.suspicion[row]):
        columns = some_of([name_of(data, cell.feature) for cell in cells], _SHOWN)
        return Reason(
            "row", f"{FAR_FEATURES}: their combination is unusual{columns and f', most in {columns}'}"
        )
    if len(cells) >= _SHOWN:
        return Reason("row", f"{FAR_FEATURES}: {'; '.join(texts[:_SHOWN])}", cells[0])
    # A heap or a unit is no better for recurring.
    plain = (group for group in found.cells.groups if not group.ratio and group.low < group.high)
    ending = f"; {GROUPED}" * any(row in group.rows for group in plain)
    joiner = "; and " if cells[-1].is_wild else "; or "  # a wild cell is wrong whatever the others hold
    return Reason("cell", f"{WRONG_CELL}: {joiner.join(texts)}{ending}", cells[0])


def _of_label(data: Dataset, found: Suspects, row: int) -> Reason:
    verdict, schema, sample = found.verdict, data.schema, found.scores.sample
    suggested, labels = np.asarray(verdict.suggested)[row], np.asarray(data.targets)
    if verdict.deviation is not None:
        noise = verdict.deviation[row]
        parts = [
            f"{WRONG_TARGET}: expected {rounded(suggested, noise):.10g} +/- {rounded(noise, noise):.10g}"
        ]
    elif labels[row] in verdict.misspelt:
        return Reason("label", f"{WRONG_LABEL}: it may be a misspelling of {short(data.classes[suggested])}")
    elif row not in found.excuses and (copies := [leak.column for leak in found.leaks if leak.differs[row]]):
        name, (cell,) = schema.column_names[copies[0]], schema.describe(data.features[[row]], copies[0])
        return Reason(
            "label", f"{WRONG_LABEL}: {short(name)}, which elsewhere copies the label, is {short(cell)}"
        )
    else:
        parts = [f"{WRONG_LABEL}: the features suggest {short(data.classes[suggested])}"]
    if (near := found.nearest.get(row)) is not None:
        equal = near[sample.row_hash[sample.origin[near]] == sample.row_hash[sample.origin[row]]]
        shown = (equal if equal.size else near)[:_SHOWN]
        texts = [short(data.classes[each]) if data.classes else f"{each:.6g}" for each in labels[shown]]
        rows = ", ".join(
            f"{number} ({text})" for number, text in zip(data.row_numbers[shown], texts, strict=True)
        )
        parts.append(f"the same features are in row {rows}" if equal.size else f"the nearest rows are {rows}")
    if row in found.excuses:
        parts.append(f"but {short(found.excuses[row][0])} is {found.excuses[row][1]}")
    return Reason(
        "label" if data.classes else "target", "; ".join(parts + [GROUPED] * int(found.borne_out[row]))
    )


def name_of(data: Dataset, feature: int) -> str:
    return short(data.schema.source_name(feature))


def written(data: Dataset, feature: int, value: float) -> str:
    """With its unit, or as a date."""
    columns = data.schema.columns
    encoder = columns[data.schema.sources[feature]] if columns and feature >= 0 else Number("")
    return (encoder if len(encoder.unscaled) == 1 or encoder.unscaled[-1] else Number("")).describe(
        {0: value}
    )


def rounded(value: float, deviation: float) -> float:
    """To the second digit of its deviation."""
    return round(float(value), 1 - int(np.floor(np.log10(deviation)))) + 0.0
