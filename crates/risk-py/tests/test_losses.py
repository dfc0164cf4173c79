"""Quantiles, overdispersed counts and survival."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import riskfit
from numpy.testing import assert_allclose
from riskfit import Regressor, RegressorCV, RiskWarning
from scipy import optimize, sparse, stats
from sklearn.linear_model import QuantileRegressor
from sklearn.model_selection import cross_val_score

MEMBERS = Path(__file__).parents[3] / "data/members.csv"


def drawn(rows):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 3))
    return random, x, x @ [0.5, -0.5, 0.0]


def lives(rows):
    random, x, scores = drawn(rows)
    lasted, watched = random.exponential(np.exp(-scores)), random.exponential(2, rows)
    y = np.zeros(rows, dtype=[("died", bool), ("days", float)])
    y["died"], y["days"] = lasted < watched, np.minimum(lasted, watched)
    return x, y


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_quantile_lasso_is_that_of_the_linear_program(form):
    random, x, scores = drawn(201)
    y = scores + random.standard_t(3, 201)
    peer = QuantileRegressor(quantile=0.8, alpha=0.02).fit(x, y)
    ours = Regressor(0.02, loss="quantile", quantile=0.8, l1_ratio=1, standardize=False)
    assert_allclose(ours.fit(form(x), y).coef_, peer.coef_, atol=1e-6)


def test_theta_and_the_weights_maximise_the_likelihood():
    random, x, scores = drawn(600)
    y = random.poisson(np.exp(1 + scores) * random.gamma(2, 1 / 2, 600))

    def loss(point):
        theta, means = np.exp(point[4]), np.exp(x @ point[:3] + point[3])
        return -stats.nbinom.logpmf(y, theta, theta / (theta + means)).mean()

    best = optimize.minimize(loss, np.zeros(5), jac="3-point", tol=1e-9).x
    model = Regressor(0, loss="negative-binomial").fit(x, y)
    assert_allclose([*model.coef_, model.intercept_, np.log(model.theta_)], best, atol=1e-5)
    with pytest.warns(RiskWarning, match="overdispersed.*negative-binomial"):
        Regressor(0, loss="poisson").fit(x, y)


def test_cox_maximises_the_partial_likelihood_of_a_structured_target():
    x, y = lives(150)
    at_risk = y["days"][y["died"], None] <= y["days"]

    def loss(weights):
        return np.mean(np.log(at_risk @ np.exp(x @ weights)) - x[y["died"]] @ weights)

    best = optimize.minimize(loss, np.zeros(3), jac="3-point", tol=1e-9).x
    for target in (y, pd.DataFrame(y), {"event": y["died"].astype(int), "days": y["days"]}):
        model = pickle.loads(pickle.dumps(Regressor(0, loss="cox").fit(x, target)))
        assert_allclose(model.coef_, best, atol=1e-6)

    risks = model.predict(x)
    is_later = y["days"][y["died"], None] < y["days"]
    assert model.score(x, y) == pytest.approx((risks[y["died"], None] > risks)[is_later].mean())
    # With no ties, the hazard at each event is one over the risk that is left.
    hazard = (1 / (at_risk @ risks))[y["days"][y["died"]] <= 1].sum()
    assert_allclose(model.predict_survival(x, [0, 1]), np.c_[np.ones(150), np.exp(-hazard * risks)])


def test_cox_works_in_a_cross_validation():
    x, y = lives(600)
    assert cross_val_score(RegressorCV(loss="cox", l1_ratio=1), x, y, cv=3).min() > 0.6


def test_a_sweep_of_a_frame_is_the_command_s_and_its_model_opens(tmp_path):
    members = pd.read_csv(MEMBERS)
    asked = {"target": "months", "event": "left", "strata": "plan", "smooth": ["age"]}
    outcome = riskfit.sweep(members, **asked)
    assert outcome.test_error == pytest.approx(riskfit.sweep(MEMBERS, **asked).test_error)
    outcome.model.save(tmp_path / "stay.json")
    assert len(json.loads((tmp_path / "stay.json").read_text())["survival"]["strata"]) == 3
    chances = riskfit.load(tmp_path / "stay.json").predict_survival(members, [12])[:, 0]
    assert (
        chances[members.plan == "yearly"].mean() > chances[members.plan == "student"].mean() + 0.2
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y: y["days"], "structured array"),
        (lambda y: {"event": y["days"], "days": y["days"]}, "true or false"),
        (lambda y: {"event": y["died"], "days": -y["days"]}, "row 0.*never negative"),
        (lambda y: {"event": y["died"], "days": y["days"], "start": y["days"]}, "before"),
        (lambda y: {"event": y["died"] & False, "days": y["days"]}, "event"),
    ],
)
def test_a_bad_survival_target_is_named(change, message):
    x, y = lives(30)
    with pytest.raises((ValueError, TypeError), match=message):
        Regressor(loss="cox").fit(x, change(y))
