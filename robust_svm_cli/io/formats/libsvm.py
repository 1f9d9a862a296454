"""A LIBSVM file as a Table: `label index:value index:value ...`, with optional `qid:` and `# comment`."""

import math
import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import combinations, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from robust_svm_cli.errors import InputError
from robust_svm_cli.io import numerals
from robust_svm_cli.io.copying import FileTable
from robust_svm_cli.io.formats import arrow
from robust_svm_cli.io.issues import MAX_SHOWN, quoted
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.source import Source, Splice
from robust_svm_cli.io.table import Chunk, SparseRows, Texts
from robust_svm_cli.parallel import map_ahead

_QUERY_ID = re.compile(rb"(?<!\S)qid:\S*")
# A pair, one with a decimal comma, or one of LIBFFM's triples that is not a time of day.
_PAIR = re.compile(
    rb"(-?[\d.]+|qid|cost):[^\s:,;|]*|\d+:[-+]?\d+,\d+([eE][-+]?\d+)?|\d+:(?![0-5]\d:[0-5]\d)\d+:[-+\d.eE]+"
)
# A date, or several cells of a table. Only whole numbers may be joined by commas, as several labels.
_NO_LABEL = re.compile(rb'.*?(\d[-/.]\d+[-/.]\d|[;|"])|(?![-+]?[\d,]+(e[-+]?\d+)?\Z)[^:]*,')
_DECIMAL_COMMA = re.compile(rb":[-+]?\d*,\d")
# The numbers of rows, features and perhaps labels, with which some collections begin a file.
_COUNTS = re.compile(rb"\d+( \d+){1,2}\s*")
_WEIGHTED_LABEL = re.compile(rb"\s*([-+]\d+|[01]):[\d.]+\s")
_OTHER_DIALECTS = {
    r"\d+:\d+:\S+": "is field:index:value, as in LIBFFM; leave out the field",
    r"cost:\S+": "is a weight, as in SVMlight; give weights as a column of a table",
}
_ONE_PAIR_PER_LINE = bytes.maketrans(b" \t\v\f", b"\n\n\n\n")
# More digits than this overflow the parser's integers.
_INDEX = re.compile(r"-?[0-9]{1,18}")
_LINES_EXAMINED = 50
_ROWS_COMPARED = 8
# Smaller than a table's blocks: the arrays made from one should stay in the processor's cache.
_BLOCK_BYTES = 2**20


