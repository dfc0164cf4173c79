"""What a score is worth, and which numbers are not amounts."""

import re

import numpy as np
import pandas as pd
import pytest
import riskfit
from numpy.testing import assert_allclose


def test_an_outcome_has_a_verdict_and_names_a_leak(shop):
    assert riskfit.sweep(shop, "sales").verdict == "better"
    assert riskfit.sweep(shop[["count", "size", "sales"]], "sales").verdict != "better"
    with pytest.warns(riskfit.RiskWarning, match="tax may give the answer away"):
        assert riskfit.sweep(shop.assign(tax=shop["sales"] / 5), "sales").suspects == ["tax"]


def test_a_report_from_python_names_no_flag(shop):
    report = riskfit.sweep(shop.assign(id=range(len(shop))), "sales", l1_ratio=1).report
    body = report.partition("<body>")[2]
    assert "riskfit.sweep(table, target='sales', l1_ratio=1)" in body
    assert not re.search("--[a-z]", body)


def test_dates_in_the_index_are_validated_forwards(shop):
    series = shop.drop(columns="day").set_index(pd.date_range("2021-01-01", periods=len(shop)))
    outcome = riskfit.sweep(series.rename_axis("when"), "sales")
    as_column = riskfit.sweep(series.reset_index(names="when"), "sales")
    assert outcome.figures["split"]["time"] == "when"
    assert outcome.test_error == as_column.test_error
    assert riskfit.sweep(series.to_period("D"), "sales").test_error == as_column.test_error
    assert_allclose(
        outcome.model.predict(series.rename_axis("when")),
        as_column.model.predict(series.reset_index(names="when")),
    )


def test_codes_are_levels_in_a_table_but_numbers_in_a_matrix(shop):
    frame = shop.assign(store=shop["count"] + 100)

    def features(columns, **params):
        model = riskfit.Regressor(**params).fit(frame[columns], frame["sales"])
        return list(model.get_feature_names_out())

    assert "store=103" in features(["store", "town"])
    assert "store" in features(["store", "town"], numeric=["store"])
    assert features(["store", "count"]) == ["store", "count"]


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_a_row_with_no_exposure_is_left_out_unless_it_has_a_claim(xy, loss):
    x, claims = xy[0], np.floor(np.exp(xy[1] / 2))
    years = np.where((claims == 0) & (np.arange(300) < 100), 0, 0.5)
    with pytest.warns(riskfit.RiskWarning, match="no exposure"):
        model = riskfit.Regressor(loss=loss).fit(x, claims, exposure=years)
    kept = years > 0
    without = riskfit.Regressor(loss=loss).fit(x[kept], claims[kept], exposure=years[kept])
    assert_allclose(model.coef_, without.coef_, atol=1e-6)
    assert not model.predict(x, exposure=years)[~kept].any()
    with pytest.raises(ValueError, match="exposure"):
        riskfit.Regressor(loss=loss).fit(x, claims + 1, exposure=years)
