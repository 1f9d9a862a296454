"""Held-out accuracy against contamination, one panel for each attack, with the bounds marked."""

from typing import Any

from robust_svm_cli.diagnostics.breakdown.curves import Damage
from robust_svm_cli.diagnostics.breakdown.empirical import Survival
from robust_svm_cli.report.plots.canvas import BLUE, GREEN, GREY, ORANGE, RED, picture
from robust_svm_cli.report.wording import percent


def plot_curves(survival: Survival, damage: Damage, path: str | None) -> Any:
    attacks = [lead.attack for lead in damage.half_leads] or ["too few rows to measure the curves"]
    with picture(path, max(8.5, 3.1 * len(attacks)), 4.4) as figure:
        panels = figure.subplots(1, len(attacks), sharey=True, squeeze=False)[0]
        for axes, attack in zip(panels, attacks, strict=True):
            points = [point for point in damage.curve if point.attack == attack]
            shares = [100 * point.share for point in points]
            curves = [point.accuracy for point in points], [point.plain_accuracy for point in points]
            styles: Any = {"color": BLUE, "marker": "o", "zorder": 3}, {"color": ORANGE, "marker": "s"}
            for name, curve, style in zip(damage.rivals, curves, styles, strict=False):
                axes.plot(shares, curve, label=name, markersize=4, **style)
            axes.axhline(damage.guessing, color=GREY, linewidth=0.8, label="guessing")
            _mark_bounds(axes, survival)
            axes.set(title=attack, xlabel="bad training rows (%)")
        panels[0].set_ylabel(f"{damage.metric} on untouched rows")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def _mark_bounds(axes: Any, survival: Survival) -> None:
    marks = [("guaranteed", survival.guaranteed_rows, GREEN), ("seen to break", survival.broken_at_rows, RED)]
    for name, rows, colour in marks:
        if rows is not None:
            share = rows / survival.rows
            axes.axvline(100 * share, color=colour, linestyle="--", label=f"{name}: {percent(share)}")
