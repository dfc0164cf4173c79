"""The parameters, in Spark's spelling. Their values are checked as a local estimator's are."""

from typing import Any

import numpy as np
from pyspark.ml.param import Param, Params
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable


def _plain(value: Any) -> Any:
    """As JSON can hold it, since that is how a stage is saved."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def param(name: str, doc: str) -> Param[Any]:
    return Param(Params._dummy(), name, doc, _plain)


class Stage(Params, DefaultParamsReadable[Any], DefaultParamsWritable):
    """The columns that an estimator and its model both know of."""

    featureCols = param("featureCols", "columns of numbers or strings, or one column of Vectors")
    categoricalCols = param("categoricalCols", "columns of numbers to take as levels")
    labelCol = param("labelCol", "what to predict")
    offsetCol = param("offsetCol", "what is added to each row's score")
    exposureCol = param("exposureCol", "what a log link's prediction is proportional to")
    predictionCol = param("predictionCol", "where the prediction goes")
    probabilityCol = param("probabilityCol", "where a classifier's probabilities go")
    rawPredictionCol = param("rawPredictionCol", "where a classifier's scores go")

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(
            featureCols=["features"],
            labelCol="label",
            predictionCol="prediction",
            probabilityCol="probability",
            rawPredictionCol="rawPrediction",
        )
        self.setParams(**params)

    def setParams(self, **params: Any) -> Any:
        """Set any of the parameters, and return this stage."""
        for name in params:
            if not isinstance(getattr(self, name, None), Param):
                raise TypeError(f"{type(self).__name__} has no parameter {name!r}")
        return self._set(**params)

    def _given(self, name: str) -> Any:
        return self.getOrDefault(name) if self.hasParam(name) and self.isDefined(name) else None


class Sweeping(Stage):
    weightCol = param("weightCol", "row weights: a whole weight equals repeating the row")
    foldCol = param("foldCol", "each row's fold; without it, a hash of the row decides")
    numFolds = param("numFolds", "how many folds the hash deals: 5 by default")
    seed = param("seed", "seeds that hash: 0 by default")
    alphas = param("alphas", "the penalty strengths to try; by default 100 from the data")
    select = param("select", "'min', or '1se' for the largest alpha within one standard error")
    loss = param("loss", "the loss, as a local estimator names it")
    l1Ratio = param("l1Ratio", "the share of the penalty that is L1: 0 by default")
    l1By = param("l1By", "'feature', or 'column' for the group lasso")
    penaltyFactor = param("penaltyFactor", "a dict from a column to the factor on its penalty")
    bounds = param("bounds", "a dict from a column to the (lower, upper) of its weights")
    nonNegative = param("nonNegative", "whether every weight must be zero or more")
    fitIntercept = param("fitIntercept", "whether the model has an intercept: true by default")
    standardize = param("standardize", "whether the penalty is on standardised numbers")
    driverMemory = param(
        "driverMemory", "the MiB that the driver's Python may use: 2048 by default"
    )
