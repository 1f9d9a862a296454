import sys
from typing import Annotated

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import AnalysisSettings, CsvOutput, DataFile, Output, Plot, Scheduler, option
from robust_svm_cli.cli.paths import check_files, is_standard_output
from robust_svm_cli.cli.status import working
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions


def outliers(
    data: DataFile,
    everything: Annotated[bool, option("--all", None, "Rank every row, not only the doubted ones.")] = False,
    path: CsvOutput = None,
    clean: Annotated[
        str | None, option("--clean", "FILE", "Write DATA again here, without the doubted rows.")
    ] = None,
    plot: Plot = None,
    *,
    output: Output,
    reading: ReadOptions,
    settings: AnalysisSettings,
    scheduler: Scheduler = None,
) -> None:
    """List the rows that look wrong, most suspect first.

    Each row is judged by models that never saw it, and by its distance from the others.
    """
    if is_standard_output(clean) and (output.as_json or path is None or is_standard_output(path)):
        raise InputError("Standard output already carries the list. Give --clean a file name.")
    check_files([data], path, clean, plot=plot)
    from robust_svm_cli.api.inputs import read
    from robust_svm_cli.io.output import atomic_output
    from robust_svm_cli.io.text import write_csv

    with working(output, scheduler) as status:
        dataset = read(data, reading, settings, status)
        from robust_svm_cli.api.outliers import audit

        result = audit(dataset, settings, status, everything)
        if plot:
            result.plot(plot)
        if clean is not None:
            result.clean(clean)
    summary, *listing = result.report()
    status.note(f"{summary}" + (f"; {clean} has the other {result.rows - result.doubted:,}" if clean else ""))
    to_file = path is not None and not is_standard_output(path)
    if to_file or not (output.as_json or (path is None and terminal.is_terminal(sys.stdout))):
        with atomic_output(path or "-", text=True) as file:
            write_csv(file, list(result.table().values()), list(result.table()))
    elif not output.as_json:
        terminal.show(listing)
    if output.as_json:
        terminal.json_object(result.to_dict())
