"""The list of suspect rows: a table on a terminal, otherwise CSV."""

import sys
from typing import Any

import numpy as np

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.columns import Columns, records, spelled, with_ids
from robust_svm_cli.cli.options import Output
from robust_svm_cli.cli.paths import is_standard_output
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.ranking import Suspects
from robust_svm_cli.io.output import atomic_output
from robust_svm_cli.io.text import write_csv
from robust_svm_cli.model.model import Model
from robust_svm_cli.report.wording import rows_of


def suspects_summary(suspects: Suspects, model: Model, clean: str | None) -> str:
    count = int(suspects.doubted.sum())
    found = f"doubted {rows_of(count, model.rows)}" if count else "no row looks wrong"
    cleaned = "" if clean is None else f"; {clean} has the other {model.rows - count:,}"
    return found + cleaned


def write_suspects(
    data: Dataset, model: Model, suspects: Suspects, everything: bool, path: str | None, output: Output
) -> None:
    columns = _columns(data, model, suspects, everything)
    if output.as_json and is_standard_output(path):
        path = None
    if path is not None or not (output.as_json or terminal.is_terminal(sys.stdout)):
        with atomic_output(path or "-", text=True) as file:
            write_csv(file, list(columns.values()), list(columns))
    elif not output.as_json and len(columns["row"]):
        align = "".join(">" if title in ("row", "suspicion") else "<" for title in columns)
        terminal.table(list(columns), [list(map(_shown, row.values())) for row in records(columns)], align)
    if output.as_json:
        content = {name: getattr(model, name) for name in ("rows", "nu", "mu", "C", "gamma")}
        found = {"doubted": suspects.doubted.sum(), "suspects": records(columns)}
        terminal.json_object({"task": model.settings.task, **content, **found})


def _columns(data: Dataset, model: Model, suspects: Suspects, everything: bool) -> Columns:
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
