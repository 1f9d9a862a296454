"""What the four estimators share."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from robust_svm_cli.api.fit import fit
from robust_svm_cli.api.in_memory import prediction_features, training_data
from robust_svm_cli.api.inputs import settings_from
from robust_svm_cli.api.messages import in_python_terms
from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.model import file
from robust_svm_cli.model.model import Model, Readout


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

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        parameters = self.get_params(deep=False)
        with in_python_terms(parameters) as progress:
            settings = settings_from(parameters | {"task": self._task})
            data, classes = training_data(X, y, settings, sample_weight, parameters.get("class_weight"))
            model = fit(data, settings, progress).model
        return self._adopt(model, data.notes, classes)

    def _adopt(self, model: Model, notes: list[str], classes: np.ndarray) -> Self:
        if len(classes):
            self.classes_ = classes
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
        with in_python_terms(vars(self)) as progress:
            features = prediction_features(X, model.schema, notes, type(self).__name__)
        for note in notes:
            progress.note(note)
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
