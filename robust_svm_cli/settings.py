"""What the user can choose about a model, with every default and range."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from robust_svm_cli.errors import InputError
from robust_svm_cli.kernels.functions import KERNELS
from robust_svm_cli.parallel import core_count, memory_limit
from robust_svm_cli.tasks import TASKS, Task

# A C-SVM is chosen by --loss, and the other tasks by --task.
TASK_NAMES = tuple(name for name, task in TASKS.items() if task.trims)
LOSSES = ("trimmed", *(name for name, task in TASKS.items() if not task.trims))
KERNEL_NAMES = ("auto", *KERNELS)
SOLVERS = ("auto", "osqp", "smo")
GAMMA_RULES = ("scale", "auto")  # scikit-learn's
METRICS = ("accuracy", "balanced-accuracy", "f1", "auc")

DEGREE = 3
COEF0 = 1.0  # with 0, a polynomial of centred data has no low-order terms
FOLDS = 5
LEAST_MEMORY = 16.0  # megabytes
OF_A_THRESHOLD = ("threshold", "min_recall", "min_precision")

_NUMBERS: dict[str, tuple[type, Callable[[float], bool], str]] = {
    "nu": (Real, lambda value: 1e-9 <= value <= 1, "a share of the rows, from 1e-9 to 1"),
    "mu": (Real, lambda value: 0 <= value < 1, "a share of the rows, at least 0 and below 1"),
    "C": (Real, lambda value: 1e-30 <= value <= 1e30, "a positive number, from 1e-30 to 1e30"),
    "gamma": (Real, lambda value: 1e-60 <= value <= 1e60, "a positive number, from 1e-60 to 1e60"),
    "degree": (Integral, lambda value: 1 <= value <= 10, "a whole number from 1 to 10"),
    "coef0": (Real, lambda value: 0 <= value <= 1e6, "from 0 to 1e6 (below 0 it is no kernel)"),
    "threshold": (Real, lambda value: 1e-9 <= value <= 1 - 1e-9, "a probability above 0 and below 1"),
    "min_recall": (Real, lambda value: 0 < value <= 1, "a share, above 0 and at most 1"),
    "min_precision": (Real, lambda value: 0 < value <= 1, "a share, above 0 and at most 1"),
    "contamination": (Real, lambda value: 0 <= value <= 0.5, "a share of the rows, from 0 to 0.5"),
    "landmarks": (Integral, lambda value: 2 <= value <= 10_000, "a whole number from 2 to 10000"),
    "tol": (Real, lambda value: 1e-12 <= value <= 0.5, "from 1e-12 to 0.5"),
    "max_iter": (Integral, lambda value: value >= 1, "a whole number, at least 1"),
    "seed": (Integral, lambda value: 0 <= value < 2**63, "a whole number, at least 0"),
    "jobs": (Integral, lambda value: value != 0, "a number of cores, or -1 for all"),
    "memory": (
        Real,
        lambda value: value >= LEAST_MEMORY,
        f"a number of megabytes, at least {LEAST_MEMORY:g}",
    ),
}


@dataclass(frozen=True)
class Settings:
    """None for nu, mu, gamma or C means: choose it by validation."""

    task: str = "classify"
    loss: str = "trimmed"
    kernel: str = "auto"
    nu: float | None = None
    mu: float | None = None
    C: float | None = None
    gamma: Any = None  # a number, or one of GAMMA_RULES until training has worked it out
    degree: int | None = None
    coef0: float | None = None
    class_weight: Any = None  # "balanced", or a tuple with a factor for each class
    scale: bool = True
    proba: bool = False
    landmarks: int | None = None
    solver: str = "auto"
    tol: float = 3e-3  # the KKT gap, in units of the published score
    max_iter: int = 1000  # DC steps
    seed: int = 0
    jobs: int | None = None
    memory: float = 1000.0  # megabytes of kernel values
    metric: str | None = None  # that the search ranks by
    positive: str | None = None  # a label
    threshold: float | None = None  # on the positive class's probability
    contamination: float | None = None  # the share of one-class training rows to flag
    min_recall: float | None = None  # of the positive class, which the threshold is chosen to reach
    min_precision: float | None = None
    exact: bool = False  # never rough, nor in shards

    def __post_init__(self) -> None:
        choices = {"task": TASK_NAMES, "loss": LOSSES, "kernel": KERNEL_NAMES, "solver": SOLVERS}
        factors = [self.class_weight] * isinstance(self.class_weight, tuple)
        optional = {"metric": (*METRICS, None), "class_weight": ("balanced", None, *factors)}
        for name, allowed in (choices | optional).items():
            if (value := getattr(self, name)) not in allowed:
                raise InputError(f"{flag(name)} must be {' or '.join(filter(None, allowed))}, not {value!r}.")
        for name in (name for name in _NUMBERS if name != "gamma" or self.gamma not in GAMMA_RULES):
            check_number(name, getattr(self, name))
        if self.loss != "trimmed" and self.task != "classify":
            raise InputError(
                f"--loss {self.loss} is for classification; leave it out with --task {self.task}."
            )
        for name, reason in self.unused().items():
            if (value := getattr(self, name)) is not None and value is not False:
                raise InputError(f"{flag(name)} has no meaning with {reason}; leave it out.")
        if self.threshold and (self.min_recall or self.min_precision):
            raise InputError("--min-recall and --min-precision choose the threshold; leave out --threshold.")

    def check_classes(self, classes: list[str]) -> None:
        if self.positive not in (None, *classes):
            known = ", ".join(map(repr, classes[:12]))
            raise InputError(f"--positive {self.positive!r} is no class of the data, which has {known}.")
        for name in OF_A_THRESHOLD:
            if getattr(self, name) and len(classes) > 2:
                raise InputError(f"{flag(name)} is for two classes; with more, give --class-weight.")

    def unused(self) -> dict[str, str]:
        """The options that this kind of model has no use for, each with the choice that rules it out."""
        used = KERNELS[self.first_kernel].parameters
        names = [name for name in ("degree", "coef0", "gamma") if name not in used]
        if not used:
            names.append("landmarks")
        unused = dict.fromkeys(names, f"--kernel {self.kernel}")
        if self.kind.target != "classes":
            unused |= dict.fromkeys(
                ["class_weight", "proba", "metric", *OF_A_THRESHOLD], f"--task {self.task}"
            )
        if self.kind.target == "number":
            unused["positive"] = f"--task {self.task}"
        if self.kind.target != "none":
            unused["contamination"] = f"--task {self.task}"
        if not self.kind.trims:
            unused |= dict.fromkeys(["nu", "mu"], f"--loss {self.loss}, which takes --C")
        if "C" not in self.kind.parameters:
            unused["C"] = (
                "the nu-SVM, which takes --nu (--C is for --loss hinge, --loss ramp and --task regress)"
            )
        return unused

    @property
    def kind(self) -> Task:
        """What --task and --loss name together."""
        return TASKS.get(self.loss) or TASKS[self.task]

    @property
    def first_kernel(self) -> str:
        """The one named, or the one that auto begins with. A given gamma and --no-scale are LIBSVM's."""
        if self.kernel != "auto":
            return self.kernel
        return "laplace" if self.gamma is None and self.scale else "rbf"

    @property
    def bounded(self) -> bool:
        return KERNELS[self.first_kernel].bounded

    @property
    def needs_probabilities(self) -> bool:
        return bool(self.proba or self.metric or any(getattr(self, name) for name in OF_A_THRESHOLD))

    @property
    def memory_bytes(self) -> float:
        # The default gives way to a container's limit.
        return min(self.memory * 1e6, memory_limit() / 4 if self.memory == Settings.memory else math.inf)

    @property
    def memory_of_a_core(self) -> float:
        """For each of several fits side by side. It decides how they round, so it must not follow `jobs`."""
        return max(LEAST_MEMORY * 1e6, self.memory_bytes / 2)

    @property
    def cores(self) -> int:
        """As many as `jobs` allows, while their fits together take at most half of the machine's memory."""
        return max(1, min(core_count(self.jobs), int(memory_limit() / 2 / self.memory_of_a_core)))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_top(top: int | None) -> None:
    if top is not None and not (isinstance(top, Integral) and top >= 1):
        raise InputError(f"--top must be a whole number, at least 1, not {top!r}.")


def check_number(name: str, value: object) -> None:
    kind, in_range, wanted = _NUMBERS[name]
    if value is not None and not (isinstance(value, kind) and math.isfinite(value) and in_range(value)):  # type: ignore[arg-type]
        raise InputError(f"{flag(name)} must be {wanted}, not {value!r}.")
