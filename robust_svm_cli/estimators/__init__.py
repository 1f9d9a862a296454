"""scikit-learn estimators: thin fronts on the api."""

from robust_svm_cli.estimators.classifiers import RampSVC, RobustSVC
from robust_svm_cli.estimators.loading import load_model
from robust_svm_cli.estimators.one_class import RobustOneClassSVM
from robust_svm_cli.estimators.regression import RobustSVR

__all__ = ["RampSVC", "RobustOneClassSVM", "RobustSVC", "RobustSVR", "load_model"]
