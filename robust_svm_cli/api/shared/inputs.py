"""From a file, or from X and y with scikit-learn's parameters, to the Dataset and Settings of a question."""

import os
from collections.abc import Callable
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from robust_svm_cli.api.shared.messages import COLUMN_PARAMETERS, PARAMETER_NAMES, in_python_terms
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.progress import Progress
from robust_svm_cli.settings import Settings

if TYPE_CHECKING:
    from robust_svm_cli.columns.dataset import Dataset
    from robust_svm_cli.model.model import Model


# By their names in Python.
_SETTINGS, _READING = (
    {PARAMETER_NAMES.get(field.name, field.name): field.name for field in fields(record)}
    for record in (Settings, ReadOptions)
)
_OF_A_KERNEL = ("gamma", "degree", "coef0", "landmarks")


def read(path: str, reading: ReadOptions, settings: Settings, progress: Progress) -> Dataset:
    from robust_svm_cli.columns.reading import read_training
    from robust_svm_cli.parallel import allowing_cores

    progress.step("Reading the data")
    with allowing_cores(settings.jobs):
        data = read_training(path, reading, settings.task, settings.scale)
    for note in data.notes:
        progress.note(note)
    return data


def ask[Answer](
    question: Callable[..., Answer], X: Any, y: Any, options: dict[str, Any], **own: Any
) -> Answer:
    """Answer a Python caller with question(data, settings, progress, **own).

    X is a path, with y naming its label column, or else data in memory. `options` are `task` and the
    parameters of the estimators and their `fit`; for a path, also the options of reading.
    """
    known = [*own, *_SETTINGS]
    known += _READING if is_path(X) else [*COLUMN_PARAMETERS, "id", "sample_weight", "groups", "times"]
    if unknown := options.keys() - known:
        raise TypeError(f"{min(unknown)!r} is no parameter here. These are: {', '.join(known)}.")
    with in_python_terms(known) as progress:
        if X is None and "ratio" in own:  # it stands in for the data
            return question(None, _settings(options, progress), progress, **own)
        return question(*posed(X, y, options, progress), progress, **own)


def posed(X: Any, y: Any, options: dict[str, Any], progress: Progress) -> tuple[Dataset, Settings]:
    from robust_svm_cli.columns.memory import training_data
    from robust_svm_cli.parallel import allowing_cores

    settings = _settings(options, progress)
    given = {field: options[name] for name, field in _READING.items() if options.get(name) is not None}
    # Groups and times are a column's name, or else a value for each row.
    beside = {
        PARAMETER_NAMES[field]: given.pop(field)
        for field in ("group", "time")
        if _is_values(given.get(field))
    }
    if is_path(X):
        if beside or _is_values(y):
            raise InputError("With a file, y, groups and times are the names of its columns.")
        data = read(os.fspath(X), ReadOptions(**{"target": y} | given), settings, progress)
    elif y is None and settings.kind.target != "none":
        raise InputError("This task requires y to be passed, but the target y is None.")
    else:
        reading, weights = ReadOptions(**given), options.get("sample_weight")
        with allowing_cores(settings.jobs):
            data = training_data(X, y, settings.task, weights, reading, scale=settings.scale, **beside)
        for warning in data.warnings:
            progress.warn(warning)
    return data, _with_labels(settings, data, options.get("positive"), options.get("class_weight"))


def model_of(given: Any) -> Model:
    """From a fitted estimator, or from the path of a model file."""
    from robust_svm_cli.model.file import load
    from robust_svm_cli.model.model import Model

    if is_path(given):
        return load(os.fspath(given))
    if not isinstance(model := getattr(given, "model_", None), Model):
        raise InputError(
            f"Give a fitted robust-svm estimator or a model file, not this {type(given).__name__}."
        )
    return model


def is_path(X: Any) -> bool:
    return isinstance(X, str | os.PathLike)


def _is_values(given: Any) -> bool:
    return not isinstance(given, str | int | None)


def _settings(options: dict[str, Any], progress: Progress) -> Settings:
    """Without what names a label, which has to wait for the data."""
    values = {
        _SETTINGS[name]: value.item() if getattr(value, "ndim", None) == 0 else value  # a NumPy scalar
        for name, value in options.items()
        if name in _SETTINGS and name != "positive"
    }
    if isinstance(class_weight := values.get("class_weight"), dict):
        values["class_weight"] = None
    elif not isinstance(class_weight, str | None):
        raise InputError(f"class_weight must be 'balanced' or a dict by label, not {class_weight!r}.")
    seed = values.get("seed") or 0
    values["seed"] = int(seed.choice(2**31)) if hasattr(seed, "choice") else seed  # one of NumPy's generators
    if isinstance(metric := values.get("metric"), str):  # scikit-learn's spellings
        values["metric"] = metric.removeprefix("roc_").replace("_", "-")
    # Only a warning, so that one grid can span several kernels.
    kernel = values.get("kernel", Settings.kernel)
    for name in Settings(kernel=kernel).unused().keys() & _OF_A_KERNEL:
        if values.pop(name, None) is not None:
            progress.warn(f"{name} is not used with kernel={kernel!r}.")
    return Settings(**values)


def _with_labels(settings: Settings, data: Dataset, positive: Any, class_weight: Any) -> Settings:
    labels = data.classes if data.labels is None else data.labels.tolist()
    spelled = dict(zip(labels, data.classes, strict=True))
    if positive is not None:
        settings = replace(settings, positive=spelled.get(positive, str(positive)))
    if not isinstance(class_weight, dict):
        return settings
    factors = {spelled.get(label, str(label)): float(factor) for label, factor in class_weight.items()}
    if not all(0 < factor < float("inf") for factor in factors.values()):
        raise InputError(f"class_weight cannot be zero, negative or infinite, as in {class_weight}.")
    # As in scikit-learn, a label that a fold lacks is no mistake if all its classes are named.
    if (strays := factors.keys() - data.classes) and not factors.keys() >= set(data.classes):
        raise InputError(f"class_weight names {min(strays)!r}, which is no class of y.")
    return replace(settings, class_weight=tuple(factors.get(name, 1.0) for name in data.classes))
