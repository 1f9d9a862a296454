"""The most important columns, as bars."""

from typing import Any

from robust_svm_cli.diagnostics.explain.importance import Importance
from robust_svm_cli.model.model import Model
from robust_svm_cli.report.explain import SHOWN_COLUMNS, moved_thing
from robust_svm_cli.report.plots.canvas import BLUE, as_label, picture
from robust_svm_cli.report.wording import percent

_MOST_BARS = 100


def plot_importance(model: Model, columns: list[Importance], top: int | None, path: str | None) -> Any:
    shown = columns[: min(top or SHOWN_COLUMNS, _MOST_BARS)]
    with picture(path, 7.5, 1.3 + 0.26 * len(shown)) as figure:
        axes = figure.subplots()
        bars = axes.barh(range(len(shown)), [each.importance for each in shown], color=BLUE)
        axes.bar_label(bars, [percent(each.share) for each in shown], padding=3, size=8)
        axes.set_yticks(range(len(shown)), [as_label(each.column) for each in shown])
        some = f" ({len(shown)} of {len(columns):,} columns)" if len(shown) < len(columns) else ""
        axes.set(ylim=(len(shown) - 0.4, -0.6), xmargin=0.1, title=f"What the model relies on{some}")
        axes.set_xlabel(f"typical effect on {as_label(moved_thing(model))}")
    return figure
