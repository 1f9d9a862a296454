"""The steps that the commands which train have in common."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.cluster import on_cluster
from robust_svm_cli.cli.options import Output
from robust_svm_cli.cli.status import Status
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.reading import read_training
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.model.model import Model
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.feasibility import check_solvable, row_weights


@contextmanager
def working(output: Output, scheduler: str | None = None) -> Iterator[Status]:
    status = Status(output.quiet)
    with status.showing(), nullcontext() if scheduler is None else on_cluster(scheduler, status):
        yield status


def read(path: str, reading: ReadOptions, settings: Settings, status: Status) -> Dataset:
    status.step("Reading the data")
    data = read_training(path, reading, settings.task)
    for note in data.notes:
        status.note(note)
    # Training checks this too, but only after the solver has been loaded.
    check_solvable(data, row_weights(data, settings), settings)
    status.step("Preparing the solver (the first run compiles it)")
    return data


def warn_if_unconverged(model: Model) -> None:
    if model.converged:
        return
    settings = model.settings
    if model.iterations >= settings.max_iter:
        remedy = f"a larger --max-iter than {settings.max_iter}"
    else:
        remedy = "a larger --tol, " + ("a smaller --C" if model.C is not None else "a larger --nu")
        remedy += "" if settings.scale else ", or leaving out --no-scale"
    terminal.warning(f"The fit stopped before it converged, so the model may be less accurate. Try {remedy}.")
