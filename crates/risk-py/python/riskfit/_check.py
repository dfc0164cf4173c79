"""The verdict on a step size."""

import json
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._base import on_rows
from ._calls import reworded
from ._classifiers import Classifier
from ._regressors import Regressor
from ._settings import count, number, optional_number


@dataclass(frozen=True)
class Steps:
    solver: str
    step_size: float | None
    momentum: float | None
    batch_size: int | None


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
    if loss in ("auto", "logistic", "softmax"):
        samples, settings, _ = Classifier(loss=loss, **parameters)._prepare(
            X, y, sample_weight, None
        )
    else:
        samples, settings = Regressor(loss=loss, **parameters)._prepare(X, y, sample_weight)
    steps = Steps(
        str(solver),
        optional_number(step_size, "step_size"),
        optional_number(momentum, "momentum"),
        None if batch_size is None else count(batch_size, "batch_size", 1),
    )
    strength = number(alpha, "alpha")
    found, text = on_rows(
        lambda runner, rows: _native.check(runner, rows, settings, strength, steps),
        samples,
        parameters.get("n_jobs"),
    )
    figures = json.loads(found)
    main = (figures[key] for key in ("verdict", "step_size", "safe_step", "max_step", "smoothness"))
    verdict, judged, safe_step, max_step, smoothness = main
    return StepCheck(
        verdict,
        judged,
        safe_step,
        max_step,
        smoothness,
        figures,
        "\n".join(map(reworded, text.splitlines())),
    )
