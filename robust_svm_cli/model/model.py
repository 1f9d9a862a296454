"""A fitted model: everything that prediction and the reports need."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Matrix
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.errors import InputError
from robust_svm_cli.model import voting
from robust_svm_cli.model.decision import Expansion
from robust_svm_cli.model.drift import Baseline
from robust_svm_cli.model.intervals import Intervals
from robust_svm_cli.model.scaling import Scaling
from robust_svm_cli.parallel import using_cores
from robust_svm_cli.settings import Settings

Readout = Callable[[Floats], np.ndarray]


@dataclass(frozen=True)
class Machines:
    """How each problem was solved: the only one, or that of each pair of classes."""

    nu: Floats | None  # these three are None for the C-SVMs
    mu: Floats | None
    admissible: Mask | None
    objective: Floats  # J
    margin: Floats  # rho; epsilon, in the target's units, for regression; 1 for the C-SVMs
    steps: Indices  # DC steps
    converged: Mask
    history: list[list[float]] | None  # J after each step on all the rows; not kept for many classes

    def __len__(self) -> int:
        return len(self.objective)

    def record(self, number: int) -> dict[str, Any]:
        found = {name: None if own is None else own[number] for name, own in vars(self).items()}
        return found | {"history": found["history"] or [found["objective"]]}


@dataclass(frozen=True)
class Validation:
    """How the model's own rule for predicting did on held-out rows, bad ones included."""

    metric: str
    score: float
    baseline: float  # the metric of guessing
    beats_guessing: bool  # by more than luck would
    scheme: str  # how the rows were held out, in words
    familiar_score: float | None = None  # on copies of training rows, where the model was chosen for those
    recall: float | None = None  # of the positive class, where there is a threshold; likewise precision
    precision: float | None = None
    set_aside: int | None = None  # held-out targets that the score and the calibration leave out as wild
    set_aside_share: float | None = None  # of the sum of all held-out targets, without sign
    score_with_wild: float | None = None  # R^2 on every held-out target


