"""The four estimators, and every parameter that they take."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._classification import Classification
from ._docs import documented
from ._regression import Regression

# Columns go by their names or their positions.
Columns: TypeAlias = str | Iterable[str | int]
Interactions: TypeAlias = str | Iterable[Columns]
ByColumn: TypeAlias = Mapping[Any, Any] | ArrayLike

# Each group of parameters is declared and described once. A dataclass gives an estimator
# the explicit `__init__` that scikit-learn reads, with its last base's parameters first.


@dataclass(eq=False, repr=False)
class _Alpha:
    """alpha : float, default=0.001
    The strength of the penalty, λ. The objective is the mean loss plus
    ``alpha * ((1 - l1_ratio) / 2 * ||w||² + l1_ratio * ||w||₁)``."""

    alpha: float = 0.001


@dataclass(eq=False, repr=False)
class _Sweep:
    """alphas : list of float, optional
        The strengths to try. By default 100 are taken from the data, and more if need be.
    cv : int, "loo", splitter or iterable, default=5
        A count gives shuffled folds that are stratified by class or by target quantile, or that
        keep the ``groups`` of ``fit`` whole. "loo" is exact leave-one-out, for ridge regression.
    select : {"min", "1se"}, default="min"
        The least error, or the largest alpha within one standard error of it.
    time : str or int, optional
        A column of dates or numbers by which a count of folds goes forwards.
    random_state : int, RandomState or None, default=0
        Seeds those folds."""

    alphas: ArrayLike | None = None
    _: KW_ONLY
    cv: Any = 5
    select: str = "min"
    time: str | int | None = None
    random_state: Any = 0


@dataclass(eq=False, repr=False)
class _Numbers:
    """loss : str, default="squared"
        Or "huber", "quantile", or with a log link "poisson", "negative-binomial", "gamma" and
        "tweedie", or "cox" for the time until an event. `RegressorCV` also takes "auto", which
        keeps the better of "squared" and "poisson" on held-out rows.
    huber_delta : float, optional
        Where the Huber loss turns linear. By default, 1.345 robust standard deviations.
    tweedie_power : float, optional
        Between 1 and 2. By default 1.5.
    quantile : float, optional
        The share of the rows that is to lie below the prediction. By default 0.5.
    theta : float, optional
        The negative binomial's variance is μ + μ²/theta. By default, the likeliest.
    exposure : str or int, optional
        The column of X that a log link's prediction is proportional to."""

    _: KW_ONLY
    loss: str = "squared"
    huber_delta: float | None = None
    tweedie_power: float | None = None
    quantile: float | None = None
    theta: float | None = None
    exposure: str | int | None = None


@dataclass(eq=False, repr=False)
class _Classes:
    """loss : {"auto", "logistic", "softmax"}, default="auto"
        "auto" is logistic for two classes, and softmax for more.
    positive : label, optional
        Of two classes, the one that ``threshold``, ``bounds`` and a saved model speak of. By
        default ``classes_[1]``, which ``coef_`` and ``decision_function`` always speak of.
    threshold : float, "f1" or "balanced", optional
        That class is predicted above this probability.
        `ClassifierCV` can pick it on held-out rows.
    class_weight : dict or "balanced", optional
        What each class's rows are weighted by. "balanced" gives every class the same total.
        The probabilities are then those of the weighted rows; a ``threshold`` keeps them true."""

    _: KW_ONLY
    loss: str = "auto"
    positive: Any = None
    threshold: float | str | None = None
    class_weight: Mapping[Any, float] | str | None = None


