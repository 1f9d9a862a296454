from typing import Annotated

import typer

from robust_svm_cli.api.shared.inputs import read
from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import DATA_HELP, MuList, NuList, Output, Plot, RegionSettings, option
from robust_svm_cli.cli.paths import check_files
from robust_svm_cli.cli.status import working
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.settings import flag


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
    from robust_svm_cli.api import grid as api

    check_files([data], plot=plot)
    if data is None and (given := [name for name, value in vars(reading).items() if value not in (None, ())]):
        raise InputError(f"{flag(given[0])} has no meaning without DATA; leave it out.")
    with working(output) as status:
        dataset = None if data is None else read(data, reading, settings, status)
        result = api.grid(dataset, settings, status, ratio, rows, step=step, nu=nu, mu=mu)
        if plot:
            result.plot(plot)
    terminal.json_object(result.to_dict()) if output.as_json else terminal.show(result.report())
