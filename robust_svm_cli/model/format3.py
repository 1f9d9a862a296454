"""The keys and types of model format 3, and the migration from format 2. Once released, neither changes."""

from typing import Any, Literal

import numpy as np
from msgspec.structs import asdict

from robust_svm_cli.model import format1, format2
from robust_svm_cli.model.format1 import Record

KernelName = Literal["laplace", "rbf", "linear", "poly"]


class Settings(format2.Settings):
    kernel: KernelName  # type: ignore[assignment]
    min_recall: float | None
    min_precision: float | None
    exact: Any  # read by its truth


class Residuals(Record):
    columns: np.ndarray
    inputs: np.ndarray
    mixing: np.ndarray
    center: np.ndarray


class Curves(Record):
    columns: np.ndarray
    knots: np.ndarray
    values: np.ndarray


class Weights(Record):
    factors: np.ndarray


class Scaling(format2.Scaling):
    residuals: Residuals | None
    curves: Curves | None
    weights: Weights | None


class Kernel(format1.Kernel):
    name: KernelName  # type: ignore[assignment]


class Expansion(format1.Expansion):
    kernel: Kernel


class Validation(format2.Validation):
    familiar_score: float | None
    recall: float | None
    precision: float | None
    set_aside: int | None
    set_aside_share: float | None
    score_with_wild: float | None


class Machines(Record):
    nu: np.ndarray | None
    mu: np.ndarray | None
    admissible: np.ndarray | None
    objective: np.ndarray
    margin: np.ndarray
    steps: np.ndarray
    converged: np.ndarray
    history: list[list[float]] | None


class Baseline(Record):
    rows: int
    numbers: np.ndarray
    low: np.ndarray
    high: np.ndarray
    cuts: np.ndarray
    flags: np.ndarray
    shares: np.ndarray
    empty: dict[str, float]
    outcomes: np.ndarray | None
    outcome_cuts: np.ndarray | None


class Intervals(Record):
    features: np.ndarray
    center: np.ndarray
    spread: np.ndarray
    coef: np.ndarray
    errors: np.ndarray


class Model(format2.Model):
    settings: Settings
    scaling: Scaling
    expansion: Expansion
    machines: Machines  # type: ignore[assignment]
    validation: Validation | None
    kernel_chosen: bool
    threshold: float | None
    lowest: float | None
    shards: int
    rough: bool
    baseline: Baseline | None
    intervals: Intervals | None
    coupling: float | None = None


def from_format2(old: format2.Model) -> Model:
    def grown(kind: type[Record], part: Record | None, **parts: Any) -> Any:
        return None if part is None else kind(**dict.fromkeys(kind.__struct_fields__) | asdict(part) | parts)

    def column(name: str) -> Any:
        values = [getattr(machine, name) for machine in old.machines]
        return None if None in values else values if name == "history" else np.array(values)

    return grown(
        Model,
        old,
        settings=grown(Settings, old.settings, exact=False),
        scaling=grown(Scaling, old.scaling),
        expansion=grown(Expansion, old.expansion, kernel=grown(Kernel, old.expansion.kernel)),
        validation=grown(Validation, old.validation),
        machines=Machines(*map(column, Machines.__struct_fields__)),
        kernel_chosen=False,
        threshold=old.settings.threshold,
        shards=1,
        rough=False,
    )
