"""What the four estimators share."""

from __future__ import annotations

import json
from inspect import signature
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._calls import T, Work, call, warn
from ._inputs import ArrayRows, Floats, NewRows, Samples, TableRows, unused, vector
from ._records import Records, records_of
from ._settings import as_json, columns, listed, number, settings_of
from ._tables import check_order, is_frame, labels_of, plain, with_time_index

Positions = NDArray[np.uintp]

# Rust looks for values that are not finite, on every core.
_MATRIX = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}


def solve(
    spec: _native.Spec, samples: Samples, n_jobs: object
) -> tuple[_native.Model, _native.Found]:
    """Does the job of `spec`. An array with NaN in it is read as a table with missing values."""

    def on(rows: ArrayRows | TableRows) -> tuple[_native.Model, _native.Found]:
        ends = samples.follow_ups and samples.follow_ups.of(samples.used())
        return call(lambda runner: _native.solve(runner, rows, spec, samples.classes, ends), n_jobs)

    rows = samples.rows()
    if isinstance(rows, ArrayRows) and (unexposed := samples.unexposed().sum()):
        ending = "" if unexposed == 1 else "s"
        warn([f"left out {unexposed:,} row{ending} with no exposure and a target of zero"])
    try:
        return on(rows)
    except ValueError:
        # A fit soon fails on what is not finite, so a good array needs no pass of its own.
        if isinstance(rows, TableRows) or samples.is_sparse or np.isfinite(samples.x).all():
            raise
    _refuse_infinity(samples.x)
    return on(samples.rows(has_missing=True))


def _refuse_infinity(x: Floats) -> None:
    if (places := np.argwhere(np.isinf(x))).size:
        raise ValueError(f"X contains infinity, in row {places[0, 0]} and column {places[0, 1]}")


