"""The largest inputs that are read. Each limit is far above real use and stops a runaway early."""

from robust_svm_cli.errors import InputError
from robust_svm_cli.parallel import memory_limit

# Wider data is sparse in practice, and belongs in a LIBSVM file.
MAX_COLUMNS = 100_000
# Beyond this a text column is an identifier or free text.
MAX_CATEGORIES = 10_000
# Every pair of classes is one fit: half a million fits at this limit.
MAX_CLASSES = 1_000
# One dense vector of this width, such as a linear model's weights, takes 128 MiB.
MAX_FEATURE_INDEX = 2**24
MAX_LINE_BYTES = 64 * 2**20
# Compressed and piped input is unpacked to a temporary file.
MAX_UNPACKED_BYTES = 16 * 2**30
# Real tables shrink 3 to 100 times. The ratio is only applied past the size beside it.
MAX_COMPRESSION_RATIO = 500
RATIO_APPLIES_FROM_BYTES = 128 * 2**20
# These formats cannot be read in pieces. A workbook's parts are measured unpacked.
MAX_WORKBOOK_BYTES = 2 * 2**30
MAX_JSON_ARRAY_BYTES = 256 * 2**20
# Of the rectangle from A1 to the farthest value, since the sheet's reader fills all of it.
MAX_SHEET_CELLS = 50_000_000
MAX_JSON_DEPTH = 20
MAX_FOLDER_FILES = 100_000
# Reading holds each value twice, as parsed and in the feature matrix.
_BYTES_PER_VALUE = 16


def check_columns(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{name} has {count:,} columns, over the limit of {MAX_COLUMNS:,}; "
            "check --delimiter, or save sparse data in LIBSVM format"
        )


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    if unpacked > min(MAX_UNPACKED_BYTES, max(RATIO_APPLIES_FROM_BYTES, MAX_COMPRESSION_RATIO * packed)):
        raise InputError(
            f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB, or of "
            f"{MAX_COMPRESSION_RATIO} times its size; give it as a plain file instead"
        )


def check_memory(name: str, values: float) -> None:
    """Refuse to hold `values` numbers if they cannot fit."""
    needed, available = values * _BYTES_PER_VALUE, memory_limit()
    if needed > available:
        raise InputError(
            f"{name} needs about {needed / 2**30:.1f} GiB of memory to read, and the limit here is "
            f"{available / 2**30:.1f} GiB; train on a sample of the rows, or on fewer columns"
        )
