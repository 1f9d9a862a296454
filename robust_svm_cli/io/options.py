"""What the user can say about a data file. Whatever is None is worked out from the file."""

import io
from dataclasses import dataclass

from robust_svm_cli.errors import InputError

FORMATS = ("csv", "libsvm", "parquet")
_DELIMITER_NAMES = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True)
class ReadOptions:
    """Columns are given by name or by number from 1."""

    target: str | None = None
    id: str | None = None
    ignore: tuple[str, ...] = ()
    weight: str | None = None
    format: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {self.format!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}")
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
