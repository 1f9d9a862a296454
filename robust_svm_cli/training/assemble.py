"""Turn fitted machines into a model that speaks of the user's rows."""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.method.problem import FAR
from robust_svm_cli.model.model import Model
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.feasibility import rows_within
from robust_svm_cli.training.fits import Fits
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.space import Space

_ENOUGH_FOR_MOMENTS = 2000


def package(
    data: Dataset,
    weights: Floats,
    sample: TrainingSet,
    space: Space,
    candidate: Params,
    fits: Fits,
    settings: Settings,
) -> Model:
    present = np.flatnonzero(sample.origin >= 0)
    # The last copy stands for a merged row, since copies are dropped from the first onwards.
    last_copy = np.zeros(len(sample), np.intp)
    np.maximum.at(last_copy, sample.origin[present], present)
    expansion, support = space.expansion(sample, fits, last_copy, settings.tol)
    dropped = np.flatnonzero(_dropped_rows(sample, fits, weights))

    def by_class(rows: Indices | slice) -> list[int]:
        if not sample.classes or data.targets is None:
            return []
        return np.bincount(data.targets[rows], minlength=sample.classes).tolist()

    certified = [each.certified for each in fits.choices if each.certified is not None]
    means, spreads = _moments(sample, sample.origin[dropped])
    return Model(
        settings=settings,
        schema=data.schema,
        classes=list(data.classes) if sample.classes else [],
        class_counts=by_class(slice(None)),
        rows=len(weights),
        scaling=sample.scaling,
        expansion=expansion,
        machines=fits.machines(),
        C=settings.C or sample.published_cost(candidate.C),
        support=last_copy[support],
        dropped=dropped,
        dropped_numbers=np.asarray(data.row_numbers)[dropped],
        dropped_counts=by_class(dropped),
        certified_rows=rows_within(min(certified), weights) if certified else None,
        estimation_rows=None if sample.withstood is None else rows_within(sample.withstood, weights),
        feature_means=means,
        feature_spreads=spreads,
    )


def _moments(sample: TrainingSet, dropped: Indices) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each feature, with dropped and far rows weighted down."""
    weights = sample.population * (FAR / np.maximum(sample.radius, FAR)) ** 2
    weights[dropped] *= 1e-9
    some = slice(None, None, 1 + len(sample) // _ENOUGH_FOR_MOMENTS)
    rows, shares = sample.features[some], weights[some] / weights[some].sum()
    means = shares @ rows
    return means, np.sqrt(np.maximum(shares @ (rows * rows) - means**2, 0))


def _dropped_rows(sample: TrainingSet, fits: Fits, weights: Floats) -> Mask:
    """A row counts as dropped once it has lost half of its weight, in more than half of its machines."""
    # The weight of a merged row that must go before each of its copies is half gone.
    rows = np.flatnonzero(sample.origin >= 0)
    rows = rows[np.isin(sample.origin[rows], fits.dropped.indices, kind="table")]
    rows = rows[np.argsort(sample.origin[rows], kind="stable")]
    merged, through = sample.origin[rows], weights[rows].cumsum()
    half_gone = through - weights[rows] / 2 - (through - weights[rows])[merged.searchsorted(merged)]
    losses = fits.dropped.tocsc()[:, merged].tocoo()
    times = np.bincount(rows[losses.col], losses.data >= half_gone[losses.col], len(weights))
    return times > max(1, sample.classes - 1) / 2
