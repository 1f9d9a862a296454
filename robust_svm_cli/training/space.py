"""The space that a fit works in: the kernel's own, or Nystrom features of it."""

from dataclasses import dataclass

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Matrix
from robust_svm_cli.errors import InputError
from robust_svm_cli.kernels.functions import Kernel
from robust_svm_cli.kernels.gram import Gram, LinearGram, make_gram
from robust_svm_cli.kernels.nystrom import nystrom
from robust_svm_cli.method.problem import FAR
from robust_svm_cli.model.decision import Expansion
from robust_svm_cli.settings import Settings
from robust_svm_cli.training.fits import Fits
from robust_svm_cli.training.prepare import TrainingSet, kernel_of

# Nystrom features are float32; past this many bytes the fit is refused.
_MOST_FEATURE_BYTES = 16e9


@dataclass(frozen=True)
class Space:
    kernel: Kernel
    gram: Gram
    landmarks: Matrix | None = None
    whitening: Floats | None = None  # features = K(x, landmarks) @ whitening

    def expansion(
        self, sample: TrainingSet, fits: Fits, position: Indices, tolerance: float
    ) -> tuple[Expansion, Indices]:
        """The machines together, and their support vectors: by class, then by `position`."""
        (dual_coef,) = fits.dual_coef(sample, range(len(fits)))
        runs = [run[dual_coef[:, run].any(axis=0)] for run in sample.runs]
        support = np.concatenate([run[np.argsort(position[run])] for run in runs])
        weights = None
        if isinstance(self.gram, LinearGram):
            weights = np.column_stack([self.gram.weights(*fits.support(each)) for each in range(len(fits))])
            weights = weights if self.whitening is None else self.whitening @ weights
        expansion = Expansion(
            kernel=self.kernel,
            vectors=sample.features[support] if weights is None else self.landmarks,
            weights=weights,
            dual_coef=dual_coef.take(support, axis=1),
            run_sizes=np.array([len(run) for run in runs]),
            intercepts=fits.intercept,
            precision=0.5 * tolerance * float(fits.unit.min()),
        )
        return expansion, support


def space_for(sample: TrainingSet, gamma: float | None, settings: Settings, memory: float) -> Space:
    """It may hold `memory` bytes of kernel values."""
    kernel = kernel_of(settings, gamma)
    with np.errstate(over="ignore"):
        if kernel.parameters and not kernel.feature_norm(sample.features).max() < 1e70:
            raise InputError("The polynomial kernel overflows on these rows. Lower --gamma or --degree.")
    if (count := settings.landmarks) is None:
        return Space(kernel, make_gram(sample.features, kernel, memory))
    if min(count, len(sample)) > (most := int(_MOST_FEATURE_BYTES / 4 / len(sample))):
        raise InputError(
            f"{count} landmarks for {len(sample)} rows need over 16 GB. Use --landmarks {most} or fewer."
        )
    # Landmarks are drawn at random from the rows that are not far, so outliers cannot attract them.
    near = np.flatnonzero(sample.radius <= max(FAR, float(sample.radius.min())))
    landmarks = sample.features[near[np.argsort(sample.row_hash[near], kind="stable")[:count]]]
    features, whitening = nystrom(sample.features, landmarks, kernel)
    return Space(kernel, LinearGram(features), landmarks, whitening)
