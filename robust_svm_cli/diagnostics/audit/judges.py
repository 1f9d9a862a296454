"""What models that never saw a row say about it: two SVMs and a forest.

The SVMs' parameters are not searched for. The forest covers what they miss, and on public tables a smooth SVM
beside it ranked wrong labels better than the most accurate one did, at a tenth of the cost.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Numbers
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.forest import leaf_mates
from robust_svm_cli.diagnostics.audit.neighbours import Neighbourhood
from robust_svm_cli.model.model import Model
from robust_svm_cli.progress import Progress
from robust_svm_cli.search import splitters
from robust_svm_cli.search.cross_validation import hold_out
from robust_svm_cli.search.train import finish, start
from robust_svm_cli.settings import FOLDS, Settings
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet

# A smooth model and a flexible one, with gamma and C as multiples of their usual values.
_SVMS = {
    "classes": [
        Params(0.2, nu_share=0.95, mu_share=0.05, C=1),
        Params(1.5, nu_share=0.5, mu_share=0.05, C=3),
    ],
    "number": [Params(0.2, nu_share=0.6, mu_share=0.1, C=3), Params(1.5, nu_share=0.6, mu_share=0.1, C=3)],
    "none": [Params(2.0, nu_share=0.5, mu_share=0.1)],
}
# Far rows bend an unbounded kernel unless it may drop them all.
_UNBOUNDED_MU_SHARE = 0.2
# On more rows than this a fold's model is as good with two thirds of them, and far cheaper.
_FEW_ROWS, _FOLDS_OF_MANY_ROWS = 3000, 3


@dataclass(frozen=True)
class Panel:
    """Every array has an entry for each of the user's rows."""

    data: Dataset
    sample: TrainingSet
    model: Model  # the better of the SVMs, fitted to all rows
    scores: Floats  # held out: SVMs by rows by classes, or by the one decision value; the better SVM first
    near: Neighbourhood

    @cached_property
    def weights(self) -> Floats:
        """Without the classes' weights, so that probabilities are the population's."""
        return np.ones(self.model.rows) if self.data.weights is None else self.data.weights

    @cached_property
    def order(self) -> Indices:
        """The rows that have weight, at random, and the same however the file is sorted."""
        rows = np.flatnonzero(self.sample.origin >= 0)
        merged = self.sample.origin[rows]
        return rows[np.lexsort((merged, self.sample.row_hash[merged]))]

    @cached_property
    def units(self) -> Indices:
        """Rows that share one are held out together."""
        codes = splitters.units(self.sample)
        return np.append(codes, codes.max() + 1)[self.sample.origin]

    @cached_property
    def independence(self) -> float:
        """The share of the rows that are separate evidence. A unit with one label throughout counts once."""
        units, targets = self.units[self.order], np.asarray(self.data.targets)[self.order]
        any_target = np.zeros(units.max() + 1)
        any_target[units] = targets
        mixed = np.bincount(units, targets != any_target[units]) > 0
        return float(np.where(mixed, np.bincount(units), 1).sum() / len(units))

    def mates(self, targets: list[Numbers]) -> Indices:
        return leaf_mates(self.near.dense, targets, self.units, self.order, self.model.settings.seed)


def convene(data: Dataset, settings: Settings, progress: Progress) -> Panel:
    if settings.kind.target == "classes" and settings.nu is None:
        # Otherwise a rare class leaves only tiny values of nu, with which a model learns the noise.
        settings = replace(settings, class_weight="balanced")
    weights, sample, settings = start(data, settings, progress)
    svms = list(dict.fromkeys(_as_given(each, sample, settings) for each in _SVMS[settings.kind.target]))
    held = _held_out(sample, svms, settings, progress)
    ranked = sorted(held, key=lambda params: _error(sample, held[params])) or svms[:1]
    model, _ = finish(data, weights, sample, ranked[0], settings, progress)
    never = np.full((len(sample), max(1, sample.classes)), np.nan)
    scores = np.array([held.get(params, never)[sample.origin] for params in ranked])
    # A row without weight, or alone in its class, cannot be held out.
    if (rows := np.flatnonzero((sample.origin < 0) | np.isnan(scores[0, :, 0]))).size:
        scores[:, rows] = model.read(model.margins, data.features[rows], settings.jobs)
    return Panel(data, sample, model, scores, Neighbourhood(data, sample))


def _as_given(usual: Params, sample: TrainingSet, settings: Settings) -> Params:
    """In the data's units, and with whatever the user has fixed."""
    gamma, cost = sample.gamma * (usual.gamma or 1.0), usual.C
    if cost is not None:  # it follows the unit of the weights and, if linear, of the data
        cost *= sample.gamma * 10 if settings.kernel == "linear" else 1.0
        cost /= 1.0 if sample.whole else float(sample.weights.mean())
    values = {
        "gamma": settings.gamma or (gamma if settings.bounded else min(gamma, sample.gamma)),
        "C": cost if settings.C is None else settings.C / sample.cost_unit,
        "nu": settings.nu,
        "mu": settings.mu,
    }
    nu_share = usual.nu_share if settings.nu is None and settings.kind.trims else 0.0
    mu_share = usual.mu_share if settings.bounded else _UNBOUNDED_MU_SHARE
    used = {name: value for name, value in values.items() if name not in settings.unused()}
    return Params(**used, nu_share=nu_share, mu_share=mu_share)


def _held_out(
    sample: TrainingSet, svms: list[Params], settings: Settings, progress: Progress
) -> dict[Params, Floats]:
    """For the SVMs that do not collapse, the margins of the sample's rows; NaN if never held out."""
    count = FOLDS if len(sample) <= _FEW_ROWS else _FOLDS_OF_MANY_ROWS
    # Folds by time would never hold out the earliest rows.
    if not (folds := splitters.split(replace(sample, time=None), count)):
        return {}
    held = hold_out(
        sample, svms, settings, folds, progress, "Judging each row by the others", as_margins=True
    )
    results = {}
    for params, margins in zip(svms, held.decisions, strict=True):
        if margins is not None:
            results[params] = np.full((len(sample), margins.shape[1]), np.nan)
            results[params][held.rows] = margins
    return results


def _error(sample: TrainingSet, margins: Floats) -> float:
    if sample.classes:
        return float(sample.weights @ (margins.argmax(axis=1) != sample.targets))
    return float(
        np.nanmedian(np.abs((margins[:, 0] - sample.target_center) / sample.target_spread - sample.targets))
    )
