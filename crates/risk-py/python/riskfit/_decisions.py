"""What a fitted estimator is put to besides predictions."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._base import LinearModel, row_weights
from ._calls import call, warn
from ._docs import documented
from ._explanations import decoded, explanation_request
from ._inputs import NewRows, unused
from ._pages import Evaluation, Report
from ._records import Records, column_of, records_of
from ._settings import listed, number
from ._survival import FollowUps, follow_ups
from ._tables import Table, check_order, is_frame, labels_of, plain, with_time_index

# `transform` gives a sparse matrix for more features than this.
_DENSE_FEATURES = 1000


@dataclass(frozen=True)
class Questions:
    row_weights: str | None
    by: list[str]
    against: _native.Model | None
    call: str


def _level(value: Any) -> Any:
    """pandas' bands are levels."""
    return str(value) if type(value).__name__ == "Interval" else value


def _without(table: Table, taken: Sequence[str]) -> Table:
    """y takes the place of any column of its name."""
    names = [unused(name, table.names) if name in taken else name for name in table.names]
    return Table(table.stream, table.columns, names)


def _with_follow_ups(table: Table, ends: FollowUps, time: str, names: dict[str, Any]) -> Table:
    """Under the `names` that a Cox model has for them."""
    labels = np.where(ends.events, names["positive"], names["negative"] or "censored").tolist()
    columns = {time: ends.times, names["event"]: column_of(labels)}
    if names["start"] and ends.starts is not None:
        columns[names["start"]] = ends.starts
    if names["strata"] and ends.strata is not None:
        columns[names["strata"]] = column_of(ends.strata)
    table = _without(table, list(columns))
    for name, column in columns.items():
        table = table.plus(name, column)
    return table


