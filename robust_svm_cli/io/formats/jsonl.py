"""JSON Lines, or one JSON array of objects, as a Table. A nested key becomes the column `outer.inner`."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, repeat
from typing import IO, Any, NoReturn

import msgspec
import numpy as np

from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits, numerals
from robust_svm_cli.io.copying import Edits, FileTable
from robust_svm_cli.io.formats.values import cells_of
from robust_svm_cli.io.issues import MAX_SHOWN, Problems, quoted
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.source import Source, Splice
from robust_svm_cli.io.table import Cells, Chunk

Row = dict[str, Any]
Path = tuple[str, ...]

# Small enough that a block's objects stay in the processor's cache.
_BLOCK_BYTES = 2**18
# A key may first appear on the last line. A longer file is parsed twice so as not to hold its cells.
_HELD_BYTES = 256 * 2**20
# Python's json module writes these, though JSON has no such numbers.
_NOT_FINITE = re.compile(rb'("(?:[^"\\]|\\.)*+")|(NaN)|-?Infinity')
_KEY = re.compile(r'[\ufeff\s]*[{,]\s*("(?:[^"\\]|\\.)*+")\s*:\s*')
_FAILURES = (msgspec.DecodeError, RecursionError)
_ADVICE = 'Write each row as one object, such as {"x": 1.5, "label": "a"}.'
_decode_row = msgspec.json.Decoder(Row).decode


class JsonTable(FileTable):
    def __init__(self, source: Source, options: ReadOptions, known_names: Collection[str] = ()) -> None:
        self.source, self._mark = source, options.decimal or "."
        self._is_array = re.match(rb"\s*\[\s*[{\]]", source.start()) is not None
        self._held: list[tuple[int, dict[Path, Cells]]] = []
        filled: dict[Path, bool] = {}
        self._rows = 0
        for count, columns in self._parsed():
            for path, cells in columns.items():
                filled[path] = filled.get(path) or not (
                    isinstance(cells, np.ndarray) and np.isnan(cells).all()
                )
            self._rows += count
            limits.check_columns(source.name, len(filled))
            if source.text_bytes <= _HELD_BYTES:
                limits.check_memory(source.name, self._rows * len(filled))
                self._held.append((count, columns))
        # A null in place of a nested object is no column of its own.
        nesting = {path[:depth] for path in filled for depth in range(1, len(path))}
        self._paths = [path for path in filled if filled[path] or path not in nesting]
        if not self._paths:
            raise InputError(f"{source.name} is empty: it has no data rows")
        super().__init__(source.name, [".".join(path) for path in self._paths], named=True)
        self.given_mark, self.evident_mark = options.decimal, self._mark

    def estimated_values(self) -> float:
        return self._rows * len(self._paths)

    def chunks(self, as_text: Collection[int]) -> Iterator[Chunk]:
        first_row = 1
        for count, columns in self._held or self._parsed():
            cells = [columns[path] if path in columns else np.full(count, np.nan) for path in self._paths]
            yield Chunk(np.arange(first_row, first_row + count), cells)
            first_row += count

    def locate(self, rows: set[int]) -> dict[int, str]:
        return {row: f"object {row}" for row in rows} if self._is_array else super().locate(rows)

    def copy(self, edits: Edits, output: IO[bytes]) -> None:
        if self._is_array:
            raise InputError(f"{self.name} is a JSON array, which cannot be copied; save it as JSON Lines")
        super().copy(edits, output)

    def rewrite(self, column: int, cell: str, text: str) -> Splice:
        start, decoder = 0, json.JSONDecoder()
        for key in self._paths[column]:
            end, found = start, None
            while found is None or json.loads(found[1]) != key:
                if (found := _KEY.match(text, end)) is None:
                    raise InputError(f"a row of {self.name} has no key {quoted(key)} to hold its new value")
                start = found.end()
                with self.source.refusing("JSON"):
                    old, end = decoder.raw_decode(text, start)
        bare = cell.lower() if cell.lower() in numerals.FLAGS else cell
        if not cell:
            return Splice(start, end, "null")
        with suppress(msgspec.DecodeError):
            if not isinstance(old, str):
                msgspec.json.decode(bare, type=float | bool)
                return Splice(start, end, bare)
        return Splice(start, end, json.dumps(cell, ensure_ascii=text.isascii()))

    def _parsed(self) -> Iterator[tuple[int, dict[Path, Cells]]]:
        for rows in self._array() if self._is_array else self._lines():
            if rows:
                yield len(rows), dict(self._columns(rows, ()))

    def _columns(self, rows: list[Row], outer: Path) -> Iterator[tuple[Path, Cells]]:
        keys = dict.fromkeys(chain.from_iterable(dict.fromkeys(map(tuple, rows))))
        limits.check_columns(self.source.name, len(keys))
        limits.check_memory(self.source.name, len(rows) * len(keys))
        for key in keys:
            values: list[Any] = list(map(dict.get, rows, repeat(key)))
            types = set(map(type, values))
            if dict in types:
                if len(outer) >= limits.MAX_JSON_DEPTH:
                    limit = f"the limit of {limits.MAX_JSON_DEPTH} levels"
                    raise InputError(f"{self.source.name} nests objects deeper than {limit}; flatten them")
                yield from self._columns([v if type(v) is dict else {} for v in values], (*outer, key))
                values = [None if type(value) is dict else value for value in values]
                types = types - {dict} | {type(None)}
            yield (*outer, key), cells_of(values, self._mark, types)

    def _lines(self) -> Iterator[list[Row]]:
        for block in self.source.blocks(_BLOCK_BYTES):
            try:
                rows = _decode_lines(block)
            except _FAILURES:
                self._report_faults()
            if len(rows) == 1 and len(block) + 3 >= self.source.text_bytes and _is_document(rows[0]):
                self._refuse_document()
            yield rows

    def _array(self) -> Iterator[list[Row]]:
        if self.source.text_bytes > limits.MAX_JSON_ARRAY_BYTES:
            limit = f"{limits.MAX_JSON_ARRAY_BYTES >> 20} MiB"
            raise InputError(f"{self.source.name} is a JSON array over the limit of {limit}; use JSON Lines")
        with self.source.refusing("JSON", *_FAILURES):
            rows = msgspec.json.decode(_finite(b"".join(self.source.blocks())), type=list[Row])
        step = _BLOCK_BYTES * len(rows) // self.source.text_bytes + 1
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def numbered_lines(self) -> Iterator[tuple[int, bytes]]:
        return ((number, line) for number, line in enumerate(self.source.lines(), 1) if line.strip())

    def _report_faults(self) -> NoReturn:
        problems = Problems(self.source.name, self.locate)
        for number, line in self.numbered_lines():
            if not problems and line.strip() in (b"{", b"["):
                break
            try:
                _decode_row(_finite(line))
            except _FAILURES as error:
                problems.add_line(number, f"{quoted(line.decode().strip())}: {error}", _ADVICE)
            if len(problems) >= MAX_SHOWN:
                break
        problems.raise_if_any()
        self._refuse_document()

    def _refuse_document(self) -> NoReturn:
        raise InputError(f"{self.source.name} is a JSON document, but not a list of rows. {_ADVICE}")


def _decode_lines(block: bytes) -> list[Row]:
    with suppress(*_FAILURES):
        return list(map(_decode_row, block.splitlines()))
    return list(map(_decode_row, filter(bytes.strip, _finite(block).splitlines())))


def _finite(text: bytes) -> bytes:
    if b"NaN" not in text and b"Infinity" not in text:
        return text
    return _NOT_FINITE.sub(lambda found: found[1] or (b"null" if found[2] else b'"inf"'), text)


def _is_document(only: Row) -> bool:
    """Whether a file's one object holds a whole table, by column or under a key, and is not one row."""
    nested = [value for value in only.values() if isinstance(value, list | dict)]
    wraps_rows = any(
        isinstance(value, list) and value and isinstance(value[0], list | dict) for value in nested
    )
    return wraps_rows or len(nested) == len(only) > 1
