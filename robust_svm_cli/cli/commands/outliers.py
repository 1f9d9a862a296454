import sys
from typing import Annotated

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import AnalysisSettings, DataFile, Output, Plot, Scheduler, option
from robust_svm_cli.cli.paths import check_files, is_standard_output
from robust_svm_cli.cli.status import working
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.output_kinds import COPY, suspects_kind


def outliers(
    data: DataFile,
    everything: Annotated[bool, option("--all", None, "Rank every row, not only the doubted ones.")] = False,
    path: Annotated[
        str | None, option("-o --output", "FILE", "Write the list for review: .html, .xlsx, or else CSV.")
    ] = None,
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
    check_files(
        [data, *filter(None, [probabilities])], {path: suspects_kind(path or "-"), clean: COPY}, plot=plot
    )
    from robust_svm_cli.api.shared.inputs import read
    from robust_svm_cli.io.copying import check_copy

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
    if path is not None and (to_file or not output.as_json):
        result.save(path)
    elif not (output.as_json or terminal.is_terminal(sys.stdout)):
        terminal.write_rows(iter([result.table()]), None)
    elif not output.as_json:
        terminal.show(result.listing())
    if output.as_json:
        terminal.json_object(result.to_dict())
