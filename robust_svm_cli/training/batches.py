"""Machines as batches of problems. Classes are gathered into groups, and the pairs between two groups share
one kernel matrix."""

from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any, Literal

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Numbers
from robust_svm_cli.kernels.gram import WHOLE_ROWS, Gram, made_whole
from robust_svm_cli.kernels.windows import Batched, Windows
from robust_svm_cli.method.problem import Problem
from robust_svm_cli.method.problems import PROBLEMS
from robust_svm_cli.method.starts import LEAST_RHO, LOOSE
from robust_svm_cli.settings import Settings
from robust_svm_cli.solver.decomposition import SolveOptions
from robust_svm_cli.training.fits import Choice
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet

# A rough fit is to be saved or reported. A trial, for validation and attacks, gives up near collapse. A
# glance only ranks candidates: with its tolerance it takes half the steps, and the corpus scores the same.
Effort = Literal["full", "rough", "trial", "glance"]
_TOLERANCES = {"rough": LOOSE, "trial": LOOSE, "glance": 0.2}
# However often it is used, a larger matrix is slower to read than its values are to compute.
MOST_SHARED_ROWS = 5000
# A batch of this many variables repays its Python, and its arrays still fit into the cache.
_BATCH_VARIABLES = 2**15
# With more classes the exact finish of every pair would take longer than the fit.
_MOST_EXACT_CLASSES = 10


