"""Which columns does the model rely on, and why did each row get its prediction?"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any

import numpy as np

from robust_svm_cli.api.shared.inputs import is_path, model_of
from robust_svm_cli.api.shared.messages import in_python_terms
from robust_svm_cli.api.shared.result import Result
from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.explain.importance import Importance, ranked, stored_importance
from robust_svm_cli.diagnostics.explain.reasons import Explainer
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.progress import Progress
from robust_svm_cli.report.content import Report
from robust_svm_cli.report.explain import importance_report, reason_columns
from robust_svm_cli.report.plots.importance import plot_importance
from robust_svm_cli.report.rows import Columns, id_title, records, with_ids
from robust_svm_cli.settings import Settings, check_top

_REASONS = 3  # for each row, unless the user asks for another number


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Result):
    columns: list[Importance]  # most important first
    rows: int | None  # that were explained; None if the ranking is from the model alone
    reasons: list[dict[str, Any]] | None
    _model: Model
    _top: int | None  # columns to show

    def report(self) -> Report:
        return importance_report(self._model, self.columns, self.rows, self._top)

    def table(self) -> Any:
        return self.ranking() if self.reasons is None else self.reasons

    def ranking(self) -> Columns:
        return {
            field.name: [getattr(each, field.name) for each in self.columns] for field in fields(Importance)
        }

    def plot(self, path: str | None = None) -> Any:
        return plot_importance(self._model, self.columns, self._top, path)


class Explaining:
    """Rows go through `chunks` a piece at a time, so that memory does not grow with them."""

    def __init__(self, model: Model, top: int | None, jobs: int | None, progress: Progress) -> None:
        check_top(top)
        self._model, self._top, self._jobs, self._progress = model, top, jobs, progress
        self._rows: int | None = None
        self._squares: Floats = np.zeros(len(model.schema.column_names))

    def file(self, path: str, reading: ReadOptions) -> Iterator[Columns]:
        from robust_svm_cli.columns.reading import read_for_prediction

        model = self._model
        self._progress.step("Reading the data")
        pieces = read_for_prediction(path, reading, model.schema, model.settings.task, model.classes)
        return self.chunks(pieces, id_title(model, reading))

    def chunks(self, pieces: Iterable[Dataset], title: str | None = None) -> Iterator[Columns]:
        model, explainer = self._model, Explainer(self._model)
        top = min(self._top or _REASONS, len(self._squares))
        for data in pieces:
            with using_cores(self._jobs):
                reasons = explainer.reasons(model.scaling.apply(data.features), top)
            self._squares += reasons.squares
            self._rows = (self._rows or 0) + len(data.row_numbers)
            yield with_ids(reason_columns(model, data, reasons), data.ids, title)
            self._progress.step(f"Explained {self._rows:,} rows")
            for note in data.notes:
                self._progress.note(note)

    def result(self, chunks: Iterable[Columns] | None = None) -> Explanation:
        """Ranks the columns over the rows so far, if any. The reasons in `chunks` are kept."""
        model, reasons = self._model, None if chunks is None else [*chain.from_iterable(map(records, chunks))]
        with using_cores(self._jobs):
            sizes = np.sqrt(self._squares / self._rows) if self._rows else stored_importance(model)
        return Explanation(
            ranked(model, sizes), self._rows, reasons, model, None if self._rows else self._top
        )


def explain(
    model: Any, X: Any = None, *, top: int | None = None, n_jobs: int | None = None, **reading: Any
) -> Explanation:
    """Rank the columns of a fitted estimator or a model file; with X, give each row's `top` reasons too.

    X is an array, a frame or a path, and `reading` holds the options for reading a path.
    """
    from_file = is_path(X)
    known = ["top", "n_jobs", *(field.name for field in fields(ReadOptions) if from_file)]
    if unknown := reading.keys() - known:
        raise TypeError(f"{min(unknown)!r} is no parameter here. These are: {', '.join(known)}.")
    with in_python_terms(known) as progress:
        model = model_of(model)
        work = Explaining(model, top, Settings(jobs=n_jobs).jobs, progress)
        if from_file:
            return work.result(work.file(os.fspath(X), ReadOptions(**reading)))
        from robust_svm_cli.columns.memory import prediction_data

        return work.result(None if X is None else work.chunks([prediction_data(X, model.schema)]))
