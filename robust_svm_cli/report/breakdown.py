"""The report of `breakdown`: one answer, then what bad rows cost, then the counts behind the answer."""

from robust_svm_cli.diagnostics.breakdown.curves import Damage
from robust_svm_cli.diagnostics.breakdown.empirical import Survival
from robust_svm_cli.io.issues import counted
from robust_svm_cli.report.content import Facts, Report, Table
from robust_svm_cli.report.model import model_facts
from robust_svm_cli.report.wording import percent, rows_of


def breakdown_report(survival: Survival, damage: Damage) -> Report:
    facts = model_facts(survival._model)
    return [
        answer(survival),
        _cost(damage),
        *(_curves(damage, len(survival._model.classes)) if damage.curve else []),
        "",
        {title: facts[title] for title in ("Model", "Parameters")} | _counts(survival),
    ]


def verdict(survival: Survival, damage: Damage) -> str:
    return f"{answer(survival)} {_cost(damage)}"


def answer(survival: Survival) -> str:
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


def _cost(damage: Damage) -> str:
    if not damage.curve:
        return "There are too few rows to measure what bad ones cost."
    if all(lead.share == 0 for lead in damage.half_leads):
        return "On held-out rows it does no better than guessing, even before bad ones are added."
    first, *others = (
        min(
            (
                (share, lead.attack)
                for lead in damage.half_leads
                if (share := getattr(lead, name)) is not None
            ),
            default=None,
        )
        for name in ("share", "plain_share")[: len(damage.rivals)]
    )
    text = "Bounded is not accurate: with these parameters it keeps half its lead over guessing "
    text += _how_long(first, damage)
    if not others and first:
        text += "; it drops no rows, and a mu above 0 or the ramp loss may last longer"
    return (
        text + "".join(f"; the {damage.rivals[1]} model, {_how_long(each, damage)}" for each in others) + "."
    )


def _how_long(loss: tuple[float, str] | None, damage: Damage) -> str:
    if loss is None:
        return f"even with {damage.curve[-1].share:.0%} of the rows bad"
    return (
        f"until {percent(loss[0])} of the rows are bad ({loss[1]})" if loss[0] else "not even on clean rows"
    )


def _counts(survival: Survival) -> Facts:
    model, certified = survival._model, survival.certified_rows
    facts = {}
    if certified is not None and model.mu is not None:
        per_pair = " of each pair of classes" * (len(model.machines) > 1)
        facts["Theorem's bound"] = (
            f"mu = {percent(model.mu)} of the rows{per_pair}"
            if model.admissible
            else "none outside the admissible region"
        )
        facts["Certificate"] = f"{rows_of(certified, model.rows)}, with the scaling and parameters held fixed"
    breaks = sorted(
        (trial.broken_at_rows, trial.attack) for trial in survival.attacks if trial.broken_at_rows
    )
    listed = "; ".join(f"{counted(rows, 'row')} ({attack})" for rows, attack in breaks)
    return facts | {"Seen to break at": listed or "no attack broke the fit"}


def _curves(damage: Damage, classes: int) -> Report:
    shown = len(damage.rivals)
    cells: dict[str, list[str]] = {}
    for point in damage.curve:
        pair = [f"{point.accuracy:.3f}", f"{point.plain_accuracy:.3f}"][:shown]
        cells.setdefault(f"{point.rows:,} ({percent(point.share)})", []).append(" / ".join(pair))
    some = f" of the {len(damage.curve_classes)} largest classes" * (len(damage.curve_classes) < classes)
    header = ["bad rows", *(lead.attack for lead in damage.half_leads)]
    return [
        "",
        f"{damage.metric[0].upper()}{damage.metric[1:]} ({' / '.join(damage.rivals)}) on "
        f"{damage.held_out_rows:,} untouched rows, with bad ones among {damage.training_rows:,} training "
        f"rows{some}; guessing gives {damage.guessing:.3f}:",
        Table(header, [[title, *row] for title, row in cells.items()], ">" * len(header)),
    ]
