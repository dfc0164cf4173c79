"""Calls into Rust: their threads, Ctrl-C, and their messages in Python's terms."""

import functools
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from numbers import Integral
from typing import TypeVar

import joblib

from ._native import Runner

T = TypeVar("T")

# What the command or the crates call a setting, and what Python does.
_RENAMED = {
    "--lambdas": "alphas",
    "--lambda": "alpha",
    "--no-bias": "fit_intercept=False",
    "--no-standardize": "standardize=False",
    "`risk sweep`": "a sweep",
    "`risk check`": "riskfit.check",
    "`risk fit`": "One fit",
    "at lambda": "at alpha",
    "lambda must": "alpha must",
    "the lambdas must": "alphas must",
    "the L1 ratio": "l1_ratio",
    "the Huber delta": "huber_delta",
    "a Huber delta": "huber_delta",
    "the Tweedie power": "tweedie_power",
    "a Tweedie power": "tweedie_power",
    "L1 by column": "l1_by='column'",
    "a penalty factor": "a penalty_factor",
    "the step size": "step_size",
    "the batch size": "batch_size",
    "λ": "alpha",
}
_IN_ESTIMATORS = {"--folds": "cv", "--row-weights": "sample_weight", "--group": "groups"}
_ONLY_IN_SWEEP = re.compile(
    r"--(ignore|features|missing|memory|test|split|target|delimiter|decimal|date-order|solver)\b"
)
_AS_LEVELS = "Correct it, or name the column in --categorical to take it as levels"
_VERB = re.compile(r" (?:keeps|leaves|names|reads|takes)\b")
_QUOTED_OR_FLAG = re.compile(
    r'"[^"]*"|--[a-z][a-z0-9-]*(?: (?:squared|logistic|softmax|huber|poisson|tweedie|loo|none)\b)?'
    r"|\bline \d+|" + "|".join(re.escape(name) for name in _RENAMED if name[0] != "-")
)


class RiskWarning(UserWarning):
    """Something that riskfit did unasked, or noticed."""


def reworded(message: str, *, in_estimator: bool = True, is_file: bool = False) -> str:
    """`message` with parameters for flags and, but for a file, rows from 0 for lines from 1."""
    names = _RENAMED | _IN_ESTIMATORS if in_estimator else _RENAMED

    def replaced(found: re.Match[str]) -> str:
        text = found[0]
        if text.startswith("line "):
            return text if is_file else f"row {int(text[5:]) - 1}"
        if not text.startswith("--"):
            return names.get(text, text)
        flag, _, value = text.partition(" ")
        name = names.get(flag, flag[2:].replace("-", "_"))
        if value:
            return f"{name}={value!r}"
        # Before its verb, a bare name would read as an ordinary word.
        return f"`{name}`" if _VERB.match(found.string, found.end()) else name

    if in_estimator:
        message = message.replace(", and --no-default-missing in all", "")
    fault, _, advice = message.partition("\n")
    if in_estimator and _ONLY_IN_SWEEP.search(advice):
        advice = _AS_LEVELS if "--categorical" in advice else ""
    if advice:
        fault += f". {advice}"
    return _QUOTED_OR_FLAG.sub(replaced, fault)


def warn(notices: Iterable[str], *, in_estimator: bool = True, is_file: bool = False) -> None:
    """Gives each notice as a warning, at the line that called into the package."""
    for notice in notices:
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            level, frame = level + 1, frame.f_back
        message = reworded(notice, in_estimator=in_estimator, is_file=is_file)
        warnings.warn(message, RiskWarning, stacklevel=level)


@functools.cache
def _allowed_cores() -> int:
    """Within any CPU quota of a container."""
    return int(joblib.cpu_count())


def threads(n_jobs: object) -> int:
    """With no `n_jobs`: every core, or as many as a joblib worker has been given."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = min(len(affinity(0)), _allowed_cores()) if affinity else _allowed_cores()
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores
    if not isinstance(n_jobs, Integral):
        raise TypeError(f"n_jobs must be a whole number or None, not {n_jobs!r}")
    count = int(n_jobs)
    if count == 0 or count > 1024:
        raise ValueError(f"n_jobs must be from 1 to 1024, or negative, not {count}")
    return count if count > 0 else max(1, cores + 1 + count)


def call(
    work: Callable[[Runner], T], n_jobs: object, *, in_estimator: bool = True, is_file: bool = False
) -> T:
    """Runs `work` on a thread of its own, so that this one can take Ctrl-C at once.

    The work then winds down unseen. It holds its own references to the arrays that it borrows.
    """
    runner = Runner(threads(n_jobs))
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(runner))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="riskfit", daemon=True)
    try:
        thread.start()
        # Windows does not interrupt a wait that has no end.
        while thread.is_alive():
            thread.join(0.1)
    finally:
        runner.stop()
    try:
        return outcome.result()
    except ValueError as error:
        message = reworded(str(error), in_estimator=in_estimator, is_file=is_file)
        raise type(error)(message) from None
