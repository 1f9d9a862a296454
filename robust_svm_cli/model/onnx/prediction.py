"""From the features to the outputs: scaling, kernel expansion, votes and probabilities."""

import json
from typing import Any

import numpy as np

from robust_svm_cli import __version__
from robust_svm_cli.arrays import Floats, Matrix, is_sparse, to_dense
from robust_svm_cli.kernels.functions import Kernel
from robust_svm_cli.model import voting
from robust_svm_cli.model.decision import Expansion, class_machines
from robust_svm_cli.model.model import Model
from robust_svm_cli.model.onnx.features import encode
from robust_svm_cli.model.onnx.graph import DOUBLE, INTEGER, STRING, Graph, Tensor
from robust_svm_cli.model.scaling import Scaling


def to_onnx(model: Model) -> Any:
    graph = Graph()
    features, strange = encode(graph, model.schema)
    decisions = _decisions(_scaled(features, model.scaling), model.expansion)
    _OUTPUTS[model.settings.kind.target](model, decisions, strange)
    return graph.finished(__version__, {"task": model.settings.task, "classes": json.dumps(model.classes)})


def _scaled(features: Tensor, scaling: Scaling) -> Tensor:
    z = ((features - scaling.center) * scaling.factor).clip(-1.0 * scaling.largest, 1.0 * scaling.largest)
    plain = z
    if scaling.knee and scaling.compressed is not None:
        z = z.graph.constant(scaling.compressed).where(
            _asinh(z / float(scaling.knee)) * float(scaling.knee), z
        )
    if residuals := scaling.residuals:
        z = z.graph.join([z, _asinh(plain.columns(residuals.inputs) @ residuals.mixing - residuals.center)])
    if curves := scaling.curves:
        low, high, own = curves.knots[:, :-1], curves.knots[:, 1:], np.arange(len(scaling.sources))
        climbed = z.columns(curves.columns[:, None]).clip(low, high) - np.clip(0, low, high)
        own[curves.columns] = len(own) + np.arange(len(curves.columns))
        z = z.graph.join([z, (climbed * (np.diff(curves.values) / (high - low))).sum(2)]).columns(own)
    if scaling.weights:
        z = z * scaling.weights.factors
    if pieces := scaling.pieces:
        cut = z.columns(pieces.sources).clip(pieces.low, pieces.high)
        z = (cut - np.clip(0, pieces.low, pieces.high)) * pieces.weights
    return z


def _asinh(z: Tensor) -> Tensor:
    """Runtimes have Asinh only for single precision."""
    size = z.op("Abs")
    return (size + (size * size + 1.0).op("Sqrt")).op("Log") * z.op("Sign")


def _decisions(rows: Tensor, expansion: Expansion) -> Tensor:
    """One column for each machine."""
    if expansion.vectors is not None:
        rows = _kernel_values(rows, expansion.vectors, expansion.kernel)
    if expansion.weights is not None:
        return rows @ expansion.weights + expansion.intercepts
    if len(expansion.intercepts) == 1:
        return rows @ expansion.dual_coef.T + expansion.intercepts
    # Each class's support vectors give one term to each of its machines, so each machine has two.
    runs = np.split(np.arange(expansion.dual_coef.shape[1]), expansion.run_sizes.cumsum()[:-1])
    terms = rows.graph.join([rows.columns(run) @ expansion.dual_coef[:, run].T for run in runs])
    pairs = np.argsort(class_machines(len(runs)).ravel(), kind="stable").reshape(-1, 2)
    return terms.columns(pairs).sum(2) + expansion.intercepts


def _kernel_values(rows: Tensor, vectors: Matrix, kernel: Kernel) -> Tensor:
    # A column in which every vector is zero adds only to the row's own size.
    used = np.union1d(vectors.indices, [0]) if is_sparse(vectors) else np.arange(vectors.shape[1])
    rows.graph.check_room(8 * len(used) * vectors.shape[0])
    unused = np.ones((vectors.shape[1], 1))
    unused[used] = 0
    elsewhere = rows.op("Abs").op("Pow", float(kernel.power)) @ unused
    return kernel.onnx(rows.columns(used), to_dense(vectors[:, used]).astype(float), elsewhere)


