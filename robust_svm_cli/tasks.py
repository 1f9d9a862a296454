"""The facts about each task. A layer that needs more keeps one table of its own, keyed by these names."""

from dataclasses import dataclass
from typing import Literal

from robust_svm_cli.region import OneClassRegion, PairRegion, Region, RegressionRegion


@dataclass(frozen=True)
class Task:
    name: str  # the value of --loss for the C-SVMs, and otherwise of --task
    title: str
    target: Literal["classes", "number", "none"]
    parameters: tuple[str, ...]  # of nu, mu and C
    region: type[Region]

    @property
    def trims(self) -> bool:
        """Whether it has nu and mu, and with them a guarantee."""
        return "mu" in self.parameters


TASKS = {
    task.name: task
    for task in (
        Task("classify", "nu-SVM", "classes", ("nu", "mu"), PairRegion),
        Task("one-class", "one-class SVM", "none", ("nu", "mu"), OneClassRegion),
        Task("regress", "nu-SVR", "number", ("nu", "mu", "C"), RegressionRegion),
        Task("ramp", "ramp-loss C-SVM", "classes", ("C",), PairRegion),
        Task("hinge", "plain C-SVM", "classes", ("C",), PairRegion),
    )
}
