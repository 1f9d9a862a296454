"""How many bad rows does the model survive?"""

from dataclasses import dataclass, replace
from typing import Any

from robust_svm_cli.api.fit import fit
from robust_svm_cli.api.shared.inputs import ask
from robust_svm_cli.api.shared.result import Result
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.breakdown.curves import Damage, measure_damage
from robust_svm_cli.diagnostics.breakdown.empirical import Survival, run_attacks
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.progress import Progress
from robust_svm_cli.report.breakdown import breakdown_report, verdict
from robust_svm_cli.report.content import Report
from robust_svm_cli.report.plots.curves import plot_curves
from robust_svm_cli.settings import Settings


@dataclass(frozen=True, repr=False, eq=False)
class Breakdown(Result, Damage, Survival):
    verdict: str

    def report(self) -> Report:
        return breakdown_report(self, self)

    def table(self) -> Any:
        return self.curve

    def plot(self, path: str | None = None) -> Any:
        return plot_curves(self, self, path)


def breakdown(X: Any, y: Any = None, **options: Any) -> Breakdown:
    """Fit, replace rows by bad ones, and refit. `options` are the estimators' parameters and `task`."""
    return ask(measure_breakdown, X, y, options)


def measure_breakdown(data: Dataset, settings: Settings, progress: Progress) -> Breakdown:
    training = fit(data, replace(settings, proba=False), progress)
    with using_cores(settings.cores):
        survival = run_attacks(data, training, progress)
        damage = measure_damage(data, training, progress)
    return Breakdown(**vars(survival), **vars(damage), verdict=verdict(survival, damage))
