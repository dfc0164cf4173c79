"""The parameters, in Spark's spelling. Their values are checked as a local estimator's are."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from pyspark.ml.param import Param, Params
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable

from .._settings import listed


def _plain(value: Any) -> Any:
    """As JSON can hold it, since that is how a stage is saved."""
    if hasattr(value, "items"):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    return [_plain(item) for item in value] if is_list else value


def param(name: str, doc: str) -> Param[Any]:
    return Param(Params._dummy(), name, doc, _plain)


class Stage(Params, DefaultParamsReadable[Any], DefaultParamsWritable):
    """What an estimator and its model both know of."""

    featuresCol = param("featuresCol", "the one column of features, unless featureCols is set")
    featureCols = param("featureCols", "columns of numbers, strings or dates, or one of Vectors")
    categoricalCols = param("categoricalCols", "columns of numbers to take as levels")
    labelCol = param("labelCol", "what to predict")
    offsetCol = param("offsetCol", "what is added to each row's score")
    exposureCol = param("exposureCol", "what a log link's prediction is proportional to")
    predictionCol = param("predictionCol", "where the prediction goes")
    probabilityCol = param("probabilityCol", "where a classifier's probabilities go")
    rawPredictionCol = param("rawPredictionCol", "where a classifier's scores go")
    weightCol = param("weightCol", "row weights: a weight of 2 counts as the row twice")
    foldCol = param("foldCol", "each row's fold, if they are not to be dealt")
    groupCol = param(
        "groupCol", "rows with one value here share a fold, and a cluster in intervals"
    )
    timeCol = param("timeCol", "dates or numbers, by which each fold follows its training rows")
    numFolds = param("numFolds", "how many folds there are, unless foldCol gives them")
    seed = param("seed", "seeds the dealing of the folds")
    alphas = param("alphas", "the penalty strengths to try; by default 100 from the data")
    select = param("select", "'min', or '1se' for the largest alpha within one standard error")
    loss = param("loss", "the loss, as a local estimator names it")
    l1Ratio = param("l1Ratio", "the share of the penalty that is L1")
    l1By = param("l1By", "'feature', or 'column' for the group lasso")
    penaltyFactor = param("penaltyFactor", "a dict from a column to the factor on its penalty")
    bounds = param("bounds", "a dict from a column to the (lower, upper) of its weights")
    nonNegative = param("nonNegative", "whether every weight must be zero or more")
    auto = param("auto", "whether to find the curves and the interactions")
    smooth = param("smooth", "the columns that get a curve, or 'auto'")
    interact = param("interact", "the pairs and triples of columns that act together, or 'auto'")
    interactOrder = param("interactOrder", "the most columns in an interaction that is found")
    monotone = param("monotone", "a dict from a column to 'up' or 'down'")
    bands = param("bands", "the columns that are cut into bands, or 'auto'")
    intervals = param("intervals", "whether the effects and the predictions get intervals")
    level = param("level", "the confidence of the effects' intervals: 0.95 by default")
    errors = param("errors", "'robust' standard errors, or the textbook ones of the 'model'")
    fitIntercept = param("fitIntercept", "whether the model has an intercept")
    standardize = param(
        "standardize", "whether numbers are standardised, or if set, sparse Vectors"
    )
    checkedRows = param("checkedRows", "how many rows transform looks at first, for unseen levels")
    driverMemory = param("driverMemory", "the MiB that the driver's Python may use")

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(
            featuresCol="features",
            labelCol="label",
            predictionCol="prediction",
            probabilityCol="probability",
            rawPredictionCol="rawPrediction",
            numFolds=5,
            seed=0,
            select="min",
            l1Ratio=0.0,
            l1By="feature",
            nonNegative=False,
            auto=False,
            intervals=False,
            fitIntercept=True,
            checkedRows=10_000,
            driverMemory=2048,
        )
        self.setParams(**params)

    def setParams(self, **params: Any) -> Any:
        """Set any of the parameters, and return this stage."""
        for name in params:
            if not isinstance(getattr(self, name, None), Param):
                raise TypeError(f"{type(self).__name__} has no parameter {name!r}")
        return self._set(**params)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """Each parameter has its ``getName`` and ``setName``."""
        own = name[3:4].lower() + name[4:]
        if name[:3] not in ("get", "set") or not isinstance(getattr(type(self), own, None), Param):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        if name.startswith("get"):
            return lambda: self._given(own)
        return lambda value: self.setParams(**{own: value})

    def _features(self) -> list[str]:
        return listed(self._given("featureCols" if self.isSet("featureCols") else "featuresCol"))

    def _given(self, name: str) -> Any:
        return self.getOrDefault(name) if self.hasParam(name) and self.isDefined(name) else None


class Regression(Stage):
    huberDelta = param("huberDelta", "where the Huber loss turns linear")
    tweediePower = param("tweediePower", "between 1 and 2: 1.5 by default")
    quantile = param("quantile", "the share of the rows below the prediction: 0.5 by default")
    theta = param("theta", "the negative binomial's variance is mu + mu^2 / theta")
    eventCol = param("eventCol", "for Cox: whether the label's time ended in the event")
    positive = param("positive", "the value of eventCol that marks an event, if that is unclear")
    startCol = param("startCol", "for Cox: the time after which each row was at risk")
    strataCol = param("strataCol", "for Cox: each value has its own baseline hazard")


class Classification(Stage):
    positive = param("positive", "of two classes, the one that threshold and bounds speak of")
    threshold = param("threshold", "a probability, or 'f1' or 'balanced' to pick one")
