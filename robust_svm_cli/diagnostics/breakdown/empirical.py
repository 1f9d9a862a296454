"""The fewest bad rows at which attacks are seen to break a fit, on all the user's rows.

A fit breaks when it has no solution, or when |f| + |b| keeps growing as the bad rows move further out.
The certificate only says where each search begins.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.breakdown import attacks
from robust_svm_cli.diagnostics.breakdown.attacks import moved, relabelled, targets_of
from robust_svm_cli.errors import InputError
from robust_svm_cli.kernels.functions import squared_norms
from robust_svm_cli.method import starts as dc
from robust_svm_cli.method.shrinking import converge
from robust_svm_cli.model.decision import class_pairs
from robust_svm_cli.model.model import Model
from robust_svm_cli.parallel import run_tasks
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.train import Training
from robust_svm_cli.settings import Settings
from robust_svm_cli.solver.state import State
from robust_svm_cli.training.feasibility import regions_of
from robust_svm_cli.training.posing import Params, loose_plan, pose
from robust_svm_cli.training.prepare import kernel_of, prepare
from robust_svm_cli.training.robust_scale import typical_square_distance
from robust_svm_cli.training.space import space_for

SCALING = "scaling"

# Bad rows go this many times further out than anything in the data.
_DISTANCES = (1e4, 1e3, 1e2)
# A broken fit grows tenfold from each of these to the next, and rounding noise does not keep even this up.
_GROWTH = 3.0
# The scaling is attacked further out, since no solver has to cope with the rows.
_SCALING_DISTANCES, _SHRINKAGE = (1e4, 1e6), 10.0
# Away from the certificate a search stops at this share of the rows, so that its fits do not grow with them.
_RESOLUTION = 0.002
# Enough rows to measure a typical distance on.
_PROBES = 300
# Bad rows go to several places, so that no centre can simply follow them.
_SPOTS = 16


@dataclass(frozen=True)
class Trial:
    """The outcome of one kind of attack."""

    attack: str
    survived_rows: int  # the most bad rows that were tried and did not break the fit
    broken_at_rows: int | None  # the fewest that did


@dataclass(frozen=True)
class _Victim:
    """The weakest machine, with its scaling and parameters held fixed."""

    data: Dataset  # the rows of its smaller class first, as class 0
    exposed: int  # how many those are; without classes, all rows
    candidate: Params
    settings: Settings

    @cached_property
    def reach(self) -> float:
        """R, and never 0."""
        return float(kernel_of(self.settings, self.candidate.gamma).reach(self.data.features).max()) or 1.0


def run_attacks(
    data: Dataset, weights: Floats, training: Training, settings: Settings, progress: Progress
) -> list[Trial]:
    model, victim = training.model, _weakest(data, weights, training, settings)
    names = _attack_names(training.model)
    hint = victim.exposed - 1 if model.certified_rows is None else model.certified_rows
    # Once the bad rows also outnumber the budget, no start can drop them all.
    budget = int((victim.candidate.mu or 0.0) * len(victim.data.row_numbers))
    guesses = [hint, hint + 1, hint + 1 + budget, victim.exposed]
    searches = [(name, partial(_breaks, victim, name), guesses, victim.exposed) for name in names]
    if (designed := model.estimation_rows) is not None:
        rows = _heaviest_first(weights, settings.seed)
        everyone = attacks.scaled_rows(data, weights, training.sample, rows, settings.task)
        breaks = partial(_scaling_breaks, everyone, settings)
        searches.append((SCALING, breaks, [designed, designed + 1, len(rows) // 2, len(rows)], len(rows)))
    trials: list[Trial] = []
    progress.step("Attacking the fit", 0, len(searches))
    for trial in run_tasks(_search, searches):
        trials.append(trial)
        progress.step("Attacking the fit", len(trials), len(searches))
    return trials


def _attack_names(model: Model) -> list[str]:
    task, unbounded = model.settings.task, not model.settings.bounded
    applies = {
        "flip": task == "classify",
        "flip and import": len(model.classes) > 2,
        "far": task == "one-class" or (task == "classify" and unbounded),
        "far, worst start": task != "regress" and unbounded and bool(model.mu),
        "shift": task == "regress",
        "leverage": task == "regress" and unbounded,
    }
    return [name for name, useful in applies.items() if useful]


def _search(attack: str, breaks: Callable[[int], bool], guesses: list[int], most: int) -> Trial:
    """Try the guesses, and then bisect what they leave open."""
    survived, broken, firsts = 0, most + 1, list(guesses)
    while firsts or broken - survived > max(1, _RESOLUTION * most):
        count = firsts.pop(0) if firsts else (survived + broken) // 2
        if survived < count < broken:
            survived, broken = (survived, count) if breaks(count) else (count, broken)
    return Trial(attack, survived, broken if broken <= most else None)


def _heaviest_first(weights: Floats, seed: int) -> Indices:
    """The order of the victims: by the harm that they can do, and otherwise at random."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(weights))
    return rows[np.argsort(-weights[rows], kind="stable")]


