"""Tables that come from a file, and writing one again with rows dropped or cells replaced."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import IO, NamedTuple

from robust_svm_cli.errors import InputError
from robust_svm_cli.io.output import FilePath, atomic_output, has_content
from robust_svm_cli.io.source import Source, Splice
from robust_svm_cli.io.table import Table


class Edits(NamedTuple):
    """Rows are numbered from 1. Their new cells go by the column's position, and may be empty."""

    dropped: frozenset[int] = frozenset()
    cells: Mapping[int, Mapping[int, str]] = {}
    lines: Mapping[int, Callable[[str], list[Splice]]] = {}  # changes to lines that are no rows


class FileTable(Table):
    """A format whose rows are lines of text supplies `numbered_lines` and `rewrite`, for a faithful copy."""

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

    def rewrite(self, column: int, cell: str, text: str) -> Splice:
        """How a row's text must change to hold this cell."""
        raise NotImplementedError

    def _splices(self, cells: Mapping[int, str], text: str) -> list[Splice]:
        """From the right, so that each leaves the others' places as they are."""
        return sorted(
            (self.rewrite(*each, text) for each in sorted(cells.items())), key=lambda each: each.start
        )[::-1]

    def locate(self, rows: set[int]) -> dict[int, str]:
        return {row: f"line {first}" for row, first, _ in self.row_lines(rows)}

    def copy(self, edits: Edits, output: IO[bytes]) -> None:
        dropped, changed = set[int](), {line: (line, change) for line, change in edits.lines.items()}
        for row, first, last in self.row_lines(edits.dropped | edits.cells.keys()):
            if row in edits.dropped:
                dropped.update(range(first, last + 1))
            else:
                changed[first] = last, partial(self._splices, edits.cells[row])
        self.source.copy_edited(dropped, changed, output)

    def fingerprints(self, copy: Source) -> set[int]:
        """Hashes of the rows of a copy, to tell whether another file holds anything more."""
        return {hash(line.strip()) for line in copy.lines()}

    def close(self) -> None:
        self.source.close()


def write_copy(table: Table | None, path: FilePath, edits: Edits) -> None:
    table = _copyable(table, path)
    _check_replaceable(table, path, edits)
    with atomic_output(path) as output:
        table.copy(edits, output)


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
    for cells in [{}, edits.cells] if edits.cells else [{}]:
        with NamedTemporaryFile() as whole:
            table.copy(Edits(cells=cells), whole)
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
