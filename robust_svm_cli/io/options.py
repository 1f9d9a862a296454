"""What the user can say about a data file. Whatever is None is worked out from the file."""

import io
from dataclasses import dataclass
from numbers import Real

from robust_svm_cli.errors import InputError

FORMATS = ("csv", "libsvm", "parquet", "excel", "jsonl", "arff")
_DELIMITER_NAMES = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
# A name; or a number, from 1 if it is written as text and from 0 if it is a Python integer.
ColumnName = str | int


@dataclass(frozen=True)
class ReadOptions:
    target: str | None = None
    id: str | None = None
    ignore: tuple[ColumnName, ...] = ()
    weight: str | None = None
    group: ColumnName | None = None
    time: ColumnName | None = None
    categorical: tuple[ColumnName, ...] = ()
    text: tuple[ColumnName, ...] = ()
    keep: tuple[ColumnName, ...] = ()  # to be taken as they stand, though they seem to hold ids or sentinels
    missing: tuple[str | float, ...] = ()  # each a value, or COLUMN=VALUE
    sheet: str | None = None
    format: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name in ("ignore", "categorical", "text", "keep", "missing"):
            given = getattr(self, name)
            entries = () if given is None else (given,) if isinstance(given, str | Real) else tuple(given)
            object.__setattr__(self, name, entries)
        if self.format not in (None, *FORMATS):
            raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {self.format!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order must be dmy or mdy, not {self.date_order!r}")
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
                raise InputError(f"--delimiter must be one character, 'tab' or 'space', not {delimiter!r}")
            object.__setattr__(self, "delimiter", delimiter)
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except LookupError:
                raise InputError(f"--encoding {self.encoding!r} is unknown; try utf-8 or cp1252") from None
