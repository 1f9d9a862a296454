"""What the four estimators share. docs/python.md describes their parameters and attributes."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from robust_svm_cli.api.fit import fit
from robust_svm_cli.api.inputs import from_memory, settings_from
from robust_svm_cli.api.messages import in_python_terms
from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.memory import prediction_data
from robust_svm_cli.model import file
from robust_svm_cli.model.model import Model, Readout
from robust_svm_cli.settings import Settings


@dataclass(kw_only=True, repr=False, eq=False)
class RobustEstimator(BaseEstimator):
    """The fitted attributes come from `model_`, the plain data that the command line saves."""

    _task: ClassVar[str]

    kernel: str = Settings.kernel
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    scale: bool = Settings.scale
    landmarks: int | None = None
    solver: str = Settings.solver
    tol: float = Settings.tol
    max_iter: int = Settings.max_iter
    memory: float = Settings.memory
    random_state: int | np.random.RandomState | None = Settings.seed
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        parameters = {field.name: getattr(self, field.name) for field in fields(self)}  # get_params is slow
        with in_python_terms(parameters) as progress:
            settings = settings_from(parameters | {"task": self._task})
            data = from_memory(X, y, settings, parameters | {"sample_weight": sample_weight})
            for warning in data.warnings:
                progress.warn(warning)
            model = fit(data, settings, progress).model
        self.support_vectors_ = data.features[model.support]
        return self._adopt(model, data.notes, data.labels)

    def save(self, path: str | Path) -> None:
        """Write a model file, for `load_model` and the command line."""
        file.save(self._model, path)

    def _adopt(self, model: Model, notes: list[str], classes: Any) -> Self:
        self.model_, self.notes_, expansion = model, notes, model.expansion
        if model.classes:
            self.classes_ = classes
        self.n_features_in_ = model.schema.input_count
        self.nu_, self.mu_, self.gamma_, self.C_ = model.nu, model.mu, model.gamma, model.C
        self.n_iter_, self.certified_rows_ = model.iterations, model.certified_rows
        self.support_, self.n_support_ = model.support, expansion.run_sizes
        self.outlier_mask_ = np.bincount(model.dropped, minlength=model.rows) > 0
        return self

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _read(self, readout: Readout, X: Any) -> np.ndarray:
        with in_python_terms(vars(self)) as progress:
            data = prediction_data(X, self._model.schema, type(self).__name__)
        for note in data.notes:
            progress.note(note)
        return self._model.read(readout, data.features, self.n_jobs)

    def _signed(self, values: Floats) -> Floats:
        """With three or more classes, scikit-learn makes each pair's function positive for its first."""
        return -values if len(self._model.classes) > 2 else values

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not (schema := self._model.schema).named:
            raise AttributeError("The training data had no column names.")
        return np.array(schema.inputs, object)

    @property
    def dual_coef_(self) -> Floats:
        return self._signed(self._model.expansion.dual_coef)

    @property
    def intercept_(self) -> Floats:
        model = self._model
        return self._signed(model.linear_terms()[1] if model.gamma is None else model.expansion.intercepts)

    @property
    def coef_(self) -> Floats:
        """In the units of X, whatever `scale` is."""
        if self._model.gamma is not None:
            raise AttributeError("coef_ is only available with the linear kernel.")
        return self._signed(self._model.linear_terms()[0])
