"""The space that a fit works in: the kernel's own, or Nystrom features of it."""

from dataclasses import dataclass, replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix
from robust_svm_cli.errors import InputError
from robust_svm_cli.kernels import tiles
from robust_svm_cli.kernels.functions import Kernel
from robust_svm_cli.kernels.gram import WHOLE_ROWS, Gram, LinearGram, WholeGram, make_gram
from robust_svm_cli.kernels.points import dense_columns, lay_out
from robust_svm_cli.method.problem import FAR
from robust_svm_cli.model.decision import Expansion, class_pairs
from robust_svm_cli.parallel import share, spans
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.posing import Term
from robust_svm_cli.training.prepare import TrainingSet, kernel_of

# Directions of the landmarks' matrix this far below its largest eigenvalue are rounding.
_SMALLEST_EIGENVALUE = 1e-10
# Nystrom features are float32; past this many bytes the fit is refused.
_MOST_FEATURE_BYTES = 16e9


@dataclass(frozen=True)
class Space:
    kernel: Kernel
    gram: Gram
    landmarks: Matrix | None = None
    whitening: Floats | None = None  # features = K(x, landmarks) @ whitening

    def expansion(
        self, sample: TrainingSet, terms: list[Term], position: Indices, tolerance: float
    ) -> tuple[Expansion, Indices]:
        """The machines together, and their support vectors: by class, then by `position`."""
        used = np.zeros(len(sample), bool)
        for term in terms:
            used[term.support] = True
        runs = [run[used[run]] for run in sample.runs]
        support = np.concatenate([run[np.argsort(position[run])] for run in runs])
        column = np.zeros(len(sample), np.intp)
        column[support] = np.arange(len(support))
        dual_coef = np.zeros((max(1, sample.classes - 1), len(support)))
        for (first, second), term in zip(class_pairs(max(2, sample.classes)), terms, strict=True):
            opponent = np.where(sample.targets[term.support] == first, second - 1, first)
            dual_coef[opponent, column[term.support]] = term.coef
        weights = None
        if isinstance(self.gram, LinearGram):
            weights = np.column_stack([self.gram.weights(term.support, term.coef) for term in terms])
            weights = weights if self.whitening is None else self.whitening @ weights
        expansion = Expansion(
            kernel=self.kernel,
            vectors=sample.features[support] if weights is None else self.landmarks,
            weights=weights,
            dual_coef=dual_coef,
            run_sizes=np.array([len(run) for run in runs]),
            intercepts=np.array([term.intercept for term in terms]),
            precision=0.5 * tolerance * min(term.unit for term in terms),
        )
        return expansion, support


def space_for(sample: TrainingSet, gamma: float | None, settings: Settings) -> Space:
    kernel = kernel_of(settings, gamma)
    if kernel.name == "poly":
        with np.errstate(over="ignore"):
            if not kernel.reach(sample.features).max() < 1e70:
                raise InputError("The polynomial kernel overflows on these rows. Lower --gamma or --degree.")
    if settings.landmarks is None:
        return Space(kernel, make_gram(sample.features, kernel, settings.memory_bytes))
    return _nystrom(sample, kernel, settings.landmarks)


class Spaces:
    """The kernel matrices of one sample at several gammas. Small ones share their distances."""

    def __init__(self, sample: TrainingSet, settings: Settings, gammas: list[float | None]) -> None:
        self.sample, self.settings = sample, settings
        self._exponents = None
        fits = len(sample) <= 2 * WHOLE_ROWS and 12 * len(sample) ** 2 <= settings.memory_bytes
        if len(gammas) > 2 and settings.bounded and not settings.landmarks and fits:
            self._least = min(gamma or 1.0 for gamma in gammas)
            points = lay_out(
                sample.features, kernel_of(settings, self._least), np.float64, dense_columns(sample.features)
            )
            self._exponents = np.log(np.maximum(tiles.matrix(points, points), 1e-300)).astype(np.float32)

    def at(self, gamma: float | None) -> Space:
        space = space_for(self.sample, gamma, self.settings)
        if self._exponents is None or gamma is None or space.gram.rounding < 1e-12:
            return space
        values = self._exponents * np.float32(gamma / self._least)
        np.exp(np.maximum(values, -60, out=values), out=values)  # clipped, since subnormals are slow
        return replace(space, gram=WholeGram(values, space.gram))


def _nystrom(sample: TrainingSet, kernel: Kernel, count: int) -> Space:
    """Landmarks are drawn at random from the rows that are not far, so outliers cannot attract them."""
    if len(sample) * min(count, len(sample)) * 4 > _MOST_FEATURE_BYTES:
        most = int(_MOST_FEATURE_BYTES / 4 / len(sample))
        raise InputError(
            f"{count} landmarks for {len(sample)} rows need over 16 GB. Use --landmarks {most} or fewer."
        )
    near = np.flatnonzero(sample.radius <= max(FAR, sample.radius.min()))
    landmarks = sample.features[near[np.argsort(sample.row_hash[near], kind="stable")[:count]]]
    frequent = dense_columns(landmarks)
    anchors = lay_out(landmarks, kernel, np.float64, frequent)
    eigenvalues, directions = np.linalg.eigh(tiles.matrix(anchors, anchors))
    useful = eigenvalues > _SMALLEST_EIGENVALUE * eigenvalues[-1]
    whitening = directions[:, useful] / np.sqrt(eigenvalues[useful])
    features = np.empty((len(sample), whitening.shape[1]), np.float32 if kernel.bounded else np.float64)

    def fill(span: slice) -> None:
        features[span] = (
            tiles.matrix(lay_out(sample.features[span], kernel, np.float64, frequent), anchors) @ whitening
        )

    share(fill, spans(len(sample), 2**19 // len(anchors)))
    return Space(kernel, LinearGram(features), landmarks, whitening)
