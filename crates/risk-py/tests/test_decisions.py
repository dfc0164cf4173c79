"""Explanations, evaluations and single rows, from a fitted estimator."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from awkward import SEEDS, case, predictions
from numpy.testing import assert_allclose, assert_array_equal
from riskfit import Classifier, Regressor, RiskWarning
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV


@pytest.mark.parametrize("seed", SEEDS[:10])
def test_effects_features_and_dicts_all_give_the_scores(seed):
    model, rows = case(seed)
    of = "y1" if seed == 7 else None
    whole = pd.DataFrame(model.explain(rows, of=of))
    assert_allclose(
        whole.filter(regex="^(base|offset|effects)").sum(axis=1), whole["score"], 0, 1e-9
    )
    few = pd.DataFrame(pickle.loads(pickle.dumps(model)).explain(rows, 2, of=of))
    assert_array_equal(few["effect_1"].abs(), whole.filter(like="effects.").abs().max(axis=1))
    assert_allclose(few.filter(regex="^(base|offset)|effect").sum(axis=1), few["score"], 0, 1e-9)

    features = model.transform(rows)
    assert features.shape[1] == len(model.get_feature_names_out())
    if seed != 3:
        scores = (features @ np.atleast_2d(model.coef_).T + model.intercept_)[:, -1]
        assert_allclose(scores + whole.get("offset", 0), whole["score"], 0, 1e-9)
    for name, own in predictions(model, rows.to_dict("records")).items():
        assert_array_equal(own, predictions(model, rows)[name])


def test_an_effect_is_the_weight_times_the_distance_from_the_mean(xy):
    x, y = xy
    model = Classifier().fit(x, y > 0)
    found = pd.DataFrame(model.explain(x))
    assert_allclose(found.filter(like="effects."), (x - x.mean(axis=0)) * model.coef_, atol=1e-12)
    assert_allclose(found["base"], model.decision_function(x).mean())
    assert_array_equal(found["prediction"], model.predict(x))
    assert_allclose(model.explain(x, of=False)["score"], -found["score"])
    reasons = pd.DataFrame(model.explain(x, 6, raising=True))
    assert_array_equal(
        reasons.filter(like="reason_").count(axis=1), (found.iloc[:, 5:] > 0).sum(axis=1)
    )

    matrix = sparse.csr_matrix(np.where(x > 1, x, 0))
    model = Regressor().fit(matrix, y)
    found = pd.DataFrame(model.explain(matrix))
    assert_allclose(found.filter(like="effects."), matrix.toarray() * model.coef_)


def test_a_dict_names_its_columns(shop):
    x = shop.drop(columns="sales")
    model = Regressor().fit(x, shop["sales"])
    row = dict(reversed(shop.iloc[1].to_dict().items()))
    assert_array_equal(model.predict(row), model.predict(x[1:2]))
    del row["town"]
    with pytest.raises(ValueError, match="no 'town'; give None"):
        model.predict(row)


def test_an_evaluation_agrees_with_scikit_learn_and_scipy(shop):
    y = (shop["sales"] > 6).rename("good")
    model, other = (Classifier().fit(shop[own], y) for own in (["price", "town"], ["count"]))
    found = model.evaluate(shop, y, by=["size"], against=other)
    own, others = model.predict_proba(shop[["price", "town"]]), other.predict_proba(shop[["count"]])
    figures, chance = found.figures, own[:, 1]
    assert figures["gini"] == pytest.approx(2 * roc_auc_score(y, chance) - 1)
    assert figures["ks"] == pytest.approx(stats.ks_2samp(chance[y], chance[~y]).statistic)
    assert figures["against"]["difference"] == pytest.approx(log_loss(y, own) - log_loss(y, others))
    paired = np.log(others / own)[range(len(y)), y.astype(int)]
    assert figures["against"]["standard_error"] == pytest.approx(stats.sem(paired))
    expected = pd.DataFrame({"actual": y, "predicted": chance}).groupby(shop["size"].astype(str))
    assert_allclose(pd.DataFrame(found.by)[["actual", "predicted"]], expected.mean())
    assert "Double lift" in found._repr_html_() and "Weights" in model.report().html
    assert {"name", "value", "effect", "share"} <= set(pd.DataFrame(model.effects_))


def test_a_column_in_another_unit_gets_a_warning(xy):
    model = Regressor().fit(*xy)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(xy[0][::2])
    with pytest.warns(RiskWarning, match=r"unlike the training rows in x1 \("):
        model.predict(xy[0] * [1, 0.01, 1, 1, 1, 1])


@pytest.mark.parametrize("rule", ["balanced", {True: 4.0}])
def test_class_weights_are_those_of_scikit_learn(xy, rule):
    x, y = xy[0], xy[1] > 0.5
    peer = LogisticRegression(C=np.inf, class_weight=rule, tol=1e-12, solver="newton-cholesky")
    assert_allclose(Classifier(0, class_weight=rule).fit(x, y).coef_, peer.fit(x, y).coef_, 1e-5)


def test_a_notice_of_every_fold_is_given_once_in_each_search(shop):
    x = shop[["price"]].assign(name=[f"n{row}" for row in shop.index])
    for _ in range(2):
        with pytest.warns(RiskWarning) as caught:
            GridSearchCV(Regressor(), {"alpha": [0.1, 1]}, cv=3).fit(x, shop["sales"])
        for words in ("seldom repeat", "unseen in training"):
            assert sum(words in str(own.message) for own in caught) == 1
