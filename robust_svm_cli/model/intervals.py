"""How far a regression's prediction may be off: held-out errors, in units of each row's own noise."""

from dataclasses import dataclass

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, to_dense
from robust_svm_cli.errors import InputError


def noise_terms(scaled: Floats) -> Floats:
    """The logarithm of a row's noise is linear in each feature's side, and its distance from the centre."""
    return np.column_stack([np.tanh(2 * scaled), np.abs(scaled).clip(max=4)])


@dataclass(frozen=True)
class Intervals:
    features: Indices  # on which the noise depends, beside the prediction
    center: Floats  # of those, and last of the prediction; likewise the spread
    spread: Floats
    coef: Floats  # of `noise_terms`
    errors: Floats  # in rising order, at evenly spaced ranks

    def terms(self, features: Matrix, predictions: Floats) -> Floats:
        values = np.column_stack([to_dense(features[:, self.features]), predictions])
        return noise_terms((values - self.center) / self.spread)

    def around(self, features: Matrix, predictions: Floats, coverage: float) -> Floats:
        """Each row's lower and upper end. The ranks are those of split conformal prediction."""
        size = len(self.errors)
        most = (size - 1) / (size + 1)
        if not 0 < coverage <= most:
            raise InputError(
                f"--interval must be above 0 and, by this model's held-out rows, at most {most:.3f}."
            )
        ranks = (size + 1) * (1 + np.array([-coverage, coverage])) / 2
        ends = np.interp(ranks, np.arange(1, size + 1), self.errors)
        return predictions[:, None] + np.exp(self.terms(features, predictions) @ self.coef)[:, None] * ends
