"""Intervals for effects and for predictions."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from riskfit import ClassifierCV, Regressor, RegressorCV
from scipy import sparse


def drawn(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3))
    return x, x @ [1.0, -2.0, 0.0] + random.normal(size=rows)


def errors(model):
    return [row["standard_error"] for row in model.weight_table_[1:]]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_errors_are_those_of_the_sandwich(form):
    x, y = drawn(300)
    z = np.c_[np.ones(300), x]
    bread = np.linalg.inv(z.T @ z)
    slopes = z * (y - z @ bread @ z.T @ y)[:, None]
    expected = np.sqrt(np.diag(bread @ slopes.T @ slopes @ bread) * 300 / 296)
    assert_allclose(errors(Regressor(0, intervals=True).fit(form(x), y)), expected[1:], rtol=1e-6)
    assert "low" not in Regressor().fit(x, y).weight_table_[0]


def test_groups_are_clusters():
    x, y = drawn(400)
    x, y, groups = np.repeat(x, 4, axis=0), np.repeat(y > 0, 4), np.repeat(np.arange(400), 4)
    x += 1e-3 * np.random.default_rng(1).normal(size=x.shape)
    model = ClassifierCV([1e-6], intervals=True)
    apart, together = errors(model.fit(x, y)), errors(model.fit(x, y, groups=groups))
    # Four rows that say the same are worth one.
    assert_allclose(np.divide(together, apart), 2, rtol=0.02)


def test_prediction_intervals_hold_their_share_of_new_rows():
    model = RegressorCV().fit(*drawn(4000))
    x, y = drawn(20_000, seed=1)
    ends = model.predict_interval(x, 0.8)
    assert np.mean((ends[:, 0] <= y) & (y <= ends[:, 1])) == pytest.approx(0.8, abs=0.02)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_interval(x, 0.8), ends)
    with pytest.raises(ValueError, match="level must be above 0"):
        model.predict_interval(x, 90)


def test_each_target_has_its_interval_but_only_after_validation():
    x, y = drawn(500)
    ends = RegressorCV().fit(x, np.c_[y, 100 + y]).predict_interval(x)
    assert ends.shape == (500, 2, 2)
    assert_allclose(ends[:, 1], 100 + ends[:, 0], atol=1e-6)
    with pytest.raises(ValueError, match="needs a model from a sweep"):
        Regressor().fit(x, y).predict_interval(x)
