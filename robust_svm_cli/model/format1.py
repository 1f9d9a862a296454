"""The keys and types of model format 1. Saved files depend on every line, so nothing here may change."""

from typing import Any, Literal

import numpy as np
from msgspec import Struct


class Record(Struct, forbid_unknown_fields=True):
    """`msgspec.convert` refuses a missing or unknown key, and a value of the wrong type."""


class Settings(Record):
    task: Literal["classify", "one-class", "regress"]
    loss: Literal["trimmed", "ramp", "hinge"]
    kernel: Literal["rbf", "linear", "poly"]
    nu: float | None
    mu: float | None
    C: float | None
    gamma: float | None
    degree: int | None
    coef0: float | None
    class_weight: Literal["balanced"] | None
    scale: Any  # 0.1.0 stored these two as the caller gave them, and read them by their truth
    proba: Any
    landmarks: int | None
    solver: str
    tol: float
    max_iter: int
    seed: int
    jobs: int | None
    memory: float


class Column(Record):
    name: str
    kind: Literal["number", "flag", "text"]
    fill: int | float | None
    categories: tuple[str, ...]
    unit: str


class Schema(Record):
    width: int
    columns: tuple[Column, ...]
    file_columns: tuple[str, ...]
    named: bool
    label: str | None
    id: str | None
    weight: str | None
    index_base: Literal[0, 1] | None


class Scaling(Record):
    center: np.ndarray
    factor: np.ndarray
    largest: float


class Kernel(Record):
    name: Literal["rbf", "linear", "poly"]
    gamma: float
    degree: int
    coef0: float


class Expansion(Record):
    kernel: Kernel
    vectors: Any  # an array, a sparse matrix or None
    weights: np.ndarray | None
    dual_coef: np.ndarray
    run_sizes: np.ndarray
    intercepts: np.ndarray
    precision: float


class Machine(Record):
    nu: float | None
    mu: float | None
    objective: float
    margin: float
    history: list[float]
    steps: int
    converged: bool
    admissible: bool | None


class Model(Record):
    settings: Settings
    schema: Schema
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
