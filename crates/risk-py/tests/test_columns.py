"""A frame's column is taken for what its type says, in training and in prediction."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import riskfit
from numpy.testing import assert_allclose
from riskfit import Regressor, RiskWarning
from sklearn.linear_model import LinearRegression, Ridge

LIBRARIES = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas]


@pytest.mark.parametrize("library", LIBRARIES)
def test_dummies_are_numbers_as_in_scikit_learn(shop, library):
    x, y = pd.get_dummies(shop[["count", "town"]]), shop["sales"]
    ours, theirs = Regressor(0.1, standardize=False).fit(library(x), y), Ridge(40).fit(x, y)
    assert_allclose(ours.coef_, theirs.coef_)
    for rows in (x, x.astype(int)):
        assert_allclose(ours.predict(library(rows)), theirs.predict(x))


@pytest.mark.parametrize("kind", [bool, "boolean", object, int])
def test_beside_text_one_and_zero_are_still_true_and_false(shop, kind):
    x = shop[["town", "is_new"]]
    model = Regressor(1e-9).fit(x, 3.0 * x["is_new"])
    assert "is_new=true" in model.get_feature_names_out()
    assert_allclose(model.predict(x.astype({"is_new": kind})), 3.0 * x["is_new"], atol=1e-6)


@pytest.mark.parametrize(
    ("rule", "effect"), [({"non_negative": True}, 0), ({"bounds": {"is_new": (-1, 1)}}, -1)]
)
def test_a_bound_on_truth_values_holds_true_against_false(shop, rule, effect):
    x = shop[["town", "is_new"]]
    model = Regressor(**rule).fit(x, -3.0 * x["is_new"])
    new, old = (model.predict(x.assign(is_new=truth)) for truth in (True, False))
    assert_allclose(new - old, effect, atol=1e-9)


@pytest.mark.parametrize("levels", [[1.5, 2.5, 3.5], ["1.5", "2.5", "3.5"], ["4", "6", "rotary"]])
@pytest.mark.parametrize("library", LIBRARIES)
def test_categories_are_levels_whatever_they_look_like(library, levels):
    frame = pd.DataFrame({"c": pd.Categorical(levels * 20), "y": [0.1, 3.3, -2.5] * 20})
    if library == pl.from_pandas:
        frame["c"] = frame["c"].cat.rename_categories(str)
    expected = [f"c={level}" for level in levels]
    model = Regressor().fit(library(frame[["c"]]), frame["y"])
    assert list(model.get_feature_names_out()) == expected
    assert list(riskfit.sweep(library(frame), "y").model.get_feature_names_out()) == expected


def test_a_word_among_digits_is_an_error_that_names_the_way_out():
    x = pd.DataFrame({"c": ["4", "6", "8", "4", "6", "rotary"] * 5})
    with pytest.raises(ValueError, match="rotary.*in categorical"):
        Regressor().fit(x, range(30))
    assert len(Regressor(categorical="c").fit(x, range(30)).coef_) == 4


def test_text_that_one_fold_never_has_is_an_unseen_level(shop):
    x = shop[["count"]].assign(pool=pd.Series(np.nan, shop.index, object))
    model = Regressor(1e-12).fit(x, shop["sales"])
    with pytest.warns(RiskWarning, match="pool"):
        found = model.predict(x.assign(pool="heated"))
    assert_allclose(
        found, LinearRegression().fit(x[["count"]], shop["sales"]).predict(x[["count"]])
    )


def test_a_polars_column_of_nulls_is_missing_and_wide_integers_are_numbers(shop):
    model = Regressor().fit(shop[["count", "price", "town"]], shop["sales"])
    row = {"count": [3], "price": [None], "town": [None]}
    found = model.predict(pl.DataFrame(row, schema_overrides={"count": pl.Int128}))
    assert_allclose(found, model.predict(pd.DataFrame(row)))


def test_pandas_backed_by_arrow(shop):
    x = pd.DataFrame({"day": shop["day"].dt.tz_localize("Asia/Tokyo"), "n": shop["count"]})
    table = pa.table({"day": x["day"], "n": [Decimal(int(count)) for count in x["n"]]})
    ours, plain = (
        Regressor().fit(frame, shop["sales"]).coef_
        for frame in (table.to_pandas(types_mapper=pd.ArrowDtype), x)
    )
    assert_allclose(ours, plain)


def test_a_mask_picks_columns_and_a_series_goes_by_its_labels(shop):
    x, y = shop[["price", "count"]].fillna(50), shop["sales"]
    names = Regressor(categorical=[False, True]).fit(x, y).get_feature_names_out()
    assert list(names[:2]) == ["price", "count=0"]
    factors = pd.Series({"count": 1000, "price": 0})
    assert list(Regressor(1, l1_ratio=1, penalty_factor=factors).fit(x, y).coef_ > 0) == [1, 0]
