"""The whole job of ``risk sweep``."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._base import path_of
from ._calls import call, warn
from ._estimators import Classifier, Columns, Interactions, Regressor
from ._inputs import Floats
from ._pages import framed
from ._saved import estimator_of
from ._settings import as_json, listed
from ._tables import is_frame, labels_of, table_of, with_time_index

Path: TypeAlias = str | os.PathLike[str]

# The settings that take the name of a column, where an estimator takes its values.
_COLUMNS = (
    "target",
    "exposure",
    "offset",
    "row_weights",
    "sample_weight",
    "group",
    "groups",
    "event",
    "start",
    "strata",
)
# The settings in which False is a value. In any other it stands for None.
_TRUTHS = ("fit_intercept", "standardize", "positive")


@dataclass(frozen=True)
class Outputs:
    call: str
    model: Path | None
    report: Path | None
    weight_table: Path | None
    all_weights: bool
    timings: bool


@dataclass(frozen=True, repr=False)
class Outcome:
    """What a sweep found. Printing it gives the summary, and a notebook shows its report.

    Attributes
    ----------
    model : Regressor or Classifier
        Fitted at the chosen alpha, on all but the test rows unless ``refit_all`` was set.
    alpha : float
        The strength that was chosen.
    verdict : {"better", "no_better", "worse"}
        The model against the baseline with no features, on the test rows or else the held-out ones.
    suspects : list of str
        The columns that alone give the answer away.
    test_error : float or None
        The MSE, deviance or mean loss on the test rows.
    path : dict of ndarray
        The validation curve, as `RegressorCV` has it.
    figures : dict
        All that ``risk sweep --json`` writes.
    text, report : str
        What the command shows, and its self-contained HTML page.
    """

    model: Regressor | Classifier
    alpha: float
    verdict: str
    suspects: list[str]
    test_error: float | None
    path: dict[str, Floats]
    figures: dict[str, Any]
    text: str
    report: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return framed(self.report)


def sweep(
    table_or_path: Any,
    target: str | list[str] | None = None,
    *,
    loss: str | None = None,
    l1_ratio: float | None = None,
    features: Columns | None = None,
    ignore: Columns | None = None,
    exposure: str | None = None,
    auto: bool = False,
    smooth: Columns | None = None,
    interact: Interactions | None = None,
    interact_order: int | None = None,
    group: str | None = None,
    time: str | None = None,
    folds: int | str | None = None,
    test: float | None = None,
    refit_all: bool = False,
    model: Path | None = None,
    report: Path | None = None,
    weight_table: Path | None = None,
    n_jobs: int | None = None,
    **settings: Any,
) -> Outcome:
    """Choose alpha on held-out rows, refit, and score the test rows once, as ``risk sweep`` does.

    Unlike an estimator, it leaves out IDs and names, sets a fifth of the rows aside as a test, and
    holds out the latest rows if they are in date order. Dates in a pandas index count as a column.

    Parameters
    ----------
    table_or_path : pandas, polars or PyArrow frame, str or path-like
        The table, or any file that the command reads.
    target : str or list of str
        What to predict. A libsvm file needs none.
    loss : str, optional
        Any loss of a `Regressor` or a `Classifier`. By default the target decides: logistic or
        softmax for classes, and otherwise squared.
    l1_ratio : float, default=0
        The share of the penalty that is L1: 0 for ridge, 1 for the lasso.
    features, ignore : list of str, optional
        The columns to predict from, or those to leave out. By default all others are used.
    exposure : str, optional
        The column that the prediction is proportional to, such as years of cover.
    auto : bool, default=False
        Whether to find the curves, the interactions and the link: "auto" for any of ``smooth``,
        ``interact`` and ``loss`` that is not given.
    smooth : list of str or "auto", optional
        The columns that get a curve.
    interact : list of tuples or "auto", optional
        The pairs and triples of columns whose effects depend on each other.
    interact_order : {2, 3}, optional
        The most columns in an interaction that "auto" finds: 3 with ``auto``, and otherwise 2.
    group, time : str, optional
        A column whose equal values stay in one fold, or one by which the latest rows are held out.
        By default either is found from the data. "none" turns that off.
    folds : int or "loo", default=5
        The number of cross-validation folds.
    test : float, default=20
        The percentage of the rows that is set aside for the test.
    refit_all : bool, default=False
        Whether to fit again on all rows, once the test is done.
    model, report, weight_table : str or path-like, optional
        Where to save the model as JSON, the report as HTML, and the weight table as CSV.
    n_jobs : int, optional
        The threads to use. By default, every core.
    **settings
        Any other flag of ``risk sweep --help``, with underscores: ``row_weights="n"``, ``seed=1``.
        The estimators' ``alphas``, ``cv``, ``random_state`` and ``fit_intercept`` work too, as do
        their dicts and pairs.

    Returns
    -------
    Outcome
        The model, the figures and the report.
    """
    given = _given(locals())
    is_file = isinstance(table_or_path, str | os.PathLike)
    source: Any
    if is_file:
        source = os.fspath(table_or_path)
    elif is_frame(table_or_path):
        table_or_path = with_time_index(table_or_path)
        source = table_of(table_or_path, [str(label) for label in labels_of(table_or_path)])
        _refuse_values(given, table_or_path.shape[0])
    else:
        raise TypeError(
            f"table_or_path must be a frame or a path, not {type(table_or_path).__name__}"
        )

    words = [repr(source) if is_file else "table"]
    words += [f"{name}={value!r}" for name, value in given.items()]
    outputs = Outputs(
        f"riskfit.sweep({', '.join(words)})",
        given.pop("model", None),
        given.pop("report", None),
        given.pop("weight_table", None),
        bool(given.pop("all_weights", False)),
        bool(given.pop("timings", False)),
    )
    # One name may hold a comma.
    given["target"] = listed(target) or None
    given["features"] = given["features"] if listed(features) else None
    spec = _native.Spec.sweep(as_json(given), _native.Caller.Sweep)
    fitted, found = call(lambda runner: _native.sweep_table(runner, source, spec, outputs), n_jobs)
    warn(found.notices)

    labels = set()
    if fitted.classes and not is_file and isinstance(target, str) and target in source.names:
        labels = set(np.asarray(table_or_path[target]).tolist())
    figures = json.loads(found.figures)
    return Outcome(
        estimator_of(fitted, labels),
        figures["best_lambda"],
        figures["verdict"],
        figures["suspects"],
        figures["test_error"],
        path_of(figures["path"]),
        figures,
        found.text.rstrip(),
        found.report,
    )


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of the `arguments` of `sweep` that are settings, and have a value."""
    given = {}
    for name, value in (arguments | arguments["settings"]).items():
        is_false = isinstance(value, bool | np.bool_) and not value and name not in _TRUTHS
        if (
            value is not None
            and not is_false
            and name not in ("table_or_path", "n_jobs", "settings")
        ):
            given[name] = value
    return given


def _refuse_values(given: dict[str, Any], rows: int) -> None:
    for name in _COLUMNS:
        if len(listed(given.get(name))) == rows > 1:
            raise TypeError(f"{name} must name a column of the table, not hold its values")
