"""What does the data look like once a reviewed list of suspects is applied?"""

import os
from contextlib import closing
from typing import Any, NamedTuple

from robust_svm_cli.api.shared.inputs import posed
from robust_svm_cli.api.shared.messages import in_python_terms
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.reading import read_training
from robust_svm_cli.diagnostics.audit.corrections import (
    DROP,
    OK,
    TITLES,
    Review,
    corrections,
    keyword,
    label_column,
)
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.copying import Edits, write_copy
from robust_svm_cli.io.formats import open_table
from robust_svm_cli.io.formats.frame import FrameTable, edited, is_frame
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.progress import Progress


class Corrected(NamedTuple):
    """The rows are numbered as in the data."""

    relabelled: list[int]
    mended: list[int]  # in other cells than the label
    dropped: list[int]


def correct_file(
    source: str,
    listing: str,
    path: str,
    reading: ReadOptions,
    task: str | None,
    new_labels: bool,
    progress: Progress,
) -> Corrected:
    progress.step("Reading the data")
    with closing(open_table(listing, ReadOptions(), TITLES)) as table:
        review = Review(table)
        data = read_training(source, reading, task or review.task)
        edits = _edits(data, review, new_labels, progress)
    write_copy(data.origin, path, edits)
    label = label_column(data)
    relabelled = [row for row, cells in edits.cells.items() if label in cells]
    mended = [row for row, cells in edits.cells.items() if cells.keys() - {label}]
    return Corrected(sorted(relabelled), sorted(mended), sorted(edits.dropped))


def correct(X: Any, review: Any, y: str | None = None, *, new_labels: bool = False, **options: Any) -> Any:
    """A copy of the pandas frame X, with a review applied. `y` names its label column, if it has one.

    `review` is a file that was filled in, or a frame such as `to_frame()` with a column `corrected` added.
    `options` are those that `find_outliers` had.
    """
    if not hasattr(X, "iloc") or not isinstance(y, str | None):
        raise InputError("X must be a pandas frame, and y the name of its label column.")
    with in_python_terms(["y", "new_labels", "task", *options]) as progress:
        table = (
            FrameTable(review) if is_frame(review) else open_table(os.fspath(review), ReadOptions(), TITLES)
        )
        with closing(table):
            marked = Review(table)
            data, _ = posed(X, y, {"task": marked.task} | options, progress)
            return edited(X, _edits(data, marked, new_labels, progress))


def _edits(data: Dataset, review: Review, new_labels: bool, progress: Progress) -> Edits:
    edits, checked = corrections(data, review, new_labels)
    if not checked:
        progress.warn(
            f"{review.table.name} has neither labels nor ids, so nothing shows that it is for this data."
        )
    for word in {OK, DROP} & {text.lower() for text in review.cells["corrected"]}:
        if (instead := keyword(word, data.classes)) != word:
            progress.warn(
                f"{word!r} is a class here, and was taken as one. For the other meaning, write {instead!r}."
            )
    return edits
