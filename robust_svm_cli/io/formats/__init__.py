"""One reader for each format, and the table that chooses between them. A reader only yields a Table."""

import os
from collections.abc import Collection
from importlib import import_module

from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.output import FilePath
from robust_svm_cli.io.source import Source
from robust_svm_cli.io.table import Table

# Each format's class, in the module of that name, and the options that mean nothing to it.
_READERS = {
    "csv": ("DelimitedTable", ""),
    "libsvm": ("LibsvmTable", "target id ignore weight header delimiter decimal"),
    "parquet": ("ParquetTable", "header delimiter encoding"),
}


def open_table(path: FilePath, options: ReadOptions, known_names: Collection[str] = ()) -> Table:
    """A file, or standard input for `-`. A row that holds all of `known_names` is the header."""
    source = Source(os.fspath(path), options.encoding)
    kind = options.format or _find_format(source, options)
    reader, meaningless = _READERS[kind]
    for option in meaningless.split():
        if getattr(options, option) not in (None, (), []):
            raise InputError(f"--{option} does not apply to {source.name}, which is in {kind} format")
    return getattr(import_module(f"{__name__}.{kind}"), reader)(source, options, known_names)


def _find_format(source: Source, options: ReadOptions) -> str:
    from robust_svm_cli.io.formats.libsvm import looks_like_libsvm

    if source.head().startswith(b"PAR1\x15"):
        return "parquet"
    by_name = source.name.lower().endswith((".libsvm", ".svm", ".svmlight"))
    return "libsvm" if not options.delimiter and (by_name or looks_like_libsvm(source.start())) else "csv"
