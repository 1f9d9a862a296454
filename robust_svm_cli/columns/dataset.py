"""Features and targets, ready for training or prediction."""

from dataclasses import dataclass, field

from robust_svm_cli.arrays import Floats, Indices, Matrix, Numbers
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.io.table import Table

EMPTY_LABEL = -1
UNSEEN_LABEL = -2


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
    origin: Table | None = field(default=None, repr=False)
    labels: Numbers | None = None  # `classes` with the types that Python passed