def _weakest(data: Dataset, weights: Floats, training: Training, settings: Settings) -> _Victim:
    machines, regions = training.model.machines, regions_of(data, weights, settings)
    room = [
        region.smaller if machine.nu is None else region.certified(machine.nu, machine.mu or 0.0)
        for region, machine in zip(regions, machines, strict=True)
    ]
    number = int(np.argmin(room))
    rows = _heaviest_first(weights, settings.seed)
    runs = [rows]
    if settings.task == "classify":
        runs = [rows[targets_of(data)[rows] == code] for code in class_pairs(len(data.classes))[number]]
        runs.sort(key=lambda run: weights[run].sum())
    own = attacks.scaled_rows(data, weights, training.sample, np.concatenate(runs), settings.task)
    if settings.task == "classify":
        own = replace(own, targets=np.repeat([0, 1], list(map(len, runs))), classes=["smaller", "larger"])
    candidate = replace(training.candidate, nu=machines[number].nu, mu=machines[number].mu)
    return _Victim(own, len(runs[0]), candidate, replace(settings, scale=False))


def _breaks(victim: _Victim, attack: str, count: int) -> bool:
    if attack.startswith("flip"):
        return _labels_break(victim, _flipped(victim.data, count, imported=attack != "flip"))
    worst_start = count if attack == "far, worst start" else None
    sizes = (_size(victim, _planted(victim, attack, count, far), worst_start) for far in _DISTANCES)
    try:
        if (furthest := next(sizes)) <= _ordinary_size(victim):
            return False
        return all(further >= _GROWTH * nearer for further, nearer in pairwise([furthest, *sizes]))
    except InputError:  # further out than the user's own wild rows, the kernel overflows and shows nothing
        return False


def _flipped(data: Dataset, count: int, *, imported: bool) -> Dataset:
    """With `imported`, one of the bad rows comes from a third class, as a copy of a row of the larger one."""
    data = relabelled(data, np.ones(count - imported, np.intp))
    if not imported or data.weights is None:
        return data
    return replace(data, weights=np.append(data.weights[:-1], 2 * data.weights[-1]))


def _labels_break(victim: _Victim, data: Dataset) -> bool:
    """Whether `fit` refuses these rows; if it does not, whether the fit leaves the proven bounds."""
    assert data.weights is not None
    (region,), nu = regions_of(data, data.weights, victim.settings), victim.candidate.nu
    if nu is None:
        return not region.smaller
    return not region.solvable(nu, victim.candidate.mu or 0.0) or _size(victim, data) > _ordinary_size(victim)


def _ordinary_size(victim: _Victim) -> float:
    """Up to this, |f| + |b| is not broken: Theorem A's bound where it applies, with room to re-centre."""
    data, nu, reach = victim.data, victim.candidate.nu, victim.reach
    if nu is None or victim.settings.task == "regress":
        return 10 * (1 + float(np.abs(targets_of(data)).max()))
    return 2 * nu * reach * (1 + 2 * reach)


