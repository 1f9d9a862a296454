"""Choosing and checking the files that a command will write, before it does any work."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from robust_svm_cli.errors import InputError
from robust_svm_cli.io.output import check_kind, check_outputs
from robust_svm_cli.io.output_kinds import PICTURE, Kind

_PICTURES = (".png", ".svg", ".pdf")
_COMPRESSED = (".gz", ".bz2", ".xz")


def model_path(given: str | None, data: str) -> str:
    if given is not None:
        if is_standard_output(given):
            raise InputError("A model cannot go to standard output. Give -o a file name.")
        return given
    if not os.path.isfile(data) and not os.path.isdir(data):  # a pipe has no name worth keeping
        return "model.joblib"
    path = Path(os.path.abspath(data))
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).stem + ".joblib"


def is_standard_output(path: str | None) -> bool:
    return path in ("-", "/dev/stdout", "/dev/fd/1")


def check_files(
    inputs: list[str | None], outputs: Mapping[Any, Kind] | None = None, plot: str | None = None
) -> None:
    """`outputs` has the kind of file that goes to each path. A path that is None is skipped."""
    if plot is not None and not plot.lower().endswith(_PICTURES):
        raise InputError(f"--plot must name a file ending in {' or '.join(_PICTURES)}, not {plot!r}.")
    kinds = [*(outputs or {}).items(), (plot, PICTURE)]
    check_outputs([path for path, _ in kinds], inputs)
    for path, kind in kinds:
        if path is not None:
            check_kind(path, kind)
