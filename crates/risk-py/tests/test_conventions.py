"""The estimators drop into scikit-learn."""

import inspect
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from riskfit import Classifier, ClassifierCV, Regressor, RegressorCV, _native, check, sweep
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator


@pytest.mark.parametrize("kind", [Regressor, Classifier, RegressorCV, ClassifierCV])
def test_every_check_of_scikit_learn_passes(kind):
    results = check_estimator(kind(), on_fail=None, on_skip=None)
    faults = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not faults
    assert sum(result["status"] == "passed" for result in results) > 45


def test_a_search_over_a_pipeline_runs_in_workers(xy):
    pipeline = make_pipeline(StandardScaler(), Regressor(standardize=False))
    search = GridSearchCV(pipeline, {"regressor__alpha": [1e-3, 100]}, n_jobs=2).fit(*xy)
    assert search.best_params_ == {"regressor__alpha": 1e-3}
    assert search.best_score_ == pytest.approx(cross_val_score(Regressor(1e-3), *xy).mean())


def test_a_model_of_a_frame_survives_pickling_and_cloning(shop):
    x, y = shop.drop(columns="sales"), shop["sales"] > 5.5
    model = ClassifierCV(smooth=["price"], threshold="f1").fit(x, y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(x), model.predict_proba(x))
    assert_array_equal(clone(model).fit(x, y).coef_, model.coef_)
    assert_array_equal(model.predict(x), model.predict_proba(x)[:, 1] > model.threshold_)
    assert len(model.get_feature_names_out()) == model.coef_.shape[1]


def test_the_positive_class_moves_only_the_threshold(xy):
    x, y = xy[0], np.where(xy[1] > 0, "bad", "good")
    usual, turned = Classifier().fit(x, y), Classifier(positive="bad", threshold=0.1).fit(x, y)
    assert_allclose(turned.coef_, usual.coef_, atol=1e-6)
    assert_allclose(turned.decision_function(x), usual.decision_function(x), atol=1e-5)
    assert_array_equal(turned.predict(x) == "bad", usual.predict_proba(x)[:, 0] > 0.1)


def test_no_column_is_left_out_unasked(shop):
    x = shop[["price"]].assign(id=range(len(shop)), name=[f"n{row}" for row in shop.index])
    names = Regressor().fit(x, shop["sales"]).get_feature_names_out()
    assert {"id", "name=n7", "price:missing"} <= set(names)


def test_an_exposure_is_routed_to_the_score_of_a_search(xy):
    x, years = xy[0], np.random.default_rng(2).uniform(0.1, 3, 300)
    with config_context(enable_metadata_routing=True):
        model = Regressor(loss="poisson").set_fit_request(exposure=True)
        search = GridSearchCV(model.set_score_request(exposure=True), {"alpha": [100, 1e-6]})
        search.fit(x, years * np.exp(x[:, 0] / 2), exposure=years)
    assert search.best_score_ == pytest.approx(1)


def test_a_log_probability_is_finite_far_out(xy):
    model = Classifier().fit(xy[0], xy[1] > 0)
    far = 1e4 * xy[0][:9]
    assert_allclose(model.predict_log_proba(far).min(axis=1), -abs(model.decision_function(far)))


def test_the_estimators_take_every_setting_that_applies_to_them():
    descent = "solver step_size momentum batch_size sampling decay weight_decay steps epochs"
    elsewhere = {*descent.split(), "average", "trace", "reduction", "sample_weight", "groups"}
    parameters = {*RegressorCV().get_params(), *ClassifierCV().get_params()}
    parameters -= {"n_jobs", "class_weight"}
    assert set(_native.Spec.settings(_native.Caller.Estimator)) - elsewhere == parameters
    only_in_a_sweep = {"alphas", "cv", "select", "time", "random_state"}
    for one, swept in [(Regressor, RegressorCV), (Classifier, ClassifierCV)]:
        assert set(one().get_params()) - {"alpha"} == set(swept().get_params()) - only_in_a_sweep


@pytest.mark.parametrize("item", [RegressorCV, ClassifierCV, RegressorCV.fit, sweep, check])
def test_a_signature_can_be_read(item):
    signature = inspect.signature(item)
    assert "numpy" not in str(signature) and "_Supports" not in str(signature)
    for name in set(signature.parameters) - {"self"}:
        assert re.search(rf"\b{name}\b", item.__doc__), name
