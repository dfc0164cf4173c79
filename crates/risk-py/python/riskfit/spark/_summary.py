"""What a fitted model's ``summary`` holds."""

from __future__ import annotations

import json
import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pyspark.ml.evaluation import BinaryClassificationEvaluator, RegressionEvaluator
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from .. import _native
from . import _columns

if TYPE_CHECKING:
    from ._models import Fitted

_OUTPUTS = ("prediction", "probability", "rawPrediction")


class Summary:
    """How a sweep went. Printing it gives what ``risk sweep`` shows.

    `validationError` is the honest figure. The metrics that have MLlib's names are of the training
    rows, as there, and each takes a Spark job.
    """

    def __init__(self, model: Fitted) -> None:
        self._stage, self._findings = model, model._given("findings")

    def __repr__(self) -> str:
        return str(self._findings["text"])

    @property
    def numInstances(self) -> int:
        """The rows that were used."""
        return int(self._findings["rows"])

    @property
    def validationError(self) -> float:
        """The MSE, deviance or mean loss of the held-out rows, at the chosen alpha."""
        return float(json.loads(self._stage._model.settings)["sweep"]["validation_error"])

    @property
    def baselineError(self) -> float:
        """The same for a model with no features."""
        return float(self._findings["baseline_error"])

    @property
    def weightTable(self) -> list[dict[str, Any]]:
        """What each level, value and unit adds to the score, with any intervals."""
        known = self._findings["weight_table"]
        return list(json.loads(known or _native.weight_records(self._stage._model)))

    @property
    def coefficientStandardErrors(self) -> list[float]:
        """One for each coefficient, and last for any intercept. NaN stands for none."""
        return self._by_coefficient("standard_error")

    @property
    def pValues(self) -> list[float]:
        """In the same order. They are NaN unless alpha is 0."""
        return self._by_coefficient("p_value")

    def _by_coefficient(self, key: str) -> list[float]:
        model = self._stage._model
        if not self._findings["weight_table"]:
            raise RuntimeError("standard errors need a fit with intervals=True")
        if not model.takes_matrix or len(model.bias) > 1:
            raise RuntimeError("this is only for plain numbers with no nulls; read weightTable")
        found = {record["column"]: record.get(key) for record in self.weightTable}
        own = [found.pop(name, None) for name in model.features()]
        return [math.nan if value is None else value for value in (*own, *found.values())]

    @cached_property
    def predictions(self) -> DataFrame:
        """The training rows that have a label, as ``transform`` gives them."""
        if (rows := self._stage._training) is None:
            raise RuntimeError("a model that was loaded has no training rows")
        known = _columns.text(rows, self._stage._given("labelCol")).isNotNull()
        # An earlier model may have left its own.
        taken = (self._stage._given(f"{own}Col") for own in _OUTPUTS)
        return self._stage.transform(rows.where(known).drop(*filter(None, taken)))

    @property
    def rootMeanSquaredError(self) -> float:
        return self._of_numbers("rmse")

    @property
    def meanSquaredError(self) -> float:
        return self._of_numbers("mse")

    @property
    def meanAbsoluteError(self) -> float:
        return self._of_numbers("mae")

    @property
    def r2(self) -> float:
        return self._of_numbers("r2")

    @property
    def accuracy(self) -> float:
        rows = self._scored("predictionCol", has_classes=True)
        right = (rows["prediction"] == rows["label"]).cast("double") * rows["weight"]
        return float(rows.select(sql.sum(right) / sql.sum("weight")).collect()[0][0])

    @property
    def areaUnderROC(self) -> float:
        rows, labels = self._scored("probabilityCol", has_classes=True), self._findings["labels"]
        if len(labels) != 2:
            raise AttributeError("areaUnderROC is only for two classes")
        # The last entry is always the second class's.
        last = sql.element_at(vector_to_array(rows["prediction"]), -1)
        is_second = (rows["label"] == sql.lit(labels[1])).cast("double")
        rows = rows.select(last.alias("rawPrediction"), is_second.alias("label"), "weight")
        return BinaryClassificationEvaluator(weightCol="weight").evaluate(rows)

    def _of_numbers(self, metric: Any) -> float:
        judge = RegressionEvaluator(metricName=metric, weightCol="weight")
        return judge.evaluate(self._scored("predictionCol", has_classes=False))

    def _scored(self, output: str, *, has_classes: bool) -> DataFrame:
        stage, rows = self._stage, self.predictions
        if bool(self._findings["labels"]) != has_classes or stage._given("eventCol"):
            raise AttributeError("that metric does not apply to this kind of model")
        weight = stage._given("weightCol")
        return rows.select(
            _columns.column(stage._given(output)).alias("prediction"),
            (_columns.label if has_classes else _columns.number)(
                rows, stage._given("labelCol")
            ).alias("label"),
            (_columns.number(rows, weight) if weight else sql.lit(1.0)).alias("weight"),
        )
