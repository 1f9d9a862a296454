"""Support vector machines that survive wrong labels and wild rows."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from robust_svm_cli.estimators import RampSVC, RobustOneClassSVM, RobustSVC, RobustSVR, load_model

__version__ = "0.1.0"
__all__ = ["RampSVC", "RobustOneClassSVM", "RobustSVC", "RobustSVR", "load_model"]


def __getattr__(name: str) -> object:
    """The estimators load scikit-learn, which the command line must not wait for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("robust_svm_cli.estimators"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