class Decisions(TransformerMixin, LinearModel):  # type: ignore[misc]
    """Each table is a list of dicts or a dict of columns, as a ``DataFrame`` takes it."""

    @property
    def weight_table_(self) -> list[dict[str, Any]]:
        """What each level, value and unit adds to the score, with any intervals."""
        check_is_fitted(self)
        return list(json.loads(self._weight_table or _native.weight_records(self._model)))

    @property
    def effects_(self) -> list[dict[str, Any]]:
        """Each point of each column's and each interaction's effect, the strongest effect first."""
        check_is_fitted(self)
        return list(json.loads(_native.effect_records(self._model)))

    @documented
    def explain(
        self,
        X: Any,
        top: int | None = None,
        *,
        raising: bool = False,
        of: Any = None,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Give what each column adds to each row's score.

        Parameters
        ----------
        %(rows)s
        top : int, optional
            Give only so many of the largest effects, as reasons.
        raising : bool, default=False
            Whether those are only the effects that raise the score.
        of : label or str, optional
            The class or the target to explain. By default the positive class of two, or each row's
            predicted class.
        %(offset)s
        %(exposure)s

        Returns
        -------
        dict of ndarray
            The columns of ``risk explain``. ``base``, any ``offset`` and each ``effects.NAME`` add
            up to ``score``.
        """
        rows = self._new_rows(X, offset=offset, exposure=exposure)
        asked = explanation_request(top, raising, of)
        header, cells, texts, notices = self._on(
            rows,
            lambda runner: _native.explain(
                runner, self._model, (rows.matrix(), rows.added), *asked
            ),
            lambda runner: _native.explain(runner, self._model, rows.table(), *asked),
        )
        warn(notices)
        columns: dict[str, NDArray[Any]] = dict(
            zip(dict(header), cells.reshape(-1, len(header)).T, strict=True)
        )
        for name in (name for name, is_text in header if is_text):
            if name in ("prediction", "class"):
                columns[name] = self.classes_[self._places.argsort()][columns[name].astype(np.intp)]
            else:
                columns[name] = decoded(columns[name], texts)
        return columns

    @documented
    def transform(self, X: Any) -> Any:
        """Give the features that ``coef_`` multiplies, as `get_feature_names_out` names them.

        Parameters
        ----------
        %(rows)s

        Returns
        -------
        ndarray or CSR matrix of shape (n_samples, n_features)
            Sparse if X is, or if there are over 1,000 features.
        """
        check_is_fitted(self)
        # The features do not depend on the offset.
        column, kind = self._model.offset or ("", "")
        has_offset = not kind or column in self._named(X, column)[1]
        rows = self._new_rows(X, **({} if has_offset else {kind: 1.0}))
        if self._model.indices.size:
            return rows.features().copy()
        parts, notices = call(
            lambda runner: _native.transform(runner, self._model, rows.table()),
            self.n_jobs,
            is_brief=rows.is_small,
        )
        warn(notices)
        features = sparse.csr_matrix(parts, shape=(len(parts[2]) - 1, self._model.width))
        is_dense = self._model.width <= _DENSE_FEATURES and not sparse.issparse(X)
        return features.toarray() if is_dense else features

    @documented
    def evaluate(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        by: str | Sequence[str] | Mapping[str, ArrayLike] | None = None,
        against: Decisions | None = None,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Evaluation:
        """Score new rows, and see where the model is off and what has drifted, as ``risk eval``.

        Parameters
        ----------
        %(rows)s
            A frame's columns are found by name, and it may have others.
        y : array-like, optional
            What came true, unless X has the target under its name.
        %(weights)s
        by : str, list of str or dict, optional
            Columns of X, or a name and the values of each, to set actual against predicted by.
        against : Regressor or Classifier, optional
            Another fitted model of the same target, to compare with row by row.
        %(offset)s
        %(exposure)s

        Returns
        -------
        Evaluation
            The figures, the summary and the page.
        """
        check_is_fitted(self)
        if against is not None:
            if not isinstance(against, Decisions):
                raise TypeError("against must be another of riskfit's estimators")
            check_is_fitted(against)
        if self._model.indices.size:
            raise ValueError("a model of sparse features is evaluated by risk eval, on a file")
        check_order(X, y=y, sample_weight=sample_weight)
        table, rows = self._with_every_column(X, offset=offset, exposure=exposure)
        if y is not None:
            table = self._with_targets(table, y, rows)
        weights = None
        if (values := row_weights(sample_weight, rows)) is not None:
            table = table.plus(weights := unused("sample_weight", table.names), values)
        if hasattr(by, "shape"):
            check_order(X, by=by)
            by = {unused(str(getattr(by, "name", None) or "group"), table.names): np.asarray(by)}
        for name, own in by.items() if isinstance(by, Mapping) else ():
            check_order(X, by=own)
            if name in table.names or len(listed(own)) != rows:
                raise ValueError(f"by[{name!r}] must have a new name, and a value for each row")
            table = table.plus(name, column_of([_level(value) for value in listed(own)]))
        names = [str(name) for name in listed(by)]
        words = "X, y" + (f", by={names!r}" if names else "") + (", against=other" * bool(against))
        other = None if against is None else against._model
        questions = Questions(weights, names, other, f"model.evaluate({words})")
        found = call(
            lambda runner: _native.evaluate(runner, self._model, table, questions), self.n_jobs
        )
        warn(found.notices)
        return Evaluation(found.text.rstrip(), found.report, json.loads(found.figures))

    @documented
    def drift(
        self, X: Any, *, offset: ArrayLike | None = None, exposure: ArrayLike | None = None
    ) -> Evaluation:
        """See what has drifted, in rows whose outcomes are not known yet.

        Parameters
        ----------
        %(rows)s
        %(offset)s
        %(exposure)s

        Returns
        -------
        Evaluation
            Its figures are ``drift`` and ``score_drift``.
        """
        table = self._new_rows(X, offset=offset, exposure=exposure).table()
        found = call(lambda runner: _native.drift(runner, self._model, table), self.n_jobs)
        warn(found.notices)
        return Evaluation(found.text.rstrip(), found.report, json.loads(found.figures))

    def _with_every_column(self, X: Any, **offsets: Any) -> tuple[Table, int]:
        """X as a table with any columns that the model lacks, and the number of its rows."""
        records = records_of(X)
        if not hasattr(self, "feature_names_in_") or not (records or is_frame(X)):
            rows = self._new_rows(X, **offsets)
            return rows.table(), rows.x.shape[0]
        data: Any = records or with_time_index(X)
        labels = list(data.rows[0]) if isinstance(data, Records) else labels_of(data)
        names = [str(label) for label in labels]
        added = self._added(X, data.shape[0], names, **offsets)
        rows = NewRows(self._model, data, names, dict(zip(names, labels, strict=True)), added)
        return rows.table(), data.shape[0]

    def _with_targets(self, table: Table, y: Any, rows: int) -> Table:
        targets = self._model.targets
        if survival := json.loads(self._model.survival):
            return _with_follow_ups(table, follow_ups(y), targets[0], survival)
        values = np.asarray(plain(y), dtype=None if self._model.classes else np.float64)
        if values.shape not in ((rows, len(targets)), (rows,) * (len(targets) == 1)):
            raise ValueError(f"y must have {rows} rows, as X has, and {len(targets)} column(s)")
        table = _without(table, targets)
        for name, own in zip(targets, values.reshape(rows, -1).T, strict=True):
            table = table.plus(name, column_of(own.tolist()) if self._model.classes else own)
        return table

    def report(self) -> Report:
        """Describe the model, as ``risk show`` does. `evaluate` gives its page on new rows.

        Returns
        -------
        Report
            Its summary, and a page with each effect.
        """
        check_is_fitted(self)
        text, page = _native.card(self._model, "model.report()")
        return Report(text.rstrip(), page)

    def to_sql(
        self, dialect: str = "duckdb", table: str = "input", keep: str | Sequence[str] = ()
    ) -> str:
        """Write one query that predicts from a table's raw columns.

        Parameters
        ----------
        dialect : {"duckdb", "postgres", "sqlite", "spark"}, default="duckdb"
            The database that is to run it.
        table : str, default="input"
            The table or view that it reads, after any schema and a full stop.
        keep : list of str, optional
            Columns to carry through, such as an ID.

        Returns
        -------
        str
            A ``SELECT`` with the columns of ``risk predict``. Its first lines say what it assumes.
        """
        check_is_fitted(self)
        return _native.to_sql(self._model, dialect, table, listed(keep))

    def to_tables(self, points: Sequence[float] | None = None) -> list[dict[str, Any]]:
        """Give rating tables that reproduce the model.

        Parameters
        ----------
        points : (score, odds, to_double), optional
            Makes a scorecard. With (600, 50, 20), a row has 600 points at odds of 50 to 1 against
            the positive class, and 20 more at twice those.

        Returns
        -------
        list of dict
            A record for each level, band or point, as ``risk export --to tables`` writes them.
        """
        check_is_fitted(self)
        scale = None if points is None else [number(own, "points") for own in listed(points)]
        if scale is not None and len(scale) != 3:
            raise ValueError("points must be three numbers, such as (600, 50, 20)")
        records, notices = _native.to_tables(self._model, scale)
        warn(notices)
        return list(json.loads(records))
