"""The fewest bad rows at which attacks are seen to break a fit, on all the user's rows.

A fit breaks when it has no solution, or when |f| + |b| keeps growing as the bad rows move further out.
The certificate only says where each search begins.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise

import numpy as np

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.breakdown.attacks import ATTACKS, Attack, Victim
from robust_svm_cli.diagnostics.breakdown.refits import Recipe
from robust_svm_cli.diagnostics.breakdown.spoiling import Rows
from robust_svm_cli.errors import InputError
from robust_svm_cli.model.decision import class_pairs
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import run_tasks
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.train import Training
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.collapse import CollapseError
from robust_svm_cli.training.feasibility import regions_of, row_weights
from robust_svm_cli.training.fit import fit
from robust_svm_cli.training.prepare import prepare
from robust_svm_cli.training.robust_scale import DISTANCE_ROWS, typical_distance

_SCALING = "scaling"

# Bad rows go this many times further out than anything in the data.
_DISTANCES = (1e4, 1e3, 1e2)
# A broken fit grows tenfold from each of these to the next, and rounding noise does not keep even this up.
_BROKEN_GROWTH = 3.0
# The scaling is attacked further out, since no solver has to cope with the rows.
_SCALING_DISTANCES, _BROKEN_SHRINKAGE = (1e4, 1e6), 10.0
# Away from the certificate a search stops at this share of the rows, so that its fits do not grow with them.
_SEARCH_RESOLUTION = 0.002
# Bad rows go to several places, so that no centre can simply follow them.
_SCALING_SPOTS = 16


@dataclass(frozen=True)
class Outcome:
    """The outcome of one kind of attack."""

    attack: str
    survived_rows: int  # the most bad rows that were tried and did not break the fit
    broken_at_rows: int | None  # the fewest that did


@dataclass(frozen=True, eq=False)
class Survival:
    """docs/diagnostics.md explains each count."""

    task: str
    loss: str
    kernel: str
    rows: int
    nu: float | None
    mu: float | None
    gamma: float | None
    C: float | None
    certified_rows: int | None
    theorem_bound: float | None
    fbp: float | None
    guaranteed_rows: int | None
    broken_at_rows: int | None
    scaling_broken_at_rows: int | None
    attacks: list[Outcome]
    _model: Model


def run_attacks(data: Dataset, training: Training, progress: Progress) -> Survival:
    model, settings, sample = training.model, training.model.settings, training.sample
    victim = _weakest(Rows.victims(data, sample, settings.seed), training)
    hint = victim.exposed - 1 if model.certified_rows is None else model.certified_rows
    # Once the bad rows also outnumber the budget, no start can drop them all.
    budget = int((victim.params.mu or 0.0) * len(victim.data.row_numbers))
    guesses = [hint, hint + 1, hint + 1 + budget, victim.exposed]
    searches = [
        (attack.name, partial(breaks, victim, attack), guesses, victim.exposed)
        for attack in ATTACKS[settings.task].extreme
        if attack.applies(victim)
    ]
    if (designed := model.estimation_rows) is not None:
        rows = Rows.of(
            data, sample, np.random.default_rng(settings.seed).permutation(np.flatnonzero(sample.origin >= 0))
        )
        gives_way, size = partial(_scaling_breaks, rows, settings), len(rows.weights)
        searches.append((_SCALING, gives_way, [designed, designed + 1, size // 2, size], size))
    trials: list[Outcome] = []
    progress.step("Attacking the fit", 0, len(searches))
    for trial in run_tasks(_search, searches):
        trials.append(trial)
        progress.step("Attacking the fit", len(trials), len(searches))
    broken = {trial.attack: trial.broken_at_rows for trial in trials if trial.broken_at_rows}
    scaling = broken.pop(_SCALING, None)
    return Survival(
        **{name: getattr(settings, name) for name in ("task", "loss", "kernel")},
        **{name: getattr(model, name) for name in ("rows", "nu", "mu", "gamma", "C", "certified_rows")},
        theorem_bound=model.mu if model.admissible else None,
        fbp=model.certified_rows and model.certified_rows / model.rows,
        guaranteed_rows=model.guaranteed_rows,
        broken_at_rows=min(broken.values(), default=None),
        scaling_broken_at_rows=scaling,
        attacks=trials,
        _model=model,
    )


def _search(attack: str, breaks: Callable[[int], bool], guesses: list[int], most: int) -> Outcome:
    """Try the guesses, and then bisect what they leave open."""
    survived, broken, firsts = 0, most + 1, list(guesses)
    while firsts or broken - survived > max(1, _SEARCH_RESOLUTION * most):
        count = firsts.pop(0) if firsts else (survived + broken) // 2
        if survived < count < broken:
            survived, broken = (survived, count) if breaks(count) else (count, broken)
    return Outcome(attack, survived, broken if broken <= most else None)


def _weakest(scaled: Rows, training: Training) -> Victim:
    machines, regions = training.model.machines, regions_of(scaled, scaled.weights, training.model.settings)
    if machines.nu is None or machines.mu is None:
        return victim_of(scaled, int(np.argmin([each.smaller for each in regions])), Recipe.of(training))
    pairs = zip(regions, machines.nu, machines.mu, strict=True)
    number = int(np.argmin([region.certified(nu, mu) for region, nu, mu in pairs]))
    recipe = Recipe.of(training).with_params(nu=float(machines.nu[number]), mu=float(machines.mu[number]))
    return victim_of(scaled, number, recipe)


def victim_of(scaled: Rows, machine: int, recipe: Recipe) -> Victim:
    own, exposed, classes = scaled, len(scaled.weights), len(scaled.classes)
    if classes:
        runs = [np.flatnonzero(scaled.targets == code) for code in class_pairs(classes)[machine]]
        # Of classes that are weighted alike, the one with fewer rows is the easier to take over.
        runs.sort(key=lambda run: (np.float32(scaled.weights[run].sum() / scaled.weights.sum()), len(run)))
        targets, exposed = np.repeat([0, 1], list(map(len, runs))), len(runs[0])
        own = replace(scaled.take(np.concatenate(runs)), targets=targets, classes=["smaller", "larger"])
    return Victim(
        own, exposed, recipe.params, replace(recipe.settings, scale=False, class_weight=None), classes > 2
    )


def breaks(victim: Victim, attack: Attack, count: int) -> bool:
    spared = count if attack.worst_start else None
    sizes = (_size(victim, attack.plant(victim, count, distance), spared) for distance in _DISTANCES)
    try:
        if (furthest := next(sizes)) <= _ordinary_size(victim):
            return False
        return all(
            further >= _BROKEN_GROWTH * nearer for further, nearer in pairwise(chain([furthest], sizes))
        )
    except InputError:  # further out than the user's own wild rows, the kernel overflows and shows nothing
        return False


def _ordinary_size(victim: Victim) -> float:
    """Up to this, |f| + |b| is not broken: Theorem A's bound where it applies, with room to re-centre."""
    nu, reach = victim.params.nu, victim.reach
    return 10 * victim.height if nu is None or victim.params.C else 2 * nu * reach * (1 + 2 * reach)


