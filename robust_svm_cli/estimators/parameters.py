"""Between an estimator's parameters and the settings, whose names and messages are the command line's."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from robust_svm_cli.errors import RobustSVMError
from robust_svm_cli.settings import KERNELS, Settings

# Where scikit-learn has its own word for a setting.
PARAMETER_NAMES = {"seed": "random_state", "jobs": "n_jobs", "proba": "probability"}
_SETTING_NAMES = {parameter: setting for setting, parameter in PARAMETER_NAMES.items()}
_WHOLE_FLAGS = {
    "--no-scale": "scale=False",
    "--task one-class": "RobustOneClassSVM",
    "--task regress": "RobustSVR",
    **{f"--kernel {kernel}": f"kernel={kernel!r}" for kernel in KERNELS},
}
_FLAG = re.compile("|".join(_WHOLE_FLAGS) + r"|(?<![\w'-])--([A-Za-z][a-z0-9-]*)( [0-9])?")


def settings_from(parameters: dict[str, Any], task: str) -> Settings:
    values = {
        _SETTING_NAMES.get(name, name): value.item() if isinstance(value, np.generic) else value
        for name, value in parameters.items()
    }
    if isinstance(values["seed"], np.random.RandomState):
        values["seed"] = int(values["seed"].randint(2**31))
    values["seed"] = values["seed"] or 0
    if isinstance(values.get("class_weight"), dict):  # it has gone into the rows' weights
        values["class_weight"] = None
    # Only a warning, so that one grid can span several kernels.
    for name in Settings(kernel=values["kernel"]).unused().keys() - Settings(kernel="poly").unused().keys():
        if values.pop(name) is not None:
            warnings.warn(f"{name} is not used with kernel={values['kernel']!r}.", stacklevel=4)
    return Settings(task=task, **values)


def in_python_terms(message: str) -> str:
    """`--nu 0.2` becomes `nu=0.2`."""

    def spelled(match: re.Match[str]) -> str:
        if match[1] is None:
            return _WHOLE_FLAGS[match[0]]
        name = match[1].replace("-", "_")
        return PARAMETER_NAMES.get(name, name) + (match[2] or "").replace(" ", "=")

    return _FLAG.sub(spelled, message)


@contextmanager
def python_messages() -> Iterator[None]:
    try:
        yield
    except RobustSVMError as error:
        error.args = (in_python_terms(str(error)),)
        raise
