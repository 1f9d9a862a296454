"""Saving and loading models. docs/model-format.md describes the fields."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import UnionType
from typing import Any, get_args

import msgspec
import numpy as np
from msgspec.structs import asdict

from robust_svm_cli.errors import InputError
from robust_svm_cli.kernels.functions import make_kernel
from robust_svm_cli.model import format1, format2, format3, stored_schema
from robust_svm_cli.model.container import read_payload, write_payload
from robust_svm_cli.model.decision import Expansion
from robust_svm_cli.model.drift import Baseline
from robust_svm_cli.model.intervals import Intervals
from robust_svm_cli.model.model import Machines, Model, Validation
from robust_svm_cli.model.scaling import Scaling
from robust_svm_cli.model.stages import Curves, Pieces, Residuals, Weights
from robust_svm_cli.settings import Settings


def save(model: Model, path: str | Path) -> None:
    stored = replace(model, schema=stored_schema.to_payload(model.schema))  # type: ignore[arg-type]
    write_payload({"read_me": format2.READ_ME} | _payload(format3.Model, stored), path)


def load(path: str | Path) -> Model:
    version, payload = read_payload(path)
    with suppress(TypeError, ValueError, KeyError, AttributeError, IndexError):
        if _is_consistent(model := _model(_record(version, payload))):
            return model
    raise InputError(f"{path}: the parts of this model do not fit together. Train it again.")


def _record(version: int, payload: dict[str, Any]) -> format3.Model:
    if version == 1:
        old = msgspec.convert(payload, format1.Model)
        return format3.from_format2(format2.from_format1(old, stored_schema.from_format1(old.schema)))
    del payload["read_me"]
    if version == 2:
        return format3.from_format2(msgspec.convert(payload, format2.Model))
    return msgspec.convert(payload, format3.Model)


def _payload(kind: Any, value: Any) -> Any:
    """What the format's record `kind` asks for, taken from the attributes of `value`."""
    if isinstance(kind, UnionType):  # a record or None
        kind = get_args(kind)[0]
    if value is None or not hasattr(kind, "__struct_fields__"):
        return value
    return {
        field.name: _payload(field.type, getattr(value, field.name)) for field in msgspec.structs.fields(kind)
    }


def _model(record: format3.Model) -> Model:
    def built(kind: Any, part: format1.Record | None, **parts: Any) -> Any:
        return None if part is None else kind(**asdict(part) | parts)

    kinds = {"residuals": Residuals, "curves": Curves, "weights": Weights, "pieces": Pieces}
    stages = {name: built(kind, getattr(record.scaling, name)) for name, kind in kinds.items()}
    return built(
        Model,
        record,
        settings=built(Settings, record.settings),
        schema=stored_schema.from_payload(record.schema),
        scaling=built(Scaling, record.scaling, **stages),
        expansion=built(Expansion, record.expansion, kernel=built(make_kernel, record.expansion.kernel)),
        machines=built(Machines, record.machines),
        validation=built(Validation, record.validation),
        baseline=built(Baseline, record.baseline),
        intervals=built(Intervals, record.intervals),
    )


def _is_consistent(model: Model) -> bool:
    expansion, scaling, classes = model.expansion, model.scaling, len(model.classes)
    machines, vectors, width = math.comb(max(2, classes), 2), len(model.support), len(scaling.sources)
    basis = width if expansion.vectors is None else expansion.vectors.shape[0]
    by_feature = [scaling.center, scaling.factor, scaling.largest, scaling.compressed]
    by_piece = [
        model.feature_means,
        model.feature_spreads,
        *(vars(scaling.pieces).values() if scaling.pieces else ()),
        scaling.weights.factors if scaling.weights else None,
    ]
    shapes = [
        *((array, (model.schema.width,)) for array in by_feature),
        *((array, (width,)) for array in by_piece),
        (expansion.intercepts, (machines,)),
        (expansion.dual_coef, (max(1, classes - 1), vectors)),
        (expansion.run_sizes, (max(1, classes),)),
        (model.dropped_numbers, model.dropped.shape),
        (expansion.weights, (basis, machines)),
        (model.sharpness, (classes,)),
        (model.tilt, (classes,)),
    ]
    return (
        all(array is None or (array.shape == shape and np.isfinite(array).all()) for array, shape in shapes)
        and scaling.sources.dtype.kind == "i"
        and set(scaling.sources.tolist()) == set(range(model.schema.width))
        and (not classes or model.settings.positive in (None, *model.classes))
        and _stages_fit(scaling)
        and _summaries_fit(model)
        and 0 <= model.doubt < 1
        and (model.coupling is None or 0 < model.coupling < np.inf)
        and model.schema.is_consistent
        and (classes >= 2) == (model.settings.task == "classify")
        and len(model.class_counts) == classes
        and all(own is None or len(own) == machines for own in vars(model.machines).values())
        and expansion.run_sizes.sum() == vectors
        and expansion.kernel.name == model.settings.kernel
        and (expansion.vectors is None) == (expansion.kernel.name == "linear")
        and (expansion.vectors is None or expansion.vectors.shape[1] == width)
        and (expansion.weights is not None or (expansion.vectors is not None and basis == vectors))
    )


def _stages_fit(scaling: Scaling) -> bool:
    """Parts of the wrong shape raise an error on trial rows."""
    return (
        all(np.isfinite(part).all() for stage in scaling.stages for part in vars(stage).values())
        and (not scaling.curves or bool((np.diff(scaling.curves.knots) > 0).all()))
        and bool(np.isfinite(scaling.apply(scaling.center[None])).all())
    )


def _summaries_fit(model: Model) -> bool:
    """Likewise."""
    row, baseline = model.scaling.center[None], model.baseline
    outcomes = None if baseline is None else baseline.outcomes
    return (
        (
            baseline is None
            or (baseline.rows > 0 and baseline.counts(row, model.schema).shape == baseline.shares.shape)
        )
        and (outcomes is None or outcomes.shape == (len(model.classes) or 3,))
        and (model.intervals is None or bool(np.isfinite(model.interval(row, np.zeros(1), 1e-3)).all()))
    )
