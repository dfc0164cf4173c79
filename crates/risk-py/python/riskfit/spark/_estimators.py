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
from ._census import MOST_FOLDS, Names, take_census
from ._models import ClassifierCVModel, Fitted, RegressorCVModel
from ._params import Classification, Regression, Stage
from ._passes import Passes, check_executors, default_huber_delta

_SPARK = _native.Caller.Spark


class _Sweep(Stage, Estimator[Any]):
    _LOCAL: ClassVar[Any]
    _MODEL: ClassVar[type[Fitted]]

    def _fit(self, dataset: DataFrame) -> Fitted:
        local = self._as_local()
        has_classes = isinstance(local, _estimators.ClassifierCV)
        local._loss_for([] if has_classes else None)
        if local.loss == "cox":
            raise ValueError("loss='cox' needs one machine")
        if local.loss == "negative-binomial" and local.theta is None:
            raise ValueError(
                "loss='negative-binomial' needs theta on Spark; fit a sample to find it"
            )
        names = self._names(dataset)
        folds = count(self._given("numFolds"), "numFolds", 2)
        if folds > MOST_FOLDS or (names.fold and self.isSet("numFolds")):
            raise ValueError(f"numFolds must be at most {MOST_FOLDS}, and cannot go with foldCol")
        seed = count(self._given("seed"), "seed", -(2**63)) % 2**63
        memory = count(self._given("driverMemory"), "driverMemory", 1) << 20
        local.set_params(cv=folds, random_state=seed)
        rows = self._rows(dataset, names, has_classes)

        check_executors(dataset.sparkSession)
        with _held_still(rows, is_already=dataset.is_cached):
            dealt, census = take_census(
                rows, names, has_classes=has_classes, folds=folds, seed=seed, memory=memory
            )
            if local.loss == "huber" and local.huber_delta is None:
                local.huber_delta = default_huber_delta(dealt, census)
            model, findings = _solve(dealt, census, _settings(local, census), memory)
        attributes = _columns.field_of(dataset, names.label).metadata.get("ml_attr", {})
        findings |= {
            "labels": _as_doubles(census.labels),
            "label_names": attributes.get("vals"),
            "has_vectors": bool(names.vector),
        }
        # With this stage's uid, the model answers to its parameters in a map.
        fitted: Fitted = self._copyValues(self._MODEL()._resetUid(self.uid))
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
        return local

    def _names(self, dataset: DataFrame) -> Names:
        def found(name: Any) -> Any:
            return name and _columns.field_of(dataset, name).name

        label, weight, fold, offset, exposure = (
            found(self._given(role + "Col"))
            for role in ("label", "weight", "fold", "offset", "exposure")
        )
        features = [name for name in map(found, self._features()) if name not in (offset, exposure)]
        if offset and exposure:
            raise ValueError("give offsetCol or exposureCol, not both")
        if not features or len({*features, label}) <= len(features):
            raise ValueError("featureCols must name some columns, each once, and not labelCol")
        vector = _columns.vector_among(dataset, features)
        if set(map(found, listed(self._given("categoricalCols")))) - (set(features) - {vector}):
            raise ValueError("categoricalCols must be among featureCols, and hold no Vectors")
        asked = self._given("standardize")
        holds_numbers = bool(
            vector and (_columns.is_assembled(dataset, vector) if asked is None else asked)
        )
        return Names(
            features, vector, holds_numbers, label, weight, offset or exposure, bool(exposure), fold
        )

    def _rows(self, dataset: DataFrame, names: Names, has_classes: bool) -> DataFrame:
        columns = _columns.features_of(
            dataset, names.features, listed(self._given("categoricalCols"))
        )
        columns["y"] = (_columns.label if has_classes else _columns.number)(dataset, names.label)
        if names.fold:
            columns["fold"] = _columns.label(dataset, names.fold)
        for own, name in (("w", names.weight), ("o", names.offset)):
            if name:
                columns[own] = _columns.number(dataset, name)
        return dataset.select(*columns.values()).toDF(*columns)


def _settings(local: Any, census: Census) -> dict[str, Any]:
    empty = sparse.csr_array((0, census.width)) if census.sparse[0] else np.empty((0, census.width))
    samples = Samples(
        empty, np.empty((0, 1)), [name for name, _, _ in census.columns], [census.target]
    )
    if census.vector:
        # JSON has turned the positions in a Vector into text.
        for rule in ("penalty_factor", "bounds"):
            if isinstance(given := getattr(local, rule), dict):
                setattr(
                    local, rule, {int(key) if key.isdecimal() else key: given[key] for key in given}
                )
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
    rows: DataFrame, census: Census, settings: dict[str, Any], memory: int
) -> tuple[_native.Model, dict[str, Any]]:
    spec = _native.Spec.sweep(as_json(settings), _SPARK)
    with Passes(rows, census, expects_many=settings["loss"] != "squared") as passes:
        model, found = passes.serve(
            lambda fulfil: call(
                lambda runner: _native.solve(runner, RemoteRows(census, fulfil, memory), spec), None
            )
        )
    notices = found.notices
    if rare := [
        name for name, is_rare in zip(census.classes or (), census.is_rare, strict=True) if is_rare
    ]:
        notices.append(f"too rare to split, and so kept in training: class {', '.join(rare[:8])}")
    warn(notices)
    return model, json.loads(found.figures) | {"passes": passes.count}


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
