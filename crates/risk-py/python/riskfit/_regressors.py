"""Estimators for a target of numbers."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_array

from . import _native
from ._base import LinearModel, row_weights, target_names
from ._docs import documented
from ._inputs import Floats, Samples
from ._settings import Settings, choice, settings_of
from ._tables import aligned, check_order, plain

LOSSES = ("squared", "huber", "poisson", "gamma", "tweedie")


class _Regression(RegressorMixin, LinearModel):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss in LOSSES[2:]
        return tags

    @documented
    def predict(
        self, X: Any, *, offset: ArrayLike | None = None, exposure: ArrayLike | None = None
    ) -> Floats:
        """Predict the mean of each row's target.

        Parameters
        ----------
        %(rows)s
        %(offset)s
        %(exposure)s

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predictions.
        """
        values = self._predict(X, offset=offset, exposure=exposure)[0]
        return values[:, 0] if self.coef_.ndim == 1 else values

    @documented
    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> float:
        """Give the R² of the predictions.

        Parameters
        ----------
        %(rows)s
        y : array-like
            What came true.
        %(weights)s
        %(offset)s
        %(exposure)s

        Returns
        -------
        float
            At best 1.
        """
        predicted = self.predict(X, offset=offset, exposure=exposure)
        check_order(X, y=y, sample_weight=sample_weight)
        return float(r2_score(plain(y), predicted, sample_weight=sample_weight))

    def _prepare(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, **offsets: Any
    ) -> tuple[Samples, Settings]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        X = self._checked(X, reset=True)
        check_order(X, y=y, sample_weight=sample_weight, **offsets)
        values = check_array(plain(y), ensure_2d=False, dtype=np.float64, input_name="y")
        values = aligned(values.reshape(len(values), -1))
        weights = row_weights(sample_weight, X.shape[0])
        samples = self._samples(X, values, target_names(y, values.shape[1]), weights, **offsets)
        return samples, settings_of(vars(self), samples, self._loss_for(None), None)

    def _loss_for(self, classes: None) -> str:
        return choice(self.loss, "loss", LOSSES)

    def _adopt(self, model: _native.Model, *, is_flat: bool = True) -> None:
        """One target gives flat predictions if it `is_flat`."""
        super()._adopt(model)
        is_flat = is_flat and len(model.bias) == 1
        self.coef_ = model.weights[0] if is_flat else model.weights
        self.intercept_ = float(model.bias[0]) if is_flat else model.bias


@documented
class Regressor(_Regression):
    """A regularised linear model of a number, certified to be at its optimum.

    Parameters
    ----------
    %(alpha)s
    %(regression)s
    %(common)s

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The weights, in the units of X.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept.
    %(attributes)s
    """

    def __init__(
        self,
        alpha: float = 0.001,
        *,
        loss: str = "squared",
        huber_delta: float | None = None,
        tweedie_power: float | None = None,
        exposure: str | int | None = None,
        l1_ratio: float = 0.0,
        l1_by: str = "feature",
        penalty_factor: Any = None,
        bounds: Any = None,
        non_negative: bool = False,
        fit_intercept: bool = True,
        standardize: bool = True,
        offset: str | int | None = None,
        smooth: Any = None,
        interact: Any = None,
        words: Any = None,
        categorical: Any = None,
        numeric: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.loss = loss
        self.huber_delta = huber_delta
        self.tweedie_power = tweedie_power
        self.exposure = exposure
        self.l1_ratio = l1_ratio
        self.l1_by = l1_by
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.non_negative = non_negative
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.offset = offset
        self.smooth = smooth
        self.interact = interact
        self.words = words
        self.categorical = categorical
        self.numeric = numeric
        self.n_jobs = n_jobs

    @documented
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> "Regressor":
        """Fit at ``alpha``.

        Parameters
        ----------
        %(rows)s
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The targets.
        %(weights)s
        %(offset)s
        %(exposure)s

        Returns
        -------
        self
            The fitted estimator.
        """
        samples, settings = self._prepare(X, y, sample_weight, offset=offset, exposure=exposure)
        self._adopt(self._fit_once(samples, settings), is_flat=np.asarray(y).ndim == 1)
        return self


@documented
class RegressorCV(_Regression):
    """A `Regressor` whose alpha is chosen on held-out rows, and then fitted on all.

    Parameters
    ----------
    %(sweep)s
    %(regression)s
    %(common)s

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The weights, in the units of X.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept.
    %(attributes)s
    %(swept)s
    """

    # As for `LassoCV`, routed groups need no request.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        alphas: ArrayLike | None = None,
        *,
        cv: Any = 5,
        select: str = "min",
        time: str | int | None = None,
        random_state: Any = 0,
        loss: str = "squared",
        huber_delta: float | None = None,
        tweedie_power: float | None = None,
        exposure: str | int | None = None,
        l1_ratio: float = 0.0,
        l1_by: str = "feature",
        penalty_factor: Any = None,
        bounds: Any = None,
        non_negative: bool = False,
        fit_intercept: bool = True,
        standardize: bool = True,
        offset: str | int | None = None,
        smooth: Any = None,
        interact: Any = None,
        words: Any = None,
        categorical: Any = None,
        numeric: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.select = select
        self.time = time
        self.random_state = random_state
        self.loss = loss
        self.huber_delta = huber_delta
        self.tweedie_power = tweedie_power
        self.exposure = exposure
        self.l1_ratio = l1_ratio
        self.l1_by = l1_by
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.non_negative = non_negative
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.offset = offset
        self.smooth = smooth
        self.interact = interact
        self.words = words
        self.categorical = categorical
        self.numeric = numeric
        self.n_jobs = n_jobs

    @documented
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> "RegressorCV":
        """Choose alpha, and fit all rows at it.

        Parameters
        ----------
        %(rows)s
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The targets.
        %(weights)s
        %(groups)s
        %(offset)s
        %(exposure)s

        Returns
        -------
        self
            The fitted estimator.
        """
        samples, settings = self._prepare(X, y, sample_weight, offset=offset, exposure=exposure)
        self._adopt(self._fit_sweep(samples, settings, y, groups), is_flat=np.asarray(y).ndim == 1)
        return self
