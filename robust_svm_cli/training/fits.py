"""Fitted machines, in terms of the sample's rows. There can be half a million, so they are held as arrays."""

from dataclasses import dataclass, fields
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from robust_svm_cli.arrays import Floats, Indices, Mask, Matrix, Numbers
from robust_svm_cli.kernels.windows import Batched
from robust_svm_cli.model.model import Machines
from robust_svm_cli.region import Region
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet


class Choice(NamedTuple):
    """What some Params mean for one machine."""

    params: Params
    region: Region | None = None
    nu: float | None = None
    mu: float | None = None
    budget: float = 0.0
    admissible: bool | None = None
    certified: float | None = None  # the weight of bad rows that it survives


@dataclass(frozen=True)
class Fits(Batched):
    """A machine's published decision function is coef @ K + intercept. If it has collapsed, that is 0."""

    choices: Numbers  # of Choice
    coef: Matrix  # sparse, machines by rows
    dropped: Matrix  # likewise: the weight of each row that was dropped
    intercept: Floats
    unit: Floats  # the size of a typical value
    norm: Floats  # |f|, in the paper's units; for regression, in the target's
    bias: Floats  # b, likewise
    margin: Floats
    objective: Floats
    history: Numbers  # tuples of J after each step, where that is recorded
    steps: Indices
    converged: Mask
    collapsed: Mask
    gave_up: Mask  # it ran out of work before it found anything better than f = 0

    def __len__(self) -> int:
        return len(self.choices)

    @classmethod
    def joined(cls, parts: list[Fits]) -> Fits:
        if len(parts) == 1:
            return parts[0]
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*(np.concatenate(own) if own[0].ndim == 1 else vstack(own, "csr") for own in columns))

    def are_usable(self, machines: Indices) -> Mask | np.bool:
        """For each row of `machines`. Two classes that no nu tells apart do not cost the others a model."""
        collapsed = self.collapsed[machines]
        return ~(collapsed.all(axis=-1) if self.choices[0].params.nu is None else collapsed.any(axis=-1))

    def support(self, machine: int) -> tuple[Indices, Floats]:
        """The rows, and their coefficients."""
        own = slice(*self.coef.indptr[machine : machine + 2])
        return self.coef.indices[own].astype(np.intp), self.coef.data[own]

    def dual_coef(self, sample: TrainingSet, machines: range) -> Floats:
        """For each of their trials, LIBSVM's layout: each row's coefficient against each other class."""
        first, second = np.triu_indices(max(2, sample.classes), 1)
        ends = self.coef.indptr[machines.start : machines.stop + 1]  # slicing a sparse matrix is far slower
        rows, values = (each[ends[0] : ends[-1]] for each in (self.coef.indices, self.coef.data))
        trial, machine = (
            np.repeat(each, np.diff(ends)) for each in np.divmod(np.arange(len(machines)), len(first))
        )
        other = np.where(sample.targets[rows] == first[machine], second[machine] - 1, first[machine])
        dual_coef = np.zeros((len(machines) // len(first), max(1, sample.classes - 1), len(sample)))
        dual_coef[trial, other, rows] = values
        return dual_coef

    def machines(self) -> Machines:
        """For a model."""
        nu, mu, admissible = (
            np.array(list(map(attrgetter(name), self.choices))) if self.choices[0].region else None
            for name in ("nu", "mu", "admissible")
        )
        history = [list(each or ()) for each in self.history] if any(self.history) else None
        return Machines(nu, mu, admissible, self.objective, self.margin, self.steps, self.converged, history)


def by_rows(rows: Indices, values: Floats, count: int) -> Matrix:
    """The `values` at each machine's `rows`, as a sparse matrix over `count` rows."""
    filled = values != 0
    ends = np.append(0, filled.sum(axis=1).cumsum())
    return csr_array((values[filled], rows[filled], ends), (len(values), count))
