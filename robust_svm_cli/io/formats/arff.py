"""Weka's ARFF as a Table. Its rows are respelled as CSV, line for line, and parsed as that."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import partial
from itertools import islice
from typing import IO

from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits
from robust_svm_cli.io.copying import Edits
from robust_svm_cli.io.formats.csv import DelimitedTable
from robust_svm_cli.io.issues import quoted
from robust_svm_cli.io.layout.grid import first_records
from robust_svm_cli.io.layout.quoting import is_plainly_quoted
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.source import Source, Splice
from robust_svm_cli.io.table import CATEGORY, DATE, Chunk, Texts, as_texts

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WORD = re.compile(rf"{_QUOTED}|[^\s,{{}}%]+")
# Weka also splits at spaces, but other writers leave them unquoted between commas.
_CELL = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,%]*?)(?=\s*(?:,|%|$))")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_WORD.pattern})\s*(\{{.*\}}|[a-z]+\b)\s*(.*)", re.IGNORECASE)
_TYPES = ("numeric", "real", "integer", "string", "date")
_JAVA = re.compile(r"'[^']*'|([A-Za-z])\1*")  # a part of a date's pattern
_STRPTIME = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
}
_STRPTIME |= {
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "a": "%p",
    "Z": "%z",
}
_WEIGHT = re.compile(r"\s+(?=\{[\d.]+\}$)")
_NOT_CSV = re.compile(rb"""['"%{\t]""")


class ArffTable(DelimitedTable):
    ragged_advice = "Give every row one value for each attribute, and no weight."

    def __init__(self, source: Source, options: ReadOptions, known_names: Collection[str] = ()) -> None:
        self.source = source
        self._declarations, lines_above = _read_header(source)
        attributes = [(_unquoted(found[1]), found[2]) for _, found in self._declarations]
        self.lay_out(source.name, [name for name, _ in attributes], True, lines_above)
        self._header_bytes = sum(map(len, islice(source.lines(), lines_above)))
        # What a sparse row leaves out is 0, which for a nominal attribute is its first value.
        self._zeros = [next(iter(_words(kind)), "") if kind[0] == "{" else "0" for _, kind in attributes]
        self.declared = {at: CATEGORY for at, (_, kind) in enumerate(attributes) if kind[0] == "{"}
        self._layouts = {
            at: _JAVA.sub(lambda part: _STRPTIME.get(part[0], part[0].strip("'")), _unquoted(found[3]))
            for at, (_, found) in enumerate(self._declarations)
            if found[2].lower() == "date" and found[3]
        }
        self.declared |= dict.fromkeys(self._layouts, DATE)
        self.take_sample(first_records(source.name, self.records()), ".")

    def estimated_values(self) -> float:
        return self.width * sum(block.count(b"\n") for block in self.source.blocks(None, self._header_bytes))

    def chunks(self, as_text: Collection[int]) -> Iterator[Chunk]:
        for chunk in super().chunks({*as_text, *self._layouts}):
            for at, layout in self._layouts.items():
                texts = as_texts(chunk.columns[at])
                chunk.columns[at] = Texts([_as_iso(word, layout) for word in texts.words], texts.codes)
            yield chunk

    def copy(self, edits: Edits, output: IO[bytes]) -> None:
        """New nominal values are declared too."""
        lines = {}
        for column, (number, found) in enumerate(self._declarations):
            new = {cells.get(column, "") for cells in edits.cells.values()} - {
                "",
                *map(_unquoted, _WORD.findall(found[2])),
            }
            if new and found[2][0] == "{":
                lines[number] = partial(_declaring, "".join(f",{_arff_word(each)}" for each in sorted(new)))
        super().copy(edits._replace(lines=lines), output)

    def blocks(self, size: int, skip_bytes: int = 0) -> Iterator[bytes]:
        if not skip_bytes:
            yield b"\n" * self.lines_above
        for block in self.source.blocks(size, self._header_bytes):
            is_plain = b"," in block and not any(mark in block for mark in (b'"', b"\\", b"%", b"{", b"\t"))
            if is_plain and is_plainly_quoted(block, ",", "'"):
                yield block.replace(b"'", b'"')
                continue
            lines, step = block.splitlines(), size // self.width + 1  # Sparse rows grow.
            for start in range(0, len(lines), step):
                yield b"\n".join(map(self._as_csv, lines[start : start + step])) + b"\n"

    def rewrite(self, column: int, cell: str, text: str) -> Splice:
        cell = _arff_word(cell or "?")
        content = _content(text)
        if not content.lstrip().startswith("{"):
            return Splice(*_cells(content)[column], cell)
        words = list(_WORD.finditer(content))
        for index, value in zip(words[::2], words[1::2], strict=True):
            if int(index[0]) == column:
                return Splice(*value.span(), cell)
            if int(index[0]) > column:
                return Splice(index.start(), index.start(), f"{column} {cell},")
        end = content.rindex("}")
        return Splice(end, end, f"{',' if words else ''}{column} {cell}")

    def _as_csv(self, line: bytes) -> bytes:
        if b"," in line and not _NOT_CSV.search(line):
            return line
        content = _WEIGHT.sub(",", _content(line.decode()).strip())  # a cell too many, and so refused
        if not content.startswith("{"):
            return ",".join(_csv_cell(content[start:end]) for start, end in _cells(content)).encode()
        cells, words = self._zeros.copy(), _WORD.findall(content)
        indices = [int(word) if word.isdecimal() and len(word) < 10 else self.width for word in words[::2]]
        if len(words) % 2 or not content.endswith("}") or max(indices, default=0) >= self.width:
            number = next(n for n, each in enumerate(self.source.lines(), 1) if each.rstrip(b"\r\n") == line)
            raise InputError(
                f"{self.name}, line {number}: {quoted(content)} is not a sparse row. Write it as "
                f"{{index value, ...}}, with indices from 0 to {self.width - 1} and no weight."
            )
        for index, word in zip(indices, words[1::2], strict=True):
            cells[index] = _csv_cell(word)
        return ",".join(cells).encode()


def _read_header(source: Source) -> tuple[list[tuple[int, re.Match[str]]], int]:
    """Each attribute's line and declaration, and the line of `@data`."""
    attributes: list[tuple[int, re.Match[str]]] = []
    for number, line in enumerate(source.lines(), 1):
        text = _content(line.decode()).strip()
        if text.lower() == "@data" and attributes:
            return attributes, number
        found = _ATTRIBUTE.match(text)
        if found and (found[2][0] == "{" or found[2].lower() in _TYPES):
            attributes.append((number, found))
            limits.check_columns(source.name, len(attributes))
        elif text and not text.lower().startswith("@relation"):
            raise InputError(
                f"{source.name}, line {number}: {quoted(text)} is not an attribute that can be read. Write "
                f"@attribute, a name and one of {', '.join(_TYPES)} or {{a,b}}; then @data before the rows."
            )
    raise InputError(f"{source.name} has no @data line, so it has no rows; check --format")


def _declaring(values: str, line: str) -> list[Splice]:
    return [Splice(end := _content(line).rindex("}"), end, values)]


def _arff_word(text: str) -> str:
    if re.fullmatch(r"""[^\s,{}%'"\\]+""", text):
        return text
    return "'" + re.sub(r"(['\\])", r"\\\1", " ".join(text.splitlines())) + "'"


def _as_iso(text: str, layout: str) -> str:
    """What does not fit the pattern is left for the column rules."""
    try:
        return datetime.strptime(text, layout).isoformat()
    except ValueError, re.error:
        return text


def _content(line: str) -> str:
    return _BEFORE_COMMENT.match(line)[0].rstrip()  # type: ignore[index]


def _cells(content: str) -> list[tuple[int, int]]:
    cells = [cell.span(1) for cell in _CELL.finditer(content)]
    return cells if len(cells) > 1 else [word.span() for word in _WORD.finditer(content)]


def _words(nominal: str) -> list[str]:
    return list(map(_csv_cell, _WORD.findall(nominal)))


def _unquoted(word: str) -> str:
    if not re.fullmatch(_QUOTED, word):
        return word
    return re.sub(r"\\(.)", lambda found: " " if found[1] in "nrt" else found[1], word[1:-1])


def _csv_cell(word: str) -> str:
    return '"' + _unquoted(word).replace('"', '""') + '"' if "'" in word or '"' in word else word
