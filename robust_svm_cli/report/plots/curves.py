"""Held-out accuracy against contamination, one panel for each attack, with the bounds marked."""

from typing import Any

from robust_svm_cli.diagnostics.breakdown.bounds import Breakdown
from robust_svm_cli.report.breakdown import rival_names
from robust_svm_cli.report.plots.canvas import BLUE, GREEN, GREY, ORANGE, RED, picture
from robust_svm_cli.report.wording import percent


def plot_curves(result: Breakdown, path: str) -> None:
    damage = result.damage
    attacks = [lead.attack for lead in damage.half_leads] or ["too few rows to measure the curves"]
    with picture(path, max(8.5, 3.1 * len(attacks)), 4.4) as figure:
        panels = figure.subplots(1, len(attacks), sharey=True, squeeze=False)[0]
        for axes, attack in zip(panels, attacks, strict=True):
            points = [point for point in damage.curve if point.attack == attack]
            shares = [100 * point.share for point in points]
            curves = [point.accuracy for point in points], [point.plain_accuracy for point in points]
            styles: Any = {"color": BLUE, "marker": "o", "zorder": 3}, {"color": ORANGE, "marker": "s"}
            for name, curve, style in zip(rival_names(result.model), curves, styles, strict=False):
                axes.plot(shares, curve, label=name, markersize=4, **style)
            axes.axhline(damage.guessing, color=GREY, linewidth=0.8, label="guessing")
            _mark_bounds(axes, result)
            axes.set(title=attack, xlabel="bad training rows (%)")
        panels[0].set_ylabel(f"{damage.metric} on untouched rows")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def _mark_bounds(axes: Any, result: Breakdown) -> None:
    guaranteed = result.share_of(result.guaranteed_rows)
    bounds = [
        ("theorem's bound mu", result.theorem_bound, GREEN, ":"),
        ("limit of the scaling", None if guaranteed == result.fbp else guaranteed, GREY, "-."),
        ("certificate", result.fbp, GREEN, "--"),
        ("seen to break", result.share_of(result.broken_at_rows), RED, ":"),
    ]
    for name, share, colour, dashes in bounds:
        if share is not None:
            axes.axvline(100 * share, color=colour, linestyle=dashes, label=f"{name}: {percent(share)}")
