"""The kernel matrices of a batch of problems, as windows onto one matrix that they share.

A problem's rows are two runs of the shared rows, such as two classes. Runs are padded to the longest of the
batch. A problem too large for its matrix to be held is a batch of one.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels import _loops
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.parallel import share, spans

# Rows from which a window's typical sizes are measured.
_PROBES = 11
_PROBE_PAIRS = np.triu_indices(_PROBES, 1)


class Batched:
    """For a dataclass whose arrays all have a first axis over the problems of a batch."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def _arrays(self) -> dict[str, Any]:
        values = ((name, getattr(self, name)) for name in self.__dataclass_fields__)
        return {
            name: value for name, value in values if hasattr(value, "shape") or isinstance(value, Batched)
        }

    def __getitem__(self, which: Any) -> Self:
        return replace(self, **{name: value[which] for name, value in self._arrays().items()})

    def merged(self, which: Indices, other: Self) -> Self:
        """A copy in which the problems `which` are those of `other`."""
        arrays = self._arrays()
        for name, value in arrays.items():
            if isinstance(value, Batched):
                arrays[name] = value.merged(which, getattr(other, name))
            else:
                arrays[name] = value.copy()
                arrays[name][which] = getattr(other, name)
        return replace(self, **arrays)


@dataclass(frozen=True)
class Windows(Batched):
    gram: Gram
    runs: Indices  # problems x 2 x 3: each run's place in the problem, its first shared row, its length
    rows: Indices  # the shared row at each place; padding repeats its run
    norms: Floats  # sqrt(K(x, x)) at each place
    typical_norm: Floats
    spread: Floats  # a typical distance between two different rows in feature space

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def onto(cls, gram: Gram, firsts: Indices, lengths: Indices) -> Windows:
        """Both arrays are problems x 2."""
        widths = lengths.max(axis=0)
        runs = np.empty((len(firsts), 2, 3), np.intp)
        runs[:, :, 0], runs[:, :, 1], runs[:, :, 2] = (0, widths[0]), firsts, lengths
        rows: Indices = np.hstack([firsts[:, [r]] + np.arange(widths[r]) % lengths[:, [r]] for r in (0, 1)])
        probes, (first, second) = rows[:, np.arange(_PROBES) * rows.shape[1] // _PROBES], _PROBE_PAIRS
        if (whole := gram.whole) is None:
            whole, probes = gram.block(probes[0]), np.arange(_PROBES)[None]
        own = whole[probes, probes].astype(np.float64)
        squares = np.sort(own[:, first] + own[:, second] - 2.0 * whole[probes[:, first], probes[:, second]])
        # The lower quartile of those above 0, because one wild row in four spoils half of the pairs.
        zeros = (squares <= 0).sum(axis=1)
        quartile = squares[np.arange(len(rows)), (3 * zeros + len(first) - 1) // 4]
        typical = np.sqrt(np.sort(own)[:, _PROBES // 3])
        spread = np.where(quartile > 0, np.sqrt(np.abs(quartile)), typical)
        return cls(gram, runs, rows, gram.norms[rows], np.where(typical > 0, typical, 1.0), spread)

    def all_of(self, gram: Gram, split: int | None = None) -> Windows:
        """One window onto all of `gram`, which has some of this one's rows, in two runs at `split`."""
        size, split = len(gram), len(gram) if split is None else split
        runs = np.array([[[0, 0, split], [split, split, size - split]]])
        return Windows(gram, runs, np.arange(size)[None], gram.norms[None], self.typical_norm, self.spread)

    def for_variables(self, count: int) -> Windows:
        """With a place for each of `count` variables: one for each row, or as in regression two."""
        if count == (size := self.rows.shape[1]):
            return self
        runs = np.tile([[0, 0, size], [size, 0, size]], (len(self), 1, 1))
        return replace(self, runs=runs, rows=np.tile(self.rows, 2), norms=np.tile(self.norms, 2))

    def add_change(self, after: Floats, before: Floats, out: Floats, which: Indices) -> Floats:
        """out += K @ (after - before) for the problems `which`. Returns its rounding, per unit of norm."""
        if (whole := self.gram.whole) is None:
            change = (after - before).reshape(-1, len(self.gram)).sum(axis=0)
            (columns,) = (change != 0).nonzero()
            if columns.size:
                out.reshape(-1, len(change))[:] += self.gram.product(columns, change[columns])
            return self.gram.rounding * np.array([np.linalg.norm(change[columns] * self.gram.norms[columns])])
        size, squares, kernel = after.shape[1], np.zeros(len(after)), (whole, self.runs, self.norms)

        def add(span: slice) -> None:
            found = np.empty(size + 4, np.uintp), np.empty(size + 4, whole.dtype)
            _loops.add_changes(which[span], kernel, (after, before), out, squares, found)

        share(add, spans(len(which), 2**24 // size**2))
        return self.gram.rounding * np.sqrt(squares)
