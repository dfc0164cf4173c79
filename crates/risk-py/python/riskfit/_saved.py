"""Estimators for models that were fitted elsewhere."""

from __future__ import annotations

import json
from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._estimators import Classifier, Regressor
from ._settings import spelt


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
        A file holds labels as text, so those that are spelt as numbers open as numbers.
    """
    return estimator_of(_native.Model.load(path))


def estimator_of(model: _native.Model, labels: Iterable[Any] = ()) -> Regressor | Classifier:
    """Its classes take the type of any `labels` that they were spelt from."""
    settings = json.loads(model.settings)
    rules = settings.get("rules", {})
    bounds = {
        name: (ends["lower"], ends["upper"]) for name, ends in rules.get("bounds", {}).items()
    }
    curves = dict.fromkeys(term[0] for term in model.terms if len(term) == 1)
    parameters = {
        **settings,
        **rules,
        "alpha": settings["lambda"],
        "fit_intercept": settings["bias"],
        "penalty_factor": rules.get("penalty_factors") or None,
        "bounds": bounds or None,
        "smooth": [name for name in curves if name not in model.banded] or None,
        "bands": model.banded or None,
        "interact": [tuple(term) for term in model.terms if len(term) > 1] or None,
        "words": model.words or None,
        "categorical": model.texts or None,
        "threshold": model.threshold,
    }
    columns = model.columns
    if model.offset:
        name, kind = model.offset
        # An offset that was an array goes by the name of its kind, as a frame's column may.
        if name != kind or not _are_positions(columns):
            parameters[kind] = name
        if name != kind:
            columns.append(name)
    estimator = Regressor() if model.classes is None else Classifier()
    estimator.set_params(
        **{name: parameters[name] for name in estimator.get_params() if name in parameters}
    )
    if model.classes is None:
        estimator._adopt(model)
    else:
        classes = _classes(model.classes, labels)
        order = classes.argsort()
        if order.tolist() == [1, 0] and len(model.bias) == 1:
            estimator.set_params(positive=classes[1].item())
        estimator._adopt_with(model, classes[order], [model.classes[place] for place in order])
    estimator._is_from_file = True
    estimator.n_features_in_ = int(model.indices[-1]) + 1 if model.indices.size else len(columns)
    if not _are_positions(columns):
        estimator.feature_names_in_ = np.array(columns, dtype=object)
    return estimator


def _are_positions(columns: list[str]) -> bool:
    """Whether they are named as an array's columns are."""
    return set(columns) == {f"x{position}" for position in range(len(columns))}


def _classes(classes: list[str], originals: Iterable[Any]) -> NDArray[Any]:
    """The `originals`, or else numbers or truth values, if that is how every class is spelt."""
    by_spelling = {spelt(label): label for label in originals}
    if by_spelling.keys() >= set(classes):
        return np.array([by_spelling[name] for name in classes])
    try:
        values = [json.loads(name) for name in classes]
    except ValueError:
        return np.array(classes)
    labels = np.array(
        values if all(isinstance(value, int | float) for value in values) else classes
    )
    return labels if len(set(labels.tolist())) == len(classes) else np.array(classes)
