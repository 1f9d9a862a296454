"""What does the data look like once a reviewed list of suspects is applied?"""

from contextlib import closing
from typing import NamedTuple

from robust_svm_cli.columns.reading import read_training
from robust_svm_cli.diagnostics.audit.corrections import DROP, DROP_ROW, TITLES, Review, corrections
from robust_svm_cli.io.copying import write_copy
from robust_svm_cli.io.formats import open_table
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.progress import Progress


class Corrected(NamedTuple):
    """The rows are numbered as in the data."""

    relabelled: list[int]
    dropped: list[int]


def correct(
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
        dropped, labels, checked = corrections(data, review, new_labels)
    if not checked:
        progress.warn(
            f"{listing} has neither labels nor ids, so nothing shows that it was made for {source}."
        )
    if any(label.lower() == DROP for label in labels.values()):
        progress.warn(f"{DROP!r} is a class here, and was taken as one. To remove a row, write {DROP_ROW!r}.")
    write_copy(data.origin, path, dropped, labels, data.schema.label)
    return Corrected(sorted(labels), sorted(dropped))
