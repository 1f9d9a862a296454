"""A figure that is saved, if it has a path, when it is finished, and the colours that all pictures share."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from robust_svm_cli.io.issues import short
from robust_svm_cli.io.output import atomic_output
from robust_svm_cli.io.text import plot_text

# From the Okabe-Ito palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#777777"
CLASS_COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", "#8c6d31", "#6a3d9a", "#b5b500")

_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "legend.frameon": False,
    "svg.fonttype": "none",
}


@contextmanager
def picture(path: str | None, width: float, height: float) -> Iterator[Any]:
    # Matplotlib would remark on a read-only home folder, and on every letter that its font lacks.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure((width, height), dpi=110, layout="constrained")
        yield figure
        if path is not None:
            with atomic_output(str(path)) as file:
                figure.savefig(file, format=str(path).rpartition(".")[2].lower())


def as_label(text: str) -> str:
    return plot_text(short(text))
