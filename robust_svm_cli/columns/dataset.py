"""What reading a file gives."""

from dataclasses import dataclass, field
from typing import IO, Protocol

from robust_svm_cli.arrays import Floats, Indices, Matrix
from robust_svm_cli.columns.schema import Schema

CLASSIFY, ONE_CLASS, REGRESS = "classify", "one-class", "regress"
EMPTY_LABEL = -1
UNSEEN_LABEL = -2


class Origin(Protocol):
    """An input that can still be copied, even if it came through a pipe."""

    def copy_without(self, rows: set[int], output: IO[bytes]) -> None: ...


@dataclass(frozen=True, eq=False)
class Dataset:
    # Finite float64: a C-ordered ndarray, or a canonical csr_array for LIBSVM and very wide one-hot data.
    features: Matrix
    # Indices into `classes` (at prediction also EMPTY_LABEL or UNSEEN_LABEL), or regression targets (at
    # prediction NaN where empty). None for one-class data and for a file without labels.
    targets: Indices | Floats | None
    # From 1 among the file's data rows. A row skipped for its empty label leaves a gap.
    row_numbers: Indices
    schema: Schema
    classes: list[str] = field(default_factory=list)
    weights: Floats | None = None
    ids: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    # Set for training data. It holds an open file, so send the arrays to other processes, not the Dataset.
    origin: Origin | None = field(default=None, repr=False)
