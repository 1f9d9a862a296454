"""Tables that come from a file, and writing one again with rows dropped or labels replaced."""

import os
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import IO, NamedTuple

import numpy as np

from robust_svm_cli.errors import InputError
from robust_svm_cli.io.output import FilePath, atomic_output, has_content
from robust_svm_cli.io.source import Source, Splice
from robust_svm_cli.io.table import Table, as_strings


class Edits(NamedTuple):
    """Rows are numbered from 1, and the labels go into the column at this position."""

    dropped: frozenset[int] = frozenset()
    labels: Mapping[int, str] = {}
    column: int = 0
    lines: Mapping[int, Callable[[str], Splice]] = {}  # changes to lines that are no rows


class FileTable(Table):
    """A format whose rows are lines of text supplies `numbered_lines` and `relabel`, for a faithful copy."""

    source: Source
    # If the file cannot be edited faithfully: how the name of a copy in a plainer format must end.
    copy_suffix = ""

    def numbered_lines(self) -> Iterator[tuple[int, bytes]]:
        """The lines that are rows, with their numbers in the file."""
        raise NotImplementedError

    def row_lines(self, rows: Collection[int]) -> Iterator[tuple[int, int, int]]:
        """Each of `rows`, with its first and last line. A format whose rows can span lines has its own."""
        numbered = enumerate(islice(self.numbered_lines(), max(rows, default=0)), 1)
        return ((row, line, line) for row, (line, _) in numbered if row in rows)

    def relabel(self, column: int, label: str, text: str) -> Splice:
        """How a row's text must change to hold this label."""
        raise NotImplementedError

    def locate(self, rows: set[int]) -> dict[int, str]:
        return {row: f"line {first}" for row, first, _ in self.row_lines(rows)}

    def copy(self, edits: Edits, output: IO[bytes]) -> None:
        dropped, changed = set[int](), {line: (line, change) for line, change in edits.lines.items()}
        for row, first, last in self.row_lines(edits.dropped | edits.labels.keys()):
            if row in edits.dropped:
                dropped.update(range(first, last + 1))
            else:
                changed[first] = last, partial(self.relabel, edits.column, edits.labels[row])
        self.source.copy_edited(dropped, changed, output)

    def fingerprints(self, copy: Source) -> set[int]:
        """Hashes of the rows of a copy, to tell whether another file holds anything more."""
        return {hash(line.strip()) for line in copy.lines()}

    def close(self) -> None:
        self.source.close()


def write_copy(
    table: Table | None,
    path: FilePath,
    dropped: Collection[int] = (),
    labels: Mapping[int, str] | None = None,
    column: str | None = None,
) -> None:
    """Copy the table's file without the rows `dropped`, and with `labels` in the column of this name."""
    table = _copyable(table, path)
    position = 0 if column is None else table.names.index(column)
    edits = Edits(frozenset(map(int, dropped)), labels or {}, position)
    _check_replaceable(table, path, edits)
    with atomic_output(path) as output:
        table.copy(edits, output)


def row_checks(table: Table, rows: Collection[int]) -> dict[int, str]:
    """For each of these rows, a short hash of its cells. A letter leads, so spreadsheets leave it."""
    checks = {}
    for whole in table.chunks(range(len(table.names))) if len(rows) else ():
        if (wanted := np.isin(whole.rows, list(rows))).any():
            chunk = whole.take(wanted)
            cells: list[Iterable[object]] = [as_strings([column]) for column in chunk.columns]
            if table.is_sparse:
                ends = chunk.sparse.lengths.cumsum()[:-1]
                cells += [
                    map(np.ndarray.tolist, np.split(each, ends))
                    for each in (chunk.sparse.indices, chunk.sparse.values)
                ]
            for row, *own in zip(chunk.rows.tolist(), *cells, strict=True):
                checks[row] = f"r{zlib.crc32(ascii(own).encode()):08x}"
    return checks


def check_copy(table: Table | None, path: FilePath) -> None:
    """Refuse now what `write_copy` would refuse after the work of choosing rows to drop."""
    _check_replaceable(_copyable(table, path), path, Edits())


def _copyable(table: Table | None, path: FilePath) -> FileTable:
    if not isinstance(table, FileTable):
        raise InputError("only data that was read from a file can be copied")
    if not os.fspath(path).lower().endswith(table.copy_suffix):
        raise InputError(
            f"{table.name} cannot be copied faithfully in its own format; "
            f"give the output a name that ends in {table.copy_suffix} to get its rows as such a file"
        )
    return table


def _check_replaceable(table: FileTable, path: FilePath, edits: Edits) -> None:
    """An earlier file may go only if it could be made again: each row is the input's, as it is or edited."""
    if not has_content(path):
        return
    from tempfile import NamedTemporaryFile

    known: set[int] = set()
    for labels in [{}, edits.labels] if edits.labels else [{}]:
        with NamedTemporaryFile() as whole:
            table.copy(Edits(labels=labels, column=edits.column), whole)
            whole.flush()
            known |= table.fingerprints(Source(whole.name, "latin-1"))
    try:
        if table.fingerprints(Source(os.fspath(path), "latin-1")) <= known:
            return
    except InputError:
        pass  # It is not even in this format.
    raise InputError(
        f"{os.fspath(path)} exists and holds rows that are not in {table.name}, so it is not replaced; "
        "choose another name, or delete it"
    )
