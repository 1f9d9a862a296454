import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import DATA_HELP, CsvOutput, Jobs, ModelFile, Output, Plot, Reading, option
from robust_svm_cli.cli.paths import check_files, is_standard_output
from robust_svm_cli.cli.status import Status
from robust_svm_cli.io.output_kinds import listing
from robust_svm_cli.settings import check_number

_EXPLANATIONS = listing("an explanation", "column,importance,share|(ID,)?prediction,(runner_up,)?column_1,.*")


def explain(
    model: ModelFile,
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help=DATA_HELP, show_default=False)] = None,
    path: CsvOutput = None,
    top: Annotated[
        int | None, option("--top", "N", "Columns to show. By default 20, or with DATA 3 for each row.")
    ] = None,
    plot: Plot = None,
    *,
    output: Output,
    reading: Reading,
    jobs: Jobs = None,
) -> None:
    """Show which columns the model relies on.

    With DATA, write for each row the columns that moved its prediction most.
    """
    check_number("jobs", jobs)
    check_files([model, data], {path: _EXPLANATIONS}, plot=plot)
    from robust_svm_cli.api.explain import Explaining
    from robust_svm_cli.model.file import load
    from robust_svm_cli.report.explain import effect_meaning, reasons_table
    from robust_svm_cli.report.rows import records

    status, to_file = Status(output.quiet), path is not None and not is_standard_output(path)
    work = Explaining(fitted := load(model), top, jobs, status)
    as_csv = to_file or (not output.as_json and (data or path) is not None)
    # Rows that scroll past are progress enough, and would tear the progress line.
    with nullcontext() if as_csv and not to_file else status.showing():
        chunks = None if data is None else work.file(data, reading)
        if as_csv and chunks is not None:
            status.note(effect_meaning(fitted))
            if path is None and terminal.is_terminal(sys.stdout):
                for listed in filter(None, map(records, chunks)):
                    terminal.show([reasons_table(listed)])
            else:
                terminal.write_rows(chunks, path)
        result = work.result(None if as_csv else chunks)
        if as_csv and chunks is None:
            terminal.write_rows([result.ranking()], path)
        if plot:
            result.plot(plot)
    if output.as_json:
        terminal.json_object(result.to_dict())
    elif not as_csv or (to_file and not output.quiet):
        terminal.show(result.report())
