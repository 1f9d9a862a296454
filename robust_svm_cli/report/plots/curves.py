"""Held-out accuracy against contamination, robust beside plain, in one panel for each kind of bad row."""

from typing import Any

from robust_svm_cli.diagnostics.breakdown.curves import Damage
from robust_svm_cli.report.plots.canvas import BLUE, GREEN, GREY, ORANGE, picture

_TITLES = {
    "flip": "wrong labels",
    "far": "far rows",
    "collapse": "far beyond the other class",
    "clustered": "a cluster of bad rows",
    "shift": "wild targets",
}
_LINES: tuple[dict[str, Any], ...] = (
    {"color": BLUE, "marker": "o", "zorder": 3},
    {"color": ORANGE, "marker": "s"},
)


def plot_curves(damage: Damage, guaranteed_share: float, title: str, path: str | None) -> Any:
    attacks = [lead.attack for lead in damage.half_leads] or ["too few rows to measure the curves"]
    with picture(path, max(8.5, 2.6 * len(attacks)), 3.6) as figure:
        panels = figure.subplots(1, len(attacks), sharey=True, squeeze=False)[0]
        for axes, attack in zip(panels, attacks, strict=True):
            points = [point for point in damage.curve if point.attack == attack]
            shares = [100 * point.share for point in points]
            curves = [point.accuracy for point in points], [point.plain_accuracy for point in points]
            for name, curve, style in zip(damage.rivals, curves, _LINES, strict=False):
                axes.plot(shares, curve, label=name, markersize=4, linewidth=2, **style)
            axes.axhline(damage.guessing, color=GREY, linewidth=0.8, label="guessing")
            limits = axes.get_xlim()
            if guaranteed_share:
                label = "provably bounded"
                axes.axvspan(0, 100 * guaranteed_share, color=GREEN, alpha=0.1, linewidth=0, label=label)
            axes.set(title=_TITLES.get(attack, attack), xlabel="bad training rows (%)", xlim=limits)
        panels[0].set_ylabel(f"held-out {damage.metric}")
        low, high = panels[0].get_ylim()
        if high > damage.guessing:  # how far below guessing a model falls is of no interest
            panels[0].set_ylim(bottom=max(low, damage.guessing - (high - damage.guessing) / 2))
        figure.suptitle(title, size=11)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