@dataclass(frozen=True)
class Model:
    settings: Settings  # as the user gave them, but with the kernel in use; what else was chosen is below
    schema: Schema
    classes: list[str]
    class_counts: list[int]
    rows: int
    scaling: Scaling
    expansion: Expansion
    machines: Machines
    C: float | None
    support: Indices  # positions among the training rows, in the order of `dual_coef`
    dropped: Indices  # positions among the training rows
    dropped_numbers: Indices  # the same rows as the user counts them
    dropped_counts: list[int]  # for each class
    certified_rows: int | None  # k*, for a fixed scaling and gamma; None where nothing is proven
    # Bad rows that the scaling and gamma withstand; None if neither was estimated.
    estimation_rows: int | None
    sharpness: Floats | None = None  # of the probabilities, for each predicted class
    doubt: float = 0.0  # the share of each row's probability that is spread evenly over the classes
    # What each class's decision values have gained because errors cost differently. Probabilities omit it.
    tilt: Floats | None = None
    balanced: bool = False  # the search gave the classes equal weight, so nu and mu are shares of that weight
    validation: Validation | None = None
    # Of the ordinary training rows, as the kernel sees them; None in format 1.
    feature_means: Floats | None = None
    feature_spreads: Floats | None = None
    kernel_chosen: bool = False  # the user left it at auto
    threshold: float | None = None  # on the positive class's probability: given, or chosen on held-out rows
    lowest: float | None = None  # that a regression predicts
    shards: int = 1  # parts of the rows that were fitted apart, and averaged
    rough: bool = False  # solved only as far as in validation
    baseline: Baseline | None = None  # None before format 3
    intervals: Intervals | None = None  # of a regression that was validated
    coupling: float | None = None  # of three or more calibrated classes; without it, their pairs vote

    @property
    def has_probabilities(self) -> bool:
        return self.sharpness is not None

    @property
    def positive(self) -> int:
        return positive_class(self.classes, self.class_counts, self.settings)

    def shifted(self, gains: Floats) -> Model:
        """With each class's decision values raised by its gain, against every other class."""
        intercepts = self.expansion.intercepts + voting.pair_gains(gains)
        return replace(self, expansion=replace(self.expansion, intercepts=intercepts))

    def tilted(self, tilt: Floats) -> Model:
        """With this tilt in place of its own, and the same probabilities."""
        return replace(self.shifted(tilt if self.tilt is None else tilt - self.tilt), tilt=tilt)

    def with_threshold(self, threshold: float) -> Model:
        """The model that predicts the positive class wherever its probability is above `threshold`."""
        if self.sharpness is None:
            raise InputError("--threshold needs probabilities. Fit the model again with --proba.")
        tilt = voting.threshold_tilt(threshold, self.positive, self.sharpness, self.doubt)
        return replace(self.tilted(tilt), threshold=threshold)

    @property
    def nu(self) -> float | None:
        """With several pairs of classes, the median over them; likewise mu."""
        return _median(self.machines.nu)

    @property
    def mu(self) -> float | None:
        return _median(self.machines.mu)

    @property
    def gamma(self) -> float | None:
        return None if self.settings.kernel == "linear" else self.expansion.kernel.gamma

    @property
    def objective(self) -> float:
        return float(self.machines.objective.sum())

    @property
    def iterations(self) -> int:
        return int(self.machines.steps.max())

    @property
    def converged(self) -> bool:
        return bool(self.machines.converged.all())

    @property
    def admissible(self) -> bool | None:
        return None if self.machines.admissible is None else bool(self.machines.admissible.all())

    @property
    def guaranteed_rows(self) -> int | None:
        """The smaller of the certificate and what the estimated scaling and gamma withstand."""
        if self.certified_rows is None or self.estimation_rows is None:
            return self.certified_rows
        return min(self.certified_rows, self.estimation_rows)

    def decisions(self, features: Matrix, jobs: int | None = None) -> Iterator[Floats]:
        """Decision values, one column for each machine, for piece after piece of the rows."""
        evaluate = self.expansion.evaluator()
        for span in self.expansion.pieces(*features.shape):
            with using_cores(jobs):
                values = evaluate(self.scaling.apply(features[span]))
            yield values

    def read(self, readout: Readout, features: Matrix, jobs: int | None = None) -> np.ndarray:
        """Apply one of the methods below. With many classes, all rows' decision values would not fit."""
        return np.concatenate([readout(values) for values in self.decisions(features, jobs)])

    def predictions(self, decisions: Floats) -> Indices | Floats:
        """Positions in `classes`; 1 for an inlier and -1 for an outlier; or the regression's values."""
        if self.settings.task == "classify":
            return voting.winners(decisions, len(self.classes), self.coupling)
        if self.settings.task == "one-class":
            return np.where(decisions[:, 0] >= 0, 1, -1)
        return decisions[:, 0] if self.lowest is None else decisions[:, 0].clip(self.lowest)

    def interval(self, features: Matrix, predictions: Floats, coverage: float) -> Floats:
        """Each row's lower and upper end."""
        if self.settings.kind.target != "number":
            raise InputError("--interval is for regression. For classes, use --proba.")
        if self.intervals is None:
            raise InputError(
                "This model has no held-out errors for --interval. Fit it again, and leave --C open."
            )
        return self.intervals.around(features, predictions, coverage).clip(0 if self.lowest == 0 else -np.inf)

    def scores(self, decisions: Floats) -> Floats:
        """One score a row, or with three or more classes one for each class."""
        if len(self.classes) > 2:
            return voting.class_scores(decisions, len(self.classes), self.coupling)
        return decisions[:, 0]

    def margins(self, decisions: Floats) -> Floats:
        return voting.margins(decisions, len(self.classes), self.coupling)

    def probabilities(self, decisions: Floats) -> Floats:
        if self.sharpness is None:
            raise InputError("This model has no probabilities. Train a classifier with --proba to get them.")
        if self.tilt is not None:
            decisions = decisions - voting.pair_gains(self.tilt)
        return voting.probabilities(decisions, self.sharpness, self.doubt, self.coupling)

    def linear_terms(self) -> tuple[Floats, Floats]:
        """For the linear kernel, each machine's weights and intercept in the user's own units."""
        assert self.expansion.weights is not None
        weights = self.expansion.weights.T * self.scaling.factor
        return weights, self.expansion.intercepts - weights @ self.scaling.center


def positive_class(classes: list[str], counts: list[Any], settings: Settings) -> int:
    """The class that a threshold or a lone F1 refers to: the one named, or else the rarest."""
    if settings.positive is not None:
        return classes.index(settings.positive)
    return min(reversed(range(len(classes))), key=counts.__getitem__)


def _median(values: Floats | None) -> float | None:
    return None if values is None else float(np.sort(values)[len(values) // 2])
