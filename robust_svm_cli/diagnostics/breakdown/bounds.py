"""How far a model can be trusted: what is proven, what attacks show, and what bad rows cost."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.breakdown.curves import Damage, measure_damage
from robust_svm_cli.diagnostics.breakdown.empirical import SCALING, Trial, run_attacks
from robust_svm_cli.io.issues import counted
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.search.train import train
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.feasibility import row_weights


@dataclass(frozen=True)
class Breakdown:
    model: Model  # the one that `fit` gives
    trials: list[Trial]  # on the fit, with the scaling and gamma held fixed
    scaling_trial: Trial | None  # on the scaling and gamma; None if neither is estimated
    damage: Damage

    @property
    def theorem_bound(self) -> float | None:
        """The breakdown point that Theorem 1, or its analogue for the task, promises."""
        return self.model.mu if self.model.admissible else None

    @property
    def fbp(self) -> float | None:
        return self.share_of(self.model.certified_rows)

    @property
    def first_break(self) -> Trial | None:
        broken = [trial for trial in self.trials if trial.broken_at_rows is not None]
        return min(broken, key=lambda trial: trial.broken_at_rows or 0, default=None)

    @property
    def broken_at_rows(self) -> int | None:
        return None if self.first_break is None else self.first_break.broken_at_rows

    @property
    def scaling_broken_at_rows(self) -> int | None:
        return None if self.scaling_trial is None else self.scaling_trial.broken_at_rows

    @property
    def guaranteed_rows(self) -> int | None:
        """The certificate, or less where the scaling or gamma gives way first, by design or under attack."""
        rows, seen = self.model.guaranteed_rows, self.scaling_trial
        return rows if rows is None or seen is None else min(rows, seen.survived_rows)

    @property
    def verdict(self) -> str:
        return " ".join([self._what_is_proven(), self._what_broke(), self._what_it_costs()])

    def share_of(self, rows: int | None) -> float | None:
        return None if rows is None else rows / self.model.rows

    def summary(self) -> dict[str, Any]:
        """Everything, as plain values."""
        model = self.model
        return {
            "task": model.settings.task,
            "loss": model.settings.loss,
            "kernel": model.settings.kernel,
            **{name: getattr(model, name) for name in ("rows", "nu", "mu", "gamma", "C", "certified_rows")},
            "theorem_bound": self.theorem_bound,
            "fbp": self.fbp,
            "guaranteed_rows": self.guaranteed_rows,
            "broken_at_rows": self.broken_at_rows,
            "broken_at_share": self.share_of(self.broken_at_rows),
            "scaling_broken_at_rows": self.scaling_broken_at_rows,
            "attacks": [asdict(trial) for trial in (*self.trials, self.scaling_trial) if trial],
            **asdict(self.damage),
            "verdict": self.verdict,
        }

    def _counted(self, rows: int) -> str:
        return f"{counted(rows, 'bad row')} ({_percent(rows / self.model.rows)})"

    def _what_is_proven(self) -> str:
        model, certified, guaranteed = self.model, self.model.certified_rows, self.guaranteed_rows
        if certified is None or guaranteed is None:
            return f"No breakdown point is proven for the {model.settings.loss} loss."
        if model.settings.task == "one-class" and model.settings.bounded:
            return (
                "A one-class RBF model stays bounded whatever the data, so its breakdown point says nothing."
            )
        if not certified:
            return "With these parameters the model is not proven to survive even one bad row."
        if guaranteed < certified:
            return (
                f"Count on up to {self._counted(guaranteed)}: the fit provably stays bounded with "
                f"{certified:,}, but the estimated scaling or gamma may give way sooner."
            )
        return f"The model provably stays bounded with up to {self._counted(certified)}, whatever they hold."

    def _what_broke(self) -> str:
        first, rows, scaling = self.first_break, self.broken_at_rows, self.scaling_broken_at_rows
        fit = "No attack broke the fit"
        if first is not None and rows is not None:
            fit = f"The {first.attack} attack broke the fit at {self._counted(rows)}"
        if scaling is not None and (rows is None or scaling < rows):
            return f"{fit}, and the scaling or gamma gave way at {self._counted(scaling)}."
        return f"{fit}."

    def _what_it_costs(self) -> str:
        damage, settings = self.damage, self.model.settings
        if not damage.curve:
            return "There are too few rows to measure what bad ones cost."
        if all(lead.share == 0 for lead in damage.half_leads):
            return "On held-out rows the model does no better than guessing, even before bad ones are added."
        losses = [(lead.share, lead.attack) for lead in damage.half_leads if lead.share]
        plain = [
            (lead.plain_share, lead.attack) for lead in damage.half_leads if lead.plain_share is not None
        ]
        tried = max(point.share for point in damage.curve)
        text = f"With fixed parameters, even {tried:.0%} bad rows did not halve its lead over guessing"
        if losses:
            share, attack = min(losses)
            text = (
                f"With fixed parameters, {_percent(share)} bad rows ({attack}) halved its lead over guessing"
            )
        if settings.loss == "hinge" or self.model.mu == 0:
            remedy = "--loss ramp" if settings.loss == "hinge" else "a --mu above 0"
            return f"{text}; this is the plain model, so compare {remedy}."
        rival = "the hinge loss" if settings.loss == "ramp" else "mu = 0"
        if not plain:
            return f"{text}; {rival} kept half of its lead throughout."
        share, attack = min(plain)
        if not share:
            return f"{text}; {rival} had no lead even before any were added."
        return f"{text}; with {rival} it took {_percent(share)} ({attack})."


def _percent(share: float) -> str:
    """A few rows among many must not read as 0.0%."""
    return f"{share:.1%}" if share >= 0.001 else f"{100 * share:.1g}%"


def measure_breakdown(data: Dataset, settings: Settings, progress: Progress = SILENT) -> Breakdown:
    settings = replace(settings, proba=False)
    training, weights = train(data, settings, progress), row_weights(data, settings)
    with using_cores(settings.jobs):
        trials = run_attacks(data, weights, training, settings, progress)
        damage = measure_damage(data, weights, training, settings, progress)
    on_scaling = next((trial for trial in trials if trial.attack == SCALING), None)
    return Breakdown(
        training.model, [trial for trial in trials if trial is not on_scaling], on_scaling, damage
    )
