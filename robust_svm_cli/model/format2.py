"""The keys and types of model format 2, and the migration from format 1. Once released, neither changes."""

from typing import Any, Literal

import numpy as np
from msgspec.structs import asdict

from robust_svm_cli.model import format1
from robust_svm_cli.model.format1 import Expansion, Machine, Record

READ_ME = "Open this file with robust_svm_cli.load_model(path), not with joblib.load."


class Settings(format1.Settings):
    class_weight: Literal["balanced"] | tuple[float, ...] | None  # type: ignore[assignment]
    metric: str | None
    positive: str | None
    threshold: float | None
    contamination: float | None


class Pieces(Record):
    sources: np.ndarray
    low: np.ndarray
    high: np.ndarray
    weights: np.ndarray


class Scaling(Record):
    center: np.ndarray
    factor: np.ndarray
    largest: np.ndarray
    knee: float | None
    compressed: np.ndarray | None
    pieces: Pieces | None


class Validation(Record):
    metric: str
    score: float
    baseline: float
    beats_guessing: bool
    scheme: str


class Model(Record):
    settings: Settings
    schema: dict[str, Any]  # pinned by stored_schema
    classes: list[str]
    class_counts: list[int]
    rows: int
    scaling: Scaling
    expansion: Expansion
    machines: list[Machine]
    C: float | None
    support: np.ndarray
    dropped: np.ndarray
    dropped_numbers: np.ndarray
    dropped_counts: list[int]
    certified_rows: int | None
    estimation_rows: int | None
    sharpness: np.ndarray | None
    doubt: float
    tilt: np.ndarray | None
    balanced: bool
    validation: Validation | None
    feature_means: np.ndarray | None
    feature_spreads: np.ndarray | None


def from_format1(old: format1.Model, schema: dict[str, Any]) -> Model:
    center, factor, largest = asdict(old.scaling).values()
    unset: dict[str, Any] = dict.fromkeys(["metric", "positive", "threshold", "contamination"])
    parts: dict[str, Any] = {
        "settings": Settings(**asdict(old.settings) | unset),
        "schema": schema,
        "scaling": Scaling(center, factor, np.full(center.shape, largest), None, None, None),
    }
    unknown: dict[str, Any] = dict.fromkeys(["tilt", "validation", "feature_means", "feature_spreads"])
    return Model(**asdict(old) | parts | unknown, balanced=False, doubt=0.0)
