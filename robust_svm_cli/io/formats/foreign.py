"""Files that are no table we can read. Each is refused by name, so that none is ever taken for CSV."""

import re

from robust_svm_cli.errors import InputError
from robust_svm_cli.io.source import Source

_EXPORT = "save its table as CSV or Parquet"
_UNPACK = "unpack it, and give the file that holds the table"
_DOWNLOAD = "if it was downloaded, fetch the raw data file and not the page about it"
_NOT_DATA = "give the data file in its place"
_HEAD_BYTES = 2**12

# What a file is, the pattern of its first bytes, and what to do.
_BINARY = [
    ("a robust-svm model", rb"\x80.{,40}robust-svm model", _NOT_DATA),
    ("an ONNX model", rb"\x08[\x03-\x14]\x12", _NOT_DATA),
    ("a Python pickle", rb"\x80[\x02-\x05]", _EXPORT),
    ("a NumPy .npy file", rb"\x93NUMPY", _EXPORT),
    ("a NumPy .npz file", rb"PK\x03\x04.{26}[^\0]{1,200}\.npy", _EXPORT),
    ("a Word or PowerPoint document", rb"PK\x03\x04.*(word|ppt)/", _EXPORT),
    ("a zip archive", rb"PK(\x03\x04|\x05\x06)", _UNPACK),
    ("a tar archive", rb".{257}ustar[\0 ]", _UNPACK),
    ("a 7z or RAR archive", rb"7z\xbc\xaf|Rar!\x1a", _UNPACK),
    ("compressed with Zstandard or LZ4", rb"\x28\xb5\x2f\xfd|\x04\x22\x4d\x18", "unpack it, or use gzip"),
    ("compressed twice", rb"\x1f\x8b\x08", _UNPACK),
    ("an SQLite database", rb"SQLite format 3\0", _EXPORT),
    ("a DuckDB database", rb".{8}DUCK.\0", _EXPORT),
    ("an Access database", rb"\0\x01\0\0Standard (Jet|ACE)", _EXPORT),
    ("a PDF document", rb"%PDF-\d", _EXPORT),
    ("a MATLAB file", rb"MATLAB \d\.\d MAT-file", _EXPORT),
    ("an HDF5 file", rb"\x89HDF\r\n", _EXPORT),
    ("a NetCDF file", rb"CDF[\x01\x02\x05]", _EXPORT),
    ("an SPSS file", rb"\$FL[23]@\(#\)", _EXPORT),
    ("a Stata file", rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01", _EXPORT),
    ("a SAS file", rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", _EXPORT),
    ("an R data file", rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]", _EXPORT),
    ("an Arrow (Feather) file", rb"ARROW1\0|FEA1\0|\xff{4}..\0\0", _EXPORT),
    ("an Avro or ORC file", rb"Obj\x01|ORC[\0-\x08\x11]", _EXPORT),
    ("an image", rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP", _NOT_DATA),
    ("a program", rb"\x7fELF|MZ\x90\0", _NOT_DATA),
]
_TEXT = [
    ("a Git LFS pointer, not the data", rb"version https://git-lfs\.", "fetch the data with `git lfs pull`"),
    ("a git-annex pointer, not the data", rb"/annex/objects/", "fetch the data with `git annex get`"),
    (
        "an HTML page",
        rb"(?i)\s*(<!--.*?-->\s*)*<(!doctype html|html|head|body|table|meta|div)[\s>]",
        _DOWNLOAD,
    ),
    ("an XML document", rb"\s*<(\?xml\s|[\w:]+ xmlns|[\w:]+>\s*<)", _EXPORT),
    ("an RTF document", rb"\{\\rtf", "save it as plain text"),
    ("a Matrix Market file", rb"%%MatrixMarket", "save it in LIBSVM format"),
    ("a LIBSVM or LIBLINEAR model", rb"(svm|solver)_type \w+\s", _NOT_DATA),
    ("an SVMlight model", rb"SVM-\w+ Version", _NOT_DATA),
    ("in Vowpal Wabbit's format", rb"[-+\d. ]+('\S*)?\|\w* +\S+:[-\d.]", "save it in LIBSVM format"),
    ("an SQL dump", rb"(?i)(--[^\n]*\n|\s)*(create table|insert into|pragma \w+=|/\*!\d)", _EXPORT),
]


def is_workbook(source: Source) -> bool:
    """Whether a zip archive is a spreadsheet."""
    import zipfile

    with source.refusing("Excel or zip", zipfile.BadZipFile, NotImplementedError):
        names = zipfile.ZipFile(source.file).namelist()
    return b"opendocument.spreadsheet" in source.head(128) or any(n.startswith("xl/workbook") for n in names)


def _refuse_any(kinds: list[tuple[str, bytes, str]], name: str, start: bytes) -> None:
    for kind, pattern, advice in kinds:
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"{name} is {kind}; {advice}")


def refuse_foreign(source: Source) -> None:
    head = source.head(_HEAD_BYTES)
    if not head.isascii() or b"\0" in head or head.startswith(b"%PDF"):
        _refuse_any(_BINARY, source.name, head)
    # The text is asked for only after the bytes, since they may be in no encoding.
    _refuse_any(_TEXT, source.name, start := source.start())
    if 100 * len(re.findall(rb"[\0-\x08]", start)) > len(start) + 400:
        raise InputError(f"{source.name} holds binary data; if it is text, name its encoding with --encoding")