@dataclass(frozen=True)
class Pairs(Batched):
    """Each has two runs of the sample's rows: its classes, the larger first. Without classes one is empty."""

    numbers: Indices
    firsts: Indices  # machines x 2
    lengths: Indices
    orientation: Floats  # turns the problem's g into the published one

    def __len__(self) -> int:
        return len(self.numbers)

    @classmethod
    def of(cls, sample: TrainingSet) -> Pairs:
        if not sample.classes:
            return cls(np.arange(1), np.array([[0, 0]]), np.array([[len(sample), 0]]), np.ones(1))
        firsts, lengths = np.array([(run[0], len(run)) for run in sample.runs]).T
        low, high = np.triu_indices(sample.classes, 1)
        # The order goes by the rows, so that it does not depend on the names of the classes.
        rank = firsts - (sample.classes > 2) * len(sample) * lengths
        pairs: Any = np.where((rank[low] < rank[high])[:, None], np.c_[low, high], np.c_[high, low])
        return cls(
            np.arange(len(low)), firsts[pairs], lengths[pairs], np.where(pairs[:, 0] == high, 1.0, -1.0)
        )

    def tiles(self, uses: int, memory: float) -> list[Pairs]:
        """Sets that can share a matrix, which is to serve `uses` fits of each; or single large machines."""
        if len(self) == 1:
            return [self]
        most = min(_whole_rows(4 * uses), (memory / 8) ** 0.5)
        firsts, places, classes = np.unique(self.firsts, return_index=True, return_inverse=True)
        lengths, group, number, filled = self.lengths.ravel()[places], np.zeros(len(firsts), np.intp), 0, 0
        for each in np.argsort(-lengths, kind="stable") if lengths.sum() > most else ():
            if filled and filled + lengths[each] > most / 2:
                number, filled = number + 1, 0
            group[each], filled = number, filled + lengths[each]
        plus, minus = group[classes.reshape(-1, 2)].T
        size, before = np.bincount(group, lengths), np.maximum(0, np.minimum(plus, number - 1))
        # A pair within one group joins that group's tile with its neighbour, where there is one.
        joins = (plus == minus) & (number > 0) & (size[before] + size[before + (number > 0)] <= most)
        plus, minus = np.where(joins, (before, before + 1), (plus, minus))
        alone = size[plus] + size[minus] * (plus != minus) > most
        tile = np.where(alone, -1 - self.firsts @ [firsts[-1] + 1, 1], plus * len(firsts) + minus)
        order = np.lexsort((*self.firsts.T, *-self.lengths.T[::-1], tile))
        return [self[some] for some in np.split(order, np.flatnonzero(np.diff(tile[order])) + 1)]

    def chunks(self, copies: int = 1) -> list[Pairs]:
        """Of a tile, whose machines are in order of size."""
        chunks, start = [], 0
        while start < len(self):
            count = max(1, _BATCH_VARIABLES // (copies * int(self.lengths[start].sum())))
            chunks.append(self[start : start + count])
            start += count
        return chunks


def _whole_rows(uses: int) -> float:
    return min(MOST_SHARED_ROWS, WHOLE_ROWS * uses**0.5)


class Shared:
    """The kernel matrix of a tile's rows."""

    def __init__(self, tile: Pairs, gram: Gram, uses: int, memory: float) -> None:
        firsts, lengths, alone = tile.firsts[0], tile.lengths[0], len(tile) == 1
        if not alone:
            firsts, places = np.unique(tile.firsts, return_index=True)
            lengths = tile.lengths.ravel()[places]
        starts, self.start_of = lengths.cumsum() - lengths, np.zeros(len(gram), np.intp)
        self.start_of[firsts[::-1]] = starts[::-1]
        self.rows = np.arange(lengths.sum()) + np.repeat(firsts - starts, lengths)
        own = gram if len(self.rows) == len(gram) else gram.take(self.rows)
        self.gram = made_whole(own, memory * (len(own) <= _whole_rows(uses)) if alone else np.inf)

    def batch(self, machines: Pairs) -> Batch:
        windows = Windows.onto(self.gram, self.start_of[machines.firsts], machines.lengths)
        present = np.hstack([np.arange(each.max()) < each[:, None] for each in machines.lengths.T])
        return Batch(machines, windows, self.rows[windows.rows], present)


@dataclass(frozen=True)
class Batch(Batched):
    machines: Pairs
    windows: Windows
    rows: Indices  # of the sample, at each place
    present: Mask  # false for padding

    def problem(self, sample: TrainingSet, weights: Floats, settings: Settings) -> Problem:
        """As yet without parameters. `weights` are those at each place; a held-out row has none."""
        weights, split, zero = weights * self.present, int(self.windows.runs[0, 1, 0]), np.zeros(len(weights))
        # A power of two keeps counts exact.
        unit = np.exp2(np.log2(weights.sum(axis=1) / (weights > 0).sum(axis=1)).round())
        targets = sample.targets[self.rows].astype(np.float64)
        if sample.classes:
            targets[:, :split], targets[:, split:] = 1, -1
        rows = targets, weights / unit[:, None], sample.radius[self.rows], split
        return PROBLEMS[settings.kind.name](*rows, settings.bounded, unit, unit, zero, zero)


def pose(
    problem: Problem, params: list[Params], trials: Indices, sample: TrainingSet, settings: Settings
) -> tuple[Problem, Numbers]:
    """The problems with the `params` of their `trials`, and the Choice of each."""
    unit, kind = problem.weight_unit, settings.kind

    def choose(trial: int, total: float, smaller: float) -> Choice:
        if not kind.trims:
            return Choice(params[trial])
        region = kind.region(settings.bounded, total, smaller, sample.whole, sample.classes > 2)
        nu, mu = params[trial].pair_in(region)
        if not region.solvable(nu, mu):  # only in a fold, whose class ratio is a little off the data's
            mu = min(mu, region.ratio / 2)
            nu = region.nu_limit(mu)
        guarantee = region.admissible(nu, mu), region.certified(nu, mu)
        return Choice(params[trial], region, nu, mu, region.budget(mu), *guarantee)

    # Many pairs of classes have the same sizes.
    sizes = np.array([problem.weights[:, stratum].sum(axis=1) for stratum in problem.strata]) * unit
    keys = zip(trials.tolist(), sizes.sum(axis=0).tolist(), sizes.min(axis=0).tolist(), strict=True)
    distinct: dict[tuple[int, float, float], int] = {}
    which = np.array([distinct.setdefault(key, len(distinct)) for key in keys])
    choices = np.fromiter(starmap(choose, distinct), object)
    nu, budget, cost = np.array([(own.nu or 0.0, own.budget, own.params.C or 1.0) for own in choices])[
        which
    ].T
    return replace(problem, nu=nu, budget=budget / unit, cost=unit * cost), choices[which]


def solve_options(
    sample: TrainingSet, batch: Batch, settings: Settings, memory: float, effort: Effort
) -> SolveOptions:
    rows, only_osqp = batch.rows.shape[1], settings.solver == "osqp"
    if effort == "full":
        few = sample.classes <= _MOST_EXACT_CLASSES
        work = 3e6 + 300 * rows  # ordinary fits take under 10 steps a row
        full = SolveOptions(settings.tol, work, only_osqp, max_steps=settings.max_iter, memory=memory)
        return replace(full, exact=few and settings.solver == "auto", history=few)
    work = 4000 + 8 * rows  # a trial that needs more is all but collapsed
    rough = SolveOptions(
        _TOLERANCES[effort], 4 * work, only_osqp, max_steps=settings.max_iter, settled=0.1, memory=memory
    )
    if effort == "rough":
        return rough
    return replace(rough, work=work, least_rho=LEAST_RHO, max_steps=min(6, settings.max_iter))
