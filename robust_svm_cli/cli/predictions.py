"""Predicting a file chunk by chunk, so that memory does not grow with its rows."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.columns import Columns, records, spelled, with_ids
from robust_svm_cli.cli.options import Output
from robust_svm_cli.cli.paths import is_standard_output
from robust_svm_cli.cli.status import Status
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.reading import read_for_prediction
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.output import atomic_output
from robust_svm_cli.io.text import write_csv
from robust_svm_cli.model.model import Model
from robust_svm_cli.model.tallies import tally_for


class Predictor:
    def __init__(
        self, model: Model, reading: ReadOptions, scores: bool, proba: bool, jobs: int | None
    ) -> None:
        if scores and model.settings.task == "regress":
            raise InputError("--scores has no meaning for regression, whose prediction is the score.")
        self._model, self._reading, self._jobs = model, reading, jobs
        self._scores, self._proba = scores, proba
        self.tally = tally_for(model)
        self.rows = 0

    def chunks(self, path: str, status: Status) -> Iterator[Columns]:
        """The output's columns, by title, for each chunk of the file."""
        model = self._model
        status.step("Reading the data")
        for chunk in read_for_prediction(
            path, self._reading, model.schema, model.settings.task, model.classes
        ):
            if chunk.weights is not None and chunk.targets is None:
                raise InputError("--weight weighs the metrics, which need labels; leave it out.")
            yield self._columns(chunk)
            self.rows += len(chunk.row_numbers)
            status.step(f"Predicted {self.rows:,} rows")
            for note in chunk.notes:
                status.note(note)

    def _columns(self, chunk: Dataset) -> Columns:
        model = self._model
        readouts = [model.predictions] + [model.scores] * self._scores + [model.probabilities] * self._proba
        pieces = [
            [read(values) for read in readouts] for values in model.decisions(chunk.features, self._jobs)
        ]
        predicted, *extras = map(np.concatenate, zip(*pieces, strict=True))
        self.tally.add(chunk, predicted)
        columns = {"prediction": spelled(model, predicted)}
        if self._scores:
            scores = extras[0]
            columns |= {"score": scores} if scores.ndim == 1 else _by_class("score", model.classes, scores)
        if self._proba:
            columns |= _by_class("p", model.classes, extras[-1])
        return with_ids(columns, chunk.ids, self._id_title())

    def _id_title(self) -> str | None:
        given = self._reading.id
        return given if given and not given.isdecimal() else self._model.schema.id


def _by_class(prefix: str, classes: Sequence[str], values: Floats) -> Columns:
    return {f"{prefix}_{label}": column for label, column in zip(classes, values.T, strict=True)}


def write_predictions(predictor: Predictor, data: str, path: str | None, output: Output) -> None:
    status, listed = Status(output.quiet), {}
    to_file = path is not None and not is_standard_output(path)
    chunks = predictor.chunks(data, status)
    # Rows that scroll past are progress enough, and would tear the progress line.
    scrolling = not to_file and not output.as_json and terminal.is_terminal(sys.stdout)
    with nullcontext() if scrolling else status.showing():
        if output.as_json and not to_file:
            listed["predictions"] = [record for columns in chunks for record in records(columns)]
        else:
            with atomic_output(path or "-", text=True) as file:
                for number, columns in enumerate(chunks):
                    write_csv(file, list(columns.values()), None if number else list(columns))
                    file.flush()
    if output.as_json:
        terminal.json_object({"rows": predictor.rows, "metrics": predictor.tally.metrics(), **listed})
    elif not output.quiet and (summary := predictor.tally.summary()):
        terminal.aside(terminal.harmless(summary))
