from typing import Annotated

import typer

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import DataFile, Output, option
from robust_svm_cli.cli.paths import check_files, is_standard_output
from robust_svm_cli.cli.status import working
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.issues import counted
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.output_kinds import COPY
from robust_svm_cli.settings import TASK_NAMES, Settings


def correct(
    data: DataFile,
    review: Annotated[str, typer.Argument(metavar="REVIEW", help="A list from `outliers -o`, filled in.")],
    path: Annotated[str | None, option("-o --output", "FILE", "Write the corrected copy here.")] = None,
    task: Annotated[
        str | None, option("--task", "|".join(TASK_NAMES), "By default, that of the list.")
    ] = None,
    new_labels: Annotated[
        bool, option("--new-labels", None, "Accept labels that DATA does not have.")
    ] = False,
    *,
    output: Output,
    reading: ReadOptions,
) -> None:
    """Apply a reviewed list of suspects to a copy of the data.

    In the column `corrected`, write a label, `drop`, `ok`, or cells as in `weight=57; height=166`.
    """
    if path is None:
        raise InputError("Say where the corrected copy goes, with -o FILE.")
    if output.as_json and is_standard_output(path):
        raise InputError("Standard output already carries the JSON. Give -o a file name.")
    if data == review == "-":
        raise InputError("Only one of DATA and REVIEW can come from standard input.")
    task = task and Settings(task=task).task
    check_files([data, review], {path: COPY})
    from robust_svm_cli.api import correct as api

    with working(output) as status:
        result = api.correct_file(data, review, path, reading, task, new_labels, status)
    if output.as_json:
        terminal.json_object(result._asdict())
    if any(result):
        labels, cells, rows = map(counted, map(len, result), ("label", "row", "row"), strict=True)
        status.note(f"changed {labels}, mended cells of {cells} and removed {rows}")
    else:
        status.warn(f"The column 'corrected' of {review} changes nothing, so the copy is the same as {data}.")
