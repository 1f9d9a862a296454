"""The paper's experiment: fit and attack each (nu, mu), inside and outside the admissible region."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from robust_svm_cli.diagnostics.breakdown.attacks import ATTACKS, exams_for
from robust_svm_cli.diagnostics.breakdown.empirical import breaks, victim_of
from robust_svm_cli.diagnostics.breakdown.refits import METRICS, Recipe, Refitter
from robust_svm_cli.diagnostics.breakdown.spoiling import Rows
from robust_svm_cli.parallel import run_tasks, spans
from robust_svm_cli.progress import Progress
from robust_svm_cli.region import Region, round_down
from robust_svm_cli.training.feasibility import row_weights, rows_within

FITTED, COLLAPSED, UNSOLVABLE = "fitted", "collapsed", "unsolvable"
# By default the axes go in tenths of their solvable range. No task admits a mu in the last three tenths.
_NU_TENTHS, _MU_TENTHS = range(1, 11), range(8)
# They share their scaling and kernel matrices, and a default sweep still has work for several cores.
_CELLS_OF_A_TASK = 12


@dataclass(frozen=True)
class SweptCell:
    nu: float
    mu: float
    admissible: bool
    status: str
    certified_rows: int | None = None
    error: float | None = None  # on held-out rows
    norm: float | None = None  # |f|; the largest over the pairs of classes, as is |b|
    bias: float | None = None
    bad_rows: int | None = None  # floor(mu m), of the pair that is attacked
    broken: bool = True


@dataclass(frozen=True, eq=False)
class SweptGrid:
    task: str
    kernel: str
    rows: int
    fitted_rows: int | None  # where a subsample stands for very many
    gamma: float | None
    C: float | None
    ratio: float  # r, of the most unequal pair of classes
    metric: str
    held_out_rows: int
    cells: list[SweptCell]  # by mu, then by nu
    _region: Region

    @property
    def nus(self) -> list[float]:
        return sorted({cell.nu for cell in self.cells})

    @property
    def mus(self) -> list[float]:
        return sorted({cell.mu for cell in self.cells})


def default_axes(region: Region) -> tuple[list[float], list[float]]:
    nu_step, mu_step = (round_down(limit / 10, 2) for limit in (region.nu_limit(0.0), region.ratio))
    return [round(k * nu_step, 12) for k in _NU_TENTHS], [round(k * mu_step, 12) for k in _MU_TENTHS]


@dataclass(frozen=True)
class Experiment:
    recipe: Recipe
    whole: Rows  # which decide the region
    rows: Rows  # those, or a subsample
    scaled: Rows  # likewise, in the order of attack and as the solver sees them
    folds: list[tuple[Rows | None, Rows]]  # rows to train on, or None for all, and rows to score

    def run(self, nus: list[float], mus: list[float], progress: Progress) -> list[SweptCell]:
        cells = {(nu, mu): SweptCell(nu, mu, False, UNSOLVABLE) for mu, nu in product(mus, nus)}
        pairs = [(nu, mu) for nu, mu in cells if self.recipe.with_params(nu=nu, mu=mu).solves(self.whole)]
        hands = len(spans(len(pairs), _CELLS_OF_A_TASK))
        for done, some in enumerate(run_tasks(self._cells, [(pairs[k::hands],) for k in range(hands)]), 1):
            cells |= {(cell.nu, cell.mu): cell for cell in some}
            progress.step("Fitting and attacking each (nu, mu)", done, hands)
        return list(cells.values())

    def _cells(self, pairs: list[tuple[float, float]]) -> list[SweptCell]:
        # Scaling asks only whether nu and mu are given, so any pair's serves them all.
        recipe = self.recipe.with_settings(nu=pairs[0][0], mu=pairs[0][1])
        on_all = Refitter(self.rows, recipe)
        folds = [(Refitter(kept, recipe) if kept else None, held) for kept, held in self.folds]
        return [self._cell(nu, mu, on_all, folds) for nu, mu in pairs]

    def _cell(
        self, nu: float, mu: float, on_all: Refitter, folds: list[tuple[Refitter | None, Rows]]
    ) -> SweptCell:
        recipe = self.recipe.with_params(nu=nu, mu=mu).with_settings(nu=nu, mu=mu)
        regions, weights = recipe.regions(self.whole), row_weights(self.whole, recipe.settings)
        model, fits = on_all.fit(recipe.params, "full")
        errors, task = [], recipe.settings.task
        for kept, held in folds if model else ():
            own = model if kept is None else kept.fit(recipe.params, "full")[0]
            errors.append(1 - METRICS[task].of(own, exams_for(held, held, recipe.settings, "far")))
        weakest = int(np.argmin([region.certified(nu, mu) - region.budget(mu) for region in regions]))
        victim = victim_of(self.scaled, weakest, recipe)
        count = min(victim.exposed, rows_within(regions[weakest].budget(mu), victim.data.weights))
        attacks = [attack for attack in ATTACKS[task].extreme if count and attack.applies(victim)]
        return SweptCell(
            nu,
            mu,
            all(region.admissible(nu, mu) for region in regions),
            FITTED if model else COLLAPSED,
            certified_rows=rows_within(min(region.certified(nu, mu) for region in regions), weights),
            error=float(np.mean(errors)) if errors else None,
            norm=float(fits.norm.max()) if fits else 0.0,
            bias=float(np.abs(fits.bias).max()) if fits else None,
            bad_rows=count,
            broken=any(breaks(victim, attack, count) for attack in attacks),
        )
