"""Threads, forks and Ctrl-C."""

import multiprocessing
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from riskfit import ClassifierCV

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def weights(n_jobs=None):
    x = np.random.default_rng(0).normal(size=(30_000, 40))
    return ClassifierCV([0.1, 0.01], n_jobs=n_jobs).fit(x[:, 1:], x[:, 0] > x[:, 1]).coef_


def test_no_digit_depends_on_the_threads():
    assert_array_equal(weights(1), weights(3))


@posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_can_fit_after_its_parent_has():
    expected = weights()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(weights).get(120), expected)


@posix
def test_other_threads_run_during_a_fit_and_ctrl_c_ends_it():
    """The sweep would take hours. The line that says that it is under way needs the GIL."""
    script = """
import threading, numpy as np, riskfit
x = np.random.default_rng(0).normal(size=(100_000, 30))
model = riskfit.ClassifierCV(np.geomspace(1, 1e-6, 100_000), cv=10, l1_ratio=1)
threading.Timer(1, print, ["fitting"]).start()
try:
    model.fit(x[:, 1:], (x[:, 0] + x[:, 1]).round().clip(-2, 2))
except KeyboardInterrupt:
    for thread in set(threading.enumerate()) - {threading.main_thread()}:
        thread.join()
    print(riskfit.Regressor(0).fit([[0], [1]], [1, 3]).coef_)
"""
    with subprocess.Popen(
        [sys.executable, "-uc", script], stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout.readline() == "fitting\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120)[0] == "[2.]\n"
        finally:
            child.kill()
