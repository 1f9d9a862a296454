"""Weights for the columns of an RBF model, and for the pieces of their ranges.

They maximise the marginal likelihood of a Gaussian process with the same kernel (automatic relevance
determination), which has a gradient where validation has none. Validation then decides whether to use them.
"""

from dataclasses import dataclass, replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse, to_dense
from robust_svm_cli.model.scaling import Pieces
from robust_svm_cli.training import robust_scale
from robust_svm_cli.training.prepare import TrainingSet

# A numeric column is cut at its quartiles, while there are at most this many such columns.
_PIECES, _MOST_CUT_COLUMNS = 4, 100
# A column with more features than this, such as a text, has one weight for all of them.
_MOST_UNTIED = 64
_MOST_WEIGHTS, _FEWEST_ROWS = 700, 40
# Each step sees this many rows, at a cost that is cubic in them.
_BATCH_ROWS, _STEPS, _STEP_SIZE = 320, 20, 0.35
# Of the prior on the logarithm of a squared weight: what a column's pieces share, and each one's own part.
_PRECISION = 4.0
# In spreads. Clipped here, wild targets are mere noise and a rare group still shows.
_LARGEST_TARGET = 3.0


@dataclass(frozen=True)
class Relevance:
    """What is learnt from a training set's rows, and `pieces` with the weights left at 1."""

    sample: TrainingSet
    pieces: Pieces
    ties: Indices  # for each piece, its weight's number
    columns: Indices  # for each weight, its column's number

    @classmethod
    def of(cls, sample: TrainingSet, columns: Indices) -> "Relevance | None":
        """`columns` has the user's column of each feature. None if there is nothing to learn, or too much."""
        if (compressed := sample.scaling.compressed) is None or len(sample) < _FEWEST_ROWS:
            return None
        numeric = np.flatnonzero(compressed)[
            : _MOST_CUT_COLUMNS * bool(compressed.sum() <= _MOST_CUT_COLUMNS)
        ]
        values = np.sort(to_dense(sample.features[_mixed(sample)[:2000]][:, numeric]), axis=0)
        knots = values[len(values) * np.arange(1, _PIECES) // _PIECES]
        inner = (knots > np.vstack([values[:1], knots[:-1]])) & (knots < values[-1])
        counts = np.ones(len(compressed), np.intp)
        counts[numeric] += inner.sum(axis=0)
        sources = np.repeat(np.arange(len(counts)), counts)
        low, high = np.full(len(sources), -1e30), np.full(len(sources), 1e30)
        continues = np.flatnonzero(sources[1:] == sources[:-1])
        high[continues] = low[continues + 1] = knots.T[inner.T]
        owners = columns[sources]
        tied = np.bincount(columns)[owners] > _MOST_UNTIED
        _, firsts, ties = np.unique(np.where(tied, -1 - owners, np.arange(len(sources))), True, True)
        if not 1 < len(firsts) <= _MOST_WEIGHTS:
            return None
        # A column that is cut up would otherwise count for less than one that is not.
        pieces = Pieces(sources, low, high, counts[sources] ** 0.35)
        return cls(sample, pieces, ties, np.unique(owners[firsts], return_inverse=True)[1])

    def learn(self, weights: Floats, start: Floats | None = None) -> Floats:
        """Log squared weights, then log gamma, signal and noise, from the rows that have `weights`."""
        from scipy.linalg import lapack

        count, rng = len(self.columns), np.random.default_rng(0)
        usable = (order := _mixed(self.sample))[weights[order] > 0]
        targets = self._targets(usable)
        chances, size = weights[usable], min(_BATCH_ROWS, len(usable))
        if self.sample.classes:  # a batch must hold enough of a rare class to show what marks it out
            labels = self.sample.targets[usable]
            chances = chances / np.bincount(labels, chances)[labels]
        theta = (
            np.append(np.zeros(count), np.log([self.sample.gamma / 2, 1, 0.4])) if start is None else start
        )
        mean = square = np.zeros(len(theta))
        steps = _STEPS if start is None else _STEPS // 2
        for step in range(1, steps + 1):
            batch = np.argpartition(rng.exponential(size=len(usable)) / chances, size - 1)[:size]
            rows, active = self._rows(usable[batch], np.exp((theta[:count] + theta[count]) / 2))
            squares = rows * rows
            norms, signal, noise = squares.sum(axis=1), *np.exp(theta[-2:]).astype(np.float32)
            kernel = signal * np.exp(np.clip(2 * rows @ rows.T - norms - norms[:, None], -30, 0))
            noise += 0.003 * signal  # float32 needs this much
            factor, failed = lapack.spotrf(kernel + noise * np.eye(size, dtype=np.float32))
            if failed:
                break
            inverse = lapack.spotri(factor, overwrite_c=True)[0]
            inverse += np.triu(inverse, 1).T
            own = targets[batch] - targets[batch].mean(axis=0)
            alpha = inverse @ (own / (own.std(axis=0).mean() or 1.0))
            slope = (alpha @ alpha.T - targets.shape[1] * inverse) / 2  # of the likelihood, by the kernel
            by_noise = noise * slope.trace()
            slope *= kernel
            by_piece = 2 * (((slope @ rows) * rows).sum(axis=0) - slope.sum(axis=1) @ squares)
            by_weight = np.bincount(self.ties[active], by_piece, count)
            gradient = np.append(
                by_weight * len(usable) / size - self._pull(theta[:count]),
                [by_weight.sum(), slope.sum(), by_noise],
            )
            mean, square = 0.7 * mean + 0.3 * gradient, 0.9 * square + 0.1 * gradient**2  # Adam
            rate = _STEP_SIZE * (1.5 - step / steps) * steps / _STEPS
            theta = theta + rate * mean / (1 - 0.7**step) / (np.sqrt(square / (1 - 0.9**step)) + 0.3)
        return theta

    def weighted(self, theta: Floats) -> Pieces:
        """Scaled to leave the typical distance as it was, so that one gamma suits any weights."""
        pieces = replace(self.pieces, weights=self.pieces.weights * np.exp(theta[self.ties] / 2))
        rows = pieces.apply(self.sample.features[_mixed(self.sample)[: robust_scale.DISTANCE_ROWS // 2]])
        stretch = np.sqrt(self.sample.gamma * robust_scale.typical_square_distance(rows))
        return replace(pieces, weights=pieces.weights / stretch)

    def _pull(self, logs: Floats) -> Floats:
        """The prior's gradient. Weights of one column are drawn to each other more than to 1."""
        sizes = np.bincount(self.columns)
        shared = np.bincount(self.columns, logs) / (sizes + 1)
        return _PRECISION * (logs - shared[self.columns])

    def _targets(self, rows: Indices) -> Floats:
        sample = self.sample
        if sample.classes:
            targets = np.eye(sample.classes)[sample.targets[rows], int(sample.classes == 2) :]
        else:
            targets = np.clip(sample.targets[rows, None], -_LARGEST_TARGET, _LARGEST_TARGET)
        return targets.astype(np.float32)

    def _rows(self, chosen: Indices, weights: Floats) -> tuple[Floats, Indices]:
        """The weighted pieces of some rows, without the pieces that are 0 in all of them."""
        rows: Matrix = self.pieces.apply(self.sample.features[chosen])
        active = np.unique(rows.indices) if is_sparse(rows) else np.flatnonzero(rows.any(axis=0))
        return (to_dense(rows[:, active]) * weights[self.ties[active]]).astype(np.float32), active


def _mixed(sample: TrainingSet) -> Indices:
    """The rows in a random order that ignores their classes."""
    return np.argsort(sample.row_hash, kind="stable")
