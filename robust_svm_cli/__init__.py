"""Support vector machines that survive wrong labels and wild rows."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from robust_svm_cli.api.breakdown import breakdown
    from robust_svm_cli.api.correct import correct
    from robust_svm_cli.api.explain import explain
    from robust_svm_cli.api.export import export
    from robust_svm_cli.api.grid import admissible_grid
    from robust_svm_cli.api.outliers import find_outliers
    from robust_svm_cli.api.sweep import sweep
    from robust_svm_cli.estimators import RampSVC, RobustOneClassSVM, RobustSVC, RobustSVR, load_model

__version__ = "0.3.0"
__all__ = ["RampSVC", "RobustOneClassSVM", "RobustSVC", "RobustSVR", "load_model"]
__all__ += ["admissible_grid", "breakdown", "correct", "explain", "export", "find_outliers", "sweep"]
_HOMES = {"admissible_grid": "api.grid", "find_outliers": "api.outliers"}
_HOMES |= {name: f"api.{name}" for name in ("breakdown", "correct", "explain", "export", "sweep")}


def __getattr__(name: str) -> object:
    """Names are loaded on first use, since the command line must not wait for scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'estimators')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
