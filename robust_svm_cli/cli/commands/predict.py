import sys
from contextlib import nullcontext
from typing import Annotated

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import CsvOutput, DataFile, Jobs, ModelFile, Output, option
from robust_svm_cli.cli.paths import check_files, is_standard_output
from robust_svm_cli.cli.status import Status
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.settings import check_number


def predict(
    model: ModelFile,
    data: DataFile,
    path: CsvOutput = None,
    scores: Annotated[bool, option("--scores", None, "Add the decision score, or one per class.")] = False,
    proba: Annotated[bool, option("--proba", None, "Add probabilities; needs fit --proba.")] = False,
    *,
    output: Output,
    reading: ReadOptions,
    jobs: Jobs = None,
) -> None:
    """Apply a model to rows, and write one prediction for each.

    If DATA has labels, metrics go to standard error.
    """
    check_number("jobs", jobs)
    check_files([model, data], path)
    from robust_svm_cli.api.predict import Predictor
    from robust_svm_cli.model.file import load
    from robust_svm_cli.report.metrics import metrics_summary
    from robust_svm_cli.report.rows import records

    predictor, status, listed = Predictor(load(model), scores, proba, jobs), Status(output.quiet), {}
    chunks = predictor.chunks(data, reading, status)
    to_file = path is not None and not is_standard_output(path)
    # Rows that scroll past are progress enough, and would tear the progress line.
    scrolling = not to_file and not output.as_json and terminal.is_terminal(sys.stdout)
    with nullcontext() if scrolling else status.showing():
        if output.as_json and not to_file:
            listed["predictions"] = [record for columns in chunks for record in records(columns)]
        else:
            terminal.write_rows(chunks, path)
    metrics = predictor.tally.metrics()
    if output.as_json:
        terminal.json_object({"rows": predictor.rows, "metrics": metrics, **listed})
    elif metrics and not output.quiet:
        terminal.aside(terminal.harmless(metrics_summary(metrics)))