def _classes(model: Model, decisions: Tensor, strange: Tensor | None) -> None:
    graph, count = decisions.graph, len(model.classes)
    scores, winners = _ranked(model, decisions)
    graph.output("prediction", graph.constant(np.array(model.classes, object)).op("Gather", winners), STRING)
    graph.output("scores", scores, DOUBLE, *[count] * (count > 2))
    if model.sharpness is None:
        return
    if model.tilt is not None and model.tilt.any():
        decisions -= voting.pair_gains(model.tilt)
        scores, winners = _ranked(model, decisions)
    if model.coupling:
        chances = (scores * model.coupling).op("Softmax", axis=1)
    else:
        chances = _chances_by_votes(decisions, winners, model.sharpness)
    graph.output("probabilities", chances * (1.0 - model.doubt) + model.doubt / count, DOUBLE, count)


def _ranked(model: Model, decisions: Tensor) -> tuple[Tensor, Tensor]:
    """The scores, and the position of the class that wins."""
    count = len(model.classes)
    return _coupled(decisions, count, model.coupling) if model.coupling else _votes(decisions, count)


def _coupled(decisions: Tensor, count: int, coupling: float) -> tuple[Tensor, Tensor]:
    against = _leads(decisions, count) * (-2 * coupling)
    worst = against.op("ReduceMax", [2], keepdims=0).op("Max", 0.0)
    odds = (against - worst.op("Unsqueeze", [2])).op("Exp").sum(2)
    logs = (worst + ((worst * -1.0).op("Exp") + odds).op("Log")) * -1.0
    winners = logs.op("ArgMax", axis=1, keepdims=0)
    is_winner = winners.as_column().op("Equal", np.arange(count)).cast()
    best, second = (each.op("ReduceMax", [1]) for each in (logs, logs - is_winner * 1e300))
    return (logs - (best + second) / 2.0) / coupling, winners


def _chances_by_votes(decisions: Tensor, winners: Tensor, sharpness: Floats) -> Tensor:
    graph = decisions.graph
    margins = _leads(decisions, len(sharpness)).op("ReduceMin", [2], keepdims=0)
    chances = (margins * graph.constant(sharpness).op("Gather", winners).as_column()).op("Softmax", axis=1)
    # Where no class wins every pair the votes decide, so their winner takes the highest probability.
    places = graph.join([winners.as_column(), chances.op("ArgMax", axis=1)])
    swapped = chances.op("GatherElements", places.columns([1, 0]), axis=1)
    return chances.op("ScatterElements", places, swapped, axis=1)


def _leads(decisions: Tensor, count: int) -> Tensor:
    """Rows by classes by opponents, positive where the class wins."""
    return decisions.columns(class_machines(count)) * (2 * np.tri(count, count - 1, -1) - 1)


def _votes(decisions: Tensor, count: int) -> tuple[Tensor, Tensor]:
    if count == 2:
        return decisions.columns(0), (decisions.columns(0) > 0.0).cast(INTEGER)
    leads = _leads(decisions, count)
    # A decision of exactly 0 goes to the first class of the pair.
    votes = (leads >= np.finfo(float).tiny * np.tri(count, count - 1, -1)).cast().sum(2)
    confidence = leads.sum(2)
    scores = votes + confidence / ((confidence.op("Abs") + 1.0) * 3.0)
    return scores, scores.op("ArgMax", axis=1, keepdims=0)


def _inliers(model: Model, decisions: Tensor, strange: Tensor | None) -> None:
    scores = decisions.columns(0)
    if strange is not None:
        # A row unlike any in training scores as one that is infinitely far from them all, or lower.
        scores = strange.where(scores.op("Min", -abs(model.expansion.intercepts[0]) or -1.0), scores)
    words = scores.graph.constant(np.array(["outlier", "inlier"], object))
    scores.graph.output("prediction", words.op("Gather", (scores >= 0.0).cast(INTEGER)), STRING)
    scores.graph.output("scores", scores, DOUBLE)


def _numbers(model: Model, decisions: Tensor, strange: Tensor | None) -> None:
    values = decisions.columns(0) if model.lowest is None else decisions.columns(0).op("Max", model.lowest)
    for name in ("prediction", "scores"):
        decisions.graph.output(name, values, DOUBLE)


_OUTPUTS = {"classes": _classes, "none": _inliers, "number": _numbers}
