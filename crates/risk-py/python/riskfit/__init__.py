"""Regularised linear models that prove how close each fit is to the optimum.

``Regressor`` and ``Classifier`` fit one penalty strength, and ``RegressorCV`` and ``ClassifierCV``
choose it. ``sweep`` does the whole job of the ``risk`` command on a table.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._calls import RiskWarning
from ._native import VERSION as __version__

if TYPE_CHECKING:
    from ._check import StepCheck, check
    from ._estimators import Classifier, ClassifierCV, Regressor, RegressorCV
    from ._pages import Evaluation, Report
    from ._saved import load
    from ._sweep import Outcome, sweep

__all__ = [
    "Classifier",
    "ClassifierCV",
    "Evaluation",
    "Outcome",
    "Regressor",
    "RegressorCV",
    "Report",
    "RiskWarning",
    "StepCheck",
    "__version__",
    "check",
    "load",
    "sweep",
]

# scikit-learn takes a second to import, which the command must not wait for.
_HOMES = {
    "Classifier": "._estimators",
    "ClassifierCV": "._estimators",
    "Evaluation": "._pages",
    "Report": "._pages",
    "Outcome": "._sweep",
    "Regressor": "._estimators",
    "RegressorCV": "._estimators",
    "StepCheck": "._check",
    "check": "._check",
    "load": "._saved",
    "sweep": "._sweep",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'riskfit' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
