"""What does each (nu, mu) give, inside and outside the admissible region?"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from robust_svm_cli.api.fit import fit
from robust_svm_cli.api.shared.inputs import ask, is_path
from robust_svm_cli.api.shared.result import Result
from robust_svm_cli.api.shared.validation import read_validation, validation_data
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.breakdown.refits import METRICS, Recipe, held_out_folds
from robust_svm_cli.diagnostics.breakdown.spoiling import Rows
from robust_svm_cli.diagnostics.sweep import (
    COLLAPSED,
    UNSOLVABLE,
    Experiment,
    SweptCell,
    SweptGrid,
    default_axes,
)
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.issues import counted
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.progress import Progress
from robust_svm_cli.report.content import Report, TextTable
from robust_svm_cli.report.plots.sweep import plot_sweep
from robust_svm_cli.report.wording import number
from robust_svm_cli.settings import Settings, check_number
from robust_svm_cli.training.feasibility import regions_of, row_weights

_MOST_CELLS = 2500
_MOST_ROWS = 4000  # on which the hundreds of fits take about as long as one search on many more
_LAYOUT = ("header", "delimiter", "decimal", "encoding")  # what a test file shares with the training file


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Result, SweptGrid):
    def report(self) -> Report:
        return _report(self)

    def table(self) -> dict[str, list[Any]]:
        return {field.name: [getattr(cell, field.name) for cell in self.cells] for field in fields(SweptCell)}

    def plot(self, path: str | None = None) -> Any:
        return plot_sweep(self, path)


def sweep(X: Any, y: Any = None, *, nu: Any = (), mu: Any = (), test: Any = None, **options: Any) -> Sweep:
    """Fit and attack each pair from the values `nu` and `mu`; by default, a grid over the solvable range.

    `test` is a path or (X, y) to measure the error on. `options` are the estimators' parameters and `task`.
    """
    reading = ReadOptions(**{name: options[name] for name in _LAYOUT if name in options})
    nu, mu = (np.ravel(() if values is None else values).tolist() for values in (nu, mu))
    return ask(partial(run_sweep, reading=reading), X, y, options, nu=nu, mu=mu, test=test)


def run_sweep(
    data: Dataset,
    settings: Settings,
    progress: Progress,
    nu: Sequence[float],
    mu: Sequence[float],
    test: Any,
    reading: ReadOptions,
) -> Sweep:
    settings = replace(settings, kernel=settings.first_kernel)  # a region is one kernel's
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
    if is_path(test):
        test = read_validation(os.fspath(test), reading, data, settings, progress, "test")
    else:
        test = validation_data(test, data, progress, "test")
    training = fit(data, replace(settings, proba=False), progress)
    # A pair is to mean what it means to `grid`, so the search's own weights of the classes are left out.
    recipe = Recipe.of(training).with_settings(class_weight=settings.class_weight)
    model, sample = training.model, replace(training.plain, scaling=training.sample.scaling)
    rows = Rows.of(data, sample, np.flatnonzero(weights))
    folds: list[tuple[Rows | None, Rows]] = (
        [*held_out_folds(data, sample)] if test is None else [(None, Rows.every(test))]
    )
    thin = partial(
        Rows.thinned,
        most=len(weights) if settings.exact else _MOST_ROWS,
        rng=np.random.default_rng(settings.seed),
    )
    folds = [(kept and thin(kept), thin(held) if kept else held) for kept, held in folds]
    experiment = Experiment(recipe, rows, thin(rows), thin(Rows.victims(data, sample, settings.seed)), folds)
    with using_cores(settings.cores):
        cells = experiment.run(nus, mus, progress)
    return Sweep(
        *(settings.task, settings.kernel),
        rows=model.rows,
        fitted_rows=None if experiment.rows is rows else len(experiment.rows.weights),
        gamma=model.gamma,
        C=model.C,
        ratio=region.ratio,
        metric=METRICS[settings.task].error_name,
        held_out_rows=sum(len(held.weights) for _, held in experiment.folds),
        cells=cells,
        _region=region,
    )


def _report(grid: SweptGrid) -> Report:
    header = ["mu \\ nu", *(f"{nu:g}  " for nu in grid.nus)]
    lines = [
        [f"{mu:g}", *(_entry(cell) for cell in grid.cells if cell.mu == mu)] for mu in reversed(grid.mus)
    ]
    fixed = [f"{name} {number(value)}" for name, value in (("gamma", grid.gamma), ("C", grid.C)) if value]
    rows = counted(grid.rows, "row")
    if grid.fitted_rows:
        rows = f"{grid.fitted_rows:,} of the {rows} (--exact fits all)"
    return [
        *_findings(grid),
        "",
        f"The {grid.metric} on {counted(grid.held_out_rows, 'held-out row')}; "
        + ", ".join([f"{grid.kernel} kernel", *fixed, rows])
        + ":",
        TextTable(header, lines, ">" * len(header)),
        "",
        "* outside the admissible region   ! broken   f=0 collapsed   - unsolvable",
    ]


def _findings(grid: SweptGrid) -> list[str]:
    solvable = [cell for cell in grid.cells if cell.status != UNSOLVABLE]
    inside, outside = ([cell for cell in solvable if cell.admissible == side] for side in (True, False))
    findings = [
        f"Replacing the share mu of the rows broke {sum(cell.broken for cell in inside)} of "
        f"{counted(len(inside), 'fit')} inside the admissible region, {grid._region.condition}, "
        f"and {sum(cell.broken for cell in outside)} of {len(outside)} outside it."
    ]
    best = [
        f"{cell.error:.3f} {side} (nu {cell.nu:g}, mu {cell.mu:g})"
        for side, cells in (("inside", inside), ("outside", outside))
        if (
            cell := min(
                (each for each in cells if each.error is not None),
                key=lambda each: each.error or 0,
                default=None,
            )
        )
    ]
    return [*findings, f"The lowest error is {' and '.join(best)}."] if best else findings


def _entry(cell: SweptCell) -> str:
    if cell.status == UNSOLVABLE:
        return "-  "
    text = "f=0" if cell.status == COLLAPSED else "?" if cell.error is None else f"{cell.error:.3f}"
    return text + ("*" * (not cell.admissible) + "!" * cell.broken).ljust(2)
