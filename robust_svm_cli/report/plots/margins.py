"""Each row's margin with the dropped rows marked, and beside it the fit itself where that can be drawn."""

from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, to_dense
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.model.model import Model
from robust_svm_cli.report.plots.canvas import CLASS_COLOURS, GREY, RED, as_label, picture

_MOST_POINTS = 10_000
_MESH = 200
_MEASURES = {
    "classes": "margin (below 0: on the wrong side)",
    "none": "score (below 0: outlier)",
    "number": "residual",
}


def plot_margins(
    model: Model, data: Dataset, path: str | None, held_out: Floats | None = None, doubted: Mask | None = None
) -> Any:
    """`outliers` gives its own margins, and the rows that it doubts."""
    rows = _thinned(np.arange(model.rows))
    if doubted is not None:
        rows = np.union1d(rows, _thinned(np.flatnonzero(doubted)))
    margins = _margins(model, data, rows) if held_out is None else held_out[rows]
    marks = _Marks(model, data, rows, doubted)
    drawable = model.schema.width == 2 or (model.schema.width == 1 and model.settings.kind.target == "number")
    with picture(path, 12 if drawable else 8, 5) as figure:
        first, *second = figure.subplots(1, 1 + drawable, squeeze=False)[0]
        usual = 3 * float(np.quantile(np.abs(margins), 0.75))
        if 0 < 3 * usual < np.abs(margins).max():  # wild rows would flatten all the others
            first.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(usual)))
        legend = marks.draw(first, data.row_numbers[rows], margins)
        first.axhline(0, color=GREY, linewidth=0.8)
        title = "Each training row" if held_out is None else "Each row, judged by models that never saw it"
        shown = f" ({len(rows):,} of {model.rows:,} shown)" if len(rows) < model.rows else ""
        first.set(xlabel="row", ylabel=_MEASURES[model.settings.kind.target], title=title + shown)
        if drawable:
            _draw_fit(second[0], model, data, rows, marks)
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=5)
    return figure


def _thinned(rows: Indices) -> Indices:
    return rows[:: 1 + len(rows) // _MOST_POINTS]


def _margins(model: Model, data: Dataset, rows: Indices) -> Floats:
    margins = model.read(model.margins, data.features[rows], model.settings.jobs)
    if data.targets is None:
        return margins[:, 0]
    if not model.classes:
        return data.targets[rows] - margins[:, 0]
    return margins[np.arange(len(rows)), data.targets[rows].astype(np.intp)]


class _Marks:
    """Draws the shown rows alike in both panels."""

    def __init__(self, model: Model, data: Dataset, rows: Indices, doubted: Mask | None) -> None:
        self._groups = {"row": np.ones(len(rows), bool)}
        if data.targets is not None and 0 < len(model.classes) <= len(CLASS_COLOURS):
            self._groups = {
                f" {as_label(name)}": data.targets[rows] == code for code, name in enumerate(model.classes)
            }
        self._dropped = np.isin(rows, model.dropped)
        self._doubted = None if doubted is None else doubted[rows]
        self._size = float(np.clip(8000 / len(rows), 3, 20))

    def draw(self, axes: Any, x: Any, y: Any) -> dict[str, Any]:
        """Returns the legend's entries. A class's starts with a space, so that it cannot pass for another."""
        style = {"rasterized": len(x) > 2000, "zorder": 3}
        drawn = {
            name: axes.scatter(x[own], y[own], self._size, colour, alpha=0.7, linewidths=0, **style)
            for (name, own), colour in zip(self._groups.items(), CLASS_COLOURS, strict=False)
        }
        if (own := self._dropped).any():
            drawn["dropped by the fit"] = axes.scatter(
                x[own], y[own], 2 * self._size, "black", marker="x", linewidths=0.7, **style
            )
        if self._doubted is not None and (own := self._doubted).any():
            drawn["doubted"] = axes.scatter(
                x[own], y[own], 6 * self._size, facecolors="none", edgecolors=RED, linewidths=0.9, **style
            )
        return drawn


def _draw_fit(axes: Any, model: Model, data: Dataset, rows: Indices, marks: _Marks) -> None:
    points, names = to_dense(data.features[rows]), model.schema.feature_names
    if len(names) == 1:
        points = np.column_stack([points, np.asarray(data.targets)[rows]])
        names = [*names, model.schema.label or "target"]
    across, up = (np.linspace(*_view(column), _MESH) for column in points.T)
    if model.schema.width == 1:
        axes.plot(across, model.read(model.scores, across[:, None]), color="black", linewidth=1.2, zorder=4)
    else:
        _draw_surface(axes, model, across, up)
    marks.draw(axes, *points.T)
    outside = int(((points < [across[0], up[0]]) | (points > [across[-1], up[-1]])).any(axis=1).sum())
    title = "The fit" if model.settings.kind.target == "number" else "The boundary"
    axes.set(xlim=across[[0, -1]], ylim=up[[0, -1]], xlabel=as_label(names[0]), ylabel=as_label(names[1]))
    axes.set_title(title + (f" (rows out of view: {outside:,})" if outside else ""))


def _draw_surface(axes: Any, model: Model, across: Floats, up: Floats) -> None:
    mesh = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    leads = model.read(model.margins, mesh, model.settings.jobs).T.reshape(-1, _MESH, _MESH)
    if model.settings.kind.target == "number":
        axes.clabel(axes.contour(across, up, leads[0], colors=GREY, linewidths=0.8), fontsize=8)
        return
    for code, lead in enumerate(leads):
        axes.contourf(
            across, up, lead, [0, np.inf], colors=CLASS_COLOURS[code % len(CLASS_COLOURS)], alpha=0.12
        )
        axes.contour(across, up, lead, [0], colors="black", linewidths=1)


def _view(values: Floats) -> tuple[float, float]:
    """The range of the values without the wild ones, and a little more."""
    low, high = np.quantile(values, [0.15, 0.85], method="nearest")
    reach = 3 * (high - low) or np.inf
    near = values[(values >= low - reach) & (values <= high + reach)]
    room = 0.08 * float(np.ptp(near)) or 1.0
    return float(near.min()) - room, float(near.max()) + room
