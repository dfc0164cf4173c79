"""Calls into Rust: their threads, their progress, Ctrl-C, and their notices."""

import functools
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from numbers import Integral
from types import FrameType
from typing import TypeVar

import joblib

from ._native import Runner
from ._progress import Progress

T = TypeVar("T")
Work = Callable[[Runner], T]

_SEARCHES = ("sklearn.", "joblib.externals.loky.")
_FIGURE = re.compile(r"(?<![\w=])\d[\d,.]*(?:e-?\d+)?(?: (?:row|cell|value)s?\b)?")


class RiskWarning(UserWarning):
    """Something that riskfit did unasked, or noticed."""


def warn(notices: Iterable[str]) -> None:
    """Gives each notice as a warning, at the line that called into the package."""
    for notice in notices:
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            level, frame = level + 1, frame.f_back
        # The counts in a notice differ from fold to fold.
        gist, given = _FIGURE.sub("", notice), _given_in_search(frame)
        if gist not in given:
            given.add(gist)
            warnings.warn(notice, RiskWarning, stacklevel=level)


def _given_in_search(frame: FrameType | None) -> set[str]:
    """The notices so far of the search or the cross-validation that `frame` is part of.

    They are kept in its outermost frame, and so end with it. A worker process counts as one search.
    """
    outermost = None
    while frame:
        if str(frame.f_globals.get("__name__")).startswith(_SEARCHES):
            outermost = frame
        frame = frame.f_back
    return set() if outermost is None else outermost.f_locals.setdefault("_risk_notices", set())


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


def call(work: Work[T], n_jobs: object, *, is_brief: bool = False) -> T:
    """Runs `work` on a thread of its own unless it `is_brief`, so that this one can take Ctrl-C.

    The work then winds down unseen. It holds its own references to the arrays that it borrows.
    """
    runner = Runner(threads(n_jobs))
    if is_brief:
        return work(runner)
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(runner))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="riskfit", daemon=True)
    progress = Progress()
    try:
        thread.start()
        # Windows does not interrupt a wait that has no end.
        while thread.is_alive():
            progress.show(runner.progress)
            thread.join(0.1)
    finally:
        runner.stop()
        progress.clear()
    return outcome.result()
