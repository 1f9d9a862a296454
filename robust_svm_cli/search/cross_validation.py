"""Held-out decision values of candidates that share a kernel matrix. They and the folds are one batch."""

from collections.abc import Iterator, Sequence

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import Gram, made_whole
from robust_svm_cli.model import voting
from robust_svm_cli.model.decision import class_machines
from robust_svm_cli.parallel import spans
from robust_svm_cli.search.splitters import Fold
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.batches import MOST_SHARED_ROWS, Effort
from robust_svm_cli.training.fit import fit_trials
from robust_svm_cli.training.fits import Fits
from robust_svm_cli.training.machines import Trial
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet
from robust_svm_cli.training.space import space_for

# Held-out rows are scored in pieces of about this many values.
_PIECE_VALUES = 2**22


def hold_out(
    sample: TrainingSet,
    candidates: Sequence[Params],
    settings: Settings,
    folds: list[Fold],
    effort: Effort = "trial",
    as_margins: bool = False,
) -> list[Floats | None]:
    """For each candidate, the held-out rows of fold after fold, by machines. None if a trial collapses.

    `as_margins` gives a column for each class, in place of one for each of very many pairs.
    """
    memory = settings.memory_of_a_core
    gram = space_for(sample, candidates[0].gamma, settings, memory).gram
    gram = made_whole(gram.for_trials(), memory if len(gram) <= MOST_SHARED_ROWS else 0)
    # A lone machine that collapses rules its candidate out, but one hard pair of several has no such veto.
    attempts = [
        each.with_fallbacks(settings) if sample.classes > 2 or effort == "rough" else [each]
        for each in candidates
    ]
    trials = [Trial(each, fold.kept) for fold in folds for each in attempts]
    fits = fit_trials(sample, gram, trials, settings, effort)
    numbers = np.arange(len(fits)).reshape(len(folds), len(candidates), -1)
    pieces = [
        np.array([voting.margins(each, sample.classes, 1.0) for each in values]) if as_margins else values
        for fold, own in zip(folds, numbers, strict=True)
        for values in _decisions(sample, gram, fits, range(own.min(), own.max() + 1), fold.held.nonzero()[0])
    ]
    usable = [fits.are_usable(own).all() for own in numbers.swapaxes(0, 1)]
    return [
        decisions if is_usable or effort == "rough" else None
        for is_usable, decisions in zip(usable, np.concatenate(pieces, axis=1), strict=True)
    ]


def _decisions(
    sample: TrainingSet, gram: Gram, fits: Fits, numbers: range, held: Indices
) -> Iterator[Floats]:
    """Models by rows by machines, for some of the rows at a time."""
    coef = fits.dual_coef(sample, numbers)
    intercepts = fits.intercept[numbers.start : numbers.stop].reshape(len(coef), -1)
    for span in spans(len(held), _PIECE_VALUES // intercepts.size):
        values = np.repeat(intercepts[:, :, None], len(held[span]), axis=2)
        for run, machines in zip(sample.runs, class_machines(max(2, sample.classes)), strict=False):
            own = coef[:, :, run].reshape(-1, len(run))
            support = np.flatnonzero(own.any(axis=0))
            products = gram.product(run[support], own[:, support].T, held[span])
            values[:, machines] += products.T.reshape(len(coef), len(machines), -1)
        yield values.transpose(0, 2, 1)
