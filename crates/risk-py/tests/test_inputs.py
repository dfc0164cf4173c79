"""Every kind of X gives the same model, and bad input a message in Python's terms."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from riskfit import Classifier, ClassifierCV, Regressor, RegressorCV, RiskWarning
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold, LeaveOneOut, TimeSeriesSplit


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda x: x.repeat(2, axis=1)[:, ::2],
        lambda x: x[::-1].copy()[::-1],
        lambda x: x.astype(np.float32),
        lambda x: x.astype(np.int16),
        lambda x: x.astype(">f8"),
        np.ndarray.tolist,
        sparse.csr_array,
        sparse.csc_matrix,
        sparse.coo_array,
        pd.DataFrame,
        pl.DataFrame,
    ],
)
def test_a_matrix_in_any_form(xy, form):
    x, y = xy[0].round(), xy[1]
    centred = x - x.mean(0)
    expected = np.linalg.solve(centred.T @ centred + 30 * np.eye(6), centred.T @ y)
    model = Regressor(0.1, standardize=False).fit(form(x), y)
    assert_allclose(model.coef_, expected, atol=1e-9)
    assert_allclose(model.predict(form(x)), centred @ expected + y.mean(), atol=1e-8)


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        pd.DataFrame.convert_dtypes,
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
        pl.from_pandas,
        pa.Table.from_pandas,
    ],
)
def test_a_frame_gives_the_weights_of_its_csv(shop, risk, form):
    shop.replace({"is_new": {True: "true", False: "false"}}).to_csv("shop.csv", index=False)
    saved = risk("fit", "shop.csv", "--target", "sales", "--lambda", 0.01, "--model", "m.json")
    x = form(shop.drop(columns="sales"))
    model = Regressor(0.01).fit(x, shop["sales"])
    assert list(model.get_feature_names_out()) == saved["features"]
    assert_array_equal(model.coef_, np.ravel(saved["weights"]))
    assert list(model.feature_names_in_) == list(shop.columns[:-1])
    assert model.predict(x).mean() == pytest.approx(shop["sales"].mean())


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_needs_no_other_library(library):
    script = f"""
import sys
sys.modules.update(dict.fromkeys({{"pyarrow", "pandas", "polars"}} - {{"{library}"}}))
import datetime, {library}, riskfit
days = [datetime.date(2020, 1, 1 + row % 7) for row in range(40)]
x = {library}.DataFrame({{"kind": ["a", "b", None, "b"] * 10, "day": days}})
print(riskfit.Regressor(1e-9).fit(x, [1, 2, 5, 2] * 10).predict(x)[:3].round(3))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1. 2. 5.]\n"


def test_nan_in_an_array_is_a_missing_cell(xy):
    x, y = xy
    x[::9, 2] = np.nan
    filled = np.column_stack([np.nan_to_num(x, nan=np.nanmean(x[:, 2])), np.isnan(x[:, 2])])
    ours, expected = (Regressor(0.1, standardize=False).fit(z, y).predict(z) for z in (x, filled))
    assert_allclose(ours, expected)


@pytest.mark.parametrize("row", [0, 299])
@pytest.mark.parametrize(
    "model",
    [
        Regressor(l1_ratio=1),
        Regressor(loss="huber"),
        Regressor(loss="gamma", fit_intercept=False, standardize=False),
        Regressor(smooth=[2], interact="auto"),
        RegressorCV(smooth="auto"),
        RegressorCV([1, 0.1], cv="loo"),
        RegressorCV([1, 0.1], cv=TimeSeriesSplit(2), loss="huber"),
    ],
)
def test_one_value_that_is_not_finite_is_found_by_any_fit(xy, model, row):
    x, y = xy[0], np.exp(xy[1] / 3)
    x[row, 2] = np.nan
    assert_array_equal(clone(model).fit(x, y).coef_, clone(model).fit(pd.DataFrame(x), y).coef_)
    x[row, 2] = -np.inf
    with pytest.raises(ValueError, match=f"infinity, in row {row} and column 2"):
        clone(model).fit(x, y)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_float64_array_is_not_copied(order):
    x = np.random.default_rng(0).normal(size=(100_000, 40)).copy(order)
    Regressor().fit(x[:50], x[:50, 0])
    tracemalloc.start()
    Regressor().fit(x, x[:, 0] + 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 8


@pytest.mark.parametrize(
    ("model", "error", "words"),
    [
        (Regressor(-1), ValueError, "alpha must"),
        (Regressor("big"), TypeError, "alpha must"),
        (Regressor(l1_ratio=2), ValueError, "l1_ratio"),
        (Regressor(loss="hinge"), ValueError, "loss must"),
        (Regressor(loss="poisson"), ValueError, "row 0"),
        (Regressor(huber_delta=1), ValueError, "huber_delta"),
        (Regressor(loss="tweedie", tweedie_power=3), ValueError, "tweedie_power"),
        (Regressor(l1_by="column"), ValueError, "l1_by"),
        (Regressor(bounds={0: (1, 0)}), ValueError, "bounds"),
        (Regressor(penalty_factor={"age": 0}), ValueError, "age"),
        (Regressor(smooth=[9]), ValueError, "smooth"),
        (Regressor(smooth=False), TypeError, "smooth"),
        (Regressor(n_jobs=0), ValueError, "n_jobs"),
        (RegressorCV(cv=1), ValueError, "cv"),
        (RegressorCV(cv=[([0, 1], [1, 2])]), ValueError, "split"),
        (RegressorCV([]), ValueError, "alphas"),
        (Classifier(), ValueError, "continuous"),
    ],
)
def test_a_bad_setting_is_named(xy, model, error, words):
    with pytest.raises(error, match=words) as raised:
        model.fit(xy[0], -abs(xy[1]))
    assert "--" not in str(raised.value) and "lambda" not in str(raised.value)


def test_a_bad_cell_is_named(shop):
    x = shop[["price", "town"]].assign(price=shop["price"].mask(shop.index == 7, np.inf))
    with pytest.raises(ValueError, match='row 7.*"price"'):
        Regressor().fit(x, shop["sales"])
    with pytest.raises(TypeError, match="tags"):
        Regressor().fit(shop.assign(tags=[[1]] * len(shop)), shop["sales"])


def test_a_row_is_counted_with_those_of_no_weight(xy):
    rows = np.arange(300)
    with pytest.raises(ValueError, match="row 150"):
        Regressor(loss="poisson").fit(xy[0], np.where(rows == 150, -1, 1), rows >= 100)


def test_a_split_that_holds_out_no_weight_is_passed_over(xy):
    x, y = xy[0][:20], xy[1][:20]
    sweep = RegressorCV([1, 0.1], cv=LeaveOneOut())
    expected = sweep.fit(x[1:], y[1:]).path_["validation_error"]
    assert_allclose(sweep.fit(x, y, np.arange(20) > 0).path_["validation_error"], expected)


def test_a_class_that_a_split_lacks_is_named(xy):
    with pytest.raises(ValueError, match="split 0 .* class rare"):
        ClassifierCV(cv=KFold(3)).fit(xy[0], ["rare", "a", "b"] + ["a", "b", "b"] * 99)


def test_a_notice_is_a_warning_at_the_callers_line(shop):
    model = Regressor().fit(shop[["town"]], shop["sales"])
    with pytest.warns(RiskWarning, match="town") as caught:
        model.predict(pd.DataFrame({"town": ["Derry"]}))
    assert caught[0].filename == __file__
