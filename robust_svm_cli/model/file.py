"""Saving and loading models. docs/model-format.md describes the fields."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec
import numpy as np
from msgspec.structs import asdict

from robust_svm_cli.columns.schema import Column, Schema
from robust_svm_cli.errors import InputError
from robust_svm_cli.kernels.functions import make_kernel
from robust_svm_cli.model import format1
from robust_svm_cli.model.container import read_payload, write_payload
from robust_svm_cli.model.decision import Expansion
from robust_svm_cli.model.model import Machine, Model
from robust_svm_cli.model.scaling import Scaling
from robust_svm_cli.settings import Settings


def save(model: Model, path: str | Path) -> None:
    write_payload(_payload(format1.Model, model), path)


def load(path: str | Path) -> Model:
    payload = read_payload(path)
    with suppress(TypeError, ValueError, KeyError, AttributeError, IndexError):
        if _is_consistent(model := _model(msgspec.convert(payload, format1.Model))):
            return model
    raise InputError(f"{path}: the parts of this model do not fit together. Train it again.")


def _payload(kind: Any, value: Any) -> Any:
    """What the format's record `kind` asks for, taken from the attributes of `value`."""
    if get_origin(kind) in (list, tuple):
        return [_payload(get_args(kind)[0], item) for item in value]
    if not hasattr(kind, "__struct_fields__"):
        return value
    return {name: _payload(own, getattr(value, name)) for name, own in kind.__annotations__.items()}


def _model(record: format1.Model) -> Model:
    def built(kind: Any, part: format1.Record, **parts: Any) -> Any:
        return kind(**asdict(part) | parts)

    return built(
        Model,
        record,
        settings=built(Settings, record.settings),
        schema=built(Schema, record.schema, columns=tuple(built(Column, c) for c in record.schema.columns)),
        scaling=built(Scaling, record.scaling),
        expansion=built(Expansion, record.expansion, kernel=built(make_kernel, record.expansion.kernel)),
        machines=[built(Machine, machine) for machine in record.machines],
    )


def _is_consistent(model: Model) -> bool:
    expansion, width, classes = model.expansion, model.schema.width, len(model.classes)
    machines, vectors = math.comb(max(2, classes), 2), len(model.support)
    basis = width if expansion.vectors is None else expansion.vectors.shape[0]
    shapes = [
        (model.scaling.center, (width,)),
        (model.scaling.factor, (width,)),
        (expansion.intercepts, (machines,)),
        (expansion.dual_coef, (max(1, classes - 1), vectors)),
        (expansion.run_sizes, (max(1, classes),)),
        (model.dropped_numbers, model.dropped.shape),
    ]
    optional = [(expansion.weights, (basis, machines)), (model.sharpness, (classes,))]
    shapes += [(array, shape) for array, shape in optional if array is not None]
    return (
        all(array.shape == shape and np.isfinite(array).all() for array, shape in shapes)
        and model.schema.is_consistent
        and (classes >= 2) == (model.settings.task == "classify")
        and (len(model.machines), len(model.class_counts)) == (machines, classes)
        and expansion.run_sizes.sum() == vectors
        and expansion.kernel.name == model.settings.kernel
        and (expansion.vectors is None) == (expansion.kernel.name == "linear")
        and (expansion.vectors is None or expansion.vectors.shape[1] == width)
        and (expansion.weights is not None or (expansion.vectors is not None and basis == vectors))
    )
