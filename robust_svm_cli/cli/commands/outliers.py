import sys
from typing import Annotated

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import AnalysisSettings, CsvOutput, DataFile, Output, Plot, Scheduler, option
from robust_svm_cli.cli.paths import check_files, is_standard_output
from robust_svm_cli.cli.status import working
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.output_kinds import COPY, SUSPECTS


def outliers(
    data: DataFile,
    everything: Annotated[bool, option("--all", None, "Rank every row, not only the doubted ones.")] = False,
    path: CsvOutput = None,
    clean: Annotated[
        str | None,
        option("--clean", "FILE", "Copy DATA here, without the rows that are very likely wrong."),
    ] = None,
    top: Annotated[int | None, option("--top", "N", "List, and clean away, the N most suspect rows.")] = None,
    min_suspicion: Annotated[
        float | None, option("--min-suspicion", "P", "List, and clean away, rows at least this suspect.")
    ] = None,
    probabilities: Annotated[
        str | None,
        option("--probabilities", "FILE", "Judge the labels by another model's held-out probabilities."),
    ] = None,
    plot: Plot = None,
    *,
    output: Output,
    reading: ReadOptions,
    settings: AnalysisSettings,
    scheduler: Scheduler = None,
) -> None:
    """List the rows that look wrong, most suspect first.

    A row's suspicion is the probability that it is wrong, by a model that never saw it and by how well its
    cells fit one another. Review the list from -o in its column `corrected`, and apply it with `correct`.
    """
    to_file = path is not None and not is_standard_output(path)
    if is_standard_output(clean) and (output.as_json or not to_file):
        raise InputError("Standard output already carries the list. Give --clean a file name.")
    if path is not None and path == clean:
        raise InputError(f"The list would overwrite the cleaned copy, {clean}. Give -o another name.")
    check_files([data, *filter(None, [probabilities])], {path: SUSPECTS, clean: COPY}, plot=plot)
    from robust_svm_cli.api.shared.inputs import read
    from robust_svm_cli.io.copying import check_copy
    from robust_svm_cli.io.output import atomic_output
    from robust_svm_cli.io.text import write_csv

    with working(output, scheduler) as status:
        dataset = read(data, reading, settings, status)
        if clean is not None:
            check_copy(dataset.origin, clean)
        status.step("Preparing the solver (the first run compiles it)")
        from robust_svm_cli.api.outliers import audit

        result = audit(dataset, settings, status, everything, top, min_suspicion, probabilities)
        if plot:
            result.plot(plot)
        notes = result.summary() + ([] if clean is None else [result.clean(clean)])
    for note in notes:
        status.note(note)
    if to_file or not (output.as_json or (path is None and terminal.is_terminal(sys.stdout))):
        columns = result.table() if path is None else result.review()
        with atomic_output(path or "-", text=True) as file:
            write_csv(file, list(columns.values()), list(columns))
    elif not output.as_json:
        terminal.show(result.listing())
    if output.as_json:
        terminal.json_object(result.to_dict())
