from typing import Annotated

from robust_svm_cli.api.shared.inputs import read
from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import (
    AnalysisSettings,
    DataFile,
    MuList,
    NuList,
    Output,
    Plot,
    Scheduler,
    option,
)
from robust_svm_cli.cli.paths import check_files, is_standard_output
from robust_svm_cli.cli.status import working
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.output_kinds import listing


def sweep(
    data: DataFile,
    test: Annotated[
        str | None,
        option("--test", "FILE", "Measure the error on this file. By default on held-out rows of DATA."),
    ] = None,
    path: Annotated[str | None, option("-o --output", "FILE", "Write the cells as CSV.")] = None,
    plot: Plot = None,
    *,
    output: Output,
    reading: ReadOptions,
    nu: NuList = (),
    mu: MuList = (),
    settings: AnalysisSettings,
    scheduler: Scheduler = None,
) -> None:
    """Fit and attack a grid of nu and mu, as in the paper.

    For each pair, inside and outside the admissible region: the held-out error, |f|, |b|, and whether
    floor(mu m) bad rows break the fit. gamma and C are those that fit would choose.
    """
    check_files([data, test], {path: listing("a sweep", "nu,mu,admissible,status,.*")}, plot=plot)
    with working(output, scheduler) as status:
        dataset = read(data, reading, settings, status)
        from robust_svm_cli.api.sweep import run_sweep

        result = run_sweep(dataset, settings, status, nu, mu, test, reading)
        if plot:
            result.plot(plot)
    if path is not None and not (output.as_json and is_standard_output(path)):
        terminal.write_rows([result.table()], path)
    if output.as_json:
        terminal.json_object(result.to_dict())
    elif not is_standard_output(path):
        terminal.show(result.report())
