"""Machines in every fold, fitted for candidate after candidate, each starting from the last."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.kernels.windows import Batched
from robust_svm_cli.method.problem import Solution
from robust_svm_cli.method.shrinking import descend
from robust_svm_cli.method.starts import best_of_starts
from robust_svm_cli.parallel import share
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.batches import Batch, Published, pose, solve_options
from robust_svm_cli.training.fallback import fallbacks, retry
from robust_svm_cli.training.params import Params
from robust_svm_cli.training.prepare import TrainingSet


@dataclass(frozen=True)
class Step(Batched):
    """Some solved problems."""

    paths: Indices
    batch: Batch
    folds: Indices
    candidates: Indices
    alpha: Floats
    values: Floats
    published: Published

    def only(self, wanted: Mask) -> "Step":
        """`wanted` has an entry for every path."""
        return self if (own := wanted[self.paths]).all() else self[own]


class WarmPaths:
    """A path for each line of candidates, fold and machine. Iterating takes them all a step at a time.

    A lone machine that collapses ends its line. One hard pair of several has no such veto: it keeps its last
    solution or, at the head of a line, falls back within the admissible region.
    """

    def __init__(
        self,
        sample: TrainingSet,
        settings: Settings,
        batch: Batch,
        kept: Floats,
        chain: list[Params],
        lines: list[list[int]],
        memory: float,
    ) -> None:
        self.sample, self.settings, self.chain, self.lines = sample, settings, chain, lines
        self.line, self.fold, self.machine = np.indices((len(lines), len(kept), len(batch.rows))).reshape(
            3, -1
        )
        self.options = solve_options(sample, batch, settings, memory, loose=True)
        self.batch, self.kept = batch, kept
        self.going = np.ones(len(lines), bool)  # the caller may end a line
        self.reached = np.zeros(len(chain), bool)
        self.latest: dict[int, int] = {}  # the candidate that each line has just been solved for
        self.flat, self.collapsed = np.zeros((2, len(self.line)), bool)

    def is_flat(self, line: int) -> bool:
        """Whether every machine is at or near collapse in some fold."""
        return bool(
            (self.flat | self.collapsed)[self.line == line].reshape(len(self.kept), -1).any(axis=0).all()
        )

    def __iter__(self) -> Iterator[list[Step]]:
        paths, run = np.arange(len(self.line)), None
        last: list[Step] = []
        stuck: list[Step] = []
        for place in range(max(map(len, self.lines))):
            self.going &= [place < len(line) for line in self.lines]
            if not self.going.any():
                return
            candidates = np.array([line[min(place, len(line) - 1)] for line in self.lines])
            if not (alive := (self.going[self.line] & ~self.collapsed)[paths]).all():
                paths, run = paths[alive], run and run[alive]
            run, solved = self._fit(paths, [self.chain[each] for each in candidates[self.line[paths]]], run)
            failed = paths[self.collapsed[paths]]
            if self.sample.classes <= 2:
                self.going[self.line[failed]] = False
            elif failed.size:
                stuck += [step.only(self.collapsed) for step in last] if place else self._fall_back(failed)
            last, self.reached[candidates[self.going]] = solved, True
            self.latest = {int(line): int(candidates[line]) for line in self.going.nonzero()[0]}
            steps = (step.only(self.going[self.line]) for step in solved + stuck)
            yield [replace(step, candidates=candidates[self.line[step.paths]]) for step in steps]

    def _fit(
        self, paths: Indices, params: list[Params], last: Solution | None
    ) -> tuple[Solution | None, list[Step]]:
        """The run to go on from, and the paths that did not collapse with their results."""
        if not paths.size:
            return None, []
        if len(paths) > 1 and self.batch.windows.gram.whole is None:  # a coarse start beats a neighbour's
            each = share(lambda n: self._fit(paths[[n]], [params[n]], None)[1], range(len(paths)))
            return None, [result for results in each for result in results]
        batch, folds = self.batch[self.machine[paths]], self.fold[paths]
        problem = batch.problem(self.sample, self.kept[folds[:, None], batch.rows], self.settings)
        problem, _ = pose(problem, params, self.sample, self.settings)
        # A flat regression lets leverage rows back in, and a later fit would pass through them.
        if last is None or (not problem.bounded and problem.ceiling is not None):
            run = best_of_starts(problem, batch.windows, self.options)
        else:
            state = replace(last.state, work=np.zeros(len(paths)), steps=np.zeros(len(paths)))
            run = descend(problem, state, problem.update_eta(last.fit.scores, last.eta), self.options)
        self.collapsed[paths] = run.failed
        if run.failed.all():
            return None, []
        self.flat[paths] = (
            run.fit.margin < 2 * self.options.least_rho * batch.windows.spread**2
        ) | ~run.state.solved
        published = batch.published(run, problem, self.sample, self.settings.tol)
        step = Step(paths, batch, folds, folds, run.alpha_by_row(), run.fit.values, published)
        return run if batch.windows.gram.whole is not None else None, [step.only(~self.collapsed)]

    def _fall_back(self, failed: Indices) -> list[Step]:
        results: list[Step] = []
        for line in np.unique(self.line[failed]):
            paths, head = failed[self.line[failed] == line], self.chain[self.lines[line][0]]

            def fit(params: Params, numbers: list[int], paths: Indices = paths) -> list[bool | None]:
                results.extend(self._fit(paths[numbers], [params] * len(numbers), None)[1])
                return [None if collapsed else True for collapsed in self.collapsed[paths[numbers]]]

            attempts = list(fallbacks(head, self.settings))[1:]
            attempts = [each for each in attempts if 0 < each.nu_share < 1 and each.gamma == head.gamma]
            self.going[line] = bool(attempts) and all(retry(attempts, len(paths), fit)[1])
        self.collapsed[failed] = True  # they go no further
        return results