class LibsvmTable(FileTable):
    is_sparse = True

    def __init__(self, source: Source, options: ReadOptions, known_names: Collection[str] = ()) -> None:
        super().__init__(source.name, ["label"], named=False)
        self.source, self._lines_above = source, 0
        self.counts_from_zero = b"# Column indices are zero-based" in source.start()  # as scikit-learn says
        self._mark = self.given_mark = options.decimal or (
            "," if _has_decimal_commas(source.start()) else "."
        )
        first = list(islice(self.numbered_lines(), _ROWS_COMPARED))
        if first and _COUNTS.fullmatch(first[0][1]):
            self._lines_above, counts = first.pop(0)
            self.notes.append(f"skipped the counts {quoted(counts.decode().strip())} above the rows")
        parsed = _parse_rows(self._mark, b"\n".join(line for _, line in first))
        if parsed and _is_kernel_matrix(parsed[1]):
            raise InputError(
                f"{self.name} is a precomputed kernel (LIBSVM's -t 4): index 0 numbers the rows, and the "
                "rest is their kernel matrix. Give the features that it was computed from."
            )
        if _has_weighted_labels([line for _, line in first]):
            raise InputError(
                f"{self.name} starts its rows with label:weight, as XGBoost allows. Remove the weights, or "
                "give them as a column of a table."
            )

    def chunks(self, as_text: Collection[int]) -> Iterator[Chunk]:
        first_row = 1
        above = sum(map(len, islice(self.source.lines(), self._lines_above)))
        for parsed in map_ahead(partial(_parse_rows, self._mark), self.source.blocks(_BLOCK_BYTES, above)):
            if parsed is None:
                raise self._syntax_error(first_row)
            labels, rows = parsed
            if len(labels):
                yield Chunk(np.arange(first_row, first_row + len(labels)), [labels], rows)
                first_row += len(labels)
        if first_row == 1:
            raise InputError(f"{self.name} is empty: it has no data rows")

    def rewrite(self, column: int, cell: str, text: str) -> Splice:
        if column:  # one more than a feature's index
            pairs = list(re.finditer(r"(?<!\S)(\d+):\S+", content := text.partition("#")[0].rstrip()))
            new, later = f"{column - 1}:{cell}", [pair for pair in pairs if int(pair[1]) >= column - 1]
            if same := [pair for pair in later if int(pair[1]) == column - 1]:
                return Splice(*same[0].span(), new)
            return (
                Splice(later[0].start(), later[0].start(), new + " ")
                if later
                else Splice(len(content), len(content), " " + new)
            )
        if re.search(r"[\s:#]", cell):
            raise InputError(f"{self.name} is in LIBSVM format, where {quoted(cell)} cannot be a label")
        old: Any = re.match(r"[\ufeff\s]*([^\s:#]++(?!:)|)", text)
        return Splice(old.start(1), old.end(1), cell if old[1] else cell + " ")

    def numbered_lines(self) -> Iterator[tuple[int, bytes]]:
        lines = enumerate((line.partition(b"#")[0] for line in self.source.lines()), 1)
        return ((number, line) for number, line in lines if number > self._lines_above and line.strip())

    def _syntax_error(self, first_row: int) -> InputError:
        """Check line by line from the block that failed, and a little beyond it."""
        examined = 0
        for number, line in islice(self.numbered_lines(), first_row - 1, None):
            for fault in dict.fromkeys(_faults(line, self._mark)):
                self.problems.add_line(number, fault, "If the file is a table, use --format csv.")
            examined += len(line)
            if self.problems and (len(self.problems) >= MAX_SHOWN or examined > 2 * _BLOCK_BYTES):
                break
        self.problems.raise_if_any()
        return InputError(f"{self.name} is not in LIBSVM format from row {first_row} on; check --format")


def looks_like_libsvm(block: bytes) -> bool:
    contents = _contents(block)[: 20 * _LINES_EXAMINED]
    if contents and _COUNTS.fullmatch(contents[0]):
        del contents[0]
    lines = [content.split(None, 3)[:3] for content in contents]
    # A line with only a label could be anything.
    telling = [tokens for tokens in lines if len(tokens) > 1 or (tokens and b":" in tokens[0])]
    pairs = [
        any(map(_PAIR.fullmatch, tokens[:2])) and not _NO_LABEL.match(tokens[0])
        for tokens in telling[:_LINES_EXAMINED]
    ]
    # A time of day looks like a pair, but the cell after it does not.
    ongoing = sum(pair and b":" in tokens[-1] for pair, tokens in zip(pairs, telling, strict=False))
    return any(pairs[:1]) and (2 * ongoing >= len(pairs) or len(pairs) == 1)


def _has_decimal_commas(block: bytes) -> bool:
    return any(map(_DECIMAL_COMMA.search, _contents(block))) and not re.search(rb",\d+:", block)


def _is_kernel_matrix(rows: SparseRows) -> bool:
    """Whether index 0 holds row numbers, under which the rows mirror each other."""
    serials = rows.values[rows.indices == 0].tolist()
    if len(set(serials)) != len(rows.lengths) or len(serials) < 3:
        return False
    wanted = np.isin(rows.indices, serials) & (rows.indices > 0)
    places = zip(np.take(serials, rows.owners[wanted]).tolist(), rows.indices[wanted].tolist(), strict=True)
    kernel = dict(zip(places, rows.values[wanted].tolist(), strict=True))
    pairs = ((kernel.get((i, j), np.nan), kernel.get((j, i), np.nan)) for i, j in combinations(serials, 2))
    return all(math.isclose(one, other, rel_tol=1e-3, abs_tol=1e-6) for one, other in pairs)


