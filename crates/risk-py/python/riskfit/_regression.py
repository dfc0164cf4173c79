"""What the estimators of a number share."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_array

from . import _native
from ._base import row_weights, target_names
from ._calls import warn
from ._decisions import Decisions
from ._docs import documented
from ._inputs import Floats, Samples
from ._settings import choice, listed, number
from ._survival import follow_ups, is_structured, strata_of
from ._tables import aligned, check_order, column_at, is_frame, labels_of, plain

# Whether each loss has a log link.
_LOSSES = {name: is_log for name, has_classes, is_log in _native.losses() if not has_classes}


class Regression(RegressorMixin, Decisions):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.loss not in ("quantile", "negative-binomial", "cox")
        tags.target_tags.positive_only = _LOSSES.get(str(self.loss), False)
        return tags

    @documented
    def predict(
        self, X: Any, *, offset: ArrayLike | None = None, exposure: ArrayLike | None = None
    ) -> Floats:
        """Predict each row's target: its mean, its quantile, or for Cox its relative hazard.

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
    def predict_interval(
        self,
        X: Any,
        level: float = 0.9,
        *,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Floats:
        """Give the range that each row's target should lie in.

        It comes from held-out rows, so the model must be a `RegressorCV` or from a sweep.

        Parameters
        ----------
        %(rows)s
        level : float, default=0.9
            The share of new targets that the intervals should hold.
        %(offset)s
        %(exposure)s

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, n_targets, 2)
            The lower and the upper ends.
        """
        values, _, _, ends = self._predict(
            X, number(level, "level"), offset=offset, exposure=exposure
        )
        return ends.reshape((-1, 2) if self.coef_.ndim == 1 else (*values.shape, 2))

    @documented
    def predict_survival(
        self,
        X: Any,
        times: ArrayLike,
        *,
        strata: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Floats:
        """Give the chance that each row of a Cox model has had no event by each of some times.

        Parameters
        ----------
        %(rows)s
        times : array-like of float
            In the units of the target. Durations are seconds.
        strata : array-like, optional
            Each row's stratum, if the model has any and X lacks their column.
        %(offset)s

        Returns
        -------
        ndarray of shape (n_samples, n_times)
            The chances.
        """
        scores = np.ascontiguousarray(self._predict(X, offset=offset)[1][:, 0])
        column = (json.loads(self._model.survival) or {}).get("strata")
        if strata is None and column and is_frame(X) and column in labels_of(X):
            strata = column_at(X, labels_of(X).index(column))
        check_order(X, strata=strata)
        names = strata_of(strata)
        if (None if names is None else len(names)) != (len(scores) if column else None):
            raise ValueError(
                "strata needs a label for each row" if column else "the model has no strata"
            )
        if np.asarray(times).dtype.kind == "m":
            times = np.asarray(times) / np.timedelta64(1, "s")
        asked = [number(time, "times") for time in listed(times)]
        chances, notices = _native.survival(self._model, scores, names, asked)
        warn(notices)
        return chances.reshape(len(scores), len(asked))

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
        """Give the R² of the predictions, or for Cox their concordance.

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
        values, scores, _, _ = self._predict(X, offset=offset, exposure=exposure)
        check_order(X, y=y, sample_weight=sample_weight)
        if self.loss_ == "cox":
            weights = row_weights(sample_weight, len(scores))
            ends = follow_ups(y)
            if ends.strata is None and json.loads(self._model.survival)["strata"]:
                raise ValueError("y needs the 'strata' that the model was fitted with")
            share = _native.concordance(ends, np.ascontiguousarray(scores[:, 0]), weights)
            return np.nan if share is None else share
        predicted = values[:, 0] if self.coef_.ndim == 1 else values
        return float(r2_score(plain(y), predicted, sample_weight=sample_weight))

    def _prepare(self, X: Any, y: Any, sample_weight: ArrayLike | None, **offsets: Any) -> Samples:
        X = self._checked_rows(X, y, sample_weight=sample_weight, **offsets)
        if self.loss == "cox":
            ends = follow_ups(y)
            weights = row_weights(sample_weight, X.shape[0])
            samples = self._samples(X, ends.times[:, None], [ends.time_name], weights, **offsets)
            samples.follow_ups = ends
            return samples
        if is_structured(y):
            raise ValueError("y has fields, as a time until an event does; that needs loss='cox'")
        values = check_array(plain(y), ensure_2d=False, dtype=np.float64, input_name="y")
        values = aligned(values.reshape(len(values), -1))
        weights = row_weights(sample_weight, X.shape[0])
        return self._samples(X, values, target_names(y, values.shape[1]), weights, **offsets)

    def _loss_for(self, classes: None) -> str:
        validated = ("auto",) if hasattr(self, "cv") else ()
        return choice(self.loss, "loss", (*_LOSSES, *validated))

    def _adopt(self, model: _native.Model, *, is_flat: bool = True) -> None:
        """One target gives flat predictions if it `is_flat`."""
        super()._adopt(model)
        settings = json.loads(model.settings)
        self.loss_ = settings["loss"]
        self.theta_ = settings["theta"] or (np.inf if self.loss_ == "poisson" else None)
        is_flat = is_flat or self.loss_ == "cox"
        is_flat = is_flat and len(model.bias) == 1
        self.coef_ = model.weights[0] if is_flat else model.weights
        self.intercept_ = float(model.bias[0]) if is_flat else model.bias