def _planted(victim: _Victim, attack: str, count: int, magnitude: float) -> Dataset:
    data, kernel = victim.data, kernel_of(victim.settings, victim.candidate.gamma)
    assert data.weights is not None
    height = magnitude * (1 + float(np.abs(targets_of(data)).max()))
    if attack == "shift":
        return relabelled(data, np.full(count, height))
    # One row holds only 1 / m of the dual mass; and a leverage row must be cheaper to follow than to miss.
    pull = data.weights.sum() / data.weights.min()
    if attack == "leverage":
        pull = max(
            1.0, height / magnitude / (victim.candidate.C or 1.0) / data.weights.min() / victim.reach**2
        )
    reach = magnitude * pull * victim.reach
    length = reach ** (1 / kernel.degree) / np.sqrt(kernel.gamma) if kernel.name == "poly" else reach
    if kernel.bounded:
        length = magnitude * float(np.sqrt(squared_norms(data.features).max()))
    # On their own class's side the bad rows look right, so the fit drops clean ones instead.
    means = attacks.centers(data)
    spot = length * attacks.unit_vector(means[0] - means[1:].sum(axis=0))
    data = moved(data, count, 0.0, spot)
    return relabelled(data, np.full(count, height * reach / victim.reach)) if attack == "leverage" else data


def _size(victim: _Victim, data: Dataset, bad_rows: int | None = None) -> float:
    """|f| + |b| of a fit. Given `bad_rows`, it starts by dropping the clean rows of their class."""
    settings, candidate = victim.settings, victim.candidate
    assert data.weights is not None
    sample = prepare(data, data.weights, settings)
    if settings.task == "regress":  # `prepare` has scaled the contaminated target again
        sample.targets[sample.origin] = targets_of(data)
    (part,) = sample.parts()
    problem = pose(sample, part, sample.weights[part.rows], candidate, settings).problem
    plan = loose_plan(settings, len(sample))  # boundedness shows in a rough solution
    gram = space_for(sample, candidate.gamma, settings).gram
    if bad_rows is None:
        run = dc.fit(problem, gram, plan)
    else:
        unwanted = np.zeros(len(sample))
        unwanted[sample.origin[bad_rows : victim.exposed]] = 1
        unwanted[sample.origin[:bad_rows]] = -1
        kept, zero = problem.update_eta(unwanted, problem.weights), np.zeros(len(sample))
        # In a nu-SVM |f| never falls from step to step, so a first step that breaks is enough.
        origin = State(gram, problem.every_row, zero, zero.copy(), zero.copy())
        run = converge(problem, origin, kept, replace(plan, max_steps=1))
    if run.collapsed:
        return 0.0
    size = np.sqrt(max(0.0, float(run.coef_by_row() @ run.result.values))) + abs(run.result.intercept)
    return float(size if candidate.nu is None or settings.task == "regress" else size / problem.mass)


def _scaling_breaks(data: Dataset, settings: Settings, count: int) -> bool:
    """Whether clean rows shrink to a point, in the units that are estimated from the contaminated ones."""
    assert data.weights is not None
    rng = np.random.default_rng(settings.seed)
    # Largest in the most filled columns, which are the ones that `moved` keeps in sparse data.
    filled = (1 + (data.features != 0).sum(axis=0)) / len(data.weights)
    spots = attacks.typical_norm(data) * filled * rng.choice([-1.0, 1.0], (_SPOTS, len(filled)))
    extents = []
    for magnitude in _SCALING_DISTANCES:
        spoiled = moved(data, count, magnitude, magnitude * spots, np.arange(count) % len(spots))
        if settings.task == "regress":
            spoiled = relabelled(spoiled, magnitude * (1 + np.arange(count) / count))
        try:
            sample = prepare(spoiled, data.weights, settings)
        except InputError:  # the bad rows have become the typical ones
            return True
        square = typical_square_distance(sample.scaling.apply(data.features[-_PROBES:]))
        follows_gamma = settings.kernel != "linear" and settings.gamma is None
        width = np.sqrt(square * (sample.gamma if follows_gamma else 1.0))
        extents.append(np.array([width, 1 / sample.target_spread]))
    return bool((extents[0] >= _SHRINKAGE * extents[1]).any())