class LinearModel(BaseEstimator):  # type: ignore[misc]
    """A fitted model of the Rust crates, behind scikit-learn's conventions."""

    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    # A model from a file finds its columns by name, as `risk predict` does.
    _is_from_file = False
    # Those of the frame that it was fitted on, whatever their type.
    _labels: list[Any] | None = None

    @property
    def penalty(self) -> str:
        """The kind of penalty. By this, ``SelectFromModel`` keeps what a lasso kept."""
        return {0: "l2", 1: "l1"}.get(self.l1_ratio, "elasticnet")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def save(self, path: str | PathLike[str]) -> None:
        """Save the model as JSON, for `riskfit.load` and ``risk predict``.

        Parameters
        ----------
        path : str or path-like
            The file. An earlier one is replaced only once the new one is whole.
        """
        check_is_fitted(self)
        self._model.save(path)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Name each entry of ``coef_``.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the columns of X, if it had none in ``fit``.

        Returns
        -------
        ndarray of str
            ``NAME``, ``NAME=level``, ``NAME:missing``, ``NAME:curve3``, ``A × B`` or ``NAME~word``.
        """
        check_is_fitted(self)
        own = self._column_names()
        given = own if input_features is None else [str(name) for name in listed(input_features)]
        if len(given) != len(own) or (hasattr(self, "feature_names_in_") and given != own):
            raise ValueError(f"input_features must be the {len(own)} columns that were fitted")
        if self._model.indices.size:
            return np.array(given, dtype=object)[self._model.indices]
        names = self._model.features(dict(zip(own, given, strict=True)))
        return np.array(names, dtype=object)

    def _column_names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{position}" for position in range(self.n_features_in_)]

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """A frame as it is, and anything else as a float64 array or CSR matrix."""
        if reset:
            self._labels = labels_of(X) if is_frame(X) else None
        elif self._is_as_fitted(X):
            return X
        if not is_frame(X):
            # Long codes would merge as floats.
            has_codes = (
                isinstance(X, np.ndarray) and X.dtype.kind in "iu" and self.categorical is not None
            )
            rules = _MATRIX | {"dtype": None} if has_codes else _MATRIX
            return validate_data(self, plain(X), reset=reset, **rules)
        validate_data(self, X, reset=reset, skip_check_array=True)
        # Not every version of scikit-learn reads the names of every kind of frame.
        labels = labels_of(X)
        if all(isinstance(label, str) for label in labels):
            if reset:
                self.feature_names_in_ = np.array(labels, dtype=object)
            elif hasattr(self, "feature_names_in_") and labels != self._column_names():
                raise ValueError("X must have the columns that it had in fit, in the same order")
        if self._labels not in (None, labels) and _are_comparable(self._labels or [], labels):
            raise ValueError("X must have the columns that it had in fit, in the same order")
        if 0 in X.shape:
            raise ValueError(f"X has shape {X.shape}, but needs a row and a column")
        return X

    def _is_as_fitted(self, X: Any) -> bool:
        """Whether X is an array that would pass every check, which take longer than a row."""
        is_plain = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0
        has_names = hasattr(self, "feature_names_in_")
        return is_plain and X.shape[1] == self.n_features_in_ and not has_names

    def _checked_rows(self, X: Any, y: Any, **others: Any) -> Any:
        """X to fit on, with rows in the order of `y` and of the `others`."""
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        X = self._checked(X, reset=True)
        check_order(X, y=y, **others)
        return X

    def _samples(
        self, X: Any, y: Floats, targets: list[str], weights: Floats | None, **offsets: Any
    ) -> Samples:
        """`offsets` has any ``offset`` and ``exposure`` that ``fit`` was given."""
        if len(y) != X.shape[0]:
            raise ValueError(
                f"X and y have inconsistent numbers of samples: {X.shape[0]} and {len(y)}"
            )
        names = [] if sparse.issparse(X) else self._column_names()
        taken = list(names)
        for target in targets:
            taken.append(unused(target, taken))
        samples = Samples(X, y, names, taken[len(names) :], weights)
        given: list[tuple[str, Any]] = [
            (kind, vector(values, kind, len(y)))
            for kind, values in offsets.items()
            if values is not None
        ]
        for kind in ("offset", "exposure"):
            if getattr(self, kind, None) is not None:
                given.append((kind, samples.name_of(getattr(self, kind), kind)))
        if len(given) > 1:
            raise ValueError("give one offset or exposure: as a parameter, or to fit")
        for kind, source in given:
            samples.offsets, samples.is_exposure = source, kind == "exposure"
        samples.categorical = columns(self.categorical, "categorical", samples)
        samples.numeric = columns(self.numeric, "numeric", samples)
        samples.words = columns(self.words, "words", samples)
        return samples

    def _adopt(self, model: _native.Model) -> None:
        self._model, self._is_from_file = model, False
        self.alpha_, self.objective_, self.gap_bound_ = model.certificate
        # A pickle holds only the model's file, which lacks the intervals.
        self._weight_table = _native.weight_records(model) if model.has_intervals else None

    def _settings(self, samples: Samples) -> dict[str, Any]:
        for name, parameter in signature(type(self)).parameters.items():
            # Rust would take None for the default, and so `fit_intercept=None` for True.
            if isinstance(parameter.default, bool | float | str) and getattr(self, name) is None:
                raise TypeError(f"{name} cannot be None")
        parameters = self.get_params(deep=False) | {"loss": self._loss_for(samples.classes)}
        return settings_of(parameters, samples)

    def _fit_once(self, samples: Samples) -> _native.Model:
        settings = self._settings(samples) | {"alpha": number(self.alpha, "alpha")}
        model, found = solve(_native.Spec.fit(as_json(settings)), samples, self.n_jobs)
        warn(found.notices)
        return model

    def _fit_sweep(self, samples: Samples, y: ArrayLike, groups: ArrayLike | None) -> _native.Model:
        settings = self._settings(samples)
        if not isinstance(self.random_state, int | np.integer):
            settings["random_state"] = check_random_state(self.random_state).randint(2**31)
        check_order(samples.x, groups=groups)
        trials = self._trials(samples, y, groups)
        if trials is not None:
            del settings["cv"]
            _check_classes(samples, trials)
        spec = _native.Spec.sweep(as_json(settings), _native.Caller.Estimator, trials)
        model, found = solve(spec, samples, self.n_jobs)
        warn(found.notices)
        figures = json.loads(found.figures)
        self.path_ = path_of(figures["path"])
        self.alphas_ = self.path_["alpha"]
        self.kept_shares_ = figures["kept_shares"] and np.array(figures["kept_shares"])
        return model

    def _trials(
        self, samples: Samples, y: ArrayLike, groups: ArrayLike | None
    ) -> list[tuple[Positions, Positions]] | None:
        """A splitter's splits. With a count of folds, `samples` gets its groups and its time."""
        rows = len(samples.y)
        if rows == 1:
            raise ValueError("cross-validation needs more rows than n_samples=1")
        if self.cv is None or isinstance(self.cv, int | np.integer | str):
            if groups is not None:
                samples.groups = _numbered(groups, rows)
            samples.time = None if self.time is None else samples.name_of(self.time, "time")
            return None
        if self.time is not None:
            raise ValueError("time applies only if cv is a count")
        # Rust numbers only the rows that are used.
        used = samples.used()
        positions = (used.cumsum() - 1).astype(np.uintp)

        def renumbered(members: ArrayLike) -> Positions:
            try:
                return np.asarray(positions[members][used[members]])  # type: ignore[index]
            except IndexError as error:
                raise ValueError(f"cv must give positions among the {rows} rows: {error}") from None

        splits = check_cv(self.cv).split(samples.x, y, groups)
        trials = [(renumbered(training), renumbered(held)) for training, held in splits]
        # Rows with no weight add nothing to an error.
        return [trial for trial in trials if trial[1].size or used.all()]

    def _named(self, X: Any, offset: str | None) -> tuple[Any, list[str]]:
        """X to predict from, and the name of each of its columns, of which one may be `offset`."""
        has_names = hasattr(self, "feature_names_in_")
        if (records := records_of(X)) is not None:
            # A dict names its columns, so it needs only those that the model uses.
            has_offset = offset in self._keys() and self._keys()[offset] in records.rows[0]
            return records, [*self._model.columns, *([offset] if offset and has_offset else [])]
        if self._is_from_file and has_names and is_frame(X):
            X = with_time_index(X)
        labels = labels_of(X) if self._is_from_file and is_frame(X) else []
        if labels and (has_names or all(isinstance(label, str) for label in labels)):
            return X, [str(label) for label in labels]
        X, names = self._checked(X, reset=False), self._column_names()
        # A file does not say where among the columns its offset stood.
        if self._is_from_file and has_names and offset in names:
            raise ValueError(f"X must be a frame, to show which of its columns is {offset!r}")
        return X, names

    def _keys(self) -> dict[str, Any]:
        """What a dict calls each column, and an offset."""
        names = self._column_names()
        keys = dict(zip(names, self._labels or names, strict=True))
        return {self._model.offset[0]: self._model.offset[0]} | keys if self._model.offset else keys

    def _added(self, X: Any, rows: int, names: list[str], **offsets: Any) -> Floats | None:
        """The one of `offsets` that the model takes, unless it is among the `names` of X."""
        column, kind = self._model.offset or (None, None)
        check_order(X, **offsets)
        for other, values in offsets.items():
            if other != kind and values is not None:
                raise ValueError(f"the model was fitted with no {other}")
        added = vector(offsets.get(kind or ""), kind or "", rows)
        if kind and (added is None) != (column in names):
            raise ValueError(
                f"the model needs each row's {kind} once: as X[{column!r}], or as {kind}=. "
                f"For a search or cross_val_score, make it a column of X and set {kind} to its name"
            )
        return added

    def _new_rows(self, X: Any, **offsets: Any) -> NewRows:
        """`offsets` has any ``offset`` and ``exposure`` that were given beside X."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        given, (X, names) = X, self._named(X, (self._model.offset or [None])[0])
        added = self._added(given, X.shape[0], names, **offsets)
        if self._model.indices.size and isinstance(X, Records):
            raise TypeError("a model of sparse features takes a matrix, not dicts")
        if self._model.indices.size and is_frame(X):
            X = validate_data(self, X, reset=False, **_MATRIX)
        keys = self._keys() if isinstance(X, Records) else {}
        return NewRows(self._model, X, names, keys, added)

    def _on(self, rows: NewRows, as_matrix: Work[T], as_table: Work[T]) -> T:
        """Does the work that suits `rows`. An array with NaN is a table with missing values."""
        if rows.is_matrix:
            try:
                return call(as_matrix, self.n_jobs, is_brief=rows.is_small)
            except _native.NotFiniteError:
                _refuse_infinity(rows.x)
                if self._model.indices.size:
                    raise
        return call(as_table, self.n_jobs, is_brief=rows.is_small)

    def _predict(
        self, X: Any, level: float | None = None, **offsets: Any
    ) -> tuple[Floats, Floats, NDArray[np.uintp], Floats]:
        """Each row's values, scores and class, and the ends of its intervals at any `level`."""
        rows = self._new_rows(X, **offsets)
        model = self._model if level is None else self._model.with_interval(level)
        values, scores, classes, notices, ends = self._on(
            rows,
            lambda runner: model.predict_matrix(runner, rows.matrix(), rows.added),
            lambda runner: model.predict_table(runner, rows.table()),
        )
        warn(notices)
        return values, scores, classes, ends


