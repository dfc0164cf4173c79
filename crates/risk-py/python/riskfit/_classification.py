"""What the estimators of a class share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from . import _native
from ._base import row_weights, target_names
from ._decisions import Decisions
from ._docs import documented
from ._inputs import Floats, Samples
from ._settings import choice, spelt
from ._tables import check_order

LOSSES = ("auto", *(name for name, has_classes, _ in _native.losses() if has_classes))


class Classification(ClassifierMixin, Decisions):  # type: ignore[misc]
    classes_: NDArray[Any]

    @documented
    def decision_function(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Score each row.

        Parameters
        ----------
        %(rows)s
        %(offset)s

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, the log-odds of ``classes_[1]``.
        """
        scores = self._in_own_order(self._predict(X, offset=offset)[1].T)
        return scores[0] if len(scores) == 1 else scores.T

    @documented
    def predict_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Give each class its probability.

        Parameters
        ----------
        %(rows)s
        %(offset)s

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        return self._predict(X, offset=offset)[0][:, self._places]

    @documented
    def predict_log_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Give the logarithm of each probability.

        Parameters
        ----------
        %(rows)s
        %(offset)s

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        scores = self.decision_function(X, offset=offset)
        both = np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores
        return np.asarray(log_softmax(both, axis=1))

    @documented
    def predict(self, X: Any, *, offset: ArrayLike | None = None) -> NDArray[Any]:
        """Name each row's class: the likeliest, or the one that the threshold gives.

        Parameters
        ----------
        %(rows)s
        %(offset)s

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        positions = self._predict(X, offset=offset)[2]
        return self.classes_[self._places.argsort()][positions]

    @documented
    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> float:
        """Give the accuracy of the predictions.

        Parameters
        ----------
        %(rows)s
        y : array-like
            What came true.
        %(weights)s
        %(offset)s

        Returns
        -------
        float
            At best 1.
        """
        predicted = self.predict(X, offset=offset)
        check_order(X, y=y, sample_weight=sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def _prepare(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, offset: ArrayLike | None
    ) -> tuple[Samples, NDArray[Any]]:
        """Also gives the labels of the classes."""
        X = self._checked_rows(X, y, sample_weight=sample_weight, offset=offset)
        if np.ma.is_masked(y):
            raise ValueError("y must hold labels of one type, with none missing")
        labels = column_or_1d(y, warn=True)
        weights = row_weights(sample_weight, len(labels))
        if not isinstance(self.class_weight, Mapping | None):
            choice(self.class_weight, "class_weight", ("balanced",))
        try:
            if self.class_weight is not None:
                weights = _by_class(self.class_weight, labels, weights)
            classes = np.unique(labels if weights is None else labels[weights > 0])
            codes = np.searchsorted(classes, labels).astype(np.float64)
        except TypeError:
            raise ValueError("y must hold labels of one type, with none missing") from None
        assert_all_finite(classes, input_name="y")
        # The distinct labels show all that the rest would. Copies quiet a warning about too many.
        check_classification_targets(np.tile(classes, 3))
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class, {classes.tolist()}, so there is no finite optimum"
            )
        samples = self._samples(X, codes[:, None], target_names(y, 1), weights, offset=offset)
        samples.classes = [spelt(label) for label in classes]
        return samples, classes

    def _loss_for(self, classes: list[str]) -> str:
        loss = choice(self.loss, "loss", LOSSES)
        return loss if loss != "auto" else "logistic" if len(classes) <= 2 else "softmax"

    def _adopt_with(
        self, model: _native.Model, classes: NDArray[Any], spellings: list[str]
    ) -> None:
        """`spellings` is how the model spells each of `classes`."""
        self._adopt(model)
        self.classes_ = classes
        positions = {name: position for position, name in enumerate(model.classes or [])}
        self._places = np.array([positions[name] for name in spellings])
        self.coef_ = self._in_own_order(model.weights)
        self.intercept_ = self._in_own_order(model.bias)
        self.threshold_ = model.threshold

    def _in_own_order(self, by_output: Floats) -> Floats:
        """From a row for each of the model's scores. For two classes, the second's log-odds."""
        if len(by_output) == 1:
            return by_output if self._places[1] == 1 else np.asarray(0.0 - by_output)
        ordered = by_output[self._places]
        return np.asarray(np.diff(ordered, axis=0) if len(ordered) == 2 else ordered)


def _by_class(rule: Any, labels: NDArray[Any], weights: Floats | None) -> Floats | None:
    """`weights`, each times that of its row's class."""
    classes, codes = np.unique(labels, return_inverse=True)
    own = np.ones(len(labels)) if weights is None else weights
    if isinstance(rule, Mapping):
        if (unknown := rule.keys() - classes.tolist()) and classes.tolist() - rule.keys():
            raise ValueError(f"class_weight names {sorted(map(repr, unknown))[0]}, which y lacks")
        factors = np.array([rule.get(label, 1) for label in classes.tolist()], np.float64)
        if not (np.isfinite(factors).all() and factors.min() >= 0):
            raise ValueError("class_weight must hold finite weights of zero or more")
    else:
        totals = np.bincount(codes, own)
        factors = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    return row_weights(own * factors[codes], len(labels))
