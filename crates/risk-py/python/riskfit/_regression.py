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
from ._decisions import Decisions
from ._docs import documented
from ._inputs import Floats, Samples
from ._settings import choice, number
from ._tables import aligned, check_order, plain

# Whether each loss has a log link.
_LOSSES = {name: is_log for name, has_classes, is_log in _native.losses() if not has_classes}


class Regression(RegressorMixin, Decisions):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = _LOSSES.get(str(self.loss), False)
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

    def _prepare(self, X: Any, y: Any, sample_weight: ArrayLike | None, **offsets: Any) -> Samples:
        X = self._checked_rows(X, y, sample_weight=sample_weight, **offsets)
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
        self.loss_ = json.loads(model.settings)["loss"]
        is_flat = is_flat and len(model.bias) == 1
        self.coef_ = model.weights[0] if is_flat else model.weights
        self.intercept_ = float(model.bias[0]) if is_flat else model.bias
