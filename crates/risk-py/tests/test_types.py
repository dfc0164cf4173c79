"""A frame's labels, index and types are believed."""

import datetime
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from riskfit import Classifier, Regressor, RegressorCV, _calls, load
from sklearn import config_context
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

X = np.random.default_rng(0).normal(size=(200, 2))
Y = X @ [2, 0.1]
FRAME = pd.DataFrame(X, columns=["a", "b"])


def exact(**params):
    return Regressor(alpha=1e-10, **params)


def test_a_series_in_another_order_is_refused():
    moved, y = FRAME.sort_values("a"), pd.Series(Y)
    for fit in (
        lambda: exact().fit(moved, y),
        lambda: Classifier().fit(moved, y > 0),
        lambda: exact().fit(moved, y[moved.index], sample_weight=y.abs()),
        lambda: RegressorCV().fit(moved, y[moved.index], groups=y.round()),
    ):
        with pytest.raises(ValueError, match="another order"):
            fit()
    assert_allclose(exact().fit(FRAME, y.set_axis(range(1, 201))).coef_, [2, 0.1], atol=1e-6)


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize("held_as", [pd.Series, np.asarray, pl.Series])
def test_durations_are_seconds(unit, held_as):
    seconds = np.arange(200)
    spans = held_as(seconds.astype("m8[s]").astype(f"m8[{unit}]"))
    assert_allclose(exact().fit(seconds[:, None], spans).coef_, [1])
    assert_allclose(exact().fit(pd.DataFrame({"wait": np.asarray(spans)}), seconds).coef_, [1])


def test_an_integer_is_a_label_before_it_is_a_position():
    rows = FRAME.set_axis([1, 0], axis=1)
    assert exact(bounds={0: (0, 0)}).fit(rows, Y).coef_[1] == 0
    assert exact(bounds=[(0, 0), (None, None)]).fit(rows, Y).coef_[0] == 0
    with pytest.raises(ValueError, match="same order"):
        exact().fit(rows, Y).predict(rows.iloc[:, ::-1])


def test_a_mask_means_missing():
    is_masked = np.arange(400).reshape(200, 2) % 14 == 0
    masked, holed = np.ma.array(X + 99 * is_masked, mask=is_masked), np.where(is_masked, np.nan, X)
    model = exact().fit(masked, Y)
    assert_allclose(model.predict(masked), exact().fit(holed, Y).predict(holed))
    with pytest.raises(ValueError, match="NaN"):
        exact().fit(X, masked[:, 0])


def test_a_field_of_packed_records_is_read_whole():
    records = np.zeros(200, [("pad", "i4"), ("a", "f8"), ("n", "i8")])
    records["a"], records["n"] = X[:, 0], np.arange(200) % 7
    rows = pd.DataFrame({"a": records["a"], "n": records["n"], "kind": "p"}, copy=False)
    assert_allclose(exact().fit(rows, 2 * records["a"] + records["n"]).coef_, [2, 1, 0], atol=1e-6)


@pytest.mark.parametrize("kind", ["uint64", "Int64", "UInt64", int, decimal.Decimal])
def test_long_ids_stay_apart(kind):
    ids = [10**17 + row % 5 for row in range(199)] + [10**17 if kind == "uint64" else None]
    if isinstance(kind, str):
        column = pd.Series(pd.array(ids, kind))
    else:
        column = pd.Series([own and kind(own) for own in ids], dtype=object)
    model = exact().fit(pd.DataFrame({"account_id": column, "kind": "p"}), Y)
    assert list(model.get_feature_names_out()[:5]) == [f"account_id={own}" for own in ids[:5]]


def test_a_category_is_levels_and_text_is_judged_by_its_looks():
    amounts = pd.Series(np.arange(200) * 7.5).astype(str)
    assert len(exact().fit(amounts.to_frame("cost"), Y).coef_) == 1
    assert len(exact().fit(amounts.astype("category").to_frame("cost"), Y).coef_) == 200


@pytest.mark.parametrize("zone", ["UTC", datetime.timezone(datetime.timedelta(hours=-5))])
def test_an_instant_has_one_prediction_in_any_zone(zone):
    times = pd.Series(pd.date_range("2021-03-01", periods=200, freq="h", tz=zone), name="at")
    model = exact().fit(times.to_frame(), times.dt.hour == 8)
    moved = times.dt.tz_convert("Asia/Tokyo").to_frame()
    assert_allclose(model.predict(moved), times.dt.hour == 8, atol=1e-4)


