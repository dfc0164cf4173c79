"""Estimators for models that were fitted elsewhere."""

import json
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._classifiers import Classifier
from ._regressors import Regressor


def load(path: str | PathLike[str]) -> Regressor | Classifier:
    """Open a model that the command or Python saved.

    Parameters
    ----------
    path : str or path-like
        The model's JSON file.

    Returns
    -------
    Regressor or Classifier
        A fitted estimator. It finds its columns in a frame by name, and ignores any others.
    """
    return estimator_of(_native.Model.load(path))


def estimator_of(model: _native.Model) -> Regressor | Classifier:
    settings = json.loads(model.settings)
    rules = settings.get("rules", {})
    bounds = {
        name: (ends["lower"], ends["upper"]) for name, ends in rules.get("bounds", {}).items()
    }
    parameters = {
        "alpha": settings["lambda"],
        "loss": settings["loss"],
        "l1_ratio": settings["l1_ratio"],
        "l1_by": settings.get("l1_by", "feature"),
        "penalty_factor": rules.get("penalty_factors") or None,
        "bounds": bounds or None,
        "non_negative": rules.get("non_negative", False),
        "fit_intercept": settings["bias"],
        "standardize": settings["standardize"],
    }
    columns = model.columns
    # An offset that was an array goes by the name of its kind.
    if model.offset and model.offset[0] != model.offset[1]:
        parameters[model.offset[1]] = model.offset[0]
        columns = [*columns, model.offset[0]]
    estimator: Regressor | Classifier
    if model.classes is None:
        estimator = Regressor(
            huber_delta=settings["huber_delta"],
            tweedie_power=settings.get("tweedie_power"),
            **parameters,
        )
        estimator._adopt(model)
    else:
        labels = _labels(model.classes)
        order = labels.argsort()
        positive = labels[1].item() if order.tolist() == [1, 0] else None
        estimator = Classifier(positive=positive, threshold=model.threshold, **parameters)
        estimator._adopt_with(model, labels[order], [model.classes[place] for place in order])
    estimator._is_from_file = True
    estimator.n_features_in_ = int(model.indices[-1]) + 1 if model.indices.size else len(columns)
    if columns and columns != [f"x{position}" for position in range(len(columns))]:
        estimator.feature_names_in_ = np.array(columns, dtype=object)
    return estimator


def _labels(classes: list[str]) -> NDArray[Any]:
    """Numbers or truth values, if that is how every class is spelt."""
    try:
        values = [json.loads(name) for name in classes]
    except ValueError:
        return np.array(classes)
    labels = np.array(
        values if all(isinstance(value, int | float) for value in values) else classes
    )
    return labels if len(set(labels.tolist())) == len(classes) else np.array(classes)
