"""What the four estimators share."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.errors import InputError
from robust_svm_cli.estimators.inputs import checked_weights, prediction_features, training_features
from robust_svm_cli.estimators.parameters import in_python_terms, python_messages, settings_from
from robust_svm_cli.model import file
from robust_svm_cli.model.model import Model, Readout
from robust_svm_cli.progress import Progress
from robust_svm_cli.search.train import train


class _NotesAsWarnings(Progress):
    def note(self, text: str) -> None:
        warnings.warn(in_python_terms(text), stacklevel=2)


class RobustEstimator(BaseEstimator):
    """Every fitted attribute is a view of `model_`, the plain data that the command line saves."""

    _task: ClassVar[str]
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def save(self, path: str | Path) -> None:
        """Write a model file, for `load_model` and the command line."""
        model = self._model
        schema, medians = model.schema, model.scaling.center
        # The command line fills empty cells, so a model of a centred array gives it the columns' medians.
        if not schema.columns and schema.index_base is None and medians.any():
            model = replace(model, schema=Schema.for_array(schema.width, fills=medians))
        file.save(model, path)

    def _fit(
        self,
        X: Any,
        targets: Indices | Floats | None,
        sample_weight: Any,
        classes: list[str] | None = None,
        class_weights: Floats | None = None,
    ) -> Self:
        """`class_weights` has the weight of each row's class."""
        notes: list[str] = []
        with python_messages():
            settings = settings_from(self.get_params(deep=False), self._task)
            features, schema = training_features(X, notes)
            rows = features.shape[0]
            if targets is not None and len(targets) != rows:
                raise InputError(f"X has {rows} rows but y has {len(targets)}.")
            weights = checked_weights(sample_weight, rows)
            if class_weights is not None:
                weights = class_weights * (1.0 if weights is None else weights)
            data = Dataset(features, targets, np.arange(1, rows + 1), schema, classes or [], weights)
            model = train(data, settings, _NotesAsWarnings()).model
        if not model.converged:
            advice = "The fit stopped before it converged. Raise max_iter or tol."
            warnings.warn(advice, ConvergenceWarning, stacklevel=3)
        return self._adopt(model, notes)

    def _adopt(self, model: Model, notes: list[str]) -> Self:
        self.model_, self.notes_ = model, notes
        self.n_features_in_ = len(model.schema.columns) or model.schema.width
        return self

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _read(self, readout: Readout, X: Any) -> np.ndarray:
        model, notes = self._model, list[str]()
        with python_messages():
            features = prediction_features(X, model.schema, notes, type(self).__name__)
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return model.read(readout, features, self.n_jobs)

    @property
    def _sign(self) -> int:
        """With three or more classes, scikit-learn makes each pair's function positive for its first."""
        return -1 if len(self._model.classes) > 2 else 1

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not (schema := self._model.schema).named:
            raise AttributeError("The training data had no column names.")
        return np.array([column.name for column in schema.columns], object)

    @property
    def support_(self) -> Indices:
        return self._model.support

    @property
    def n_support_(self) -> Indices:
        return self._model.expansion.run_sizes

    @property
    def dual_coef_(self) -> Floats:
        return self._sign * self._model.expansion.dual_coef

    @property
    def intercept_(self) -> Floats:
        model = self._model
        return self._sign * (model.linear_terms()[1] if model.gamma is None else model.expansion.intercepts)

    @property
    def coef_(self) -> Floats:
        """In the units of X, whatever `scale` is."""
        if self._model.gamma is not None:
            raise AttributeError("coef_ is only available with the linear kernel.")
        return self._sign * self._model.linear_terms()[0]

    @property
    def outlier_mask_(self) -> Mask:
        """The training rows that the fit dropped."""
        mask = np.zeros(self._model.rows, bool)
        mask[self._model.dropped] = True
        return mask

    @property
    def n_iter_(self) -> int:
        return self._model.iterations

    @property
    def nu_(self) -> float | None:
        return self._model.nu

    @property
    def mu_(self) -> float | None:
        return self._model.mu

    @property
    def gamma_(self) -> float | None:
        return self._model.gamma

    @property
    def C_(self) -> float | None:
        return self._model.C

    @property
    def certified_rows_(self) -> int | None:
        return self._model.certified_rows
