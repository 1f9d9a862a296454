"""The user's columns that moved each row's prediction most, and how much each moves a typical one."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse
from robust_svm_cli.columns.encoders.words import Words
from robust_svm_cli.diagnostics.explain.effects import Term
from robust_svm_cli.model.decision import class_machines
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import share, spans

# The average row is 0 in all but this many features, so that wide sparse rows stay sparse.
_MOST_AVERAGED = 1000
# A block has at most so many effects, which stay in the processor's cache, and under a kernel so many rows.
_BLOCK_VALUES, _BLOCK_ROWS = 2**17, 256
# Under an unbounded kernel a wild row would decide the ranking. So a row counts as if its score had moved
# at most this many times the upper quartile.
_WILDEST_CHANGE = 5.0


class Reasons(NamedTuple):
    predictions: np.ndarray
    rivals: Indices  # with three or more classes, the runner-up, against which the effects are measured
    columns: Indices  # for each row, largest effect first; -1 once no other column has any
    effects: Floats  # positive for the prediction; in regression, for a larger one
    leaders: Indices  # where the model has texts, the feature that did most of each effect
    squares: Floats  # for each of the model's columns, its squared effects summed over the rows


class Explainer:
    def __init__(self, model: Model) -> None:
        self.model, self._evaluate = model, model.expansion.evaluator()
        self._sources = model.schema.sources[model.scaling.sources]
        self._columns = len(model.schema.column_names)
        self._has_texts = any(isinstance(column, Words) for column in model.schema.columns)
        # Format 1 has no means. Its features are centred on their medians.
        average = np.zeros(len(self._sources)) if model.feature_means is None else model.feature_means.copy()
        average[np.argsort(-np.abs(average), kind="stable")[_MOST_AVERAGED:]] = 0
        self._at_average = self._evaluate(average[None])
        self._average = average

    def reasons(self, scaled: Matrix, top: int, others: Matrix = None) -> Reasons:
        """With `others`, the effects are `Term.tangents`."""
        pieces = [self._contests(scaled[span]) for span in self.model.expansion.pieces(*scaled.shape)]
        predictions, rivals, machines, changes, signs = map(np.concatenate, zip(*pieces, strict=True))
        sizes = np.abs(changes)
        weights = np.ones(len(sizes))
        if sizes.any() and not self.model.settings.bounded:
            limit = _WILDEST_CHANGE * np.quantile(sizes[sizes > 0], 0.75)
            weights = (limit / np.maximum(sizes, limit)) ** 2
        columns, effects = np.full((len(sizes), top), -1), np.zeros((len(sizes), top))
        leaders, squares = np.zeros_like(columns), np.zeros(self._columns)

        def explain(term: Term, rows: Indices) -> tuple[Indices, Floats]:
            features, parts = (
                term.effects(scaled[rows], changes[rows])
                if others is None
                else term.tangents(scaled[rows], others[rows])
            )
            present, own = self._by_column(features, parts := parts * signs[rows, None])
            for rank, places in enumerate(_largest(np.abs(own), top).T):
                columns[rows, rank], effects[rows, rank] = present[places], own[np.arange(len(rows)), places]
                if self._has_texts:
                    within = self._sources[features] == present[places, None]
                    leading = np.where(within, parts * effects[rows, rank, None], -np.inf).argmax(axis=1)
                    leaders[rows, rank] = self.model.scaling.sources[features[leading]]
            return present, weights[rows] @ own**2

        for term, blocks in self._blocks(scaled, machines):
            for present, total in share(partial(explain, term), blocks):
                squares[present] += total
        return Reasons(predictions, rivals, np.where(effects != 0, columns, -1), effects, leaders, squares)

    def _contests(self, scaled: Matrix) -> tuple[np.ndarray, ...]:
        """Each row's prediction, its rival, their machine, its change in g, and which sign favours it."""
        model, decisions = self.model, self._evaluate(scaled)
        predictions, scores = model.predictions(decisions), model.scores(decisions)
        rows, rivals = np.arange(len(scores)), np.zeros(len(scores), np.intp)
        if scores.ndim == 2:
            winners = predictions.astype(np.intp)
            scores[rows, winners] = -np.inf
            rivals = scores.argmax(axis=1)
            machines = class_machines(len(model.classes))[winners, rivals - (rivals > winners)]
            changes = decisions[rows, machines] - self._at_average[0, machines]
            return predictions, rivals, machines, changes, np.sign(winners - rivals)
        signs = np.where((predictions > 0) | (model.settings.kind.target == "number"), 1, -1)
        return predictions, rivals, np.zeros_like(rivals), decisions[:, 0] - self._at_average[0, 0], signs

    def _blocks(self, scaled: Matrix, machines: Indices) -> Iterator[tuple[Term, list[Indices]]]:
        order = np.argsort(machines, kind="stable")
        width = scaled.shape[1]
        if is_sparse(scaled):  # a block is made dense over the features that its rows fill
            width = min(width, _MOST_AVERAGED + math.isqrt(_BLOCK_VALUES * scaled.nnz // max(1, len(order))))
        for rows in np.split(order, np.flatnonzero(np.diff(machines[order])) + 1) if order.size else ():
            term = Term.of(self.model.expansion, machines[rows[0]], self._average)
            most = (
                _BLOCK_VALUES // width if term.vectors is None else min(_BLOCK_ROWS, _BLOCK_VALUES // width)
            )
            yield term, [rows[span] for span in spans(len(rows), max(16, most))]

    def _by_column(self, features: Indices, effects: Floats) -> tuple[Indices, Floats]:
        order = np.argsort(self._sources[features], kind="stable")
        columns, starts = np.unique(self._sources[features[order]], return_index=True)
        return columns, np.add.reduceat(effects[:, order], starts, axis=1)


def _largest(sizes: Floats, count: int) -> Indices:
    """For each row, the positions of its largest values, in order."""
    count = min(count, sizes.shape[1])
    some = np.argpartition(-sizes, count - 1, axis=1)[:, :count]
    return np.take_along_axis(some, np.argsort(-np.take_along_axis(sizes, some, 1), axis=1, kind="stable"), 1)
