from typing import Annotated

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import ModelFile, Output, option
from robust_svm_cli.cli.status import Status


def inspect(
    model: ModelFile,
    everything: Annotated[bool, option("--all", None, "List every dropped row, weight and pair.")] = False,
    *,
    output: Output,
) -> None:
    """Describe a saved model.

    For the linear kernel this includes the weights, in the units of your own columns.
    """
    from robust_svm_cli.api.fit import warn_about
    from robust_svm_cli.model.file import load
    from robust_svm_cli.report.details import details_json, details_report

    warn_about(fitted := load(model), Status(output.quiet))
    if output.as_json:
        terminal.json_object(details_json(fitted))
    else:
        terminal.show(details_report(fitted, everything))
