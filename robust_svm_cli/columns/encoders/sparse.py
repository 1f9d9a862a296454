"""A table's sparse block is its features as they stand."""

from collections.abc import Sequence

import numpy as np

from robust_svm_cli.arrays import Matrix
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits
from robust_svm_cli.io.table import Chunk, SparseRows, Table


def index_range(table: Table, chunks: Sequence[Chunk]) -> range:
    """The indices of the features in training: from 0 if any row uses that, and otherwise from 1."""
    largest = -1
    for chunk in chunks:
        indices = chunk.sparse.indices
        largest = max(largest, int(indices.max(initial=-1)))
        if len(over := np.flatnonzero(indices > limits.MAX_FEATURE_INDEX)):
            rows, advice = chunk.rows[chunk.sparse.owners[over]], "Number the features consecutively."
            faults = (
                f"the index {i} is over the limit of {limits.MAX_FEATURE_INDEX:,}" for i in indices[over]
            )
            table.problems.add_cells(None, rows, len(over), faults, advice)
    table.problems.raise_if_any()
    if largest < 0:
        raise InputError(f"{table.name} has no features: no line has an index:value pair")
    return range(
        int(not table.counts_from_zero and all(chunk.sparse.indices.all() for chunk in chunks)), largest + 1
    )


def as_csr(parts: Sequence[SparseRows], known: range) -> Matrix:
    from scipy.sparse import csr_array

    starts = np.concatenate([[0], *(part.lengths for part in parts)]).cumsum()
    index_type = np.int32 if max(starts[-1], len(known)) < 2**31 - 1 else np.int64
    indices: np.ndarray = np.concatenate([part.indices for part in parts], dtype=index_type)
    indices -= known.start
    values = np.concatenate([part.values for part in parts])
    matrix = csr_array((values, indices, starts.astype(index_type)), shape=(len(starts) - 1, len(known)))
    matrix.eliminate_zeros()
    return matrix
