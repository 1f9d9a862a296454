"""Which model does this data give?"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from robust_svm_cli.arrays import to_dense
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.encoders.date import Date
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.issues import quoted
from robust_svm_cli.model.model import Model
from robust_svm_cli.progress import Progress
from robust_svm_cli.report.model import set_aside
from robust_svm_cli.report.wording import metric_title, number
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.feasibility import check_solvable, row_weights

if TYPE_CHECKING:
    from robust_svm_cli.search.grid import Search
    from robust_svm_cli.search.train import Training

# For each step back, as at a gap or where the next shop's rows begin.
_STEPS_IN_ORDER = 10
_MUCH_OF_THE_TOTAL = 0.1


def fit(
    data: Dataset,
    settings: Settings,
    progress: Progress,
    search: Search | None = None,
    validation: Dataset | None = None,
) -> Training:
    if data.classes:
        settings.check_classes(data.classes)
    if validation is not None and data.targets is None:
        raise InputError("One-class has no labels to validate on; leave out --validation.")
    # Training checks this too, but only after the solver has been loaded.
    check_solvable(data, row_weights(data, settings), settings)
    progress.step("Preparing the solver (the first run compiles it)")
    from robust_svm_cli.search.grid import Search
    from robust_svm_cli.search.train import train

    if validation is not None:
        search = replace(search or Search(), validation=validation)
    training = train(data, settings, progress, search)
    warn_about(training.model, progress)
    if (
        training.selection.table
        and validation is None
        and data.times is None
        and (date := _date_in_order(data))
    ):
        progress.note(
            f"the rows are in the order of {quoted(date)}, and shuffled folds flatter a forecast; "
            "to validate on later rows, name that column with --time"
        )
    return training


def _date_in_order(data: Dataset) -> str | None:
    for place, column in enumerate(data.schema.columns):
        if isinstance(column, Date) and column.trend:
            steps = np.diff(to_dense(data.features[:, [np.argmax(data.schema.sources == place)]])[:, 0])
            fewer, more = sorted([int((steps > 0).sum()), int((steps < 0).sum())])
            if more > _STEPS_IN_ORDER * max(1, fewer):
                return column.name
    return None


def warn_about(model: Model, progress: Progress) -> None:
    if model.validation and not model.validation.beats_guessing:
        found = model.validation
        progress.warn(
            f"This model does no better than guessing: its {metric_title(found.metric)} on held-out rows, "
            f"{number(found.score)}, is not clearly ahead of guessing's {number(found.baseline)}. "
            "The columns may say little about the label, or the rows may be too few."
        )
    if model.validation and (model.validation.set_aside_share or 0) > _MUCH_OF_THE_TOTAL:
        progress.warn(f"Set aside {set_aside(model)}")
    if model.converged:
        return
    settings = model.settings
    if model.iterations >= settings.max_iter:
        remedy = f"a larger --max-iter than {settings.max_iter}"
    elif model.rough:
        remedy = "--exact, which takes longer"
    else:
        remedy = "a larger --tol, or " + ("a smaller --C" if model.C is not None else "a larger --nu")
        remedy += "" if settings.scale else ", or leaving out --no-scale"
    progress.unconverged(f"The fit stopped before it converged, so it may be less accurate. Try {remedy}.")
