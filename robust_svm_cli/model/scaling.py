"""What is done to a row of features before the kernel sees it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Matrix, is_sparse
from robust_svm_cli.model.stages import Curves, Pieces, Residuals, Weights
from robust_svm_cli.parallel import share, spans


@dataclass(frozen=True)
class Scaling:
    """x becomes z = (x - center) * factor, clipped; then knee * asinh(z / knee); and last come the stages.

    A centre is a median, so it is 0 for every mostly-zero column and sparse data stays sparse.
    """

    center: Floats
    factor: Floats
    largest: Any  # |z| is clipped here: one number, or one for each column
    knee: float | None = None
    compressed: Mask | None = None  # the columns that the knee applies to
    residuals: Residuals | None = None
    curves: Curves | None = None
    weights: Weights | None = None
    pieces: Pieces | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "largest", np.full(len(self.center), self.largest))

    @property
    def sources(self) -> Indices:
        """For each column that `apply` gives, the feature that it comes from."""
        own = np.arange(len(self.center)) if self.pieces is None else self.pieces.sources
        return own if self.residuals is None else np.append(own, self.residuals.columns)

    @property
    def stages(self) -> list[Residuals | Curves | Weights | Pieces]:
        return [stage for stage in (self.residuals, self.curves, self.weights, self.pieces) if stage]

    def apply(self, features: Matrix, rows: Indices | None = None) -> Matrix:
        """A scaled copy of `features`, or of those rows."""
        if is_sparse(features):
            return self._staged(self._apply_sparse(features.copy() if rows is None else features[rows]))
        out = np.empty((len(features if rows is None else rows), len(self.sources)))

        def fill(span: slice) -> None:
            source = features[span] if rows is None else features.take(rows[span], axis=0)
            with np.errstate(over="ignore", invalid="ignore"):
                scaled = np.subtract(source, self.center, out=None if self.stages else out[span])
                scaled *= self.factor
            self.bound(scaled)
            if self.stages:
                out[span] = self._staged(scaled)

        share(fill, spans(len(out), 2**16 // max(1, out.shape[1])))
        return out

    def _staged(self, rows: Matrix) -> Matrix:
        for stage in self.stages:
            rows = stage.apply(rows)
        return rows

    def restore(self, scaled: Matrix) -> Matrix:
        """The features that `apply` turns into these rows. What was clipped or constant cannot come back."""
        values = scaled.copy()
        for stage in reversed(self.stages):
            values = stage.restore(values)
        cells, at = (values.data, values.indices) if is_sparse(values) else (values, slice(None))
        if self.knee and self.compressed is not None:
            compressed = self.compressed[at]
            np.copyto(cells, self.knee * np.sinh(cells * compressed / self.knee), where=compressed)
        cells *= np.divide(1, self.factor, out=np.zeros_like(self.factor), where=self.factor != 0)[at]
        return self._shifted(values, 1.0) if is_sparse(values) else values + self.center

    def _shifted(self, features: Matrix, sign: float) -> Matrix:
        if not (centred := np.flatnonzero(self.center)).size:
            return features
        size = features.shape[0]
        cells = np.tile(sign * self.center[centred], size), np.tile(centred, size)
        return features + type(features)((*cells, np.arange(size + 1) * len(centred)), features.shape)

    def _apply_sparse(self, features: Matrix) -> Matrix:
        """May change `features`."""
        with np.errstate(over="ignore", invalid="ignore"):
            features = self._shifted(features, -1.0)
            for span in spans(features.nnz, 2**18):
                features.data[span] *= self.factor[features.indices[span]]
        self.bound(features)
        return features

    @cached_property
    def _tightest(self) -> float:
        return float(self.largest.min())

    def bound(self, scaled: Matrix) -> None:
        """Clip and compress centred and scaled rows, in place."""
        if is_sparse(scaled):
            for span in spans(scaled.nnz, 2**18):
                self._bound(scaled.data[span], scaled.indices[span])
        else:
            for span in spans(len(scaled), 2**16 // max(1, scaled.shape[1])):
                self._bound(scaled[span], slice(None))

    def _bound(self, values: Floats, columns: Indices | slice) -> None:
        if values.size and not (values.max() <= self._tightest and values.min() >= -self._tightest):
            largest = self.largest[columns]
            np.clip(np.nan_to_num(values, copy=False), -largest, largest, out=values)
        if self.knee and self.compressed is not None:
            np.copyto(values, self.knee * np.arcsinh(values / self.knee), where=self.compressed[columns])