@dataclass(eq=False, repr=False)
class _Common:
    """l1_ratio : float, default=0
        The share of the penalty that is L1: 0 for ridge, 1 for the lasso.
    l1_by : {"feature", "column"}, default="feature"
        With "column", the L1 part keeps or drops all of a column's weights together.
    penalty_factor : dict, Series or array-like, optional
        What each column's penalty is multiplied by: 0 leaves it free.
    bounds : dict or array-like, optional
        ``(lower, upper)`` for each column's weights, in its own units. Either may be None.
    non_negative : bool, default=False
        Whether every weight must be zero or more.
    fit_intercept : bool, default=True
        Whether the model has an intercept, which is never penalised.
    standardize : bool, default=True
        Whether the penalty is on the weights of standardised numbers. Levels and sparse matrices
        are never scaled, and ``coef_`` is always in the units of X.
    offset : str or int, optional
        The column of X that is added to the score.
    auto : bool, default=False
        Whether to find curves and interactions: "auto" for ``smooth`` and ``interact`` if None.
    smooth : list or "auto", optional
        The columns that get a curve.
    interact : list of tuples or "auto", optional
        The pairs and triples of columns whose effects depend on each other.
    interact_order : {2, 3}, optional
        The most columns in an interaction that "auto" finds: 3 with ``auto``, and otherwise 2.
    bands : list or "auto", optional
        The numbers that are cut into a few bands, with one effect for each.
    monotone : dict, optional
        "up" or "down" for each number with which the score may move only that way.
    words : list, optional
        Columns of free text, whose words become features.
    categorical : list, optional
        Columns to take as levels, whatever they hold: names, positions or a mask.
    numeric : list, optional
        Columns of a table to take as quantities: not as codes, dates or nines that mean missing.
    intervals : bool, default=False
        Whether ``weight_table_`` and ``effects_`` get a standard error or an interval.
        Any ``groups`` of ``fit`` are taken as clusters.
    level : float, optional
        The confidence of those intervals, by default 0.95.
    errors : {"robust", "model"}, optional
        The sandwich, by default, or the textbook errors that trust the loss's variance.
    n_jobs : int, optional
        The threads to use: by default every core, or a joblib worker's share.
        No result depends on it."""

    _: KW_ONLY
    l1_ratio: float = 0.0
    l1_by: str = "feature"
    penalty_factor: ByColumn | None = None
    bounds: ByColumn | None = None
    non_negative: bool = False
    fit_intercept: bool = True
    standardize: bool = True
    offset: str | int | None = None
    auto: bool = False
    smooth: Columns | None = None
    interact: Interactions | None = None
    interact_order: int | None = None
    bands: Columns | None = None
    monotone: ByColumn | None = None
    words: Columns | None = None
    categorical: Columns | None = None
    numeric: Columns | None = None
    intervals: bool = False
    level: float | None = None
    errors: str | None = None
    n_jobs: int | None = None


@documented
@dataclass(eq=False, repr=False)
class Regressor(_Common, _Numbers, _Alpha, Regression):
    """A regularised linear model of a number, certified to be at its optimum.

    Parameters
    ----------
    %(_Alpha)s
    %(_Numbers)s
    %(_Common)s

    Attributes
    ----------
    %(weights_of_numbers)s
    %(attributes)s
    """

    @documented
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Regressor:
        """Fit at ``alpha``.

        Parameters
        ----------
        %(rows)s
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The targets. For "cox", a structured array as scikit-survival's, a frame or a dict, with
            each row's event and time, and any ``start`` and ``strata``.
        %(weights)s
        %(offset)s
        %(exposure)s

        Returns
        -------
        self
            The fitted estimator.
        """
        samples = self._prepare(X, y, sample_weight, offset=offset, exposure=exposure)
        self._adopt(self._fit_once(samples), is_flat=np.asarray(y).ndim == 1)
        return self


@documented
@dataclass(eq=False, repr=False)
class RegressorCV(_Common, _Numbers, _Sweep, Regression):
    """A `Regressor` whose alpha is chosen on held-out rows, and then fitted on all.

    Parameters
    ----------
    %(_Sweep)s
    %(_Numbers)s
    %(_Common)s

    Attributes
    ----------
    %(weights_of_numbers)s
    %(attributes)s
    %(swept)s
    """

    # As for `LassoCV`, routed groups need no request.
    __metadata_request__fit: ClassVar = {"groups": True}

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
    ) -> RegressorCV:
        """Choose alpha, and fit all rows at it.

        Parameters
        ----------
        %(rows)s
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The targets. For "cox", a structured array as scikit-survival's, a frame or a dict, with
            each row's event and time, and any ``start`` and ``strata``.
        %(weights)s
        %(groups)s
        %(offset)s
        %(exposure)s

        Returns
        -------
        self
            The fitted estimator.
        """
        samples = self._prepare(X, y, sample_weight, offset=offset, exposure=exposure)
        self._adopt(self._fit_sweep(samples, y, groups), is_flat=np.asarray(y).ndim == 1)
        return self


@documented
@dataclass(eq=False, repr=False)
class Classifier(_Common, _Classes, _Alpha, Classification):
    """A regularised logistic or softmax model, certified to be at its optimum.

    Parameters
    ----------
    %(_Alpha)s
    %(_Classes)s
    %(_Common)s

    Attributes
    ----------
    %(weights_of_classes)s
    %(attributes)s
    """

    @documented
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> Classifier:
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
        samples, classes = self._prepare(X, y, sample_weight, offset)
        self._adopt_with(self._fit_once(samples), classes, samples.classes or [])
        return self


@documented
@dataclass(eq=False, repr=False)
class ClassifierCV(_Common, _Classes, _Sweep, Classification):
    """A `Classifier` whose alpha is chosen on held-out rows, and then fitted on all.

    Parameters
    ----------
    %(_Sweep)s
    %(_Classes)s
    %(_Common)s

    Attributes
    ----------
    %(weights_of_classes)s
    %(attributes)s
    %(swept)s
    """

    # As for `LassoCV`, routed groups need no request.
    __metadata_request__fit: ClassVar = {"groups": True}

    @documented
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> ClassifierCV:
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
        samples, classes = self._prepare(X, y, sample_weight, offset)
        model = self._fit_sweep(samples, np.asarray(y).ravel(), groups)
        self._adopt_with(model, classes, samples.classes or [])
        return self