def _are_comparable(first: list[Any], second: list[Any]) -> bool:
    """A frame that was made from an array has only positions, which say nothing against names."""
    for own, other in ((first, second), (second, first)):
        if own == list(range(len(own))) and all(isinstance(label, str) for label in other):
            return False
    return True


def _numbered(groups: ArrayLike, rows: int) -> NDArray[np.int64]:
    if np.shape(groups) != (rows,):
        raise ValueError(f"groups must have shape ({rows},), as X has rows")
    try:
        return np.unique(groups, return_inverse=True)[1].astype(np.int64)
    except TypeError:
        raise ValueError("groups must hold labels of one type, with none missing") from None


def _check_classes(samples: Samples, trials: list[tuple[Positions, Positions]]) -> None:
    if (classes := samples.classes) is None:
        return
    codes = samples.y[slice(None) if samples.weights is None else samples.weights > 0, 0]
    for split, (training, _) in enumerate(trials):
        counts = np.bincount(codes[training].astype(np.intp), minlength=len(classes))
        if not counts.all():
            raise ValueError(
                f"split {split} of cv has no training row of class {classes[counts.argmin()]}. "
                "A count for cv keeps so rare a class in training"
            )


def row_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    weights = vector(sample_weight, "sample_weight", rows)
    if weights is not None and not (weights.min() >= 0 and weights.any()):
        raise ValueError("sample_weight must have no weight below zero, and not all weights zero")
    return weights


def target_names(y: Any, width: int) -> list[str]:
    labels = labels_of(y) if is_frame(y) else [getattr(y, "name", None)]
    if len(labels) == width and all(isinstance(label, str) and label for label in labels):
        return [str(label) for label in labels]
    return ["y"] if width == 1 else [f"y{position}" for position in range(width)]


def path_of(points: list[dict[str, float | None]]) -> dict[str, Floats]:
    """A sweep's ``path``, column by column."""
    return {
        key.replace("lambda", "alpha"): np.array([point[key] for point in points], dtype=np.float64)
        for key in points[0]
    }
