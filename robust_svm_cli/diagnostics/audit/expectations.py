"""What each number should be, by the other columns and without its own row.

A robust linear fit serves all columns at once and follows exact sums into the tails. The robust SVR then
learns what that left over, from the columns that say most.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.diagnostics.audit.values import compressed
from robust_svm_cli.kernels.functions import Laplace, squared_norms
from robust_svm_cli.kernels.gram import make_gram
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.fit import fit_trials
from robust_svm_cli.training.machines import Trial
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.robust_scale import typical_distance

_REWEIGHTINGS = 3
_FIXED = 50  # times as much variance as the others leave unexplained
_AS_LIKELY = 0.8  # a cell whose mending would remove this share as much surprise may be the wrong one instead
_RELATED = 16  # features that the SVR and the noise level see
_SVR, _SVR_ROWS, _FOLDS = Params(nu_share=0.6, mu_share=0.03, C=1.5), 500, 3
_SETTINGS = Settings(task="regress", kernel="laplace")


class Lines(NamedTuple):
    expected: Floats
    doubts: Floats  # the further error that a row's NaNs may cause
    # A column that was computed from a wrong value confirms it. So a feature that the others all but fix is
    # also predicted without the one that says most.
    without_twin: dict[int, Floats]
    precision: Floats

    def echoes(self, row: int, scaled: Floats, features: Indices, claimed: Floats) -> Mask:
        """Which of a row's `features` have their `claimed` errors only because the worst predicts them."""
        precision = self.precision[np.ix_(features, features)]
        errors = np.nan_to_num(scaled[row, features] - self.expected[row, features])
        surprises = errors**2 * precision.diagonal()
        worst = surprises.argmax()
        left = errors - errors[worst] * precision[worst] / precision.diagonal()
        explained = np.abs(errors) - np.abs(left)
        return (2 * explained > np.maximum(np.abs(errors), np.abs(claimed))) & (
            surprises < _AS_LIKELY * surprises[worst]
        )


def by_lines(scaled: Floats, is_number: Mask) -> Lines:
    """Each feature's ridge regression on the others."""
    (size, width), unknown = scaled.shape, np.isnan(scaled)
    rows = np.column_stack([np.where(unknown, 0, scaled), np.ones(size)])
    remoteness, filled = squared_norms(rows), np.count_nonzero(rows, axis=0) + 1
    (flags,) = np.append(~is_number, True).nonzero()
    for _ in range(_REWEIGHTINGS):  # far rows are weighted down
        weights = np.minimum(1, 2 * np.median(remoteness) / remoteness) ** 2
        rooted = rows * np.sqrt(weights)[:, None]
        moments = rooted.T @ rooted
        # A category's penalty is one of its own rows, so it explains a far group as it does any other.
        ridge = np.where(np.append(is_number, True), 0.01 + width**2 / size / 10, moments.diagonal() / filled)
        precision = np.linalg.inv(moments := moments + np.diag(ridge + 1e-30))
        leverage = np.vecdot(pulls := rows @ precision, rows)
        # A rare category does not make a row far.
        of_flags = np.vecdot(rows[:, flags] @ np.linalg.inv(moments[np.ix_(flags, flags)]), rows[:, flags])
        remoteness = (leverage - of_flags).clip(min=0) / np.maximum(1 - weights * leverage, 0.1) + 1 / size
    errors, slopes = pulls / precision.diagonal(), precision[:-1, :-1] / precision.diagonal()[:-1]
    errors /= np.maximum(1 - weights[:, None] * (leverage[:, None] - pulls * errors), 0.02)  # as if left out
    gaps = np.flatnonzero(unknown.any(axis=0))
    variances = unknown[:, gaps] * (1 - unknown[:, gaps].mean(axis=0))
    without_twin = {}
    for at in np.flatnonzero(is_number & (precision.diagonal() * moments.diagonal() > _FIXED)[:-1]).tolist():
        pair = [at, int(np.argmax(np.abs(slopes[at] * slopes[:, at]) * (np.arange(width) != at)))]
        without_twin[at] = rows[:, at] - pulls[:, pair] @ np.linalg.pinv(precision[np.ix_(pair, pair)])[0]
    return Lines((rows - errors)[:, :-1], np.sqrt(variances @ slopes[gaps] ** 2), without_twin, precision)


def relations(scaled: Floats, sources: Indices) -> Floats:
    """How much each feature says about each other: the mean of their correlation and their partial one."""
    rows = np.nan_to_num(compressed(scaled))
    rows -= rows.mean(axis=0)
    rows /= np.linalg.norm(rows, axis=0) + 1e-12
    correlation = rows.T @ rows
    precision = np.linalg.inv(correlation + 0.05 * np.eye(len(sources)))
    partial = precision / np.sqrt(np.outer(*[precision.diagonal()] * 2))
    return ((np.abs(correlation) + np.abs(partial)) / 2 + 0.05) * (sources[:, None] != sources)


def related(scaled: Floats, strengths: Floats) -> tuple[Floats, Floats]:
    """The features with the largest `strengths`, compressed; and those."""
    top = np.argsort(-strengths, kind="stable")[: min(_RELATED, np.count_nonzero(strengths))]
    return np.nan_to_num(compressed(scaled[:, top])), strengths[top]


def by_svr(sample: TrainingSet, features: Floats, errors: Floats, usable: Mask) -> Floats:
    """The held-out prediction of `errors`, for each of the user's rows. It is learnt from `usable` ones."""
    hashes, rows = sample.row_hash[sample.origin], np.flatnonzero(usable)
    rows, turns = rows[np.unique(hashes[rows], return_index=True)[1][:_SVR_ROWS]], hashes % np.uint64(_FOLDS)
    if not features.size or np.bincount(turns[rows].astype(int), minlength=_FOLDS).min() < _RELATED:
        return np.zeros(len(errors))
    unit, ones = np.quantile(np.abs(errors[rows]), 0.8) + 1e-6, np.ones(len(rows))
    own = replace(sample.take(sample.origin[rows]), features=features[rows], targets=errors[rows] / unit)
    own = replace(own, weights=ones, radius=ones, classes=0, target_center=0.0, target_spread=float(unit))
    gram = make_gram(features, Laplace(1 / typical_distance(own.features, Laplace())), _SETTINGS.memory_bytes)
    trials = [Trial([_SVR], 1.0 * (turns[rows] != turn)) for turn in range(_FOLDS)]
    predicted, fits = np.empty(len(errors)), fit_trials(own, gram.take(rows), trials, _SETTINGS, "trial")
    for turn in range(_FOLDS):
        held, (support, coef) = np.flatnonzero(turns == turn), fits.support(turn)
        predicted[held] = gram.product(rows[support], coef, held) + fits.intercept[turn]
    return predicted
