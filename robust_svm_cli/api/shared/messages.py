"""Messages are written once, with the command line's flags. Python callers get them with their parameters."""

import inspect
import os
import re
import traceback
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from robust_svm_cli.errors import RobustSVMError
from robust_svm_cli.progress import Progress

# Where scikit-learn has its own word for a setting.
PARAMETER_NAMES = {
    "seed": "random_state",
    "jobs": "n_jobs",
    "proba": "probability",
    "group": "groups",
    "time": "times",
}
COLUMN_PARAMETERS = ("ignore", "keep", "categorical", "text", "missing", "date_order")
# What stands for a flag where the caller has no such parameter.
_OTHERWISE = {
    "--interval": "coverage",
    "--task classify": "RobustSVC",
    "--task one-class": "RobustOneClassSVM",
    "--task regress": "RobustSVR",
    "--loss ramp": "RampSVC",
    "--loss hinge": "RampSVC(loss='hinge')",
    "--target": "y",
    "--weight": "sample_weight",
}
_WITH_A_WORD = r"(?:task|loss|kernel|solver|format|metric|class-weight) (?!must|is|has|and|or)"
# Left to be compiled on first use, which the command line never reaches.
_FLAG = rf"(?<![\w'-])--(no-)?({_WITH_A_WORD}[a-z][\w-]*|[A-Za-z][a-z0-9-]*)( (?=[0-9]))?"
_CLAUSE_START = r"(?=; |, or |\.(?: [A-Z]|$)|\n)"
_PACKAGE = f"{Path(__file__).parents[2]}{os.sep}"
_UNKNOWN = "\0"
# Overflow in a wild row is nothing that a caller can act on. The tests set this to see it.
FLOAT_ERRORS: dict[str, Any] = {"all": "ignore"}


def python_terms(message: str, parameters: Collection[str]) -> str:
    """`--nu 0.2` becomes `nu=0.2`. Advice that needs a parameter which the caller lacks is left out."""

    def spelled(match: re.Match[str]) -> str:
        flag, _, word = match[2].partition(" ")
        name = PARAMETER_NAMES.get(flag, flag.replace("-", "_"))
        if name not in parameters:
            return _OTHERWISE.get(f"--{match[2]}", _UNKNOWN) + (match[3] or "")
        if name in COLUMN_PARAMETERS and match.start() and not match[3]:
            return f"{name}=[...]"
        if flag in ("proba", "exact"):
            return f"{name}=True"
        return name + ("=False" if match[1] else f"={word!r}" if word else "=" if match[3] else "")

    first, *advice = re.split(_CLAUSE_START, re.sub(_FLAG, spelled, message))
    return first.replace(_UNKNOWN, "this option") + "".join(part for part in advice if _UNKNOWN not in part)


class _Warnings(Progress):
    def __init__(self, parameters: Collection[str]) -> None:
        self._parameters = parameters

    def note(self, text: str) -> None:
        self.warn(text)

    def warn(self, text: str, category: type[Warning] = UserWarning) -> None:
        # The warning points at the user's own line: the first outside this package.
        frames = enumerate(traceback.walk_stack(inspect.currentframe()), 1)
        outside = (at for at, (frame, _) in frames if not frame.f_code.co_filename.startswith(_PACKAGE))
        warnings.warn(python_terms(text, self._parameters), category, stacklevel=next(outside, 1))

    def unconverged(self, text: str) -> None:
        from sklearn.exceptions import ConvergenceWarning

        self.warn(text, ConvergenceWarning)


@contextmanager
def in_python_terms(parameters: Collection[str]) -> Iterator[Progress]:
    """Rewords the errors of the block, and gives a Progress that turns notes into warnings."""
    import numpy as np

    try:
        with np.errstate(**FLOAT_ERRORS):
            yield _Warnings(parameters)
    except RobustSVMError as error:
        error.args = (python_terms(str(error), parameters),)
        raise