def _size(victim: Victim, data: Rows, spared: int | None) -> float:
    """|f| + |b| of a fit; infinite if there is none. Given `spared`, it drops the rows after so many."""
    params, settings, weights = victim.params, victim.settings, data.weights
    (region,), share = regions_of(data, weights, settings), 1.0
    if not (region.smaller if params.nu is None else region.solvable(params.nu, params.mu or 0.0)):
        return np.inf
    if spared is not None and params.nu and params.mu:
        # The first step is a plain fit of the kept rows. It is enough, since |f| never falls after it.
        kept = np.clip(weights[spared:].cumsum() - region.budget(params.mu), 0, weights[spared:])
        weights = np.append(weights[:spared], kept)
        share = float(weights.sum()) / region.total
        params = replace(params, nu=params.nu / share, mu=0.0)
    sample = prepare(data, weights, settings)
    # The target has been scaled again, by a spread that the bad rows may have moved.
    params = replace(params, C=params.C and params.C / sample.target_spread)
    try:
        fits = fit(sample, params, settings, effort="trial", fall_back=False).fits
    except CollapseError:
        return 0.0
    return share * float(fits.norm[0] + abs(fits.bias[0]))


@np.errstate(all="ignore")  # the user's own values may be near the largest float
def _scaling_breaks(data: Rows, settings: Settings, count: int) -> bool:
    """Whether clean rows shrink to a point, in the units that are estimated from the contaminated ones."""
    rng, weights, extents = np.random.default_rng(settings.seed), row_weights(data, settings), []
    # Largest in the most filled columns, which are the ones that `moved` keeps in sparse data.
    filled = (1 + (data.features != 0).sum(axis=0)) / len(weights)
    spots = data.spreads() * filled * rng.choice([-1.0, 1.0], (_SCALING_SPOTS, len(filled)))
    for distance in _SCALING_DISTANCES:
        spoiled = data.moved(count, distance, distance * spots, np.arange(count) % len(spots))
        if settings.kind.target == "number":
            median, spread = data.target_scale()
            spoiled = spoiled.relabelled(median + spread * distance * (1 + np.arange(count) / count))
        try:
            sample = prepare(spoiled, weights, settings)
        except InputError:  # the bad rows have become the typical ones
            return True
        apart = typical_distance(sample.scaling.apply(data.features[-DISTANCE_ROWS:]), sample.kernel)
        follows_gamma = settings.gamma is None and "gamma" not in settings.unused()
        extents.append(
            [
                (apart * (sample.gamma if follows_gamma else 1.0)) ** (1 / sample.kernel.power),
                1 / sample.target_spread,
            ]
        )
    return bool((np.array(extents[0]) >= _BROKEN_SHRINKAGE * np.array(extents[1])).any())
