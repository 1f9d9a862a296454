"""What does the model say about the rows of this file? Chunk by chunk, so that memory does not grow."""

from collections.abc import Iterator

import numpy as np

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.reading import read_for_prediction
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.model.model import Model
from robust_svm_cli.model.tallies import TALLIES
from robust_svm_cli.progress import Progress
from robust_svm_cli.report.rows import Columns, spelled, with_ids


class Predictor:
    def __init__(self, model: Model, scores: bool, proba: bool, jobs: int | None) -> None:
        if scores and model.settings.kind.target == "number":
            raise InputError("--scores has no meaning for regression, whose prediction is the score.")
        self._model, self._jobs = model, jobs
        self._extras = {"score": model.scores} if scores else {}
        self._extras |= {"p": model.probabilities} if proba else {}
        self.tally, self.rows = TALLIES[model.settings.kind.target](model), 0

    def chunks(self, path: str, reading: ReadOptions, progress: Progress) -> Iterator[Columns]:
        """The output's columns for each chunk of the file."""
        model = self._model
        id_title = reading.id if reading.id and not reading.id.isdecimal() else model.schema.id
        progress.step("Reading the data")
        for chunk in read_for_prediction(path, reading, model.schema, model.settings.task, model.classes):
            if chunk.weights is not None and chunk.targets is None:
                raise InputError("--weight weighs the metrics, which need labels; leave it out.")
            yield with_ids(self._columns(chunk), chunk.ids, id_title)
            self.rows += len(chunk.row_numbers)
            progress.step(f"Predicted {self.rows:,} rows")
            for note in chunk.notes:
                progress.note(note)

    def _columns(self, chunk: Dataset) -> Columns:
        model = self._model
        readouts = [model.predictions, *self._extras.values()]
        pieces = [[read(each) for read in readouts] for each in model.decisions(chunk.features, self._jobs)]
        predicted, *extras = map(np.concatenate, zip(*pieces, strict=True))
        self.tally.add(chunk, predicted)
        columns = {"prediction": spelled(model, predicted)}
        for title, values in zip(self._extras, extras, strict=True):
            titles = [title] if values.ndim == 1 else [f"{title}_{label}" for label in model.classes]
            columns |= zip(titles, np.atleast_2d(values.T), strict=True)
        return columns
