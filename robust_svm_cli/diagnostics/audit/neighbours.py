"""What its neighbours say about a row, whatever the kernel: how far away they are, and their labels."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, to_dense
from robust_svm_cli.kernels.functions import squared_norms
from robust_svm_cli.model.scaling import Scaling
from robust_svm_cli.parallel import share, spans
from robust_svm_cli.training import robust_scale
from robust_svm_cli.training.prepare import TrainingSet

# Rows are compared with about this many others, so that time grows linearly; but with some of every class.
_REFERENCE_ROWS, _FEWEST_OF_A_CLASS = 600, 15
# The median of the nearest neighbours in this many groups is about the 3rd nearest, and needs no sorting.
_GROUPS = 5
# Past this many times its class's median distance a row is no reference, or a far cluster would hide.
_BULK = 2.0
# In spreads of a column. Values count in full up to the knee and logarithmically beyond it, or every heavy
# tail would look wild; a small slope remains, so that one sentinel among hundreds of columns still shows.
_KNEE, _SLOPE = 1.5, 0.02
# Further out than this nothing more is learnt, and squared distances would lose the small ones.
_LARGEST = 1e6
# With one column, or mostly constant ones, the median radius is small beside the ordinary tails.
_SMALLEST_RADIUS = 1.25
# Enough voters to outweigh a few wrong labels among them; the nearer ones count for more.
_VOTERS = 20


def isolation(features: Matrix, sample: TrainingSet) -> Floats:
    """How much further than usual each of the user's rows is from its neighbours in the bulk, in radii."""
    scaling, chosen = _column_scaling(sample)
    radii = np.sqrt(squared_norms(_compressed(scaling.apply(sample.features, chosen))))
    reference = _compressed(scaling.apply(sample.features, _bulk(sample, scaling)))
    columns, norms = reference.T.copy(), squared_norms(reference)
    distances = np.empty(features.shape[0])

    def measure(span: slice) -> None:
        rows = _compressed(scaling.apply(sample.scaling.apply(features[span])))
        squares = norms - 2 * to_dense(rows @ columns)
        nearest = [squares[:, group::_GROUPS].min(axis=1) for group in range(min(_GROUPS, len(norms)))]
        distances[span] = np.sqrt(np.maximum(np.median(nearest, axis=0) + squared_norms(rows), 0))

    share(measure, spans(len(distances), 2**18 // len(norms)))
    return np.maximum(distances - np.median(distances), 0) / max(float(np.median(radii)), _SMALLEST_RADIUS)


def vote_margins(sample: TrainingSet) -> Floats:
    """The sample's rows by classes: a class's share of the neighbours' vote, less its strongest rival's.

    Time grows with the square of the rows.
    """
    rows = _compressed(_column_scaling(sample)[0].apply(sample.features))
    columns, norms, voters = rows.T.copy(), squared_norms(rows), min(_VOTERS, len(sample) - 1)
    ballots = np.eye(sample.classes)[sample.targets.astype(np.intp)] * sample.weights[:, None]
    votes = np.empty_like(ballots)

    def count(span: slice) -> None:
        squares = norms - 2 * to_dense(rows[span] @ columns)
        np.fill_diagonal(squares[:, span], np.inf)
        nearest = np.argpartition(squares, voters - 1, axis=1)[:, :voters]
        ranks = np.take_along_axis(squares, nearest, axis=1).argsort(axis=1).argsort(axis=1)
        votes[span] = (ballots[nearest] / (2 + ranks[:, :, None])).sum(axis=1)

    share(count, spans(len(sample), 2**18 // len(sample)))
    votes /= votes.sum(axis=1, keepdims=True)
    second, first = np.sort(votes, axis=1)[:, -2:].T[:, :, None]
    return votes - np.where(votes == first, second, first)


def _column_scaling(sample: TrainingSet) -> tuple[Scaling, Indices]:
    """Gives the columns equal say even under --no-scale. Also returns the rows that it was estimated on."""
    chosen = robust_scale.representatives(sample.weights, sample.whole, sample.features.shape[1])
    center = robust_scale.medians(sample.features[chosen])
    spread = robust_scale.spreads(sample.features, chosen, np.arange(len(sample)), center)
    return Scaling(center, robust_scale.factors(spread), _LARGEST), chosen


def _compressed(rows: Matrix) -> Matrix:
    return _KNEE * np.arcsinh(rows / _KNEE) + _SLOPE * rows


def _bulk(sample: TrainingSet, scaling: Scaling) -> Indices:
    """Some rows of each class that lie near its own centre, so that a small, distant class is not far."""
    bulk = []
    for run in sample.runs:
        some = run[: max(_FEWEST_OF_A_CLASS, _REFERENCE_ROWS * len(run) // len(sample))]
        rows = _compressed(scaling.apply(sample.features, some))
        center = robust_scale.medians(rows)
        distances = np.sqrt(squared_norms(Scaling(center, np.ones_like(center), np.inf).apply(rows)))
        bulk.append(some[distances <= _BULK * np.median(distances)])
    return np.concatenate(bulk)