def test_a_model_of_a_matrix_refuses_a_file_that_counts_from_one(folder, risk):
    dump_svmlight_file(X, Y, "one.svm", zero_based=False)
    dump_svmlight_file(X, Y, "zero.svm", zero_based=True)
    exact().fit(*load_svmlight_file("one.svm")).save("model.json")
    assert risk("eval", "model.json", "zero.svm")["mse"] < 1e-10
    with pytest.raises(subprocess.CalledProcessError):
        risk("eval", "model.json", "one.svm")


@pytest.mark.parametrize("write", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_integers_of_128_bits_that_are_not_used_do_no_harm(risk, write):
    wide = pl.Series([2**100] * 200, dtype=pl.Int128)
    getattr(pl.DataFrame({"a": X[:, 0], "wide": wide, "b": X[:, 1], "y": Y}), write)("table")
    risk("fit", "table", "--target", "y", "--features", "a,b", "--model", "model.json")
    assert_allclose(load("model.json").coef_, [2, 0.1])


def test_split_gives_cells_back_as_pandas_wrote_them(risk):
    rows = FRAME.assign(
        y=Y,
        text=[f"k{row % 3}" for row in range(200)],
        key=[bytes([255, row]) for row in range(200)],
        at=pd.date_range("2021-01-01", periods=200, freq="ms", tz="Europe/Berlin"),
        size=pd.Categorical(["S", "M"] * 100),
    ).set_axis(np.arange(200) ** 2)
    rows.to_parquet("t.parquet")
    risk("split", "t.parquet")
    parts = [pd.read_parquet(f"t.{part}.parquet") for part in ("train", "validation", "test")]
    pd.testing.assert_frame_equal(pd.concat(parts).sort_index(), rows, check_categorical=False)


def test_a_selector_keeps_what_a_lasso_kept():
    rows = np.c_[X, np.cos(np.arange(200))]
    support = SelectFromModel(Regressor(alpha=0.02, l1_ratio=1)).fit(rows, Y).get_support()
    assert support.tolist() == [True, True, False]


def test_routed_groups_reach_the_splitter():
    groups, direct = np.arange(200) % 8, RegressorCV(cv=GroupKFold(4))
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(RegressorCV(cv=GroupKFold(4))).fit(X, Y, groups=groups)[0]
    assert_allclose(
        routed.path_["validation_error"], direct.fit(X, Y, groups=groups).path_["validation_error"]
    )


def test_threads_keep_within_a_quota(monkeypatch):
    monkeypatch.setattr(_calls, "_allowed_cores", lambda: 1)
    assert _calls.threads(None) == _calls.threads(-1) == 1


def test_long_codes_in_an_array_stay_apart():
    kinds = np.arange(200) % 4
    codes = (2**60 + kinds)[:, None]
    assert_allclose(exact(categorical=[0]).fit(codes, kinds).predict(codes), kinds, atol=1e-6)


def test_what_pandas_stores_in_its_own_way_is_read_or_left_out(risk):
    periods = pd.period_range("2020-01", periods=200, freq="M")
    FRAME.assign(y=Y, flag=pd.Categorical(Y > 0), month=periods).to_parquet("t.parquet")
    features = risk("fit", "t.parquet", "--target", "y", "--lambda", 1)["features"]
    assert features == ["a", "b", "flag=false", "flag=true"]


def test_a_kept_column_whose_parts_differ_in_width_is_text(risk, folder):
    (folder / "parts").mkdir()
    for part, kind in enumerate(["int32", "int64"]):
        FRAME.assign(y=Y, key=np.arange(200, dtype=kind)).to_parquet(f"parts/{part}.parquet")
    risk("fit", "parts", "--target", "y", "--features", "a", "--model", "model.json")
    command = ["predict", "model.json", "parts", "--keep", "key", "-o", "p.parquet"]
    subprocess.run([sys.executable, "-m", "riskfit", *command], check=True)
    assert pd.read_parquet("p.parquet")["key"].tolist() == [*map(str, range(200))] * 2
