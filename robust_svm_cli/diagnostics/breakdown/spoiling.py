"""Scaled rows, and the edits that attacks are made of.

An edit replaces the first rows, so the caller chooses the victims by their order, and a larger attack
includes a smaller one. Weights stay as they are.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Numbers, is_sparse
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.kernels.functions import squared_norms
from robust_svm_cli.method.problem import FAR
from robust_svm_cli.training.prepare import TrainingSet

# A planted point fills at most this many columns of sparse data, which so stays sparse.
_MOST_FILLED = 256


@dataclass(frozen=True, eq=False)
class Rows(Dataset):
    targets: Numbers  # zeros for one-class
    weights: Floats = field(kw_only=True)

    def relabelled(self, targets: Numbers) -> "Rows":
        return replace(self, targets=np.append(targets, self.targets[len(targets) :]))

    def moved(self, count: int, stretch: float, spots: Floats, which: Indices | None = None) -> "Rows":
        """Each victim x becomes stretch * x + spots[which]; by default the first spot serves all."""
        which = np.zeros(count, np.intp) if which is None else which
        victims, others = self.features[:count] * stretch, self.features[count:]
        if not is_sparse(victims):
            return replace(self, features=np.vstack([victims + spots[which], others]))
        from scipy import sparse

        spots = spots.copy()
        spots[:, np.argsort(-np.abs(spots).max(axis=0), kind="stable")[_MOST_FILLED:]] = 0
        features = sparse.vstack([victims + sparse.csr_array(spots)[which], others], format="csr")
        features.sum_duplicates()
        return replace(self, features=features)

    def typical_norm(self) -> float:
        squares = squared_norms(self.features)
        return float(np.sqrt(np.median(squares[squares > 0]))) if squares.any() else 1.0

    def centers(self) -> Floats:
        """The mean of each class, or of all rows, with the user's own wild rows weighted down."""
        limit = (FAR * self.typical_norm()) ** 2
        pull = limit / np.maximum(squared_norms(self.features), limit)
        members = [self.targets == code for code in range(len(self.classes))] or [True]
        return np.array([(pull * member / (pull * member).sum()) @ self.features for member in members])


def scaled_rows(data: Dataset, weights: Floats, sample: TrainingSet, rows: Indices) -> Rows:
    """Some of the user's rows in the model's units, with nothing that cannot go to another process."""
    features, targets = sample.scaling.apply(data.features, rows), sample.targets[sample.origin[rows]]
    return Rows(features, targets, data.row_numbers[rows], data.schema, data.classes, weights=weights[rows])
