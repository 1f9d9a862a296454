"""The output of `explain`: the ranking of the columns, and each row's reasons."""

from itertools import takewhile
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Indices, Matrix, is_sparse
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.encoders.words import Words
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.diagnostics.explain.importance import Importance
from robust_svm_cli.diagnostics.explain.reasons import Reasons
from robust_svm_cli.io.issues import counted, the_column
from robust_svm_cli.model.model import Model
from robust_svm_cli.report.content import Report, TextTable
from robust_svm_cli.report.rows import Columns, spelled
from robust_svm_cli.report.wording import number, percent

SHOWN_COLUMNS = 20
_LONGEST_BAR = 30


def moved_thing(model: Model) -> str:
    """What an effect is measured in."""
    if model.settings.kind.target != "number":
        return "the score"
    return "the prediction" if model.schema.label is None else f"the predicted {model.schema.label}"


def effect_meaning(model: Model) -> str:
    sign = (
        "raises the prediction" if model.settings.kind.target == "number" else "favours the row's prediction"
    )
    return f"an effect is measured from the average training row, and a positive one {sign}"


def reasons_table(reasons: list[dict[str, Any]]) -> TextTable:
    """For reading on a terminal: a line for each reason."""
    own = list(takewhile("column_1".__ne__, reasons[0]))
    lines = [
        [
            *(_shown(row[title]) * (rank == 1) for title in own),
            *map(_shown, (row[f"column_{rank}"], row[f"value_{rank}"], row[f"effect_{rank}"])),
        ]
        for row in reasons
        for rank in range(1, (len(row) - len(own)) // 3 + 1)
        if rank == 1 or row[f"column_{rank}"] is not None
    ]
    return TextTable([*own, "column", "value", "effect"], lines, "<" * len(own) + "<<>")


def _shown(cell: Any) -> str:
    return "" if cell is None or cell != cell else f"{cell:.6g}" if isinstance(cell, float) else str(cell)


def importance_report(model: Model, columns: list[Importance], rows: int | None, top: int | None) -> Report:
    shown, rest = columns[: top or SHOWN_COLUMNS], columns[top or SHOWN_COLUMNS :]
    longest = _LONGEST_BAR / (columns[0].share or 1.0)
    lines = [
        [each.column, number(each.importance), percent(each.share), "#" * round(longest * each.share)]
        for each in shown
    ]
    if rest:
        lines.append([f"({len(rest):,} more)", "", percent(sum(each.share for each in rest)), ""])
    over = f", over {counted(rows, 'row')}" if rows else ""
    report: Report = [
        TextTable(["column", "importance", "share", ""], lines, "<>><"),
        "",
        f"Importance is how far a column typically moves {moved_thing(model)}{over}. "
        "It shows what the model relies on, not what causes the outcome.",
    ]
    if (
        not (rows or model.settings.scale)
        and model.expansion.vectors is None
        and model.feature_spreads is None
    ):
        report.append(
            "This model holds no spreads of its columns, so these are for a step of 1. Give DATA too."
        )
    return report


def reason_columns(model: Model, data: Dataset, reasons: Reasons) -> Columns:
    predictions, rivals, columns, effects, leaders, _ = reasons
    names = [*model.schema.column_names, None]
    values = np.column_stack(
        [_cells(model.schema, data.features, *own) for own in zip(columns.T, leaders.T, strict=True)]
    )
    if model.settings.kind.target == "none" and data.strange is not None:
        # One such cell makes an outlier, whatever the others hold.
        strange = np.flatnonzero(data.strange)
        places = {the_column(name): at for at, name in enumerate(model.schema.column_names)}
        predictions[strange], columns[strange], values[strange], effects[strange] = -1, -1, None, np.nan
        for row in strange:
            subject, _has, values[row, 0] = data.strange[row].rpartition(" has ")
            columns[row, 0] = places[subject]
    table: Columns = {"prediction": spelled(model, predictions)}
    if len(model.classes) > 2:
        table["runner_up"] = spelled(model, rivals)
    for rank in range(columns.shape[1]):
        table[f"column_{rank + 1}"] = [names[column] for column in columns[:, rank].tolist()]
        table[f"value_{rank + 1}"] = values[:, rank]
        # The solver's tolerance leaves no more digits.
        table[f"effect_{rank + 1}"] = np.array(
            [float(f"{each:.4g}") + 0.0 for each in effects[:, rank].tolist()]
        )
    return table


def _cells(schema: Schema, features: Matrix, columns: Indices, leaders: Indices) -> np.ndarray:
    """Each row's value in its own column, as the user would write it; of a text, the deciding word."""
    cells, named = np.full(len(columns), None, object), np.flatnonzero(columns >= 0)
    if is_sparse(features) and not schema.columns and named.size:  # numbers, in perhaps a million columns
        cells[named] = [f"{value:.10g}" for value in features[named, columns[named]]]
        return cells
    for column in np.unique(columns[named]):
        rows = np.flatnonzero(columns == column)
        if schema.columns and isinstance(text := schema.columns[column], Words):
            words = np.array(text.words, object)[leaders[rows] - np.argmax(schema.sources == column)]
            cells[rows] = (
                np.where(features[rows, leaders[rows]] != 0, "has ", "lacks ").astype(object) + words
            )
        else:
            cells[rows] = schema.describe(features[rows], column)
    return cells
