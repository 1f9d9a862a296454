import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import (
    CsvOutput,
    DataFile,
    Jobs,
    ModelFile,
    Output,
    Positive,
    Reading,
    Threshold,
    option,
)
from robust_svm_cli.cli.paths import check_files, is_standard_output
from robust_svm_cli.cli.status import Status
from robust_svm_cli.io.output_kinds import PREDICTIONS
from robust_svm_cli.report.content import as_text
from robust_svm_cli.settings import check_number

_DRIFTED = 4


def predict(
    model: ModelFile,
    data: DataFile,
    path: CsvOutput = None,
    scores: Annotated[bool, option("--scores", None, "Add the decision score, or one per class.")] = False,
    proba: Annotated[bool, option("--proba", None, "Add each class's probability.")] = False,
    reasons: Annotated[
        bool, option("--reasons", None, "Add what makes a row unlike any in training, if anything does.")
    ] = False,
    interval: Annotated[
        float | None,
        option("--interval", "P", "Add the ends of an interval that holds this share, as in 0.9."),
    ] = None,
    strict: Annotated[bool, option("--strict", None, "Exit with status 4 if the rows have drifted.")] = False,
    positive: Positive = None,
    threshold: Threshold = None,
    *,
    output: Output,
    reading: Reading,
    jobs: Jobs = None,
) -> None:
    """Apply a model to rows, and write one prediction for each.

    If DATA has labels, metrics go to standard error. A warning names columns that have drifted.
    """
    check_number("jobs", jobs)
    check_files([model, data], {path: PREDICTIONS})
    from robust_svm_cli.api.predict import Predictor, deciding
    from robust_svm_cli.model.file import load
    from robust_svm_cli.parallel import allowing_cores
    from robust_svm_cli.report.metrics import metrics_report
    from robust_svm_cli.report.rows import records

    extras = [name for name, wanted in (("score", scores), ("p", proba), ("reason", reasons)) if wanted]
    measure = output.as_json or not output.quiet
    predictor = Predictor(deciding(load(model), positive, threshold), extras, measure, jobs, interval)
    status, listed = Status(output.quiet), {}
    chunks = predictor.chunks(data, reading, status)
    to_file = path is not None and not is_standard_output(path)
    # Rows that scroll past are progress enough, and would tear the progress line.
    scrolling = not to_file and not output.as_json and terminal.is_terminal(sys.stdout)
    with nullcontext() if scrolling else status.showing(), allowing_cores(jobs):
        if output.as_json and not to_file:
            listed["predictions"] = [record for columns in chunks for record in records(columns)]
        else:
            terminal.write_rows(chunks, path)
    metrics = predictor.tally.metrics() if measure else None
    drift = predictor.watch.drift()
    if strict and not predictor.watch.monitor:
        status.warn("This model is too old to tell drift, so --strict has no effect. Fit it again.")
    if output.as_json:
        found = [each._asdict() for each in drift]
        terminal.json_object({"rows": predictor.rows, "metrics": metrics, "drift": found, **listed})
    elif metrics:
        terminal.aside(as_text(metrics_report(metrics)))
    if strict and drift:
        raise typer.Exit(_DRIFTED)