def _has_weighted_labels(lines: list[bytes]) -> bool:
    """A first pair that is signed, or whose index comes again, is no feature."""
    starts = [found for line in lines if (found := _WEIGHTED_LABEL.match(line))]
    repeated = (
        re.search(rb"\s%b:" % re.escape(found[1]), found.string[found.end() - 1 :]) for found in starts
    )
    return len(starts) == len(lines) > 1 and (any(found[1][:1] in b"+-" for found in starts) or any(repeated))


def _parse_rows(mark: str, block: bytes) -> tuple[Texts, SparseRows] | None:
    """None if any line is at fault; `_faults` then says how."""
    labels, pairs = [], []
    has_query_ids = b"qid:" in block
    for content in _contents(block):
        if content and not content.isspace():
            label, rest = _split_label(content)
            labels.append(label)
            pairs.append(_QUERY_ID.sub(b"", rest) if has_query_ids else rest)
    texts = Texts.of(b"\n".join(labels).decode().split("\n") if labels else [])
    try:
        arrays = arrow.parse_block(
            b"\n".join(pairs).translate(_ONE_PAIR_PER_LINE),
            [pa.int64(), pa.float64()],
            pyarrow.csv.ParseOptions(delimiter=":", quote_char=False),
            null_values=[],
            decimal_point=mark,
        )
    except pa.ArrowInvalid:
        return None
    indices, values = arrow.to_numpy(arrays[0], np.int64), arrow.to_numpy(arrays[1], np.float64)
    if (indices < 0).any() or not np.isfinite(values).all() or any(_is_several(w, mark) for w in texts.words):
        return None
    lengths = np.array([rest.count(b":") for rest in pairs], dtype=np.int64)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    same_row = owners[1:] == owners[:-1]
    if (same_row & (indices[1:] <= indices[:-1])).any():
        order = np.lexsort((indices, owners))
        indices, values = indices[order], values[order]
        if (same_row & (indices[1:] == indices[:-1])).any():
            return None
    return texts, SparseRows(lengths, indices, values)


def _is_several(label: str, mark: str) -> bool:
    return "," in label and not numerals.is_plain(label, mark)


def _faults(line: bytes, mark: str) -> Iterator[str]:
    label, rest = _split_label(line)
    if _is_several(label.decode(), mark):
        yield f"{quoted(label.decode())} is several labels, and a row can have only one"
    seen = set()
    for token in map(bytes.decode, _QUERY_ID.sub(b"", rest).split()):
        index, colon, value = token.partition(":")
        if dialect := next((how for form, how in _OTHER_DIALECTS.items() if re.fullmatch(form, token)), None):
            yield f"{quoted(token)} {dialect}"
        elif not colon or not _INDEX.fullmatch(index):
            yield f"{quoted(token)} is not index:value, with a whole index of at most 18 digits"
        elif int(index) < 0:
            yield f"{quoted(token)} has a negative index"
        elif int(index) in seen:
            yield f"the index {int(index)} appears twice"
        elif not numerals.is_plain(value, mark) or not math.isfinite(float(value.replace(mark, "."))):
            yield f"the value in {quoted(token)} is not a finite number"
        else:
            seen.add(int(index))


def _contents(block: bytes) -> list[bytes]:
    lines = block.splitlines()
    return [line.partition(b"#")[0] for line in lines] if b"#" in block else lines


def _split_label(content: bytes) -> tuple[bytes, bytes]:
    parts = content.split(None, 1)
    if b":" in parts[0]:
        return b"", content
    return parts[0], parts[1] if len(parts) > 1 else b""
