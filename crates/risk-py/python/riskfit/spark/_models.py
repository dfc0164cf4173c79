"""Fitted models, which predict on the executors."""

import json
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.ml import Model
from pyspark.ml.functions import array_to_vector
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from .. import _blocks, _native
from .._base import path_of
from .._classifiers import Classifier
from .._inputs import Floats
from .._regressors import Regressor
from .._saved import estimator_of
from .._settings import listed, spelt
from . import _columns
from ._params import Stage, param

Self = TypeVar("Self", bound="Fitted")


class Fitted(Stage, Model):
    modelJson = param("modelJson", "the model, as `risk predict` opens it")
    findings = param("findings", "the validation curve, the passes and the labels of the classes")

    def _holding(self: Self, model: _native.Model, findings: dict[str, Any]) -> Self:
        self.setParams(modelJson=model.to_json(), findings=findings)
        return self

    @property
    def _model(self) -> _native.Model:
        return _native.Model(self._given("modelJson"))

    @property
    def alpha(self) -> float:
        """The penalty strength that was chosen."""
        return self._model.certificate[0]

    @property
    def gapBound(self) -> float | None:
        """A proof: no other weights lower the objective by more than this."""
        return self._model.certificate[2]

    @property
    def path(self) -> dict[str, Floats]:
        """The validation curve, as a local estimator's ``path_``."""
        return path_of(self._given("findings")["path"])

    @property
    def passes(self) -> int:
        """How many passes over the rows the solver took."""
        return int(self._given("findings")["passes"])

    def local(self) -> Regressor | Classifier:
        """The same model as an ordinary estimator, whose ``save`` writes it for the command."""
        estimator = estimator_of(self._model)
        estimator.path_ = self.path
        return estimator

    def _predicted(self, dataset: DataFrame) -> Column:
        """Each row's ``values``, ``scores`` and ``class``."""
        model, features = self._model, listed(self._given("featureCols"))
        vector = _columns.vector_among(dataset, features)
        columns = _columns.features_of(dataset, features, listed(self._given("categoricalCols")))
        if model.offset:
            columns["o"] = _columns.number(dataset, self._given(model.offset[1] + "Col"))
        names = list(columns)

        def predict(*arrays: pa.Array) -> pa.Array:
            return _blocks.predict(model, dict(zip(names, arrays, strict=True)), vector)

        kind = "struct<values: array<double>, scores: array<double>, class: int>"
        return sql.arrow_udf(predict, kind)(*columns.values())  # type: ignore[attr-defined,no-any-return]

    def _with(self, dataset: DataFrame, outputs: dict[str, Column]) -> DataFrame:
        """`outputs` go by the names of their parameters. An empty name leaves one out."""
        named = {self._given(role): values for role, values in outputs.items() if self._given(role)}
        for name in named.keys() & dataset.columns:
            raise ValueError(f'there is already a column "{name}"')
        return dataset.withColumns(named)


class RegressorCVModel(Fitted):
    """``transform`` adds each row's predicted mean."""

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self._with(dataset, {"predictionCol": self._predicted(dataset)["values"][0]})


class ClassifierCVModel(Fitted):
    """``transform`` adds each row's label, and Vectors of probabilities and of scores.

    Those have an entry for each of `classes`. Of two, the scores are each one's log-odds.
    """

    @property
    def classes(self) -> list[Any]:
        """The labels, in order."""
        return list(self._given("findings")["labels"])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        found, own_order = self._predicted(dataset), self._model.classes or []
        places = [own_order.index(spelt(label)) for label in self.classes]
        labels = [label for _, label in sorted(zip(places, self.classes, strict=True))]
        scores = found["scores"]
        if json.loads(self._model.settings)["loss"] == "logistic":
            scores = sql.array(-scores[0], scores[0])

        def in_order(values: Column) -> Column:
            return array_to_vector(values if places == sorted(places) else sql.reverse(values))

        outputs = {
            "rawPredictionCol": in_order(scores),
            "probabilityCol": in_order(found["values"]),
        }
        return self._with(dataset, outputs | {"predictionCol": sql.lit(labels)[found["class"]]})
