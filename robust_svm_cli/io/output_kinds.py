"""What the commands write, and how to know an earlier file of the same kind. No other file is replaced."""

import csv
import io
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, NamedTuple

# Each kind shows within this many bytes of the start or, in a PDF, of the end.
_MARK_BYTES = 2**14


class Kind(NamedTuple):
    name: str
    # Why this file must stay, or None if it may be replaced.
    objection: Callable[[IO[bytes]], str | None]


def marked(name: str, start: bytes, maker: bytes = b"") -> Kind:
    """A kind of file that begins with the pattern `start`, and names its maker near either end."""

    def objection(file: IO[bytes]) -> str | None:
        head = file.read(_MARK_BYTES)
        file.seek(max(file.seek(0, os.SEEK_END) - _MARK_BYTES, 0))
        return None if re.match(start, head, re.DOTALL) and maker in head + file.read() else f"is not {name}"

    return Kind(name, objection)


def listing(name: str, header: str) -> Kind:
    """A kind of CSV file, by a pattern for its header in which ID stands for a title of the user's."""
    return Kind(name, partial(_objection_to_listing, name, header.replace("ID", "[^,]*")))


def _objection_to_listing(name: str, header: str, file: IO[bytes]) -> str | None:
    rows = csv.reader(io.TextIOWrapper(file, "utf-8-sig", errors="replace", newline=""))
    try:
        titles = next(rows, [])
        if not re.fullmatch(header, ",".join(title.replace(",", " ") for title in titles)):
            return f"is not {name}"
        unreviewed = len(titles) - (titles[-1] == "corrected")
        if "corrected" in titles and any(cell.strip() for row in rows for cell in row[unreviewed:]):
            return "holds someone's corrections"
    except csv.Error:
        return f"is not {name}"
    return None


def _objection_to_workbook(file: IO[bytes]) -> str | None:
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(CalamineError, ValueError):
        sheet = CalamineWorkbook.from_filelike(file).get_sheet_by_name("Suspects", load_merged_cells=False)
        titles, *rows = sheet.to_python()
        at = titles.index("corrected")
        return "holds someone's corrections" if any(row[at] != "" for row in rows) else None
    return "is not a list of suspects"


MODEL = marked("a robust-svm model", rb"\x80.{,40}robust-svm model")
ONNX = marked("an ONNX model from robust-svm", rb"\x08.\x12.robust-svm")
PICTURE = marked("a plot", rb"\x89PNG|%PDF|<\?xml", b"Matplotlib")
PREDICTIONS = listing(
    "a list of predictions", "(ID,)?prediction(,lower,upper|,score|,(score|p)_ID)*(,reason)?"
)
SUSPECTS = listing("a list of suspects", "row,(ID,)?label,suggested,suspicion,.*reason(,check)?(,corrected)?")
PAGE = marked("a report from robust-svm", rb"<!doctype html>", b'content="robust-svm review"')
WORKBOOK = Kind("a list of suspects", _objection_to_workbook)
# Only the input's rows can tell, so `copying.check_copy` decides once they have been read.
COPY = Kind("a copy of the data", lambda _: None)


def suspects_kind(path: str | os.PathLike[str]) -> Kind:
    return {".html": PAGE, ".htm": PAGE, ".xlsx": WORKBOOK}.get(os.path.splitext(path)[1].lower(), SUSPECTS)
