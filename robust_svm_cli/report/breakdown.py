"""The report of `breakdown`: the bounds, the attacks, what bad rows cost, and the verdict."""

from robust_svm_cli.cli import terminal
from robust_svm_cli.diagnostics.breakdown.bounds import Breakdown
from robust_svm_cli.diagnostics.breakdown.curves import Damage
from robust_svm_cli.model.model import Model
from robust_svm_cli.region import snap
from robust_svm_cli.report.model import model_facts
from robust_svm_cli.report.wording import percent, rows_of


def show_breakdown(result: Breakdown) -> None:
    facts = model_facts(result.model)
    terminal.facts({title: facts[title] for title in ("Model", "Data", "Parameters")} | _bounds(result))
    terminal.paragraph()
    _show_attacks(result)
    if result.damage.curve:
        terminal.paragraph()
        _show_curves(result.damage, rival_names(result.model))
    terminal.paragraph()
    terminal.paragraph(result.verdict)


def rival_names(model: Model) -> list[str]:
    """The fitted model, then the plain one if that is another."""
    if model.settings.loss == "trimmed":
        return ["robust", "plain"] if model.mu else ["plain"]
    return ["ramp", "hinge"] if model.settings.loss == "ramp" else ["hinge"]


def _bounds(result: Breakdown) -> dict[str, str]:
    model, bound = result.model, result.theorem_bound

    def counted(rows: int | None, otherwise: str = "") -> str:
        return otherwise if rows is None else rows_of(rows, model.rows)

    theorem = (
        "none for this loss" if model.mu is None else "none: nu and mu are outside the admissible region"
    )
    if bound is not None:
        theorem = f"mu = {percent(bound)} of the rows"
        if len(model.machines) == 1:
            theorem += f", which is {int(snap(bound * model.rows)):,}"
        else:
            theorem += " of each pair of classes"
    facts = {"Theorem's bound": theorem, "Certificate": counted(model.certified_rows, "nothing is proven")}
    if result.guaranteed_rows != model.certified_rows:
        facts["Count on"] = (
            f"{counted(result.guaranteed_rows)}, as the estimated scaling or gamma may go first"
        )
    return facts | {"Seen to break at": counted(result.broken_at_rows, "no attack broke the fit")}


def _show_attacks(result: Breakdown) -> None:
    total = result.model.rows
    rows = [
        [
            trial.attack,
            rows_of(trial.survived_rows, total),
            "never" if trial.broken_at_rows is None else rows_of(trial.broken_at_rows, total),
        ]
        for trial in (*result.trials, result.scaling_trial)
        if trial is not None
    ]
    terminal.table(["attack", "survived", "broke at"], rows, "<>>")


def _show_curves(damage: Damage, rivals: list[str]) -> None:
    terminal.paragraph(
        f"The {damage.metric} on {damage.held_out_rows:,} untouched rows, with bad ones among "
        f"{damage.training_rows:,} training rows ({' / '.join(rivals)}); "
        f"guessing gives {damage.guessing:.3f}:"
    )
    cells: dict[str, list[str]] = {}
    for point in damage.curve:
        pair = [f"{point.accuracy:.3f}", f"{point.plain_accuracy:.3f}"][: len(rivals)]
        cells.setdefault(f"{point.rows:,} ({percent(point.share)})", []).append(" / ".join(pair))
    cells["half the lead lost"] = [
        " / ".join(
            "never" if share is None else percent(share)
            for share in (lead.share, lead.plain_share)[: len(rivals)]
        )
        for lead in damage.half_leads
    ]
    header = ["bad rows", *(lead.attack for lead in damage.half_leads)]
    terminal.table(header, [[title, *row] for title, row in cells.items()], ">" * len(header))
