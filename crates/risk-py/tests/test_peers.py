"""The same models as scikit-learn's, through the conversions in docs/coming-from.md."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from riskfit import Classifier, ClassifierCV, Regressor, RegressorCV
from sklearn import linear_model as peers
from sklearn import model_selection as splitters
from sklearn.metrics import log_loss, mean_squared_error

TIGHT = {"tol": 1e-12, "max_iter": 100_000}
NEWTON = {"solver": "newton-cholesky", **TIGHT}
WEIGHTS = np.arange(300) % 3 + 0.5


@pytest.mark.parametrize(
    ("settings", "peer"),
    [
        ({}, peers.Ridge(0.05 * WEIGHTS.sum())),
        ({"fit_intercept": False}, peers.Ridge(0.05 * WEIGHTS.sum(), fit_intercept=False)),
        ({"l1_ratio": 1}, peers.Lasso(0.05, **TIGHT)),
        ({"l1_ratio": 0.3}, peers.ElasticNet(0.05, l1_ratio=0.3, **TIGHT)),
        ({"l1_ratio": 1, "non_negative": True}, peers.Lasso(0.05, positive=True, **TIGHT)),
        ({"loss": "poisson"}, peers.PoissonRegressor(alpha=0.05, **NEWTON)),
        ({"loss": "gamma"}, peers.GammaRegressor(alpha=0.05, **NEWTON)),
        (
            {"loss": "tweedie", "tweedie_power": 1.3},
            peers.TweedieRegressor(alpha=0.05, power=1.3, **NEWTON),
        ),
    ],
)
def test_regressors(xy, settings, peer):
    x, y = xy[0], np.exp(xy[1] / 2)
    ours = Regressor(0.05, standardize=False, **settings).fit(x, y, WEIGHTS)
    peer.fit(x, y, WEIGHTS)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-6)
    assert_allclose(ours.predict(x), peer.predict(x), atol=1e-5)
    assert 0 <= ours.gap_bound_ < 1e-8


@pytest.mark.parametrize("cuts", [[-1], [-2, 0]])
def test_classifiers(xy, cuts):
    x, y = xy[0], np.array(["c", "a", "b"])[np.digitize(xy[1], cuts)]
    ours = Classifier(0.02, standardize=False).fit(x, y)
    peer = peers.LogisticRegression(C=1 / (0.02 * len(y)), **NEWTON).fit(x, y)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-6)
    assert_allclose(ours.predict_proba(x), peer.predict_proba(x), atol=1e-6)
    assert_allclose(ours.decision_function(x), peer.decision_function(x), atol=1e-5)
    assert list(ours.predict(x)) == list(peer.predict(x))


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
def test_an_exposure_is_a_weighted_rate(xy, loss, power):
    x, cost = xy[0], np.floor(np.exp(xy[1] / 2)) + (loss == "gamma")
    ours = Regressor(0.05, loss=loss, standardize=False).fit(x, cost, exposure=WEIGHTS)
    peer = peers.TweedieRegressor(power=power, alpha=0.05 / WEIGHTS.mean(), link="log", **NEWTON)
    peer.fit(x, cost / WEIGHTS, WEIGHTS)
    assert_allclose(ours.predict(x, exposure=WEIGHTS), WEIGHTS * peer.predict(x), rtol=1e-5)


@pytest.mark.parametrize(
    "cv",
    [
        splitters.KFold(4),
        splitters.GroupKFold(3),
        splitters.TimeSeriesSplit(3, gap=5),
        splitters.ShuffleSplit(3, train_size=0.5, test_size=0.3, random_state=0),
        splitters.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_any_splitter_gives_the_curve_of_fitting_its_splits(xy, cv):
    (x, y), groups, alphas = xy, np.arange(300) // 7, [0.3, 0.01]
    ours = RegressorCV(alphas, cv=cv, l1_ratio=1, standardize=False).fit(x, y, groups=groups)
    splits = list(cv.split(x, y, groups))

    def error(alpha):
        fits = [(peers.Lasso(alpha, **TIGHT).fit(x[a], y[a]), b) for a, b in splits]
        errors = [mean_squared_error(y[held], fit.predict(x[held])) for fit, held in fits]
        return np.average(errors, weights=[len(held) for _, held in splits])

    assert_allclose(ours.path_["validation_error"], list(map(error, alphas)), rtol=1e-7)
    assert_allclose(ours.coef_, peers.Lasso(ours.alpha_, **TIGHT).fit(x, y).coef_, atol=1e-7)


def test_a_classifier_is_validated_by_log_loss(xy):
    x, y, cv = xy[0], xy[1] > -1, splitters.StratifiedKFold(3)
    ours = ClassifierCV([0.02], cv=cv, standardize=False).fit(x, y)
    peer = peers.LogisticRegression(C=1 / (0.02 * 200), **NEWTON)
    held_out = splitters.cross_val_predict(peer, x, y, cv=cv, method="predict_proba")
    assert_allclose(ours.path_["validation_error"], log_loss(y, held_out), rtol=1e-6)


def test_leave_one_out(xy):
    ours = RegressorCV([1, 0.01], cv="loo", standardize=False).fit(*xy)
    peer = peers.RidgeCV([300, 3], store_cv_results=True).fit(*xy)
    assert_allclose(ours.path_["validation_error"], peer.cv_results_.mean(0))
