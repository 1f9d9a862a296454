"""Nystrom features, whose inner products approximate a kernel from its values at a few landmarks."""

import numpy as np

from robust_svm_cli.arrays import Floats, Matrix
from robust_svm_cli.kernels import tiles
from robust_svm_cli.kernels.functions import Kernel
from robust_svm_cli.kernels.points import dense_columns, lay_out
from robust_svm_cli.parallel import share, spans

# Directions of the landmarks' matrix this far below its largest eigenvalue are rounding.
_SMALLEST_EIGENVALUE = 1e-10


def nystrom(rows: Matrix, landmarks: Matrix, kernel: Kernel) -> tuple[Matrix, Floats]:
    """The features K(rows, landmarks) @ whitening, and the whitening."""
    frequent = dense_columns(landmarks)
    anchors = lay_out(landmarks, kernel, np.float64, frequent)
    eigenvalues, directions = np.linalg.eigh(tiles.matrix(anchors, anchors))
    useful = eigenvalues > _SMALLEST_EIGENVALUE * eigenvalues[-1]
    whitening = directions[:, useful] / np.sqrt(eigenvalues[useful])
    features = np.empty((rows.shape[0], whitening.shape[1]), np.float32 if kernel.bounded else np.float64)

    def fill(span: slice) -> None:
        features[span] = tiles.matrix(lay_out(rows[span], kernel, np.float64, frequent), anchors) @ whitening

    share(fill, spans(len(features), 2**19 // len(anchors)))
    return features, whitening
