"""One reader for each format, and the table that chooses between them. A reader only yields a Table."""

import os
import re
from collections.abc import Collection
from importlib import import_module

from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.output import FilePath
from robust_svm_cli.io.source import Source
from robust_svm_cli.io.table import Table

# Each format's class, in the module of that name, and the options that mean nothing to it.
_READERS = {
    "csv": ("DelimitedTable", "sheet"),
    "libsvm": ("LibsvmTable", "sheet header delimiter target id ignore weight categorical text"),
    "parquet": ("ParquetTable", "sheet header delimiter encoding"),
    "excel": ("ExcelTable", "delimiter encoding"),
    "jsonl": ("JsonTable", "sheet header delimiter"),
    "arff": ("ArffTable", "sheet header delimiter decimal"),
}
_ARFF = re.compile(rb"(?:\s|%[^\r\n]*+)*+@(relation|attribute)\s", re.IGNORECASE)
# Perhaps after a comment or a code fence, which the reader then names.
_JSON = re.compile(
    rb"""(\s*(//|\#|```).*)*+ \s*
    ( \{\s*(["'].*?["']\s*:|\}) | \[\s*[{\[\]] | \[[^][]*,[^][]*\],?\s*(\[|\Z) )""",
    re.VERBOSE,
)
_OLD_OFFICE, _ZIP = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"


def open_table(path: FilePath, options: ReadOptions, known_names: Collection[str] = ()) -> Table:
    """A file, a folder, or standard input for `-`. A row that holds all of `known_names` is the header."""
    source = Source(os.fspath(path), options.encoding)
    binary = _binary_format(source)
    kind = binary or options.format or _text_format(source, options)
    if options.format not in (None, kind):
        raise InputError(f"{source.name} is in {kind} format; leave out --format")
    reader, meaningless = _READERS[kind]
    for option in meaningless.split():
        if getattr(options, option) not in (None, (), []):
            raise InputError(f"--{option} does not apply to {source.name}, which is in {kind} format")
    table = getattr(import_module(f"{__name__}.{kind}"), reader)(source, options, known_names)
    if not binary and not options.encoding and not source.encoding.startswith(("ascii", "utf")):
        table.notes.append(f"the text is read as {source.encoding}; if letters look wrong, use --encoding")
    return table


def _binary_format(source: Source) -> str | None:
    from robust_svm_cli.io.formats.foreign import is_workbook, refuse_foreign

    if source.is_folder or source.head().startswith(b"PAR1\x15"):
        return "parquet"
    if source.head().startswith(_OLD_OFFICE) or (source.head().startswith(_ZIP) and is_workbook(source)):
        return "excel"
    refuse_foreign(source)
    return None


def _text_format(source: Source, options: ReadOptions) -> str:
    start, suffix = source.start(), os.path.splitext(source.name)[1].lower()
    if _ARFF.match(start) or (suffix == ".arff" and start.lstrip().startswith(b"%")):
        return "arff"
    if _JSON.match(start):
        return "jsonl"
    is_libsvm = suffix in (".libsvm", ".svm", ".svmlight")
    if not is_libsvm and b":" in start:
        from robust_svm_cli.io.formats.libsvm import looks_like_libsvm

        is_libsvm = looks_like_libsvm(start)
    return "libsvm" if is_libsvm and not options.delimiter else "csv"
