"""From a file, or from X and y with scikit-learn's parameters, to the Dataset and Settings of a question."""

import os
import warnings
from collections.abc import Callable
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, TypeVar

from robust_svm_cli.api.messages import PARAMETER_NAMES, in_python_terms
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.progress import Progress
from robust_svm_cli.settings import Settings

if TYPE_CHECKING:
    from robust_svm_cli.columns.dataset import Dataset

Answer = TypeVar("Answer")

_SETTINGS = {PARAMETER_NAMES.get(field.name, field.name): field.name for field in fields(Settings)}
_READING = [field.name for field in fields(ReadOptions)]


def read(path: str, reading: ReadOptions, settings: Settings, progress: Progress) -> "Dataset":
    from robust_svm_cli.columns.reading import read_training

    progress.step("Reading the data")
    data = read_training(path, reading, settings.task, settings.scale)
    for note in data.notes:
        progress.note(note)
    return data


def from_memory(X: Any, y: Any, settings: Settings, options: dict[str, Any]) -> "Dataset":
    from robust_svm_cli.columns.memory import training_data

    data = training_data(X, y, settings.task, options.get("sample_weight"), scale=settings.scale)
    if not isinstance(class_weight := options.get("class_weight"), dict):
        return data
    from sklearn.utils.class_weight import compute_class_weight

    factors = compute_class_weight(class_weight, classes=data.labels, y=data.labels)
    if not (factors >= 0).all():
        raise InputError(f"class_weight cannot be negative, as in {class_weight}.")
    return replace(data, weights=factors[data.targets] * (1.0 if data.weights is None else data.weights))


def ask(question: Callable[..., Answer], X: Any, y: Any, options: dict[str, Any], **own: Any) -> Answer:
    """Answer a Python caller with question(data, settings, progress, **own).

    X is a path, with y naming its label column, or else data in memory. `options` are the estimators'
    parameters and `task`; also `sample_weight`, or for a path the options of reading.
    """
    from_file = isinstance(X, str | os.PathLike)
    known = [*_SETTINGS, *(_READING if from_file else ["sample_weight"])]
    if unknown := options.keys() - known:
        raise TypeError(f"{min(unknown)!r} is no parameter here. These are: {', '.join([*own, *known])}.")
    with in_python_terms([*known, *own]) as progress:
        settings = settings_from(options)
        if X is None:  # for the one question that needs no data
            data = None
        elif from_file:
            if not isinstance(y, str | int | None) or isinstance(options.get("class_weight"), dict):
                raise InputError("With a file, y is the name of a column, and class_weight is not a dict.")
            reading = {name: options[name] for name in _READING if name in options}
            reading |= {} if y is None else {"target": str(y)}
            data = read(os.fspath(X), ReadOptions(**reading), settings, progress)
        else:
            data = from_memory(X, y, settings, options)
        return question(data, settings, progress, **own)


def settings_from(parameters: dict[str, Any]) -> Settings:
    values = {
        _SETTINGS[name]: value.item() if hasattr(value, "item") else value  # a NumPy scalar
        for name, value in parameters.items()
        if name in _SETTINGS
    }
    seed = values.get("seed") or 0
    values["seed"] = int(seed.randint(2**31)) if hasattr(seed, "randint") else seed
    if isinstance(values.get("class_weight"), dict):  # it goes into the rows' weights
        values["class_weight"] = None
    # Only a warning, so that one grid can span several kernels.
    kernel = values.get("kernel", Settings.kernel)
    for name in Settings(kernel=kernel).unused().keys() - Settings(kernel="poly").unused().keys():
        if values.pop(name, None) is not None:
            warnings.warn(f"{name} is not used with kernel={kernel!r}.", stacklevel=4)
    return Settings(**values)
