"""The admissible region, with a grid's pairs or a search's candidates on it."""

from typing import Any

import numpy as np

from robust_svm_cli.model.model import Model
from robust_svm_cli.region import Region
from robust_svm_cli.report.plots.canvas import BLUE, GREY, RED, picture
from robust_svm_cli.search.admissible import PairGrid

_MOST_LABELLED_PAIRS = 60


def plot_grid(grid: PairGrid, path: str | None) -> Any:
    region = grid.subject.tightest
    with picture(path, 7.5, 5) as figure:
        axes = figure.subplots()
        _draw_region(axes, region)
        nus, mus, certified = ([pair[field] for pair in grid.pairs] for field in range(3))
        dots = axes.scatter(
            nus,
            mus,
            c=certified if grid.subject.rows else BLUE,
            s=min(40, 20_000 / max(1, len(nus))),
            label="pair on the grid",
            clip_on=False,
            zorder=3,
        )
        if grid.subject.rows and grid.pairs:
            figure.colorbar(dots, label=f"certified bad rows, of {grid.subject.rows:,}")
            for nu, mu, count in grid.pairs if len(nus) <= _MOST_LABELLED_PAIRS else ():
                axes.annotate(count, (nu, mu), (0, 6), textcoords="offset points", ha="center", size=7)
        axes.set_title(f"Admissible pairs: {region.condition}")
        figure.legend(loc="outside lower center", ncols=3)
    return figure


def plot_candidates(
    model: Model,
    regions: list[Region],
    candidates: list[dict[str, Any]],
    metric: str | None,
    path: str | None,
) -> Any:
    """Over nu and mu; or over C and gamma for the losses that have no region."""
    across, up = ("C", "gamma") if model.nu is None else ("nu", "mu")
    best: dict[tuple[float, float], float | None] = {}
    for candidate in candidates:  # best first
        best.setdefault((candidate[across], candidate[up] or 1.0 * (up == "gamma")), candidate["score"])
    scored = {place: score for place, score in best.items() if score is not None}
    with picture(path, 7.5, 5) as figure:
        axes = figure.subplots()
        if model.nu is None:
            axes.set(xscale="log", yscale="log", xlabel="C", ylabel="gamma")
            axes.yaxis.set_visible(model.gamma is not None)
        else:
            # A model's nu and mu are medians over its pairs of classes, so this is the median region.
            median = sorted(regions, key=lambda region: region.ratio)[len(regions) // 2]
            _draw_region(axes, median, max((mu for _, mu in best), default=model.mu or 0.0))
        style = {"clip_on": False, "zorder": 3}
        if scored:
            scores = list(scored.values())
            # The few hopeless candidates would otherwise use up the colours.
            worst = scores[(len(scores) - 1) * 9 // 10]
            colours = {"cmap": "viridis" if scores[0] >= worst else "viridis_r"}
            limits = {"vmin": min(scores[0], worst), "vmax": max(scores[0], worst)}
            dots = axes.scatter(*zip(*scored, strict=True), c=scores, s=70, **colours, **limits, **style)
            figure.colorbar(dots, label=f"{metric} on held-out rows")
        if collapsed := [place for place in best if place not in scored]:
            axes.scatter(*zip(*collapsed, strict=True), marker="x", color=GREY, label="collapsed", **style)
        chosen = (model.C, model.gamma or 1.0) if model.nu is None else (model.nu, model.mu)
        axes.scatter(*chosen, s=230, facecolors="none", edgecolors=RED, linewidths=2, label="chosen", **style)
        axes.set_title("The best validation score at each point" if scored else "Nothing was validated")
        figure.legend(loc="outside lower center", ncols=4)
    return figure


def _draw_region(axes: Any, region: Region, highest_mu: float = 0.0) -> None:
    top = min(region.ratio, max(0.55 * region.ratio, 1.05 * highest_mu))
    mus = np.linspace(0, top, 800)
    low, high = np.array([region.nu_interval(mu) for mu in mus]).T
    # The limit is a staircase for whole rows; only its outline matters here.
    outline = type(region)(region.bounded, 1.0, region.ratio, whole=False)
    solvable = [outline.nu_limit(mu) for mu in mus]
    axes.fill_betweenx(mus, 0, solvable, color=GREY, alpha=0.12, linewidth=0, label="solvable")
    axes.fill_betweenx(
        mus, low, high, where=low < high, color=BLUE, alpha=0.2, linewidth=0, label="admissible"
    )
    axes.set(xlabel="nu", ylabel="mu", xmargin=0, ymargin=0)
