"""Files as Datasets: for training, for prediction, and written again without some rows."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.prediction import prediction_sets
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.formats import open_table
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.output import FilePath
from robust_svm_cli.tasks import TASKS


def read_training(path: FilePath, options: ReadOptions, task: str, scale: bool = True) -> Dataset:
    """Read all of a file, or standard input for `-`. Without `scale`, no number is taken for a sentinel."""
    from robust_svm_cli.columns.training import training_set  # A prediction starts sooner without it.

    with _explaining_failures(path) as name:
        return training_set(open_table(name, options), options, TASKS[task].target, scale)


def read_for_prediction(
    path: FilePath, options: ReadOptions, schema: Schema, task: str, classes: Sequence[str]
) -> Iterator[Dataset]:
    """Read a file in chunks of bounded size, at least one. The last chunk carries all the notes."""
    with _explaining_failures(path) as name:
        known = [column.name for column in schema.columns if schema.named]
        layout = replace(options, missing=(*options.missing, *chain(*schema.missing.values())))
        with closing(open_table(name, layout, known)) as table:
            yield from prediction_sets(table, options, schema, TASKS[task].target, list(classes))


@contextmanager
def _explaining_failures(path: FilePath) -> Iterator[str]:
    name = os.fspath(path)
    try:
        yield name
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from error
    except MemoryError as error:
        raise InputError(f"there is not enough memory to read {name}; use fewer rows or columns") from error
