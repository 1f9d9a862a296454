"""A model file as a fitted estimator."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from robust_svm_cli.api.shared.messages import PARAMETER_NAMES
from robust_svm_cli.estimators.classifiers import RampSVC, RobustSVC
from robust_svm_cli.estimators.one_class import RobustOneClassSVM
from robust_svm_cli.estimators.regression import RobustSVR
from robust_svm_cli.model import file

Estimator = RobustSVC | RampSVC | RobustOneClassSVM | RobustSVR

_KINDS: dict[str, type[Estimator]] = {
    "classify": RobustSVC,
    "one-class": RobustOneClassSVM,
    "regress": RobustSVR,
}
_LABEL_TYPES: tuple[Callable[[str], object], ...] = (int, float, "True".__eq__)


def load_model(path: str | Path) -> Estimator:
    """The estimator for a file from `save` or the command line. Nothing in the file is run."""
    model = file.load(path)
    estimator = _KINDS[model.settings.task]() if model.settings.loss == "trimmed" else RampSVC()
    given = {PARAMETER_NAMES.get(name, name): value for name, value in asdict(model.settings).items()}
    given["kernel"] = "auto" if model.kernel_chosen else given["kernel"]
    labels, expansion = _typed_labels(model.classes), model.expansion
    if isinstance(given["class_weight"], tuple | list):
        given["class_weight"] = dict(zip(labels.tolist(), given["class_weight"], strict=True))
    if model.classes and given["positive"] is not None:
        given["positive"] = labels[model.positive].item()
    estimator.set_params(**{name: given[name] for name in estimator.get_params() if name in given})
    if expansion.weights is None:  # the linear kernel and landmarks are saved without them
        estimator.support_vectors_ = model.scaling.restore(expansion.vectors)[:, : model.schema.own_width]
    return estimator._adopt(model, [], labels)


def _typed_labels(classes: list[str]) -> np.ndarray:
    """Files hold labels as text. They become numbers or booleans only if that loses nothing, as 007 would."""
    for parse in _LABEL_TYPES:
        with suppress(ValueError):
            labels = np.array([parse(label) for label in classes])
            if [str(label) for label in labels.tolist()] == classes and (labels[:-1] < labels[1:]).all():
                return labels
    return np.array(classes)
