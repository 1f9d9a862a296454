"""The list of suspect rows, and its summary."""

from typing import Any

import numpy as np

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.ranking import Suspects
from robust_svm_cli.model.model import Model
from robust_svm_cli.report.content import Report, Table
from robust_svm_cli.report.rows import Columns, records, spelled, with_ids
from robust_svm_cli.report.wording import rows_of


def summary(doubted: int, rows: int) -> str:
    return f"doubted {rows_of(doubted, rows)}" if doubted else "no row looks wrong"


def listing(columns: Columns) -> Report:
    align = "".join(">" if title in ("row", "suspicion") else "<" for title in columns)
    rows = [list(map(_shown, row.values())) for row in records(columns)]
    return [Table(list(columns), rows, align)] if rows else []


def suspect_columns(data: Dataset, model: Model, suspects: Suspects, everything: bool) -> Columns:
    rows = suspects.ranking if everything else suspects.ranking[: suspects.doubted.sum()]
    given, suggested = (
        [None] * len(rows) if labels is None else spelled(model, labels[rows])
        for labels in (data.targets, suspects.suggested)
    )
    columns: Columns = {
        "row": data.row_numbers[rows],
        "label": given,
        "suggested": suggested,
        "suspicion": suspects.suspicion[rows],
        "dropped": suspects.dropped[rows],
        "reason": [suspects.reasons[row] for row in rows.tolist()],
    }
    ids = None if data.ids is None else [data.ids[row] for row in rows.tolist()]
    return {"row": columns["row"]} | with_ids(columns, ids, data.schema.id)


def _shown(value: Any) -> str:
    if isinstance(value, np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}" if 0.001 <= abs(value) < 1e9 else f"{value:.4g}"
    return "" if value is None else str(value)
