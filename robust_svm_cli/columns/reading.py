"""Reading a data file for training or prediction, and writing it again without some rows."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from robust_svm_cli.columns.dataset import CLASSIFY, UNSEEN_LABEL, Dataset
from robust_svm_cli.columns.labels import unseen_label_notes
from robust_svm_cli.columns.libsvm_file import LibsvmFile
from robust_svm_cli.columns.prediction import prediction_sets
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.columns.training import training_set
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.formats.csv import DelimitedTable
from robust_svm_cli.io.formats.libsvm import looks_like_libsvm
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.output import FilePath, atomic_output
from robust_svm_cli.io.source import Source

if TYPE_CHECKING:
    from robust_svm_cli.io.formats.parquet import ParquetTable

_LIBSVM_SUFFIXES = (".libsvm", ".svm", ".svmlight")
_OPTIONS_WITHOUT_MEANING = {
    "libsvm": ("target", "id", "ignore", "weight", "header", "delimiter", "decimal"),
    "parquet": ("header", "delimiter", "encoding"),
    "csv": (),
}


def read_training(path: FilePath, options: ReadOptions, task: str) -> Dataset:
    """Read all of a file, or standard input for `-`. `task` is classify, one-class or regress."""
    with _explaining_failures(path):
        file = _open(path, options)
        dataset = (
            file.training_set(task) if isinstance(file, LibsvmFile) else training_set(file, options, task)
        )
        return replace(dataset, origin=file)


def read_for_prediction(
    path: FilePath, options: ReadOptions, schema: Schema, task: str, classes: Sequence[str]
) -> Iterator[Dataset]:
    """Read a file in chunks of bounded size, at least one. The last chunk carries all the notes."""
    notes: list[str] = []
    with _explaining_failures(path):
        file = _open(path, options, [column.name for column in schema.columns if schema.named])
        if isinstance(file, LibsvmFile):
            datasets = file.prediction_sets(schema, task, classes, notes)
        else:
            datasets = prediction_sets(file, options, schema, task, classes, notes)
        with closing(datasets):
            held, unseen = None, 0
            for dataset in datasets:
                if held is not None:
                    yield held
                held = dataset
                if task == CLASSIFY and dataset.targets is not None:
                    unseen += int((dataset.targets == UNSEEN_LABEL).sum())
        if held is not None:
            yield replace(held, notes=notes + unseen_label_notes(unseen))


def write_without_rows(dataset: Dataset, row_numbers: Iterable[int], path: FilePath) -> None:
    """Copy the file that `read_training` read to `path`, unchanged but for leaving out these rows."""
    if dataset.origin is None:
        raise ValueError("the dataset does not come from read_training")
    with atomic_output(path) as output:
        dataset.origin.copy_without(set(map(int, row_numbers)), output)


def _open(
    path: FilePath, options: ReadOptions, known_names: Collection[str] = ()
) -> "DelimitedTable | ParquetTable | LibsvmFile":
    source = Source(os.fspath(path), options.encoding)
    kind = options.format or _find_format(source, options)
    for option in _OPTIONS_WITHOUT_MEANING[kind]:
        if getattr(options, option) not in (None, (), []):
            raise InputError(f"--{option} does not apply to {source.name}, which is in {kind} format")
    if kind == "parquet":
        from robust_svm_cli.io.formats.parquet import ParquetTable

        table = ParquetTable(source)
        table.given_mark = options.decimal
        return table
    return LibsvmFile(source) if kind == "libsvm" else DelimitedTable(source, options, known_names)


def _find_format(source: Source, options: ReadOptions) -> str:
    if source.head().startswith(b"PAR1\x15"):
        return "parquet"
    if options.delimiter is None and (
        source.name.lower().endswith(_LIBSVM_SUFFIXES) or looks_like_libsvm(next(source.blocks(2**16), b""))
    ):
        return "libsvm"
    return "csv"


@contextmanager
def _explaining_failures(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)}: {error.strerror or error}") from error
    except MemoryError as error:
        raise InputError(
            f"there is not enough memory to read {os.fspath(path)}; use fewer rows or columns"
        ) from error
