"""Fitted models, which predict on the executors."""

import json
import math
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.ml import Model
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import DenseMatrix, DenseVector
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_type

from .. import _native
from .._base import path_of
from .._calls import warn
from .._estimators import Classifier, Regressor
from .._explanations import explanation_request
from .._inputs import Floats
from .._pages import Report
from .._saved import estimator_of
from .._scoring import Found, Scorer, notices_of
from .._settings import count, listed, number, spelt
from . import _columns
from ._census import MOST_CLASSES
from ._jobs import collected
from ._params import Classification, Regression, Stage, param
from ._summary import Summary
from ._versions import check_session


class Fitted(Stage, Model):
    modelJson = param("modelJson", "the model, as `risk predict` opens it")
    findings = param("findings", "the validation curve, the passes and the labels of the classes")
    # The rows that it was fitted on, unless it was loaded.
    _training: DataFrame | None = None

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

    @property
    def featureNames(self) -> list[str]:
        """What each coefficient multiplies, such as ``age`` or ``region=city``."""
        return self._model.features()

    @property
    def numFeatures(self) -> int:
        return self._model.width

    @property
    def coefficients(self) -> DenseVector:
        """The weights, in the features' own units. Of two classes, they give the second's odds."""
        return DenseVector(self._one_output()[0])

    @property
    def intercept(self) -> float:
        return float(self._one_output()[1])

    def _one_output(self) -> tuple[Floats, float]:
        local = self.local()
        if np.size(local.intercept_) > 1:
            raise RuntimeError("with many classes, use coefficientMatrix and interceptVector")
        return np.ravel(local.coef_), np.ravel(local.intercept_)[0]

    @property
    def hasSummary(self) -> bool:
        """It has one unless it was saved by release 0.2.0."""
        return "text" in self._given("findings")

    @property
    def summary(self) -> Summary:
        """The held-out error, the weight table with any intervals, and MLlib's metrics."""
        if not self.hasSummary:
            raise RuntimeError("this model was saved with no summary; fit it again")
        return Summary(self)

    def report(self) -> Report:
        """The summary, and a page with each effect and the validation curve."""
        return Report(repr(self.summary), self._given("findings")["report"])

    def local(self) -> Regressor | Classifier:
        """The same model as an ordinary estimator, whose ``save`` writes it for the command."""
        findings = self._given("findings")
        estimator = estimator_of(self._model, findings["labels"])
        estimator.path_, estimator._weight_table = self.path, findings.get("weight_table")
        return estimator

    def explain(
        self, dataset: DataFrame, top: int | None = None, *, raising: bool = False, of: Any = None
    ) -> DataFrame:
        """Add the struct ``explanation``, whose fields are the columns of ``risk explain``.

        `top`, `raising` and `of` are as in a local estimator's ``explain``.
        """
        asked = explanation_request(top, raising, of)
        header = _native.explanation_header(self._model, *asked)
        kinds = ["string" if is_text else "double" for _, is_text in header]
        found = self._applied(dataset, kinds, Scorer.explain, *asked)
        fields = (own.alias(name) for own, (name, _) in zip(found, header, strict=True))
        return _with(dataset, {"explanation": sql.struct(*fields)})

    def _applied(
        self,
        dataset: DataFrame,
        kinds: list[str],
        task: Callable[..., Found],
        *arguments: object,
        more: dict[str, Column] | None = None,
    ) -> list[Column]:
        """The columns that the `task` of a `Scorer` gives, which have these `kinds`."""
        scorer, columns = self._scorer(dataset)
        columns |= more or {}
        given = _columns.selected(dataset, columns).schema
        fields = [(field.name, to_arrow_type(field.dataType)) for field in given]

        def apply(*series: pd.Series) -> pd.DataFrame:
            cells = [pa.array(own, kind) for own, (_, kind) in zip(series, fields, strict=True)]
            # Strings that pandas holds in Arrow may come in chunks.
            batch = pa.table(cells, [name for name, _ in fields]).combine_chunks().to_batches()[0]
            found, notices = task(scorer, batch, *arguments)
            warn(notices)
            return pd.DataFrame({f"f{place}": own for place, own in enumerate(found)})

        struct = ", ".join(f"f{place} {kind}" for place, kind in enumerate(kinds))
        found = sql.pandas_udf(apply, struct)(*columns.values())  # type: ignore[attr-defined]
        return [found[f"f{place}"] for place in range(len(kinds))]

    def _scorer(self, dataset: DataFrame) -> tuple[Scorer, dict[str, Column]]:
        """With the columns that it takes. It tells of what is new among their first rows."""
        check_session(dataset)
        model, features = self._model, self._features()
        vector = _columns.vector_among(dataset, features)
        if bool(vector) != self._given("findings")["has_vectors"]:
            raise ValueError(f"the features must {'not ' * bool(vector)}be Vectors, as in fit")
        if not vector and len(features) != len(model.columns):
            raise ValueError(f"featureCols must name {len(model.columns)} columns, as in fit")
        # Other names stand for the model's own in order.
        features = model.columns if set(features) == set(model.columns) else features
        categorical = listed(self._given("categoricalCols"))
        columns = _columns.features_of(dataset, features, categorical)
        if model.offset:
            columns["o"] = _columns.number(dataset, self._given(model.offset[1] + "Col"))
        scorer = Scorer(model, vector, _columns.zones_of(dataset, features, categorical))
        checked = count(self._given("checkedRows"), "checkedRows", 0)
        if checked and model.texts and not dataset.isStreaming:
            # An executor's warning would reach only its own log.
            first = _columns.selected(dataset, columns).limit(checked)
            for found in collected(first, notices_of, scorer):
                notices = json.loads(found.load)
                warn(f"of the first {found.rows:,} rows, {notice}" for notice in notices)
        return scorer, columns

    def _by_role(self, outputs: dict[str, Column]) -> dict[str, Column]:
        """`outputs` under the names that their parameters give, unless those are empty."""
        return {self._given(role): own for role, own in outputs.items() if self._given(role)}


