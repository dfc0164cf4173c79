"""The parts of the docstrings that the estimators share."""

from typing import TypeVar

T = TypeVar("T")

PARTS = {
    "alpha": """alpha : float, default=0.001
        The strength of the penalty, λ. The objective is the mean loss plus
        ``alpha * ((1 - l1_ratio) / 2 * ||w||² + l1_ratio * ||w||₁)``.""",
    "sweep": """alphas : list of float, optional
        The strengths to try. By default 100 are taken from the data, and more if need be.
    cv : int, "loo", splitter or iterable, default=5
        A count gives shuffled folds that are stratified by class or by target quantile, or that
        keep the ``groups`` of ``fit`` whole. "loo" is exact leave-one-out, for ridge regression.
    select : {"min", "1se"}, default="min"
        The least error, or the largest alpha within one standard error of it.
    time : str or int, optional
        A column of dates or numbers by which a count of folds goes forwards.
    random_state : int, RandomState or None, default=0
        Seeds those folds.""",
    "regression": """loss : {"squared", "huber", "poisson", "gamma", "tweedie"}, default="squared"
        The last three have a log link.
    huber_delta : float, optional
        Where the Huber loss turns linear. By default, 1.345 robust standard deviations.
    tweedie_power : float, optional
        Between 1 and 2. By default 1.5.
    exposure : str or int, optional
        The column of X that a log link's prediction is proportional to.""",
    "classification": """loss : {"auto", "logistic", "softmax"}, default="auto"
        "auto" is logistic for two classes, and softmax for more.
    positive : label, optional
        Of two classes, the one that ``threshold``, ``bounds`` and a saved model speak of. By
        default ``classes_[1]``, which ``coef_`` and ``decision_function`` always speak of.
    threshold : float, "f1" or "balanced", optional
        That class is predicted above this probability.
        `ClassifierCV` can pick it on held-out rows.""",
    "common": """l1_ratio : float, default=0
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
    smooth : list or "auto", optional
        The columns that get a curve.
    interact : list of pairs or "auto", optional
        The pairs of columns whose effects depend on each other.
    words : list, optional
        Columns of free text, whose words become features.
    categorical : list, optional
        Columns to take as levels, whatever they hold: names, positions or a mask.
    numeric : list, optional
        Columns of a table to take as quantities: not as codes, dates or nines that mean missing.
    n_jobs : int, optional
        The threads to use: by default every core, or a joblib worker's share.
        No result depends on it.""",
    "attributes": """alpha_ : float
        The strength that was fitted.
    objective_ : float
        The mean loss plus the penalty.
    gap_bound_ : float
        A proof: no other weights lower the objective by more than this.
    n_features_in_ : int
        The columns of X.
    feature_names_in_ : ndarray of str
        Their names, if X was a frame. `get_feature_names_out` names the entries of ``coef_``.""",
    "swept": """alphas_ : ndarray
        The strengths that were tried, largest first.
    path_ : dict of ndarray
        For each: ``alpha``, ``validation_error``, ``standard_error``, ``train_error`` and
        ``nonzero_weights``. An error is an MSE, a deviance, a log-loss or the Huber loss.
    kept_shares_ : ndarray or None
        With an L1 part, the share of the folds that kept each feature.""",
    "rows": """X : array-like, sparse matrix, or pandas, polars or PyArrow frame
            The features. A frame may hold text, categories and dates; NaN and null are missing.""",
    "weights": """sample_weight : array-like of shape (n_samples,), optional
            A whole weight equals repeating the row, but for the folds and the knots of curves.""",
    "groups": """groups : array-like of shape (n_samples,), optional
            Rows that no fold may divide. A splitter is given them too.""",
    "offset": """offset : array-like of shape (n_samples,), optional
            What is added to each row's score, if that is not a column of X.""",
    "exposure": """exposure : array-like of shape (n_samples,), optional
            What each row's prediction is proportional to, if that is not a column of X.""",
}


def documented(item: T) -> T:
    """Fills each ``%(part)s`` of a docstring."""
    if item.__doc__:
        item.__doc__ %= PARTS
    return item
