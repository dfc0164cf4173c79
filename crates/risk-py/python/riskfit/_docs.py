"""The parts of the docstrings that several methods and estimators share."""

from typing import TypeVar

T = TypeVar("T")

PARTS = {
    "attributes": """alpha_ : float
        The strength that was fitted.
    objective_ : float
        The mean loss plus the penalty.
    gap_bound_ : float
        A proof: no other weights lower the objective by more than this.
    weight_table_ : list of dict
        What each level, value and unit adds: its ``effect`` and, with ``intervals``, its
        ``standard_error``, ``low`` and ``high``.
    effects_ : list of dict
        The ``effect`` of each column and interaction at each ``value``, as a report draws it.
    n_features_in_ : int
        The columns of X.
    feature_names_in_ : ndarray of str
        Their names, if X was a frame. `get_feature_names_out` names the entries of ``coef_``.""",
    "weights_of_numbers": """coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The weights, in the units of X.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept.
    loss_ : str
        The loss that was given or picked.
    theta_ : float or None
        The negative binomial's θ. It is infinite for a Poisson model.""",
    "weights_of_classes": """classes_ : ndarray
        The labels, in order.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights, in the units of X.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts.
    threshold_ : float or None
        The threshold that was given or picked.""",
    "swept": """alphas_ : ndarray
        The strengths that were tried, largest first.
    path_ : dict of ndarray
        For each: ``alpha``, ``validation_error``, ``standard_error``, ``train_error`` and
        ``nonzero_weights``. An error is an MSE, a deviance, a log-loss or the Huber loss.
    kept_shares_ : ndarray or None
        With an L1 part, the share of the folds that kept each feature.""",
    "rows": """X : array-like, sparse matrix, or pandas, polars or PyArrow frame
            The features. A frame may hold text, categories and dates; NaN and null are missing.
            A fitted model also takes one row as a dict, or a list of them.""",
    "weights": """sample_weight : array-like of shape (n_samples,), optional
            In the loss, a weight of 2 is the same as the row twice.""",
    "groups": """groups : array-like of shape (n_samples,), optional
            Rows that no fold may divide. A splitter is given them too.""",
    "offset": """offset : array-like of shape (n_samples,), optional
            What is added to each row's score, if that is not a column of X.""",
    "exposure": """exposure : array-like of shape (n_samples,), optional
            What each row's prediction is proportional to, if that is not a column of X.""",
}


def documented(item: T) -> T:
    """Fills each ``%(part)s`` of a docstring: from `PARTS`, or from that base class."""
    if item.__doc__:
        bases = {base.__name__: base.__doc__ for base in getattr(item, "__bases__", ())}
        item.__doc__ %= PARTS | bases
    return item
