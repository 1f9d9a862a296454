"""Choosing and checking the files that a command will write, before it does any work."""

import os
from pathlib import Path

from robust_svm_cli.errors import InputError
from robust_svm_cli.io.output import check_outputs

_PICTURES = (".png", ".svg", ".pdf")
_COMPRESSED = (".gz", ".bz2", ".xz")


def model_path(given: str | None, data: str) -> str:
    if given is not None:
        if is_standard_output(given):
            raise InputError("A model cannot go to standard output. Give -o a file name.")
        return given
    if not os.path.isfile(data):  # a pipe has no name worth keeping
        return "model.joblib"
    path = Path(data)
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).stem + ".joblib"


def is_standard_output(path: str | None) -> bool:
    return path in ("-", "/dev/stdout", "/dev/fd/1")


def check_files(inputs: list[str | None], *outputs: str | None, plot: str | None = None) -> None:
    if plot is not None and not plot.lower().endswith(_PICTURES):
        raise InputError(f"--plot must name a file ending in {' or '.join(_PICTURES)}, not {plot!r}.")
    check_outputs([*outputs, plot], inputs)
