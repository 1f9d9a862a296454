"""What does the model say about these rows?"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.issues import counted
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.model import unusual
from robust_svm_cli.model.drift import Drift, Monitor
from robust_svm_cli.model.model import Model, Readout
from robust_svm_cli.model.tallies import TALLIES
from robust_svm_cli.progress import Progress
from robust_svm_cli.report.rows import Columns, id_title, spelled, with_ids

_NAMED = 8  # rows or columns, in a warning


def read_out(model: Model, data: Dataset, readouts: Sequence[Readout], jobs: int | None) -> list[np.ndarray]:
    """Each of the model's readouts, such as its scores, for all the rows, from one pass over them."""
    decisions = model.decisions(data.features, jobs)
    if model.settings.kind.target == "none" and data.strange is not None:
        # A row unlike any in training scores as one that is infinitely far from them all, or lower.
        values: Floats = np.concatenate(list(decisions))
        lowest = -abs(model.expansion.intercepts[0]) or -1.0
        decisions = iter([np.where(data.strange[:, None] != "", np.minimum(values, lowest), values)])
    pieces = [[read(values) for read in readouts] for values in decisions]
    return list(map(np.concatenate, zip(*pieces, strict=True)))


def deciding(model: Model, positive: str | None, threshold: float | None) -> Model:
    """The model with another positive class or threshold than it was fitted with."""
    threshold = threshold or model.settings.threshold
    settings = replace(model.settings, positive=positive or model.settings.positive)
    changed = replace(model, settings=settings)
    if model.classes or threshold:
        replace(settings, threshold=threshold, min_recall=None, min_precision=None).check_classes(
            model.classes
        )
    # A given threshold is the positive class's, whichever that is. A chosen one stays where it was chosen.
    if (threshold, settings.positive) != (model.settings.threshold, model.settings.positive):
        changed = replace(changed, baseline=model.baseline and replace(model.baseline, outcomes=None))
    return changed.with_threshold(threshold) if threshold else changed


class Watch:
    """Notices, chunk by chunk, where new rows are unlike the training rows."""

    def __init__(self, model: Model) -> None:
        self._model, self._outside, self._first_outside = model, 0, list[int]()
        self.monitor = Monitor(model.baseline, model.schema, model.classes) if model.baseline else None

    def add(self, data: Dataset, predictions: np.ndarray | None, has_intervals: bool) -> None:
        if self.monitor:
            self.monitor.add(data, predictions)
        if has_intervals:
            rows = unusual.rows_outside(self._model, data)
            self._outside += len(rows)
            self._first_outside = (self._first_outside + rows)[:_NAMED]

    def drift(self) -> list[Drift]:
        return self.monitor.drift() if self.monitor else []

    def warnings(self) -> list[str]:
        drift = self.drift()
        texts = [f"Drift: {each.message}." for each in drift[:_NAMED]]
        if more := len(drift) - len(texts):
            texts.append(f"Drift in {counted(more, 'more column')}.")
        if self._outside:
            rows = ", ".join(map(str, self._first_outside)) + (", ..." if self._outside > _NAMED else "")
            where = f"as in {counted(self._outside, 'row')}: {rows}"
            texts.append(f"Intervals may be too narrow outside the training range, {where}.")
        return texts


class Predictor:
    """Goes through a file chunk by chunk, so that memory does not grow with its rows."""

    def __init__(
        self,
        model: Model,
        extras: Collection[str],
        measure: bool,
        jobs: int | None,
        coverage: float | None = None,
    ) -> None:
        """`extras` are the columns to add, of score, p and reason."""
        if "score" in extras and model.settings.kind.target == "number":
            raise InputError("--scores has no meaning for regression, whose prediction is the score.")
        self._model, self._extras, self._measure, self._jobs = model, extras, measure, jobs
        self._coverage, self.watch = coverage, Watch(model)
        self.tally, self.rows = TALLIES[model.settings.kind.target](model), 0

    def chunks(self, path: str, reading: ReadOptions, progress: Progress) -> Iterator[Columns]:
        """The output's columns for each chunk of the file."""
        from robust_svm_cli.columns.reading import read_for_prediction

        model = self._model
        progress.step("Reading the data")
        for chunk in read_for_prediction(path, reading, model.schema, model.settings.task, model.classes):
            if chunk.weights is not None and chunk.targets is None:
                raise InputError("--weight weighs the metrics, which need labels; leave it out.")
            yield with_ids(self._columns(chunk), chunk.ids, id_title(model, reading))
            self.rows += len(chunk.row_numbers)
            progress.step(f"Predicted {self.rows:,} rows")
            for note in chunk.notes:
                (progress.warn if note in chunk.warnings else progress.note)(note)
        for text in self.watch.warnings():
            progress.warn(text)

    def _columns(self, chunk: Dataset) -> Columns:
        model = self._model
        readouts = {"prediction": model.predictions, "score": model.scores, "p": model.probabilities}
        measured = self.tally.needs(chunk) if self._measure else []
        names = [name for name in readouts if name in ("prediction", *self._extras, *measured)]
        found = dict(
            zip(names, read_out(model, chunk, [readouts[n] for n in names], self._jobs), strict=True)
        )
        if measured:
            self.tally.add(chunk, *(found[name] for name in measured))
        columns = {"prediction": spelled(model, found["prediction"])}
        if self._coverage is not None:
            columns["lower"], columns["upper"] = model.interval(
                chunk.features, found["prediction"], self._coverage
            ).T
        self.watch.add(chunk, found["prediction"], self._coverage is not None)
        for name in (name for name in names if name in self._extras):
            titles = [name] if found[name].ndim == 1 else [f"{name}_{label}" for label in model.classes]
            columns |= zip(titles, np.atleast_2d(found[name].T), strict=True)
        if "reason" in self._extras:
            columns["reason"] = unusual.reasons(
                model, chunk, (found["prediction"] < 0) & (model.settings.kind.target == "none")
            )
        return columns
