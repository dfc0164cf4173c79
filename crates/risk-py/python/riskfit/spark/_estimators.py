"""Sweeps on a Spark DataFrame."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
from pyspark.ml import Estimator
from pyspark.sql import DataFrame
from scipy import sparse

from .. import _estimators, _native
from .._blocks import Census, RemoteRows
from .._calls import call, warn
from .._inputs import Samples
from .._settings import as_json, count, listed, settings_of
from . import _columns
from ._census import MOST_FOLDS, take_census
from ._folds import Folds
from ._jobs import check_executors
from ._models import ClassifierCVModel, Fitted, RegressorCVModel
from ._params import Classification, Regression, Stage
from ._passes import Passes
from ._rows import Names, rows_of
from ._versions import check_session

_SPARK = _native.Caller.Spark
# Our name for each column that is neither a feature nor the label, and its parameter.
_ROLES = (
    ("w", "weightCol"),
    ("o", "offsetCol"),
    ("o", "exposureCol"),
    ("fold", "foldCol"),
    ("group", "groupCol"),
    ("time", "timeCol"),
    ("event", "eventCol"),
    ("start", "startCol"),
    ("stratum", "strataCol"),
)


class _Sweep(Stage, Estimator[Any]):
    _LOCAL: ClassVar[Any]
    _MODEL: ClassVar[type[Fitted]]

    def _fit(self, dataset: DataFrame) -> Fitted:
        check_session(dataset)
        local = self._as_local()
        names = self._names(dataset, has_classes=isinstance(local, _estimators.ClassifierCV))
        local._loss_for([] if names.has_classes else None)
        if (local.loss == "cox") != ("event" in names.roles):
            raise ValueError("loss='cox' and eventCol, which marks the events, need each other")
        folds = self._folds(names)
        memory = count(self._given("driverMemory"), "driverMemory", 1) << 20
        local.set_params(cv=folds.count, random_state=folds.seed)
        has_intervals = bool(local.intervals or local.level or local.errors)
        rows = rows_of(dataset, names)

        check_executors(dataset.sparkSession)
        with _held_still(rows, is_already=dataset.is_cached):
            used, census = take_census(
                rows,
                folds,
                has_clusters=has_intervals and "group" in names.roles,
                positive=self._given("positive"),
                memory=memory,
            )
            model, findings = _solve(used, census, _settings(local, census), memory, self._call())
        attributes = _columns.field_of(dataset, names.label).metadata.get("ml_attr", {})
        findings |= {
            "labels": _as_doubles(census.kinds if names.has_classes else []),
            "label_names": attributes.get("vals"),
            "has_vectors": bool(names.vector),
        }
        # With this stage's uid, the model answers to its parameters in a map.
        fitted: Fitted = self._copyValues(self._MODEL()._resetUid(self.uid))
        fitted._training = dataset
        if self.isSet("featureCols"):
            fitted.setParams(featureCols=names.features)
        if model.threshold is not None:
            fitted.setParams(threshold=model.threshold)
        return fitted.setParams(modelJson=model.to_json(), findings=findings)  # type: ignore[no-any-return]

    def _as_local(self) -> Any:
        """The local estimator with the same parameters."""
        local = self._LOCAL()
        for name in local.get_params():
            if (value := self._given(_SPARK.parameter(name))) is not None:
                setattr(local, name, value)
        if self._given("eventCol") and not self._given("loss"):
            local.loss = "cox"
        return local

    def _names(self, dataset: DataFrame, *, has_classes: bool) -> Names:
        def found(name: str) -> str:
            return _columns.field_of(dataset, name).name

        label = found(self._given("labelCol"))
        roles = {own: found(self._given(role)) for own, role in _ROLES if self._given(role)}
        no_features = [roles.get(own) for own in ("o", "event", "start", "stratum")]
        features = [name for name in map(found, self._features()) if name not in no_features]
        if self._given("offsetCol") and self._given("exposureCol"):
            raise ValueError("give offsetCol or exposureCol, not both")
        if roles.keys() & {"start", "stratum"} and "event" not in roles:
            raise ValueError("startCol and strataCol apply only with eventCol")
        if not features or len({*features, label}) <= len(features):
            raise ValueError("featureCols must name some columns, each once, and not labelCol")
        vector = _columns.vector_among(dataset, features)
        categorical = [found(name) for name in listed(self._given("categoricalCols"))]
        if set(categorical) - (set(features) - {vector}):
            raise ValueError("categoricalCols must be among featureCols, and hold no Vectors")
        asked = self._given("standardize")
        return Names(
            features=features,
            categorical=categorical,
            zones=_columns.zones_of(dataset, features, categorical),
            vector=vector,
            holds_numbers=bool(
                vector and (_columns.is_assembled(dataset, vector) if asked is None else asked)
            ),
            label=label,
            has_classes=has_classes,
            is_exposure=bool(self._given("exposureCol")),
            roles=roles,
        )

    def _folds(self, names: Names) -> Folds:
        folds = count(self._given("numFolds"), "numFolds", 2)
        if folds > MOST_FOLDS or ("fold" in names.roles and self.isSet("numFolds")):
            raise ValueError(f"numFolds must be at most {MOST_FOLDS}, and cannot go with foldCol")
        if len(names.roles.keys() & {"fold", "group", "time"}) > 1:
            raise ValueError("give only one of foldCol, groupCol and timeCol")
        return Folds(names, folds, count(self._given("seed"), "seed", -(2**63)) % 2**63)

    def _call(self) -> str:
        """As the report shows it."""
        given = [f"{own.name}={self._given(own.name)!r}" for own in self.params if self.isSet(own)]
        return f"riskfit.spark.{type(self).__name__}({', '.join(given)}).fit(rows)"


def _settings(local: Any, census: Census) -> dict[str, Any]:
    empty = sparse.csr_array((0, census.width)) if census.sparse[0] else np.empty((0, census.width))
    samples = Samples(
        empty, np.empty((0, 1)), [name for name, _, _ in census.columns], [census.target]
    )
    for rule in ("penalty_factor", "bounds", "monotone"):
        if isinstance(given := getattr(local, rule), dict):
            # JSON has turned any positions into text.
            keys = (int(k) if k.isdecimal() and k not in samples.names else k for k in given)
            setattr(local, rule, dict(zip(keys, given.values(), strict=True)))
    return settings_of(
        local.get_params() | {"loss": local._loss_for(census.classes)}, samples, _SPARK
    )


@contextmanager
def _held_still(rows: DataFrame, *, is_already: bool) -> Iterator[None]:
    """Persists `rows`. Worked out again, even a mean may differ in its last digit."""
    if is_already:
        yield
        return
    rows.persist()
    try:
        yield
    finally:
        rows.unpersist(blocking=True)


def _as_doubles(labels: list[Any]) -> list[Any]:
    """As MLlib has its labels, if no digit is lost."""
    are_small = all(type(label) is int and abs(label) <= 2**53 for label in labels)
    return [float(label) for label in labels] if are_small else labels


def _solve(
    rows: DataFrame, census: Census, settings: dict[str, Any], memory: int, shown: str
) -> tuple[_native.Model, dict[str, Any]]:
    spec = _native.Spec.sweep(as_json(settings), _SPARK)

    def solve(remote: RemoteRows) -> tuple[_native.Model, _native.Found]:
        return call(lambda runner: _native.solve(runner, remote, spec, call=shown), None)

    extras = ("auto", "smooth", "interact", "bands", "intervals")
    expects_many = settings["loss"] != "squared" or any(settings[name] for name in extras)
    with Passes(rows, census, expects_many=expects_many) as passes:
        model, found = passes.serve(solve, memory)
    warn(found.notices)
    return model, json.loads(found.figures) | {
        "passes": passes.count,
        "text": found.text,
        "report": found.report,
        # A model's file lacks the intervals.
        "weight_table": _native.weight_records(model) if model.has_intervals else None,
    }


class RegressorCV(Regression, _Sweep):
    """A regularised linear model of a number, with its penalty chosen by cross-validation.

    It takes its parameters by keyword, and ``explainParams()`` lists them. ``fit`` gives a
    `RegressorCVModel`.
    """

    _LOCAL, _MODEL = _estimators.RegressorCV, RegressorCVModel


class ClassifierCV(Classification, _Sweep):
    """A regularised logistic or softmax model, with its penalty chosen by cross-validation.

    It takes its parameters by keyword, and ``explainParams()`` lists them. ``fit`` gives a
    `ClassifierCVModel`.
    """

    _LOCAL, _MODEL = _estimators.ClassifierCV, ClassifierCVModel
