"""How far each row lies from the bulk of the data, whatever the kernel."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix, is_sparse, to_dense
from robust_svm_cli.kernels.kernel import squared_norms
from robust_svm_cli.model.scaling import Scaling
from robust_svm_cli.threads import share, spans
from robust_svm_cli.workflows import scale_estimate
from robust_svm_cli.workflows.sample import Sample

# Rows are compared with about this many others, so that time grows linearly; but with some of every class.
_REFERENCE_ROWS, _FEWEST_OF_A_CLASS = 600, 15
# The median of the nearest neighbours in this many groups is about the 3rd nearest, and needs no sorting.
_GROUPS = 5
# Beyond this many times its class's median distance a row is no reference, or a far cluster would hide itself.
_BULK = 2.0


def isolation(features: Matrix, sample: Sample) -> Floats:
    """The distance from each of the user's rows to its neighbours in the bulk, in typical radii."""
    chosen = scale_estimate.representatives(sample.weights, sample.whole, features.shape[1])
    center = scale_estimate.medians(sample.features[chosen])
    spread = scale_estimate.spreads(sample.features, chosen, np.arange(len(sample)), center)
    scaling = Scaling(center, np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0), 1e30)
    radii = np.sqrt(squared_norms(_compressed(scaling.apply(sample.features, chosen))))
    if not radii.any():
        radii = np.ones(1)
    reference = _compressed(scaling.apply(sample.features, _bulk(sample, scaling)))
    columns, norms = reference.T.copy(), squared_norms(reference)
    distances = np.empty(features.shape[0])

    def measure(span: slice) -> None:
        rows = _compressed(scaling.apply(sample.scaling.apply(features[span])))
        squares = norms - 2 * to_dense(rows @ columns)
        nearest = [squares[:, group::_GROUPS].min(axis=1) for group in range(min(_GROUPS, len(norms)))]
        distances[span] = np.sqrt(np.maximum(np.median(nearest, axis=0) + squared_norms(rows), 0))

    share(measure, spans(len(distances), 2**18 // len(norms)))
    return distances / np.median(radii[radii > 0])


def _compressed(rows: Matrix) -> Matrix:
    """Logarithmic in the tails, so that a heavy-tailed column counts for less than many wild ones."""
    return rows.arcsinh() if is_sparse(rows) else np.arcsinh(rows)


def _bulk(sample: Sample, scaling: Scaling) -> Indices:
    """Some rows of each class that lie near its own centre, so that a small, distant class is not far."""
    bulk = []
    for run in sample.runs:
        some = run[: max(_FEWEST_OF_A_CLASS, _REFERENCE_ROWS * len(run) // len(sample))]
        rows = _compressed(scaling.apply(sample.features, some))
        center = scale_estimate.medians(rows)
        distances = np.sqrt(squared_norms(Scaling(center, np.ones_like(center), np.inf).apply(rows)))
        bulk.append(some[distances <= _BULK * np.median(distances)])
    return np.concatenate(bulk)
