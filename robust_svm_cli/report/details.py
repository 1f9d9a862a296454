"""What `inspect` adds to the report on a model: dropped rows, pairs of classes and linear weights."""

from typing import Any

import numpy as np

from robust_svm_cli.io.issues import counted, some_of
from robust_svm_cli.model.model import Model
from robust_svm_cli.report.content import Report, TextTable
from robust_svm_cli.report.model import model_facts, model_json, pair_labels
from robust_svm_cli.report.wording import number

_SHOWN = 20
# More machines than this do not fit side by side.
_MOST_WEIGHT_COLUMNS = 6


def details_json(model: Model) -> dict[str, Any]:
    content = model_json(model) | {"columns": [column.name for column in model.schema.columns]}
    if model.gamma is None:
        names = model.schema.feature_names
        for machine, weights, intercept in zip(
            content.get("pairs", [content]), *model.linear_terms(), strict=True
        ):
            machine |= {"weights": dict(zip(names, weights.tolist(), strict=True)), "intercept": intercept}
    return content


def details_report(model: Model, everything: bool) -> Report:
    most = max(model.rows, model.schema.width, len(model.machines)) if everything else _SHOWN
    ending = f"{'' if model.converged else 'NOT '}converged after {counted(model.iterations, 'step')}"
    solved = f"{ending}; objective {model.objective:.6g}; {counted(len(model.support), 'support vector')}"
    report: Report = [model_facts(model) | {"Fit": solved}]
    if len(model.dropped):
        report += ["", "Dropped rows: " + some_of(list(map(str, model.dropped_numbers.tolist())), most)]
    pairs = [f"{second} against {first}" for first, second in pair_labels(model)]
    if len(pairs) > 1:
        rows = [
            [pair, *(number(model.machines.record(at)[key]) for key in ("nu", "mu", "objective"))]
            for at, pair in enumerate(pairs[:most])
        ]
        report += [
            "",
            TextTable(["pair", "nu", "mu", "objective"], rows, "<>>>"),
            *_rest(pairs[most:], "pairs"),
        ]
    if model.gamma is None:
        report += _weights(model, pairs, most, len(model.machines) if everything else _MOST_WEIGHT_COLUMNS)
    return report


def _weights(model: Model, pairs: list[str], most: int, most_columns: int) -> Report:
    assert model.expansion.weights is not None
    weights, intercepts = (terms[:most_columns] for terms in model.linear_terms())
    # On the scaled features weights can be compared, whatever the columns' units.
    order = np.argsort(-np.abs(model.expansion.weights).max(axis=1), kind="stable")
    names = model.schema.feature_names
    rows = [[names[at], *(f"{weight + 0.0:.6g}" for weight in weights[:, at])] for at in order[:most]]
    rows.append(["(intercept)", *(f"{intercept + 0.0:.6g}" for intercept in intercepts)])
    titles, meaning = ["weight"], "the sum is the prediction"
    if len(pairs) > 1:
        titles, meaning = pairs[:most_columns], "a positive sum favours the class named first"
    elif model.settings.kind.target != "number":
        meaning = f"a positive sum means {model.classes[1] if model.classes else 'inlier'}"
    intro = f"Weights in your columns' own units, most influential first; {meaning}."
    table = TextTable(["feature", *titles], rows, "<" + ">" * len(titles))
    return ["", intro, table, *_rest(names[most:], "features"), *_rest(pairs[most_columns:], "pairs")]


def _rest(unlisted: list[str], things: str) -> Report:
    return [f"--all lists the other {things} ({len(unlisted):,})."] if unlisted else []
