"""Features and targets, ready for training or prediction."""

from collections import Counter
from dataclasses import dataclass, field

from robust_svm_cli.arrays import Floats, Indices, Matrix, Numbers
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.io.table import Cells, Table

EMPTY_LABEL = -1
UNSEEN_LABEL = -2


@dataclass(frozen=True, eq=False)
class Dataset:
    # Finite float64: a C-ordered ndarray, or a canonical csr_array where most cells are 0.
    features: Matrix
    # Indices into `classes` (at prediction also EMPTY_LABEL or UNSEEN_LABEL), or regression targets (at
    # prediction NaN where empty). None without labels, and for one-class training data.
    targets: Numbers | None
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
    groups: Indices | None = None  # codes from 0, for rows that must stay together in validation
    times: Floats | None = None  # dates are seconds since 1970
    # The notes that matter enough for a warning in Python: columns left out, and sentinels.
    warnings: list[str] = field(default_factory=list)
    # The training numbers that were filled in: their rows, their features, and NaN or the sentinel.
    unknown: tuple[Indices, Indices, Floats] | None = None
    # How many cells of each column were filled in. At prediction the last chunk has the count for all.
    filled: Counter[str] = field(default_factory=Counter)
    # The training cells of each column of categories, as they were written.
    categories: dict[str, list[Cells]] = field(default_factory=dict)
    # At prediction: "" for an ordinary row, else which column is absurd or an unseen category.
    strange: Numbers | None = None

    @property
    def decimal_mark(self) -> str:
        """Of the file."""
        return (self.origin and (self.origin.given_mark or self.origin.evident_mark)) or "."
