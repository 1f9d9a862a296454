"""The report of `breakdown`: the bounds, the attacks, what bad rows cost, and the verdict."""

from robust_svm_cli.diagnostics.breakdown.curves import Damage
from robust_svm_cli.diagnostics.breakdown.empirical import Survival
from robust_svm_cli.report.content import Facts, Report, Table
from robust_svm_cli.report.model import model_facts
from robust_svm_cli.report.wording import percent, rows_of


def breakdown_report(survival: Survival, damage: Damage) -> Report:
    facts = model_facts(survival._model)
    return [
        {title: facts[title] for title in ("Model", "Data", "Parameters")} | _bounds(survival),
        *(_curves(damage) if damage.curve else []),
        "",
        verdict(survival, damage),
    ]


def verdict(survival: Survival, damage: Damage) -> str:
    return f"{_what_is_proven(survival)}. {_what_it_costs(damage)}."


def _what_is_proven(survival: Survival) -> str:
    model, guaranteed = survival._model, survival.guaranteed_rows
    if guaranteed is None:
        return f"No breakdown point is proven for the {model.settings.loss} loss"
    if model.settings.kind.target == "none" and model.settings.bounded:
        return "A one-class RBF model stays bounded whatever the data, so its breakdown point says nothing"
    if not guaranteed:
        return "With these parameters the model is not proven to survive even one bad row"
    return (
        f"The model provably stays bounded with up to {rows_of(guaranteed, model.rows)} replaced by anything"
    )


def _what_it_costs(damage: Damage) -> str:
    if not damage.curve:
        return "There are too few rows to measure what bad ones cost"
    if all(lead.share == 0 for lead in damage.half_leads):
        return "On held-out rows the model does no better than guessing, even before bad ones are added"
    losses = [(lead.share, lead.attack) for lead in damage.half_leads if lead.share]
    text = f"even {damage.curve[-1].share:.0%} bad rows did not halve"
    if losses:
        text = f"{percent(min(losses)[0])} bad rows ({min(losses)[1]}) halved"
    text = f"With fixed parameters, {text} its lead over guessing"
    if len(damage.rivals) == 1:
        return text
    plain = [(lead.plain_share, lead.attack) for lead in damage.half_leads if lead.plain_share is not None]
    if not plain:
        return f"{text}; the {damage.rivals[1]} model kept half of its lead throughout"
    share, attack = min(plain)
    outcome = f"it took {percent(share)} ({attack})" if share else "there was no lead to begin with"
    return f"{text}; for the {damage.rivals[1]} model {outcome}"


def _bounds(survival: Survival) -> Facts:
    model, certified = survival._model, survival.certified_rows
    theorem = "none for this loss" if model.mu is None else "none outside the admissible region"
    if model.admissible and model.mu is not None:
        theorem = f"mu = {percent(model.mu)} of the rows" + " of each pair of classes" * (
            len(model.machines) > 1
        )
    breaks = [
        f"{rows_of(rows, model.rows)}, {it.attack}" for it in survival.attacks if (rows := it.broken_at_rows)
    ]
    return {
        "Theorem's bound": theorem,
        "Certificate": "none" if certified is None else rows_of(certified, model.rows),
        "Seen to break at": "; ".join(breaks) or "no attack broke the fit",
    }


def _curves(damage: Damage) -> Report:
    shown = len(damage.rivals)
    cells: dict[str, list[str]] = {}
    for point in damage.curve:
        pair = [f"{point.accuracy:.3f}", f"{point.plain_accuracy:.3f}"][:shown]
        cells.setdefault(f"{point.rows:,} ({percent(point.share)})", []).append(" / ".join(pair))
    cells["half the lead lost"] = [
        " / ".join(
            "never" if share is None else percent(share) for share in (lead.share, lead.plain_share)[:shown]
        )
        for lead in damage.half_leads
    ]
    header = ["bad rows", *(lead.attack for lead in damage.half_leads)]
    return [
        "",
        f"The {damage.metric} on {damage.held_out_rows:,} untouched rows, with bad ones among "
        f"{damage.training_rows:,} training rows ({' / '.join(damage.rivals)}); "
        f"guessing gives {damage.guessing:.3f}:",
        Table(header, [[title, *row] for title, row in cells.items()], ">" * len(header)),
    ]
