"""Fit every machine of a model for one candidate."""

from contextlib import nullcontext
from dataclasses import dataclass

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.kernels.gram import Gram
from robust_svm_cli.method import starts as dc
from robust_svm_cli.model.decision import class_pairs
from robust_svm_cli.model.model import Machine
from robust_svm_cli.parallel import run_tasks, spans, using_cores
from robust_svm_cli.progress import SILENT, Progress
from robust_svm_cli.region import Region, round_down
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.posing import (
    Params,
    Term,
    for_each_core,
    loose_plan,
    plan_for,
    pose,
    term_of,
)
from robust_svm_cli.training.prepare import Subproblem, TrainingSet
from robust_svm_cli.training.space import Space

# So that progress moves, and an interrupt is not kept waiting, however many pairs there are.
_LARGEST_BATCH = 100
# A pair with less work, in rows squared times columns, is mostly Python: threads would fight over the GIL.
_WORTH_A_THREAD = 6e7


@dataclass(frozen=True)
class Fit:
    """One machine, in terms of the sample's rows."""

    machine: Machine
    term: Term
    dropped: Indices
    dropped_weight: Floats
    certified_weight: float | None


class CollapseError(Exception):
    """The optimum of a machine is f = 0. The arguments are its number, region, nu and mu."""

    def explain(self, classes: list[str], settings: Settings) -> str:
        number, region, nu, mu = self.args
        if settings.task == "one-class" and settings.bounded:
            return (
                f"The fit collapsed to f = 0: more rows lie far from every landmark than mu {mu:.4g} can "
                "drop. Try a larger --mu or --nu, or leave out --landmarks."
            )
        if settings.task == "one-class":
            return "The fit collapsed to f = 0: the rows surround the origin. Use --kernel rbf."
        first, second = (classes[code] for code in class_pairs(len(classes))[number])
        remedies = (
            [] if settings.scale else ["leaving out --no-scale (columns of very different size do this)"]
        )
        remedies += [_larger_nu(region, nu, mu)] if settings.nu is not None else []
        remedies += ["a larger --mu"] if settings.mu is not None else []
        remedies += ["a larger --gamma" if settings.bounded else "--kernel rbf"]
        return (
            f"The fit collapsed to f = 0: classes {first!r} and {second!r} overlap too much for "
            f"nu {nu:.4g} and mu {mu:.4g}, so a model would predict noise. Try {', or '.join(remedies)}. "
            "If nothing helps, the features do not tell these classes apart."
        )


def _larger_nu(region: Region, nu: float, mu: float) -> str:
    return f"a larger --nu (up to {round_down(max(nu, region.nu_limit(mu)), 3):g}) or leaving it out"


def fit_machines(
    sample: TrainingSet,
    space: Space,
    candidate: Params,
    settings: Settings,
    progress: Progress,
    loose: bool = False,
) -> list[Fit]:
    """A `loose` fit is quick and rough, and not meant to be saved."""
    if sample.classes <= 2:
        return [_fit(sample, sample.parts()[0], 0, space.gram, candidate, settings, loose, progress)]
    pairs, fits = class_pairs(sample.classes), []
    settings = for_each_core(settings)
    # Pairs go in batches, because a small one takes less time than handing it to a worker.
    batches = spans(len(pairs), min(len(pairs) // 24, _LARGEST_BATCH))
    tasks = [(sample, span, space.gram, candidate, settings, loose) for span in batches]
    work = (2 * len(sample) / sample.classes) ** 2 * (30 + sample.features.size / len(sample))
    with using_cores(1) if work < _WORTH_A_THREAD else nullcontext():
        for batch in run_tasks(_fit_pairs, tasks):
            fits += batch
            progress.step("Fitting pairs of classes", len(fits), len(pairs))
    return fits


def _fit_pairs(
    sample: TrainingSet, span: slice, gram: Gram, candidate: Params, settings: Settings, loose: bool
) -> list[Fit]:
    fits = []
    for number, pair in enumerate(class_pairs(sample.classes)[span], span.start):
        part = sample.part(*pair)
        fits.append(_fit(sample, part, number, gram.take(part.rows), candidate, settings, loose))
    return fits


def _fit(
    sample: TrainingSet,
    part: Subproblem,
    number: int,
    gram: Gram,
    candidate: Params,
    settings: Settings,
    loose: bool,
    progress: Progress = SILENT,
) -> Fit:
    for attempt in candidate.retreats(sample.classes):
        posed = pose(sample, part, sample.weights[part.rows], attempt, settings)
        problem, unit, nu, mu, region = posed
        plan = loose_plan(settings, len(gram)) if loose else plan_for(settings, len(gram))
        plan.solver.on_round = lambda: progress.step(f"Fitting {len(part.rows):,} rows")
        if not (run := dc.fit(problem, gram, plan)).collapsed:
            break
    else:
        raise CollapseError(number, region, nu, mu)

    # From the QP's units to the paper's.
    to_j, margin = 1.0, 1.0
    if settings.task == "regress":
        to_j = 1.0 if settings.scale else sample.target_spread**2
        margin = max(0.0, -run.result.margin) * sample.target_spread
    elif region is not None:
        to_j, margin = problem.mass**-2, run.result.margin / problem.mass
    admissible = certified = None
    if region is not None and nu is not None and mu is not None:
        admissible, certified = region.admissible(nu, mu), region.certified(nu, mu)
    history = [objective * to_j for objective in run.history]
    machine = Machine(nu, mu, history[-1], margin, history, run.steps, run.converged, admissible)

    lost = (problem.weights - run.kept) * unit
    (dropped,) = lost.nonzero()
    return Fit(
        machine, term_of(run, posed, part, sample, settings), part.rows[dropped], lost[dropped], certified
    )
