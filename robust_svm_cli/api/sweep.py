"""What does each (nu, mu) give, inside and outside the admissible region?"""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from robust_svm_cli.api.fit import fit
from robust_svm_cli.api.inputs import ask
from robust_svm_cli.api.result import Result
from robust_svm_cli.arrays import is_sparse
from robust_svm_cli.columns.dataset import EMPTY_LABEL, UNSEEN_LABEL, Dataset
from robust_svm_cli.diagnostics.breakdown.refits import METRICS, Recipe, held_out_folds
from robust_svm_cli.diagnostics.breakdown.spoiling import Rows
from robust_svm_cli.diagnostics.sweep import Cell, Experiment, Grid, default_axes
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.progress import Progress
from robust_svm_cli.report.content import Report
from robust_svm_cli.report.plots.sweep import plot_sweep
from robust_svm_cli.report.sweep import sweep_report
from robust_svm_cli.settings import Settings, check_number
from robust_svm_cli.training.feasibility import regions_of, row_weights

# Reads the test rows, given the training data whose columns and classes they must match.
TestReader = Callable[[Dataset, Settings], Iterable[Dataset]]

_MOST_CELLS = 2500


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Result, Grid):
    def report(self) -> Report:
        return sweep_report(self)

    def table(self) -> dict[str, list[Any]]:
        return {field.name: [getattr(cell, field.name) for cell in self.cells] for field in fields(Cell)}

    def plot(self, path: str | None = None) -> Any:
        return plot_sweep(self, path)


def sweep(X: Any, y: Any = None, *, nu: Any = (), mu: Any = (), test: Any = None, **options: Any) -> Sweep:
    """Fit and attack each pair from the values `nu` and `mu`; by default, a grid over the solvable range.

    `test` is a path or (X, y) to measure the error on. `options` are the estimators' parameters and `task`.
    """
    reader = None if test is None else partial(_from_memory, test)
    if isinstance(test, str | os.PathLike):
        reading = {field.name: options[field.name] for field in fields(ReadOptions) if field.name in options}
        reader = partial(from_file, os.fspath(test), ReadOptions(**reading))
    nu, mu = (np.ravel(() if values is None else values).tolist() for values in (nu, mu))
    return ask(run_sweep, X, y, options, nu=nu, mu=mu, test=reader)


def run_sweep(
    data: Dataset,
    settings: Settings,
    progress: Progress,
    nu: Sequence[float],
    mu: Sequence[float],
    test: TestReader | None,
) -> Sweep:
    if not settings.kind.trims:
        raise InputError(f"sweep varies nu and mu, which --loss {settings.loss} does not have; leave it out.")
    for name, value in [*(("nu", value) for value in nu), *(("mu", value) for value in mu)]:
        check_number(name, value)
    weights = row_weights(data, settings)
    region = min(regions_of(data, weights, settings), key=lambda region: region.ratio)
    nus, mus = (
        sorted(set(given)) or usual for given, usual in zip((nu, mu), default_axes(region), strict=True)
    )
    if len(nus) * len(mus) > _MOST_CELLS:
        raise InputError(
            f"A sweep has at most {_MOST_CELLS:,} cells, not {len(nus)} x {len(mus)}. List fewer values."
        )
    exam = None if test is None else _test_rows(list(test(data, settings)), settings, progress)
    training = fit(data, replace(settings, proba=False), progress)
    # A pair is to mean what it means to `grid`, so the search's own weights of the classes are left out.
    recipe = Recipe.of(training).with_settings(class_weight=settings.class_weight)
    model, sample = training.model, replace(training.plain, scaling=training.sample.scaling)
    rows = Rows.of(data, sample, np.flatnonzero(weights))
    folds: list[tuple[Rows | None, Rows]] = (
        [*held_out_folds(data, sample)] if exam is None else [(None, exam)]
    )
    experiment = Experiment(recipe, rows, Rows.victims(data, sample, settings.seed), folds)
    with using_cores(settings.jobs):
        cells = experiment.run(nus, mus, progress)
    return Sweep(
        *(settings.task, settings.kernel),
        rows=model.rows,
        gamma=model.gamma,
        C=model.C,
        ratio=region.ratio,
        metric=METRICS[settings.task].error_name,
        held_out_rows=sum(len(held.weights) for _, held in experiment.folds),
        cells=cells,
        _region=region,
    )


def from_file(path: str, reading: ReadOptions, data: Dataset, settings: Settings) -> Iterable[Dataset]:
    from robust_svm_cli.columns.reading import read_for_prediction

    # The training data has settled what each column is for.
    layout = {
        name: getattr(reading, name) for name in ("format", "header", "delimiter", "decimal", "encoding")
    }
    return read_for_prediction(path, ReadOptions(**layout), data.schema, settings.task, data.classes)


def _from_memory(test: Any, data: Dataset, settings: Settings) -> Iterable[Dataset]:
    from robust_svm_cli.columns.memory import prediction_data

    X, y = test if isinstance(test, tuple) and len(test) == 2 else (test, None)
    rows = prediction_data(X, data.schema)
    if y is None or data.targets is None:
        return [rows]
    if len(y := np.ravel(y)) != len(rows.row_numbers):
        raise InputError(f"The test X has {len(rows.row_numbers)} rows but its y has {len(y)}.")
    if not data.classes:
        return [replace(rows, targets=y.astype(float))]
    codes = {
        label: code
        for code, label in enumerate(data.classes if data.labels is None else data.labels.tolist())
    }
    return [
        replace(
            rows,
            targets=np.array([codes.get(label, codes.get(str(label), UNSEEN_LABEL)) for label in y.tolist()]),
        )
    ]


def _test_rows(chunks: list[Dataset], settings: Settings, progress: Progress) -> Rows:
    """Those with a label. One that training never saw counts as an error."""
    from scipy import sparse

    for note in chunks[-1].notes:
        progress.note(f"in the test data, {note}")
    stack = partial(sparse.vstack, format="csr") if is_sparse(chunks[0].features) else np.vstack
    features = stack([chunk.features for chunk in chunks])
    targets = np.zeros(features.shape[0], np.intp)
    if settings.kind.target != "none":
        targets = np.concatenate([[] if chunk.targets is None else chunk.targets for chunk in chunks])
    rows = np.flatnonzero(np.isfinite(targets) if targets.dtype.kind == "f" else targets != EMPTY_LABEL)
    if not rows.size:
        raise InputError(
            "The test data has no labelled row to measure the error on. Add the labels, or leave out --test."
        )
    weights = np.concatenate(
        [np.ones(len(c.row_numbers)) if c.weights is None else c.weights for c in chunks]
    )
    return Rows(
        features[rows], targets[rows], rows + 1, chunks[0].schema, weights=weights[rows], near=rows >= 0
    )
