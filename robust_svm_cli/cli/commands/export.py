from pathlib import Path
from typing import Annotated

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import ModelFile, Output, option
from robust_svm_cli.cli.paths import check_files, is_standard_output
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.output_kinds import ONNX

_MAX_INPUTS_SHOWN = 10


def export(
    model: ModelFile,
    path: Annotated[
        str | None, option("-o --output", "FILE", "Where to save. By default MODEL's stem + .onnx, here.")
    ] = None,
    *,
    output: Output,
) -> None:
    """Write a model as ONNX, to predict outside Python.

    The handling of columns and the scaling are inside. There is one input for each column that is used.
    """
    if is_standard_output(path):
        raise InputError("A model cannot go to standard output. Give -o a file name.")
    path = Path(model).stem + ".onnx" if path is None else path
    check_files([model], {path: ONNX})
    from robust_svm_cli.api.export import write_onnx
    from robust_svm_cli.io.issues import some_of
    from robust_svm_cli.model.file import load

    tensors = write_onnx(load(model), path)
    if output.as_json:
        terminal.json_object(tensors | {"model": path})
    elif not output.quiet:
        facts = {
            side.title(): some_of([f"{name} ({kind})" for name, kind in kinds.items()], _MAX_INPUTS_SHOWN)
            for side, kinds in tensors.items()
        }
        terminal.show([facts | {"Saved": path}])
