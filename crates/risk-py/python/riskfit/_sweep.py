"""The whole job of ``risk sweep``."""

import csv
import html
import io
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._base import path_of
from ._calls import call, reworded, warn
from ._classifiers import Classifier
from ._inputs import Floats
from ._regressors import Regressor
from ._saved import estimator_of
from ._settings import flag, listed, spelt, strengths
from ._tables import is_frame, labels_of, table_of, with_time_index

# The flags that the estimators have other names for.
_FLAGS = {
    "alphas": "lambdas",
    "cv": "folds",
    "random_state": "seed",
    "sample_weight": "row_weights",
    "groups": "group",
}
_COLUMNS = ("target", "exposure", "offset", "row_weights", "sample_weight", "group", "groups")
_OPPOSITES = {"fit_intercept": "no-bias", "standardize": "no-standardize"}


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
        The MSE, deviance, log-loss or Huber loss on the test rows.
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
        # A frame of its own keeps the page's styles from the notebook's.
        return (
            f'<iframe sandbox title="Report" srcdoc="{html.escape(self.report)}" '
            'style="width:100%;height:50rem;border:0"></iframe>'
        )


def sweep(
    table_or_path: Any, target: Any = None, *, n_jobs: int | None = None, **flags: Any
) -> Outcome:
    """Choose alpha on held-out rows, refit, and score the test rows once, as ``risk sweep`` does.

    Unlike an estimator, it leaves out IDs and names, sets a fifth of the rows aside as a test, and
    validates rows in date order forwards. Dates in a pandas index count as a column.

    Parameters
    ----------
    table_or_path : pandas, polars or PyArrow frame, str or path-like
        The table, or any file that the command reads.
    target : str or list of str
        What to predict. A libsvm file needs none.
    n_jobs : int, optional
        The threads to use. By default, every core.
    **flags
        The command's flags, with underscores: ``l1_ratio=1``, ``ignore=["id"]``,
        ``refit_all=True``, ``report="page.html"``. ``test`` is a percentage. The estimators'
        ``alphas``, ``cv``, ``random_state``, ``fit_intercept`` and ``standardize`` work too, as do
        their dicts and pairs.

    Returns
    -------
    Outcome
        The model, the figures and the report.
    """
    is_file = isinstance(table_or_path, str | os.PathLike)
    if not (is_file or is_frame(table_or_path)):
        raise TypeError(
            f"table_or_path must be a frame or a path, not {type(table_or_path).__name__}"
        )
    for name in flags.keys() & {"help", "json", "threads"}:
        raise TypeError(f"sweep() got an unexpected keyword argument {name!r}")
    table = None
    given = {"target": target} | flags
    command = _command(os.fspath(table_or_path) if is_file else None, given)
    if not is_file:
        table_or_path = with_time_index(table_or_path)
        table = table_of(table_or_path, [str(label) for label in labels_of(table_or_path)])
        for name, value in given.items():
            if name in _COLUMNS and len(listed(value)) == table_or_path.shape[0] > 1:
                raise TypeError(f"{name} must name a column of the table, not hold its values")
    arguments = [word for item in ({"target": target} | flags).items() for word in _words(*item)]
    arguments += ["--", os.fspath(table_or_path) if is_file else "table"]
    try:
        model, notices, found, text, report = call(
            lambda runner: _native.sweep_table(runner, arguments, command, table),
            n_jobs,
            in_estimator=False,
            is_file=is_file,
        )
    except ValueError as error:
        if unknown := re.match("unexpected argument ('[^']*')", str(error)):
            near = re.search("a similar argument exists: ('[^']*')", str(error))
            advice = f". Did you mean {near[1]}?" if near else ""
            message = f"sweep() got an unexpected keyword argument {unknown[1]}{advice}"
            raise TypeError(message) from None
        raise
    warn(notices, in_estimator=False, is_file=is_file)
    figures = json.loads(found)
    lines = (
        reworded(line, in_estimator=False) if "--" in line else line for line in text.splitlines()
    )
    has_labels = model.classes and table and isinstance(target, str) and target in table.names
    return Outcome(
        estimator_of(model, set(np.asarray(table_or_path[target]).tolist()) if has_labels else ()),
        figures["best_lambda"],
        figures["verdict"],
        figures["suspects"],
        figures["test_error"],
        path_of(figures["path"]),
        figures,
        "\n".join(lines),
        report,
    )


def _command(path: str | None, given: dict[str, Any]) -> str:
    """The call, as the report shows it."""
    settings = [f"{name}={value!r}" for name, value in given.items() if value is not None]
    return f"riskfit.sweep({', '.join(['table' if path is None else repr(path), *settings])})"


def _words(name: str, value: Any) -> list[str]:
    """One parameter, as the command takes it."""
    value = strengths(value) if name == "alphas" and not isinstance(value, str) else value
    if name in _OPPOSITES:
        return [] if flag(value, name) else [f"--{_OPPOSITES[name]}"]
    option = "--" + _FLAGS.get(name, name).replace("_", "-")
    if name == "positive" and value is not None:
        return [f"{option}={spelt(value)}"]
    if value is None or isinstance(value, bool | np.bool_):
        return [option] if value else []
    if isinstance(value, str) and name == "target":
        value = [value]
    if isinstance(value, Mapping):
        value = [f"{column}={_cell(setting)}" for column, setting in value.items()]
    if (
        isinstance(value, str | os.PathLike)
        or len(cells := listed(value)) == 1
        and cells[0] is value
    ):
        return [f"{option}={os.fspath(value) if isinstance(value, os.PathLike) else value}"]
    if name == "split":
        return [f"{option}={'/'.join(map(str, cells))}"]
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(map(_cell, cells))
    return [f"{option}={row.getvalue()}"] if cells else []


def _cell(value: Any) -> str:
    """A pair of columns or of bounds is joined by a colon."""
    return ":".join("" if part is None else str(part) for part in listed(value))
