"""Saving and loading models. docs/model-format.md describes the fields."""

import math
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from robust_svm_cli.data.schema import Schema
from robust_svm_cli.errors import InputError
from robust_svm_cli.kernels.kernel import Kernel
from robust_svm_cli.model.expansion import Expansion
from robust_svm_cli.model.model import Machine, Model
from robust_svm_cli.model.scaling import Scaling
from robust_svm_cli.settings import Settings
from robust_svm_cli.storage.container import read_payload, write_payload


def save(model: Model, path: str | Path) -> None:
    payload = _fields(model) | {
        "settings": asdict(model.settings),
        "schema": model.schema.to_payload(),
        "scaling": _fields(model.scaling),
        "expansion": _fields(model.expansion) | {"kernel": asdict(model.expansion.kernel)},
        "machines": [asdict(machine) for machine in model.machines],
    }
    write_payload(payload, path)


def load(path: str | Path) -> Model:
    payload = read_payload(path)
    try:
        expansion = payload["expansion"]
        parts: dict[str, Any] = {
            "settings": Settings(**payload["settings"]),
            "schema": Schema.from_payload(payload["schema"]),
            "scaling": Scaling(**payload["scaling"]),
            "expansion": Expansion(**expansion | {"kernel": Kernel(**expansion["kernel"])}),
            "machines": [Machine(**machine) for machine in payload["machines"]],
        }
        model = Model(**payload | parts)
        consistent = _is_consistent(model)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError):
        consistent = False
    if not consistent:
        raise InputError(f"{path}: the parts of this model do not fit together. Train it again.")
    return model


def _fields(record: Any) -> dict[str, Any]:
    """Like `asdict`, without copying the arrays."""
    return {field.name: getattr(record, field.name) for field in fields(record)}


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
        and (classes >= 2) == (model.settings.task == "classify")
        and (len(model.machines), len(model.class_counts)) == (machines, classes)
        and expansion.run_sizes.sum() == vectors
        and expansion.kernel.name == model.settings.kernel
        and (expansion.vectors is None) == (expansion.kernel.name == "linear")
        and (expansion.vectors is None or expansion.vectors.shape[1] == width)
        and (expansion.weights is not None or (expansion.vectors is not None and basis == vectors))
    )
