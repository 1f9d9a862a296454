"""What the four estimators share. docs/python.md describes their parameters and attributes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from robust_svm_cli.api.fit import fit
from robust_svm_cli.api.predict import Watch, read_out
from robust_svm_cli.api.shared.inputs import posed
from robust_svm_cli.api.shared.messages import in_python_terms, python_terms
from robust_svm_cli.api.shared.validation import validation_data
from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns.memory import prediction_data
from robust_svm_cli.io.output import check_kind
from robust_svm_cli.io.output_kinds import MODEL
from robust_svm_cli.model import file
from robust_svm_cli.model.model import Model, Readout
from robust_svm_cli.parallel import allowing_cores
from robust_svm_cli.settings import Settings

Columns = Sequence[str | int] | str | int | None  # by name, or by position from 0


@dataclass(kw_only=True, repr=False, eq=False)
class RobustEstimator(BaseEstimator):
    """The fitted attributes come from `model_`, the plain data that the command line saves."""

    _task: ClassVar[str]

    kernel: str = Settings.kernel
    gamma: float | str | None = None
    degree: int | None = None
    coef0: float | None = None
    scale: bool = Settings.scale
    ignore: Columns = None
    keep: Columns = None
    categorical: Columns = None
    text: Columns = None
    missing: Sequence[str | float] | str | float | None = None
    date_order: str | None = None
    landmarks: int | None = None
    exact: bool = Settings.exact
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

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        times: Any = None,
        validation: tuple[Any, Any] | None = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """`groups` and `times` shape the folds: a value for each row, or the name of a column of X.

        With `validation`, a tuple (X, y), the parameters are chosen on those rows instead. `X_val` and
        `y_val` are the same apart, so that a pipeline can transform the one.
        """
        validation = validation if X_val is None else (X_val, y_val)
        options = {field.name: getattr(self, field.name) for field in fields(self)}  # get_params is slow
        options |= {
            "sample_weight": sample_weight,
            "groups": groups,
            "times": times,
            "validation": validation,
        }
        with in_python_terms(options) as progress:
            self._check_parameters()
            data, settings = posed(X, y, options | {"task": self._task}, progress)
            model = fit(data, settings, progress, None, validation_data(validation, data, progress)).model
        self.support_vectors_ = data.features[model.support][:, : data.schema.own_width]
        return self._adopt(model, [python_terms(note, options) for note in data.notes], data.labels)

    def save(self, path: str | Path) -> None:
        """Write a model file, for `load_model` and the command line. Only a model is replaced."""
        check_kind(path, MODEL)
        file.save(self._model, path)

    def _check_parameters(self) -> None:
        """Those that Settings cannot judge."""

    def _adopt(self, model: Model, notes: list[str], classes: Any) -> Self:
        self.model_, self.notes_, self.validation_ = model, notes, model.validation
        if model.classes:
            self.classes_ = classes
        self.n_features_in_ = model.schema.input_count
        self.nu_, self.mu_, self.gamma_, self.C_ = model.nu, model.mu, model.gamma, model.C
        self.certified_rows_, self.guaranteed_rows_ = model.certified_rows, model.guaranteed_rows
        self.support_ = model.support
        self.n_support_ = model.expansion.run_sizes
        self.n_iter_ = model.iterations
        self.outlier_mask_ = np.bincount(model.dropped, minlength=model.rows) > 0
        return self

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _read(self, readout: Readout, X: Any, coverage: float | None = None) -> np.ndarray:
        """With `coverage`, the ends of intervals around the predictions."""
        model = self._model
        with in_python_terms(vars(self)) as progress, allowing_cores(self.n_jobs):
            data = prediction_data(X, model.schema, type(self).__name__, self._task, self.date_order)
            for note in data.notes:
                (progress.warn if note in data.warnings else progress.note)(note)
            (values,) = read_out(model, data, [readout], self.n_jobs)
            ends = None if coverage is None else model.interval(data.features, values, coverage)
            if len(values) > 1 or ends is not None:  # one row shows no drift, and a service sends many such
                watch = Watch(model)
                watch.add(data, values if readout == model.predictions else None, ends is not None)
                if texts := watch.warnings():
                    progress.warn(" ".join(texts))
            return values if ends is None else ends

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
        """In the units of X, with an entry for each of its columns.

        That of an unused column is 0. That of a column of several features is the range of their weights.
        """
        if self._model.gamma is not None:
            raise AttributeError("coef_ is only available with the linear kernel.")
        schema, weights = self._model.schema, self._signed(self._model.linear_terms()[0])
        if not schema.columns:
            return weights[:, : schema.own_width]
        coef, sources = np.zeros((len(weights), schema.input_count)), schema.sources[: schema.own_width]
        for at, name in enumerate(schema.column_names):
            own = weights[:, np.flatnonzero(sources == at)]
            coef[:, schema.inputs.index(name)] = own[:, 0] if own.shape[1] == 1 else np.ptp(own, axis=1)
        return coef
