"""How many bad rows does the model survive?"""

from dataclasses import dataclass, replace
from typing import Any

from robust_svm_cli.api.fit import fit
from robust_svm_cli.api.shared.inputs import ask
from robust_svm_cli.api.shared.result import Result
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.breakdown.curves import CLEAN, Damage, measure_damage
from robust_svm_cli.diagnostics.breakdown.empirical import Survival, run_attacks
from robust_svm_cli.io.issues import counted
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.progress import Progress
from robust_svm_cli.report.content import Facts, Report, TextTable
from robust_svm_cli.report.model import model_facts
from robust_svm_cli.report.plots.curves import plot_curves
from robust_svm_cli.report.wording import percent, rows_of
from robust_svm_cli.settings import Settings

_KINDS = {
    "flip": "wrong labels",
    "shift": "wild targets",
    "far": "far rows",
    "collapse": "rows placed to make two classes cancel",
    "clustered": "a tight cluster of bad rows",
}


@dataclass(frozen=True, repr=False, eq=False)
class Breakdown(Result, Damage, Survival):
    verdict: str

    def report(self) -> Report:
        facts = model_facts(self._model)
        return [
            _cost(self),
            _answer(self),
            *(_curves(self, len(self._model.classes)) if self.curve else []),
            "",
            {title: facts[title] for title in ("Model", "Parameters")} | _counts(self),
        ]

    def table(self) -> Any:
        return self.curve

    def plot(self, path: str | None = None) -> Any:
        return plot_curves(self, (self.guaranteed_rows or 0) / self.rows, _answer(self), path)


def breakdown(X: Any, y: Any = None, **options: Any) -> Breakdown:
    """Fit, replace rows by bad ones, and refit. `options` are the estimators' parameters and `task`."""
    return ask(measure_breakdown, X, y, options)


def measure_breakdown(data: Dataset, settings: Settings, progress: Progress) -> Breakdown:
    training = fit(data, replace(settings, proba=False), progress)
    with using_cores(settings.cores):
        survival = run_attacks(data, training, progress)
        damage = measure_damage(data, training, progress)
    return Breakdown(**vars(survival), **vars(damage), verdict=f"{_cost(damage)} {_answer(survival)}")


def _cost(damage: Damage) -> str:
    if not damage.curve:
        return "There are too few rows to measure what bad ones cost."
    if all(lead.share == 0 for lead in damage.half_leads):
        return "On held-out rows it does no better than guessing, even before bad ones are added."
    scores = dict(damage.refitted)
    clean, usual, worst = scores.pop(CLEAN), next(iter(scores)), min(scores, key=scores.__getitem__)
    text = (
        f"If {percent(damage.refitted_share)} of the rows were bad and you ran the same fit, its "
        f"{damage.metric.removeprefix('class-weighted ')} on {counted(damage.held_out_rows, 'held-out row')} "
        f"would go from {clean:.3f} to {scores[usual]:.3f} with {_KINDS[usual]}"
    )
    return text + (
        f", and at worst to {scores[worst]:.3f}, with {_KINDS[worst]}."
        if worst != usual
        else ", the worst kind tried."
    )


def _answer(survival: Survival) -> str:
    model, guaranteed, broken = survival._model, survival.guaranteed_rows, survival.broken_at_rows
    if guaranteed is None:
        seen = (
            "no attack broke it"
            if broken is None
            else f"an attack broke it with {rows_of(broken, model.rows)}"
        )
        return f"Nothing is proven for the {survival.loss} loss, and {seen}."
    if model.settings.kind.target == "none" and model.settings.bounded:
        return "No bad rows make a one-class model with this kernel unbounded, so only their cost matters."
    if not guaranteed:
        return "This model is not proven to survive even one bad row."
    return (
        f"This model survives up to {counted(guaranteed, 'bad row')} of the {model.rows:,}: "
        "whatever they hold, its scores stay bounded."
    )


def _counts(survival: Survival) -> Facts:
    model, certified = survival._model, survival.certified_rows
    facts = {}
    if certified is not None and model.mu is not None:
        per_pair = " of each pair of classes" if len(model.machines) > 1 else ""
        facts["Nu"] = f"{model.nu:.3g}: about this share of the rows may lie inside the margin"
        facts["Theorem's bound"] = (
            f"mu = {percent(model.mu)} of the rows{per_pair}: the paper's promise, and what the fit may drop"
            if model.admissible
            else "none: nu and mu lie outside the region in which the paper's theorem holds"
        )
        facts["Certificate"] = (
            f"{rows_of(certified, model.rows)}: the sharper count, if bad rows could not move the scaling"
        )
    breaks = sorted(
        (trial.broken_at_rows, trial.attack) for trial in survival.attacks if trial.broken_at_rows
    )
    listed = "; ".join(f"{counted(rows, 'row')} ({attack})" for rows, attack in breaks)
    seen = f"{listed}: the fewest with which an attack made scores unbounded or left no fit"
    return facts | {"Seen to break at": seen if breaks else "no attack broke the fit"}


def _curves(damage: Damage, classes: int) -> Report:
    shown = len(damage.rivals)
    cells: dict[str, list[str]] = {}
    for point in damage.curve:
        pair = [f"{point.accuracy:.3f}", f"{point.plain_accuracy:.3f}"][:shown]
        cells.setdefault(f"{point.rows:,} ({percent(point.share)})", []).append(" / ".join(pair))
    some = f" of the {count} largest classes" if (count := len(damage.curve_classes)) < classes else ""
    header = ["bad rows", *(lead.attack for lead in damage.half_leads)]
    return [
        "",
        f"With the parameters held as they are, {damage.metric} ({' / '.join(damage.rivals)}) on "
        f"{damage.held_out_rows:,} untouched rows, with bad ones among {damage.training_rows:,} training "
        f"rows{some}; guessing gives {damage.guessing:.3f}:",
        TextTable(header, [[title, *row] for title, row in cells.items()], ">" * len(header)),
    ]
