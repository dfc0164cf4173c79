"""Estimators for a target of classes."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from . import _native
from ._base import LinearModel, row_weights, target_names
from ._docs import documented
from ._inputs import Floats, Samples
from ._settings import Settings, choice, settings_of, spelt
from ._tables import check_order


class _Classification(ClassifierMixin, LinearModel):  # type: ignore[misc]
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
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def _prepare(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, offset: ArrayLike | None
    ) -> tuple[Samples, Settings, NDArray[Any]]:
        """Also gives the labels of the classes."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        X = self._checked(X, reset=True)
        check_order(X, y=y, sample_weight=sample_weight, offset=offset)
        if np.ma.is_masked(y):
            raise ValueError("y must hold labels of one type, with none missing")
        labels = column_or_1d(y, warn=True)
        weights = row_weights(sample_weight, len(labels))
        try:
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
        spellings = [spelt(label) for label in classes]
        return (
            samples,
            settings_of(vars(self), samples, self._loss_for(spellings), spellings),
            classes,
        )

    def _loss_for(self, classes: list[str]) -> str:
        loss = choice(self.loss, "loss", ("auto", "logistic", "softmax"))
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


@documented
class Classifier(_Classification):
    """A regularised logistic or softmax model, certified to be at its optimum.

    Parameters
    ----------
    %(alpha)s
    %(classification)s
    %(common)s

    Attributes
    ----------
    classes_ : ndarray
        The labels, in order.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights, in the units of X.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts.
    threshold_ : float or None
        The threshold that was given or picked.
    %(attributes)s
    """

    def __init__(
        self,
        alpha: float = 0.001,
        *,
        loss: str = "auto",
        positive: Any = None,
        threshold: float | str | None = None,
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
        self.positive = positive
        self.threshold = threshold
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
    ) -> "Classifier":
        """Fit at ``alpha``.

        Parameters
        ----------
        %(rows)s
        y : array-like of shape (n_samples,)
            The class labels.
        %(weights)s
        %(offset)s

        Returns
        -------
        self
            The fitted estimator.
        """
        samples, settings, classes = self._prepare(X, y, sample_weight, offset)
        self._adopt_with(self._fit_once(samples, settings), classes, settings.classes or [])
        return self


@documented
class ClassifierCV(_Classification):
    """A `Classifier` whose alpha is chosen on held-out rows, and then fitted on all.

    Parameters
    ----------
    %(sweep)s
    %(classification)s
    %(common)s

    Attributes
    ----------
    classes_ : ndarray
        The labels, in order.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights, in the units of X.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts.
    threshold_ : float or None
        The threshold that was given or picked.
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
        loss: str = "auto",
        positive: Any = None,
        threshold: float | str | None = None,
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
        self.positive = positive
        self.threshold = threshold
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
    ) -> "ClassifierCV":
        """Choose alpha, and fit all rows at it.

        Parameters
        ----------
        %(rows)s
        y : array-like of shape (n_samples,)
            The class labels.
        %(weights)s
        %(groups)s
        %(offset)s

        Returns
        -------
        self
            The fitted estimator.
        """
        samples, settings, classes = self._prepare(X, y, sample_weight, offset)
        model = self._fit_sweep(samples, settings, np.asarray(y).ravel(), groups)
        self._adopt_with(model, classes, settings.classes or [])
        return self
