"""A column's importance is the root mean square of its effects. Here, from the model alone."""

from dataclasses import dataclass

import numpy as np

from robust_svm_cli.arrays import Floats, is_sparse
from robust_svm_cli.columns.encoders.category import Category
from robust_svm_cli.diagnostics.explain.reasons import Explainer
from robust_svm_cli.model.model import Model

# So many stored rows give an importance to within a few percent.
_ROWS = 1000


@dataclass(frozen=True)
class Importance:
    column: str
    importance: float  # in the units of the score
    share: float  # of all columns' importance


def ranked(model: Model, sizes: Floats) -> list[Importance]:
    """Of a sparse file's features, which may be millions, only those with any effect."""
    names = model.schema.column_names
    total = float(sizes.sum()) or 1.0
    order = np.argsort(-sizes, kind="stable")
    order = order if model.schema.index_base is None else order[: max(1, np.count_nonzero(sizes))]
    return [
        Importance(names[at], size, size / total)
        for at, size in zip(order, sizes[order].tolist(), strict=True)
    ]


def stored_importance(model: Model) -> Floats:
    """The gradient at the support vectors or landmarks, times the columns' spreads.

    Their own effects would mislead: they lie along the boundary, where those of the deciding columns cancel.
    """
    if (vectors := model.expansion.vectors) is None:
        return np.sqrt(_linear_squares(model))
    if not vectors.shape[0]:  # a constant
        return np.zeros(len(model.schema.column_names))
    rng = np.random.default_rng(0)
    picks = rng.permutation(vectors.shape[0])
    rows, others = vectors[np.resize(picks, _ROWS)], vectors[rng.choice(picks, _ROWS)]
    if model.feature_spreads is not None and model.feature_means is not None and not is_sparse(others):
        # Each feature is given the mean and spread that it had in all the training rows.
        others, seen = others - others.mean(axis=0), others.std(axis=0)
        others = model.feature_means + others * (model.feature_spreads / np.where(seen > 1e-9, seen, np.inf))
    return np.sqrt(Explainer(model).reasons(rows, 1, others).squares / _ROWS)


def _linear_squares(model: Model) -> Floats:
    """The variance of each column's part in the score. The words of a text are taken to be independent."""
    schema, weights, means = model.schema, model.expansion.weights, model.feature_means
    assert weights is not None
    sources, spreads = schema.sources, model.feature_spreads
    variances = (weights**2).mean(axis=1) * (1.0 if spreads is None else spreads**2)
    squares = np.bincount(sources, variances).astype(float)
    off, on = model.scaling.apply(np.repeat([[0.0], [1.0]], schema.width, axis=1))
    for number, column in enumerate(schema.columns):
        if isinstance(column, Category):  # exactly one of its features is 1
            own = np.flatnonzero((sources == number) & (on != off))
            steps = weights[own] * (on - off)[own, None]
            shares = np.ones(len(own)) / len(own) if means is None else (means - off)[own] / (on - off)[own]
            squares[number] = max(0.0, (shares @ steps**2 - (shares @ steps) ** 2).mean())
    return squares
