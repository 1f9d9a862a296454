"""What `inspect` adds to the report on a model: dropped rows, pairs of classes and linear weights."""

from typing import Any

import numpy as np

from robust_svm_cli.cli import terminal
from robust_svm_cli.io.issues import some_of
from robust_svm_cli.model.model import Model
from robust_svm_cli.report.model import model_json, pair_labels
from robust_svm_cli.report.wording import number

_SHOWN = 20
# More machines than this do not fit side by side.
_MOST_WEIGHT_COLUMNS = 6


def details_json(model: Model) -> dict[str, Any]:
    content = model_json(model) | {"columns": [column.name for column in model.schema.columns]}
    if model.settings.kernel == "linear":
        names = model.schema.feature_names
        for machine, weights, intercept in zip(
            content.get("pairs", [content]), *model.linear_terms(), strict=True
        ):
            machine |= {"weights": dict(zip(names, weights.tolist(), strict=True)), "intercept": intercept}
    return content


def show_details(model: Model, everything: bool) -> None:
    most = max(model.rows, model.schema.width, len(model.machines)) if everything else _SHOWN
    if len(model.dropped):
        terminal.paragraph()
        terminal.paragraph("Dropped rows: " + some_of(list(map(str, model.dropped_numbers.tolist())), most))
    if len(model.machines) > 1:
        _show_pairs(model, most)
    if model.settings.kernel == "linear":
        _show_weights(model, most, len(model.machines) if everything else _MOST_WEIGHT_COLUMNS)


def _show_pairs(model: Model, most: int) -> None:
    rows = [
        [f"{second} against {first}", *map(number, (machine.nu, machine.mu, machine.objective))]
        for (first, second), machine in zip(pair_labels(model), model.machines, strict=True)
    ]
    terminal.paragraph()
    terminal.table(["pair", "nu", "mu", "objective"], rows[:most], "<>>>")
    _mention_rest(len(rows) - most, "pairs")


def _show_weights(model: Model, most: int, most_columns: int) -> None:
    assert model.expansion.weights is not None
    weights, intercepts = (terms[:most_columns] for terms in model.linear_terms())
    # On the scaled features weights can be compared, whatever the columns' units.
    order = np.argsort(-np.abs(model.expansion.weights).max(axis=1), kind="stable")
    names = model.schema.feature_names
    rows = [[names[at], *(f"{weight + 0.0:.6g}" for weight in weights[:, at])] for at in order[:most]]
    rows.append(["(intercept)", *(f"{intercept + 0.0:.6g}" for intercept in intercepts)])
    titles = ["weight"]
    if len(model.machines) > 1:
        titles = [f"{second} against {first}" for first, second in pair_labels(model)[:most_columns]]
        meaning = "a positive sum favours the class named first"
    elif model.settings.task != "regress":
        meaning = f"a positive sum means {model.classes[1] if model.classes else 'inlier'}"
    else:
        meaning = "the sum is the prediction"
    terminal.paragraph()
    terminal.paragraph(f"Weights in your columns' own units, most influential first; {meaning}.")
    terminal.table(["feature", *titles], rows, "<" + ">" * len(titles))
    _mention_rest(len(names) - most, "features")
    _mention_rest(len(model.machines) - most_columns, "pairs")


def _mention_rest(count: int, things: str) -> None:
    if count > 0:
        terminal.paragraph(f"--all lists the other {things} ({count:,}).")
