from functools import cache, partial
from typing import Annotated

import typer

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import DATA_HELP, MuList, NuList, Output, Plot, RegionSettings, option
from robust_svm_cli.cli.paths import check_files
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.report.grid import grid_json, show_grid
from robust_svm_cli.search.admissible import Subject, lay_grid
from robust_svm_cli.settings import Settings, check_number, flag


def grid(
    data: Annotated[str | None, typer.Argument(metavar="DATA", help=DATA_HELP)] = None,
    ratio: Annotated[
        float | None, option("--ratio", "R", "The share of the smaller class, in place of DATA.")
    ] = None,
    rows: Annotated[int | None, option("--rows", "M", "The number of rows, in place of DATA.")] = None,
    step: Annotated[
        float | None, option("--step", "X", "Between values. By default 0.05, or finer for a rare class.")
    ] = None,
    plot: Plot = None,
    *,
    output: Output,
    nu: NuList = (),
    mu: MuList = (),
    settings: RegionSettings,
    reading: ReadOptions,
) -> None:
    """List the (nu, mu) pairs with a proven breakdown point.

    Each is shown with the number of bad rows that it is certified to survive. Nothing is fitted.
    """
    _check_axes(step, nu, mu)
    check_files([data], plot=plot)
    if data is None:
        subject = _described(ratio, rows, settings, reading)
    elif ratio is None and rows is None:
        subject = _measured(data, settings, reading, output)
    else:
        raise InputError("DATA has its own ratio and rows; give either DATA or --ratio and --rows.")
    pairs = lay_grid(subject, step, nu, mu)
    if plot:
        from robust_svm_cli.report.plots.region import plot_grid

        plot_grid(pairs, plot)
    if output.as_json:
        terminal.json_object(grid_json(pairs, settings))
    else:
        show_grid(pairs, settings)


def _check_axes(step: float | None, nu: tuple[float, ...], mu: tuple[float, ...]) -> None:
    for name, values in (("nu", nu), ("mu", mu)):
        for value in values:
            check_number(name, value)
    if step is not None and not 1e-9 <= step <= 0.5:
        raise InputError(f"--step must be from 1e-9 to 0.5, not {step:g}.")
    if step is not None and nu and mu:
        raise InputError("--step has no meaning when both --nu and --mu are listed; leave it out.")


def _described(ratio: float | None, rows: int | None, settings: Settings, reading: ReadOptions) -> Subject:
    for name, value in (vars(reading) | {"class_weight": settings.class_weight}).items():
        if value not in (None, ()):
            raise InputError(f"{flag(name)} has no meaning without DATA; leave it out.")
    if settings.task != "classify":
        if ratio is not None:
            raise InputError(f"--ratio has no meaning with --task {settings.task}; leave it out.")
        ratio = 1.0
    elif ratio is None:
        raise InputError("Give a data file, or the share of the smaller class, as in --ratio 0.3.")
    elif not 1e-9 <= ratio <= 0.5:
        raise InputError(f"--ratio is the share of the smaller class, from 1e-9 to 0.5, not {ratio:g}.")
    if rows is not None and not 1 / ratio <= rows <= 10**12:
        raise InputError(
            f"--rows must be from {1 / ratio:.6g}, so that no class is empty, to 1e12; not {rows}."
        )
    total = rows or 1
    return Subject([settings.kind.region(settings.bounded, total, ratio * total, rows is not None)], rows)


def _measured(path: str, settings: Settings, reading: ReadOptions, output: Output) -> Subject:
    from robust_svm_cli.cli import steps
    from robust_svm_cli.training.feasibility import regions_of, row_weights, rows_within

    with steps.working(output) as status:
        data = steps.read(path, reading, settings, status)
    weights = row_weights(data, settings)
    return Subject(
        regions_of(data, weights, settings), len(weights), cache(partial(rows_within, weights=weights))
    )