class RegressorCVModel(Regression, Fitted):
    """``transform`` adds each row's mean, its quantile, or for Cox its relative hazard."""

    def _transform(self, dataset: DataFrame) -> DataFrame:
        found = self._applied(dataset, ["double"] * 2, Scorer.predict)
        return _with(dataset, self._by_role({"predictionCol": found[0]}))

    def predictInterval(self, dataset: DataFrame, level: float = 0.9) -> DataFrame:
        """Add ``lower`` and ``upper``, between which this share of new labels should lie."""
        if not self._given("findings").get("weight_table"):
            raise ValueError("prediction intervals need a fit with intervals=True")
        # That refuses a level, or a model, that gives none.
        self._model.with_interval(level := number(level, "level"))
        lower, upper = self._applied(dataset, ["double"] * 2, Scorer.intervals, level)
        return _with(dataset, {"lower": lower, "upper": upper})

    def predictSurvival(self, dataset: DataFrame, times: Iterable[float]) -> DataFrame:
        """Add the array ``survival``: the chance of having had no event by each of these times."""
        if not (times := [number(own, "times") for own in listed(times)]):
            raise ValueError("times must have at least one")
        warn(_native.survival(self._model, np.empty(0), None, times)[1])
        strata = self._given("strataCol")
        more = {"stratum": _columns.text(dataset, strata)} if strata else None
        found = self._applied(dataset, ["double"] * len(times), Scorer.survival, times, more=more)
        return _with(dataset, {"survival": sql.array(*found)})


class ClassifierCVModel(Classification, Fitted):
    """``transform`` adds each row's label, and Vectors of probabilities and of scores.

    As in MLlib, labels that are whole numbers from 0 are positions in those. Any others have them
    in the order of `classes`. Of two classes, the scores are each one's log-odds.
    """

    @property
    def classes(self) -> list[Any]:
        """The labels, in order."""
        return list(self._given("findings")["labels"])

    @property
    def coefficientMatrix(self) -> DenseMatrix:
        """A row of weights for each of `classes`, or one row for two."""
        weights = self.local().coef_
        return DenseMatrix(len(weights), self.numFeatures, weights.ravel(order="F"))

    @property
    def interceptVector(self) -> DenseVector:
        return DenseVector(np.ravel(self.local().intercept_))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        model = self._model
        own_order, outputs = model.classes or [], len(model.bias)
        kinds = ["double"] * (len(own_order) + outputs) + ["int"]
        *found, chosen = self._applied(dataset, kinds, Scorer.predict)
        values, scores = found[: len(own_order)], found[len(own_order) :]
        places = [own_order.index(spelt(label)) for label in self.classes]
        labels = [label for _, label in sorted(zip(places, self.classes, strict=True))]
        if outputs == 1:
            scores = [-scores[0], scores[0]]

        is_indexed = all(_is_position(label) for label in labels)
        width = int(max(labels)) + 1 if is_indexed else len(labels)
        entries = dict(
            zip(map(int, self.classes) if is_indexed else range(width), places, strict=True)
        )

        def vector(own: list[Column], absent: float) -> Column:
            picked = (own[entries[at]] if at in entries else sql.lit(absent) for at in range(width))
            return array_to_vector(sql.array(*picked))

        added = {
            "rawPredictionCol": vector(scores, -math.inf),
            "probabilityCol": vector(values, 0.0),
            "predictionCol": sql.lit(labels)[chosen],
        }
        names = self._given("findings")["label_names"]
        nominal = {"type": "nominal"} | ({"vals": names} if names else {"num_vals": width})
        described = {self._given("predictionCol"): {"ml_attr": nominal}} if is_indexed else {}
        return _with(dataset, self._by_role(added), described)


def _with(
    dataset: DataFrame, columns: dict[str, Column], metadata: dict[str, Any] | None = None
) -> DataFrame:
    """With more `columns`, and any `metadata` of each."""
    for name in dataset.columns:
        if name.lower() in map(str.lower, columns):
            raise ValueError(f'there is already a column "{name}"')
    added = (own.alias(name, metadata=(metadata or {}).get(name)) for name, own in columns.items())
    return dataset.select("*", *added)


def _is_position(label: object) -> bool:
    return isinstance(label, float) and label.is_integer() and 0 <= label < MOST_CLASSES
