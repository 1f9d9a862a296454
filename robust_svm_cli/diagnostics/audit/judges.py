"""What models that never saw a row say about it: two SVMs and a forest.

The SVMs' parameters are not searched for. The forest covers what they miss, and on public tables a smooth SVM
beside it ranked wrong labels better than the most accurate one did, at a tenth of the cost.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Numbers
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.forest import leaf_mates
from robust_svm_cli.diagnostics.audit.neighbours import Neighbourhood
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import run_tasks
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.search import splitters
from robust_svm_cli.search.cross_validation import hold_out
from robust_svm_cli.search.train import finish, start, train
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
}
# Far rows bend an unbounded kernel unless it may drop them all.
_UNBOUNDED_MU_SHARE = 0.2
# The SVMs learn from about this many rows, and at least so many of a class. The forest sees them all.
_SVM_ROWS, _ROWS_OF_A_CLASS = 4000, 100
# Pairs of classes grow with the square of their number, so beyond this there is one SVM, in fewer folds.
_MANY_CLASSES, _FOLDS_OF_MANY_CLASSES = 30, 3
_NU_PER_ERROR = 3.0
_SMALL_UNIT = 50  # rows; a larger group is sampled from


@dataclass(frozen=True)
class Panel:
    """Every array has an entry for each of the user's rows."""

    data: Dataset
    sample: TrainingSet
    model: Model  # the better of the SVMs
    scores: Floats  # held out: SVMs by rows by classes, or by the one decision value; the better SVM first
    held_out: bool  # if not, every SVM collapsed or the rows are too few, and the scores are the model's own
    units: Indices  # rows that share one are held out together
    near: Neighbourhood

    @property
    def opinions(self) -> Floats:
        return self.scores if self.held_out else self.scores[:0]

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
    """A user who gives nu asks for that very model, so it is fitted as `fit` would."""
    if settings.kind.target == "none":  # the very model of `fit`, so that both flag the same rows
        training = train(data, settings, progress)
        flags = training.model.read(training.model.margins, data.features, settings.jobs)[None]
        return Panel(
            data,
            training.plain,
            training.model,
            flags,
            False,
            training.plain.origin,
            Neighbourhood(data, training.plain),
        )
    as_asked = settings.nu is not None
    settings = replace(settings, kernel="rbf") if settings.kernel == "auto" else settings
    if settings.kind.target == "classes" and not as_asked:
        # Otherwise a rare class leaves only tiny values of nu, with which a model learns the noise.
        settings = replace(settings, class_weight="balanced")
    weights, everyone, settings = start(data, settings, progress if as_asked else SILENT)
    units, sample = splitters.units(everyone, np.full(len(everyone), everyone.group is None)), everyone
    if not as_asked and len(everyone) > 1.5 * _SVM_ROWS:
        taught = _some_rows(everyone, units)[everyone.origin] * (
            1.0 if data.weights is None else data.weights
        )
        weights, sample, settings = start(replace(data, weights=taught), settings)
    svms = list(dict.fromkeys(_as_given(each, sample, settings) for each in _SVMS[settings.kind.target]))
    held = _held_out(sample, svms[:1], settings, progress)
    if sample.classes <= _MANY_CLASSES:
        held |= _held_out(sample, [_roomy(each, sample, held) for each in svms[1:]], settings, progress)
    ranked = sorted(held, key=lambda params: _error(sample, held[params])) or svms[:1]
    model, _ = finish(data, weights, sample, ranked[0], settings, progress, "full" if as_asked else "trial")

    never = np.full((len(sample), max(1, sample.classes)), np.nan)
    scores = np.array([held.get(params, never)[sample.origin] for params in ranked])
    # The model itself judges the rows that it never saw, and any that is alone in its class.
    if (rows := np.flatnonzero((sample.origin < 0) | np.isnan(scores[0, :, 0]))).size:
        scores = scores if sample is everyone else scores[:1]
        scores[:, rows] = model.read(model.margins, data.features[rows], settings.jobs)
    if sample is not everyone:
        model = _dropping_alike(model, data, scores[0], (sample.origin < 0) & (everyone.origin >= 0))
    units = np.append(units, units.max() + 1)[everyone.origin]
    return Panel(data, everyone, model, scores, bool(held), units, Neighbourhood(data, everyone))


def _some_rows(sample: TrainingSet, units: Indices) -> Mask:
    """Equally many of each class, as far as it has them, and small units whole."""
    turns = np.where(np.bincount(units)[units] <= _SMALL_UNIT, units, units.max() + 1 + np.arange(len(units)))
    turns, chosen = np.random.default_rng(0).random(turns.max() + 1)[turns], np.zeros(len(sample), bool)
    for run in sample.runs:
        chosen[run[np.argsort(turns[run])[: max(_ROWS_OF_A_CLASS, _SVM_ROWS // len(sample.runs))]]] = True
    return chosen


def _dropping_alike(model: Model, data: Dataset, scores: Floats, unseen: Mask) -> Model:
    """Of the rows that the fit never saw, the same share counts as dropped: those that it fits worst."""
    (rows,), fits = unseen.nonzero(), scores[:, 0]
    if data.classes:
        fits = scores[np.arange(len(fits)), np.asarray(data.targets)]
    elif data.targets is not None:
        fits = -np.abs(data.targets - fits)
    worst = rows[np.argsort(fits[rows])[: len(rows) * len(model.dropped) // (model.rows - len(rows))]]
    return replace(model, dropped=np.union1d(model.dropped, worst))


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
    used: dict[str, Any] = {name: value for name, value in values.items() if name not in settings.unused()}
    return Params(**used, nu_share=nu_share, mu_share=mu_share)


def _roomy(params: Params, sample: TrainingSet, held: dict[Params, Floats]) -> Params:
    """nu bounds the share of errors, and a fit whose nu is too small for them is slow, and then collapses."""
    if not sample.classes or not params.nu_share:
        return params
    error = min((_error(sample, each) / sample.weights.sum() for each in held.values()), default=1.0)
    return replace(params, nu_share=float(np.clip(_NU_PER_ERROR * error, params.nu_share, 0.95)))


def _held_out(
    sample: TrainingSet, svms: list[Params], settings: Settings, progress: Progress
) -> dict[Params, Floats]:
    """For the SVMs that do not collapse, the margins of the sample's rows; NaN if never held out."""
    # Folds by time would never hold out the earliest rows.
    count = FOLDS if sample.classes <= _MANY_CLASSES else _FOLDS_OF_MANY_CLASSES
    if not svms or not (folds := splitters.split(replace(sample, time=None), count).folds):
        return {}
    progress.step("Judging each row by the others")
    halves = [half for half in (folds[::2], folds[1::2]) if half]
    results, rows = {}, np.concatenate([fold.held.nonzero()[0] for half in halves for fold in half])
    for params in svms:
        found = list(
            run_tasks(hold_out, [(sample, [params], settings, half, "trial", True) for half in halves])
        )
        if all(margins is not None for (margins,) in found):
            results[params] = np.full((len(sample), max(1, sample.classes)), np.nan)
            results[params][rows] = np.concatenate([margins for (margins,) in found])
    return results


def _error(sample: TrainingSet, margins: Floats) -> float:
    if sample.classes:
        return float(sample.weights @ (margins.argmax(axis=1) != sample.targets))
    return float(
        np.nanmedian(np.abs((margins[:, 0] - sample.target_center) / sample.target_spread - sample.targets))
    )
