"""The verdict on a step size."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._base import solve
from ._classification import LOSSES as CLASS_LOSSES
from ._estimators import Classifier, Regressor
from ._settings import as_json


@dataclass(frozen=True, repr=False)
class StepCheck:
    """What a step size will do. Printing it gives the reasons.

    Attributes
    ----------
    verdict : {"converges", "diverges", "unproven"}
        What is proven.
    step_size, safe_step : float
        The step that was judged, and the one that is chosen if none is given.
    max_step : float or None
        Steps below this converge.
    smoothness : float
        L, the largest curvature.
    figures : dict
        All that ``risk check --json`` writes. Its ``kinds`` say which are exact.
    text : str
        What ``risk check`` shows.
    """

    verdict: str
    step_size: float
    safe_step: float
    max_step: float | None
    smoothness: float
    figures: dict[str, Any]
    text: str

    def __repr__(self) -> str:
        return self.text


def check(
    X: Any,
    y: ArrayLike,
    step_size: float | None = None,
    *,
    solver: str = "gd",
    alpha: float = 0.0,
    loss: str = "squared",
    batch_size: int | None = None,
    momentum: float | None = None,
    sample_weight: ArrayLike | None = None,
    **parameters: Any,
) -> StepCheck:
    """Judge a step size before any step is taken.

    Parameters
    ----------
    X, y, sample_weight
        As an estimator's ``fit`` takes them.
    step_size : float, optional
        The learning rate. By default, a safe one.
    solver : {"gd", "momentum", "nesterov", "sgd", "adam", "adamw"}, default="gd"
        The update rule.
    alpha : float, default=0
        The strength of a ridge penalty.
    loss : str, default="squared"
        Any loss of a `Regressor` or a `Classifier`.
    batch_size : int, optional
        For "sgd", "adam" and "adamw". By default 32.
    momentum : float, optional
        For "momentum" and "nesterov". By default it comes from the curvature.
    **parameters
        Others of that estimator's, such as ``standardize`` and ``fit_intercept``.

    Returns
    -------
    StepCheck
        The verdict, and the figures behind it.
    """
    estimator: Classifier | Regressor
    if loss in CLASS_LOSSES:
        estimator = Classifier(alpha, loss=loss, **parameters)
        samples, _ = estimator._prepare(X, y, sample_weight, None)
    else:
        estimator = Regressor(alpha, loss=loss, **parameters)
        samples = estimator._prepare(X, y, sample_weight)
    steps = {
        "solver": solver,
        "step_size": step_size,
        "momentum": momentum,
        "batch_size": batch_size,
    }
    # A check fits nothing, so it has no setting for intervals.
    settings = estimator._settings(samples) | {"intervals": estimator.intervals or None}
    spec = _native.Spec.check(as_json(settings | steps))
    _, found = solve(spec, samples, estimator.n_jobs)
    figures = json.loads(found.figures)
    return StepCheck(
        figures["verdict"],
        figures["step_size"],
        figures["safe_step"],
        figures["max_step"],
        figures["smoothness"],
        figures,
        found.text.rstrip(),
    )
