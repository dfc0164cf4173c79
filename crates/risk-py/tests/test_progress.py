"""The line that a long fit shows."""

import io
import re
import sys

import numpy as np
import pytest
import riskfit
from riskfit import _calls, _progress
from riskfit._native import Runner


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


def fit():
    x = np.random.default_rng(0).normal(size=(30_000, 40))
    riskfit.ClassifierCV([0.1, 0.01]).fit(x[:, 1:], x[:, 0] > x[:, 1])


@pytest.mark.parametrize(
    ("stream", "shows"), [(Terminal, True), (Notebook, True), (io.StringIO, False)]
)
def test_it_shows_only_where_it_is_watched_and_leaves_nothing(monkeypatch, stream, shows):
    monkeypatch.setattr(_progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", stream())
    fit()
    shown = r"(\rriskfit: fitting \[[# ]{20}\] +\d+%, \d+ s *)+\r +\r"
    assert re.fullmatch(shown if shows else "", sys.stderr.getvalue())


def test_a_sweep_counts_its_fits(monkeypatch):
    runner = Runner(1)
    monkeypatch.setattr(_calls, "Runner", lambda _: runner)
    assert runner.progress == 0
    fit()
    # Five folds of two λ and the baseline, with the refit still to come.
    assert runner.progress == 15 / 16
