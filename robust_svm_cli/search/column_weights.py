"""Weights for the columns under a radial kernel.

They maximise the marginal likelihood of a Gaussian process with the same kernel (automatic relevance
determination), which has a gradient where validation has none. Validation then decides how far to use them.
"""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, is_sparse, to_dense
from robust_svm_cli.kernels.functions import Radial
from robust_svm_cli.parallel import share
from robust_svm_cli.search.calibration.values import explicable
from robust_svm_cli.search.subsample import Pool

# A column with more features than this, such as a text, has one weight for all of them.
_MOST_UNTIED = 64
_MOST_WEIGHTS, _FEWEST_ROWS = 700, 40
# Each step sees this many rows, at a cost that is cubic in them.
_BATCH_ROWS, _STEPS, _STEP_SIZE = 320, 20, 0.35
_PRECISION = 1.5  # of the prior on the logarithm of a weight
# In spreads. Clipped here, far targets cannot drown the others and a rare group still shows.
_LARGEST_TARGET = 3.0


class CrossFit:
    """Each feature's log weight in the distance: from all rows, and without each half of the folds."""

    def __init__(self, pool: Pool, ties: Indices) -> None:
        """`ties` has each feature's weight, by number."""
        self.sample, self.folds, self.ties = pool.sample, pool.folds, ties
        self.half, self._learnt = (len(pool.folds) + 1) // 2, list[Floats]()

    @classmethod
    def of(cls, pool: Pool, columns: Indices) -> CrossFit | None:
        """`columns` has the user's column of each feature. None if there is nothing to learn, or too much."""
        tied = np.bincount(columns)[columns] > _MOST_UNTIED
        _, firsts, ties = np.unique(np.where(tied, -1 - columns, np.arange(len(columns))), True, True)
        if (
            pool.sample.scaling.compressed is None
            or len(pool.sample) < _FEWEST_ROWS
            or not 1 < len(firsts) <= _MOST_WEIGHTS
        ):
            return None
        return cls(pool, ties)

    def for_halves(self, count: int) -> list[Floats]:
        """For the first half of the folds, or for both."""
        halves = [self.folds[: self.half], self.folds[self.half :]][len(self._learnt) : count]
        self._learnt += share(
            lambda folds: self._learn(np.minimum.reduce([fold.kept for fold in folds])), halves
        )
        return [theta[self.ties] for theta in self._learnt[:count]]

    def for_all(self) -> Floats:
        weights = self.sample.weights if len(self.folds) > 1 else self.folds[0].kept  # not validation rows
        return self._learn(weights, np.mean(self._learnt, axis=0))[self.ties]

    def _learn(self, weights: Floats, start: Floats | None = None) -> Floats:
        """Log weights, then log gamma, signal and noise, from the rows that have `weights`."""
        from scipy.linalg import lapack

        sample, kernel, count = self.sample, self.sample.kernel, self.ties.max() + 1
        assert isinstance(kernel, Radial)
        usable, rng = sample.mixed[weights[sample.mixed] > 0], np.random.default_rng(0)
        chances, size, labels = weights[usable], min(_BATCH_ROWS, len(usable)), sample.targets[usable]
        if sample.classes:  # a batch must hold enough of a rare class to show what marks it out
            targets = np.eye(sample.classes, dtype=np.float32)[labels, int(sample.classes == 2) :]
            chances, is_far = chances / np.bincount(labels, chances)[labels], np.zeros(len(labels), bool)
        else:
            targets = np.clip(labels[:, None], -_LARGEST_TARGET, _LARGEST_TARGET).astype(np.float32)
            is_far = ~explicable(np.zeros(len(labels)), labels)
        theta = np.append(np.zeros(count), np.log([sample.gamma / 2, 1, 0.4])) if start is None else start
        mean = square = np.zeros(len(theta))
        steps = _STEPS if start is None else _STEPS // 2
        for step in range(1, steps + 1):
            batch = np.argpartition(rng.exponential(size=len(usable)) / chances, size - 1)[:size]
            rows = sample.features[usable[batch]]
            active = np.unique(rows.indices) if is_sparse(rows) else np.flatnonzero(rows.any(axis=0))
            factors = np.exp((theta[self.ties[active]] + theta[count]) / kernel.power)
            rows = (to_dense(rows[:, active]) * factors).astype(np.float32)
            signal, noise = np.exp(theta[-2:]).astype(np.float32)
            matrix = signal * np.exp(-kernel.distances(rows, rows, kernel.sizes(rows)).clip(max=30))
            noise += 0.003 * signal  # float32 needs this much
            factor, failed = lapack.spotrf(matrix + noise * np.eye(size, dtype=np.float32))
            if failed:
                break
            root = lapack.strtri(factor, overwrite_c=True)[0]
            inverse, own = root @ root.T, targets[batch] - targets[batch].mean(axis=0)
            # Once the columns that mark a rare group have gained weight, a far target gives way to what the
            # other rows predict for it. So wild targets stop blurring the rest, and the group stays.
            if start is not None or step > _STEPS / 3 + 1:
                own -= (inverse @ own) * (is_far[batch] / inverse.diagonal())[:, None]
                own -= own.mean(axis=0)
            alpha = inverse @ (own / (own.std(axis=0).mean() or 1.0))
            slope = np.dot(alpha / 2, alpha.T)  # of the likelihood, by the matrix
            slope -= targets.shape[1] / 2 * inverse
            by_noise = noise * slope.trace()
            slope *= matrix
            by_feature = -2 / kernel.power * (rows * kernel.slopes(rows, rows, slope)).sum(axis=0)
            by_weight = np.bincount(self.ties[active], by_feature, count)
            gradient = np.append(
                by_weight * len(usable) / size - _PRECISION * theta[:count],
                [by_weight.sum(), slope.sum(), by_noise],
            )
            mean, square = 0.7 * mean + 0.3 * gradient, 0.9 * square + 0.1 * gradient**2  # Adam
            rate = _STEP_SIZE * (1.5 - step / steps) * steps / _STEPS
            theta = theta + rate * mean / (1 - 0.7**step) / (np.sqrt(square / (1 - 0.9**step)) + 0.3)
        return theta
