"""Fitted models, which predict on the executors."""

import json
import math
import textwrap
from typing import Any

import pyarrow as pa
from pyspark.ml import Model
from pyspark.ml.functions import array_to_vector
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from .. import _blocks, _native
from .._base import path_of
from .._calls import warn
from .._estimators import Classifier, Regressor
from .._inputs import Floats
from .._saved import estimator_of
from .._settings import count, listed, number, spelt
from . import _columns
from ._census import MOST_CLASSES
from ._params import Classification, Regression, Stage, param


class Fitted(Stage, Model):
    modelJson = param("modelJson", "the model, as `risk predict` opens it")
    findings = param("findings", "the validation curve, the passes and the labels of the classes")

    def explainParam(self, param: Any) -> str:
        """As any stage's, but cut short: a model can take megabytes."""
        return textwrap.shorten(super().explainParam(param)[:1000], 300)

    @property
    def _model(self) -> _native.Model:
        saved = self._given("modelJson")
        # As in MLlib, a fitted model's threshold can be changed.
        if (threshold := self._given("threshold")) is not None:
            saved = json.dumps(json.loads(saved) | {"threshold": number(threshold, "threshold")})
        return _native.Model(saved)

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
        estimator = estimator_of(self._model, self._given("findings")["labels"])
        estimator.path_ = self.path
        return estimator

    def _predicted(self, model: _native.Model, dataset: DataFrame) -> Column:
        """Each row's ``values``, ``scores`` and ``class``."""
        features = self._features()
        vector = _columns.vector_among(dataset, features)
        if bool(vector) != self._given("findings")["has_vectors"]:
            raise ValueError(f"the features must {'not ' * bool(vector)}be Vectors, as in fit")
        if not vector and len(features) != len(model.columns):
            raise ValueError(f"featureCols must name {len(model.columns)} columns, as in fit")
        # Other names stand for the model's own in order.
        features = model.columns if set(features) == set(model.columns) else features
        columns = _columns.features_of(dataset, features, listed(self._given("categoricalCols")))
        if model.offset:
            columns["o"] = _columns.number(dataset, self._given(model.offset[1] + "Col"))
        names = list(columns)
        checked = count(self._given("checkedRows"), "checkedRows", 0)
        if checked and model.texts and not dataset.isStreaming:
            # An executor's warning would reach only its own log.
            first = dataset.select(*columns.values()).toDF(*names).limit(checked).toArrow()
            if first.num_rows:
                cells = {name: first[name].combine_chunks() for name in names}
                notices = _blocks.predict(model, cells, vector)[1]
                warn(f"of the first {first.num_rows:,} rows, {notice}" for notice in notices)

        def predict(*arrays: pa.Array) -> pa.Array:
            found, notices = _blocks.predict(model, dict(zip(names, arrays, strict=True)), vector)
            warn(notices)
            return found

        kind = "struct<values: array<double>, scores: array<double>, class: int>"
        return sql.arrow_udf(predict, kind)(*columns.values())  # type: ignore[attr-defined,no-any-return]

    def _with(
        self, dataset: DataFrame, outputs: dict[str, Column], metadata: dict[str, Any] | None = None
    ) -> DataFrame:
        """`outputs` go by their parameters' names, unless empty. `metadata` is the prediction's."""
        named = {self._given(role): values for role, values in outputs.items() if self._given(role)}
        for name in dataset.columns:
            if name.lower() in map(str.lower, named):
                raise ValueError(f'there is already a column "{name}"')
        described = {self._given("predictionCol"): metadata}
        added = (values.alias(name, metadata=described.get(name)) for name, values in named.items())
        return dataset.select("*", *added)


class RegressorCVModel(Regression, Fitted):
    """``transform`` adds each row's predicted mean."""

    def _transform(self, dataset: DataFrame) -> DataFrame:
        found = self._predicted(self._model, dataset)
        return self._with(dataset, {"predictionCol": found["values"][0]})


class ClassifierCVModel(Classification, Fitted):
    """``transform`` adds each row's label, and Vectors of probabilities and of scores.

    As in MLlib, labels that are whole numbers from 0 are positions in those. Any others have them
    in the order of `classes`. Of two classes, the scores are each one's log-odds.
    """

    @property
    def classes(self) -> list[Any]:
        """The labels, in order."""
        return list(self._given("findings")["labels"])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        model = self._model
        found, own_order = self._predicted(model, dataset), model.classes or []
        places = [own_order.index(spelt(label)) for label in self.classes]
        labels = [label for _, label in sorted(zip(places, self.classes, strict=True))]
        scores = found["scores"]
        if json.loads(model.settings)["loss"] == "logistic":
            scores = sql.array(-scores[0], scores[0])

        is_indexed = all(_is_position(label) for label in labels)
        width = int(max(labels)) + 1 if is_indexed else len(labels)
        entries = dict(
            zip(map(int, self.classes) if is_indexed else range(width), places, strict=True)
        )

        def vector(values: Column, absent: float) -> Column:
            if list(entries.items()) == [(place, place) for place in range(width)]:
                return array_to_vector(values)
            picked = (
                values[entries[at]] if at in entries else sql.lit(absent) for at in range(width)
            )
            return array_to_vector(sql.array(*picked))

        outputs = {
            "rawPredictionCol": vector(scores, -math.inf),
            "probabilityCol": vector(found["values"], 0.0),
            "predictionCol": sql.lit(labels)[found["class"]],
        }
        names = self._given("findings")["label_names"]
        nominal = {"type": "nominal"} | ({"vals": names} if names else {"num_vals": width})
        return self._with(dataset, outputs, {"ml_attr": nominal} if is_indexed else None)


def _is_position(label: object) -> bool:
    return isinstance(label, float) and label.is_integer() and 0 <= label < MOST_CLASSES
