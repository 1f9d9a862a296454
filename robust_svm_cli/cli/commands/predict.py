from typing import Annotated

from robust_svm_cli.cli.options import CsvOutput, DataFile, Jobs, ModelFile, Output, option
from robust_svm_cli.cli.paths import check_files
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
    from robust_svm_cli.cli.predictions import Predictor, write_predictions
    from robust_svm_cli.model.file import load

    write_predictions(Predictor(load(model), reading, scores, proba, jobs), data, path, output)
