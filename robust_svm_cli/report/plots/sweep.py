"""Heat maps over (nu, mu) of the error, |f| and |b|, with the admissible region's boundary on each."""

from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.diagnostics.sweep import COLLAPSED, UNSOLVABLE, SweptGrid
from robust_svm_cli.report.plots.canvas import RED, picture

_UNSOLVABLE_COLOUR, _NO_VALUE_COLOUR = "#dddddd", "#f3d5cc"
_MARKS = {
    "broken by floor(mu m) bad rows": (lambda cell: cell.broken and cell.status != UNSOLVABLE, "X"),
    "collapsed to f = 0": (lambda cell: cell.status == COLLAPSED, "o"),
}


def plot_sweep(grid: SweptGrid, path: str | None) -> Any:
    titles = {"error": f"held-out {grid.metric}", "norm": "|f|", "bias": "|b|"}
    titles = {
        name: title
        for name, title in titles.items()
        if name == "norm" or any(getattr(c, name) for c in grid.cells)
    }
    with picture(path, max(8.0, 3.7 * len(titles)), 3.9) as figure:
        panels = figure.subplots(1, len(titles), sharey=True, squeeze=False)[0]
        for axes, (name, title) in zip(panels, titles.items(), strict=True):
            _draw(figure, axes, grid, name)
            axes.set(title=title, xlabel="nu")
        panels[0].set_ylabel("mu")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _draw(figure: Any, axes: Any, grid: SweptGrid, name: str) -> None:
    across, up = _edges(grid.nus), _edges(grid.mus)
    values = np.array([getattr(cell, name) for cell in grid.cells], float).reshape(len(grid.mus), -1)
    known = values[np.isfinite(values)]
    # The few hopeless cells would otherwise use up the colours.
    top = float(np.quantile(known, 0.9, method="higher")) if known.size else 1.0
    mesh = axes.pcolormesh(across, up, values, cmap="YlGnBu", vmax=top)
    figure.colorbar(mesh, extend="max" if (known > top).any() else "neither")
    unsolvable = np.reshape([cell.status == UNSOLVABLE for cell in grid.cells], values.shape)
    for row, column in np.argwhere(unsolvable):
        label = "unsolvable" * (not axes.patches)
        axes.fill(
            across[column + np.array([0, 1, 1, 0])],
            up[row + np.array([0, 0, 1, 1])],
            _UNSOLVABLE_COLOUR,
            label=label,
        )
    for label, (applies, marker) in _MARKS.items():
        if places := [(cell.nu, cell.mu) for cell in grid.cells if applies(cell)]:
            axes.plot(*zip(*places, strict=True), marker, color="black", mec="white", mew=0.6, label=label)
    mus = np.linspace(0, grid.ratio, 2000)
    low, high = np.array([grid._region.nu_interval(mu) for mu in mus]).T
    open_ = low < high
    theorem = "Theorem 1" if grid.task == "classify" else "admissible"
    outline = np.append(low[open_], high[open_][::-1]), np.append(mus[open_], mus[open_][::-1])
    axes.plot(*outline, color=RED, linewidth=2.2, label=f"{theorem}: {grid._region.condition}")
    axes.set(facecolor=_NO_VALUE_COLOUR, xlim=across[[0, -1]], ylim=up[[0, -1]])


def _edges(values: list[float]) -> Floats:
    """Half way between neighbours, and as far again beyond the ends."""
    gaps = np.diff(values) if len(values) > 1 else np.array([values[0] or 0.1])
    return np.append(values - np.append(gaps[0], gaps)[: len(values)] / 2, values[-1] + gaps[-1] / 2)
