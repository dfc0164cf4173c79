"""The estimators and their models, as stages of ``pyspark.ml``."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import riskfit
from numpy.testing import assert_allclose
from policies import ALPHAS, FEATURES, on_one_machine, on_spark, policies
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import BinaryClassificationEvaluator, MulticlassClassificationEvaluator
from pyspark.ml.feature import IndexToString, SQLTransformer, StringIndexer, VectorAssembler
from pyspark.ml.linalg import SparseVector, Vectors
from riskfit.spark import ClassifierCV, RegressorCV
from scipy import sparse
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import PredefinedSplit

FRAME = policies()


@pytest.fixture(scope="module")
def rows(spark):
    return spark.createDataFrame(FRAME)


@pytest.mark.short
def test_a_pipeline_is_saved_and_predicts_as_one_machine_does(rows, folder, risk):
    flag = SQLTransformer(statement="SELECT *, double(has_claim) AS flag FROM __THIS__")
    stage = on_spark("has_claim", labelCol="flag", positive=0, threshold="balanced")
    Pipeline(stages=[flag, stage]).save(str(folder / "unfitted"))
    Pipeline.load(str(folder / "unfitted")).fit(rows).save(str(folder / "fitted"))
    model = PipelineModel.load(str(folder / "fitted"))

    here = on_one_machine(FRAME, "has_claim", positive=False, threshold="balanced")
    predicted = model.transform(rows)
    found = predicted.orderBy("row").collect()
    expected = here.predict_proba(FRAME[FEATURES])
    assert_allclose([row["probability"] for row in found], expected, atol=1e-5)
    assert [row["prediction"] for row in found] == list(here.predict(FRAME[FEATURES]))
    area = BinaryClassificationEvaluator(labelCol="flag").evaluate(predicted)
    assert area == pytest.approx(roc_auc_score(FRAME["has_claim"], expected[:, 1]), abs=1e-4)

    model.stages[1].local().save("model.json")
    FRAME.assign(flag=FRAME["has_claim"].astype(int)).to_csv("rows.csv", index=False)
    assert risk("eval", "model.json", "rows.csv")["auc"] == pytest.approx(area, abs=1e-4)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"l1Ratio": 0.7}, {"l1_ratio": 0.7}),
        (
            {
                "l1Ratio": 1,
                "l1By": "column",
                "penaltyFactor": {"age": 0},
                "bounds": {"car.value": (None, 0.1)},
            },
            {
                "l1_ratio": 1,
                "l1_by": "column",
                "penalty_factor": {"age": 0},
                "bounds": {"car.value": (None, 0.1)},
            },
        ),
    ],
)
def test_penalties_and_exposure(rows, theirs, ours):
    there = on_spark("claims", loss="poisson", exposureCol="years", **theirs).fit(rows)
    here = on_one_machine(FRAME, "claims", loss="poisson", exposure="years", **ours)
    assert_allclose(there.local().coef_, here.coef_, atol=1e-5)
    found = [row["prediction"] for row in there.transform(rows).orderBy("row").collect()]
    assert_allclose(found, here.predict(FRAME[[*FEATURES, "years"]]), rtol=1e-5)


def test_a_cost_is_a_weighted_rate_and_rows_with_no_exposure_are_left_out(spark):
    is_void = (FRAME["cost"] == 0) & (FRAME["row"] % 4 == 0)
    rows = spark.createDataFrame(FRAME.assign(years=FRAME["years"].mask(is_void, 0)))
    there = on_spark("cost", loss="tweedie", exposureCol="years").fit(rows)
    here = on_one_machine(FRAME[~is_void], "cost", loss="tweedie", exposure="years")
    assert_allclose(there.local().coef_, here.coef_, atol=1e-5)


@pytest.mark.parametrize("dense_rows", [0, pytest.param(1, marks=pytest.mark.short), 300])
def test_plain_vectors_are_sparse_features_only_if_all_are_sparse(spark, xy, dense_rows):
    x, y = np.where(abs(xy[0]) > 1, xy[0], 0), xy[1]

    def vector(row):
        entries = {place: value for place, value in enumerate(x[row]) if value}
        return Vectors.dense(x[row]) if row < dense_rows else Vectors.sparse(6, entries)

    rows = [(vector(row), float(y[row]), row % 3) for row in range(300)]
    rows = spark.createDataFrame(rows, ["features", "label", "fold"])
    there = RegressorCV(foldCol="fold", alphas=ALPHAS, penaltyFactor={2: 9}).fit(rows)
    here = riskfit.RegressorCV(
        ALPHAS, cv=PredefinedSplit(np.arange(300) % 3), penalty_factor={2: 9}
    )
    here.fit(x if dense_rows else sparse.csr_array(x), y)
    assert_allclose(there.local().coef_, here.coef_, atol=1e-8)
    assert_allclose([row["prediction"] for row in there.transform(rows).collect()], here.predict(x))


@pytest.mark.parametrize(
    ("width", "loss", "l1_ratio"),
    [(20, "squared", 1), (70, "squared", 0), (70, "squared", 1), (70, "poisson", 0.5)],
)
def test_assembled_numbers_are_scaled_however_they_are_stored(spark, width, loss, l1_ratio):
    random = np.random.default_rng(0)
    x = random.normal(size=(600, width)) * (random.random((600, width)) < 0.1)
    x[:, 0] = random.normal(size=600)
    y = random.poisson(np.exp(x[:, :4].sum(axis=1) / 3))
    x[:, :2] = x[:, :2] * [4, 1e8] + [2000, 0]
    frame = pd.DataFrame(x).add_prefix("n")
    rows = spark.createDataFrame(frame.assign(label=y, fold=np.arange(600) % 3))
    rows = VectorAssembler(inputCols=list(frame), outputCol="features").transform(rows)
    assert all(isinstance(row[0], SparseVector) for row in rows.select("features").collect())
    params = {"alphas": ALPHAS, "loss": loss}
    there = RegressorCV(foldCol="fold", l1Ratio=l1_ratio, penaltyFactor={3: 0}, **params).fit(rows)
    here = riskfit.RegressorCV(
        cv=PredefinedSplit(np.arange(600) % 3), l1_ratio=l1_ratio, penalty_factor={3: 0}, **params
    ).fit(x, y)
    assert_allclose(there.local().coef_ * x.std(0), here.coef_ * x.std(0), atol=1e-5)
    assert_allclose(there.path["validation_error"], here.path_["validation_error"], rtol=1e-5)


@pytest.mark.short
def test_labels_are_positions_among_the_probabilities_as_in_mllib(rows):
    rows = rows.selectExpr("*", "if(cause = 'crash', 1, if(cause = 'theft', 2, 4)) AS label")
    model = on_spark("cause", labelCol="label").fit(rows)
    expected = on_one_machine(FRAME, "cause").predict_proba(FRAME[FEATURES])
    predicted = model.transform(rows).selectExpr("double(label)", "probability", "prediction")
    found = MulticlassClassificationEvaluator(metricName="logLoss").evaluate(predicted)
    assert found == pytest.approx(log_loss(FRAME["cause"], expected), abs=1e-5)


def test_a_model_has_its_estimators_parameters(rows):
    rows = StringIndexer(inputCol="cause", outputCol="label").fit(rows).transform(rows)
    stage = ClassifierCV(alphas=ALPHAS, featuresCol="AGE").setL1Ratio(0.5)
    model = stage.fit(rows.where("cause != 'fire'"))
    assert (model.getL1Ratio(), model.getNumFolds()) == (0.5, 5)
    for threshold, place in ((1e-9, 1), (1 - 1e-9, 0)):
        guesses = model.transform(rows, {stage.predictionCol: "guess", stage.threshold: threshold})
        named = IndexToString(inputCol="guess", outputCol="name").transform(guesses)
        expected = FRAME["cause"].value_counts().index[place]
        assert {row["name"] for row in named.collect()} == {expected}
    with pytest.raises(ValueError, match='already a column "Prediction"'):
        model.transform(rows.withColumnRenamed("row", "Prediction"))


def test_columns_go_by_name_and_an_exposure_is_no_feature(rows):
    params = {"loss": "poisson", "exposureCol": "years", "featureCols": ["years", *FEATURES]}
    model = on_spark("claims", **params).fit(rows).setFeatureCols(FEATURES[::-1])
    here = on_one_machine(FRAME, "claims", loss="poisson", exposure="years")
    found = [row["prediction"] for row in model.transform(rows).orderBy("row").collect()]
    assert_allclose(found, here.predict(FRAME[[*FEATURES, "years"]]), rtol=1e-5)


@pytest.mark.parametrize("repeats", [False, True])
def test_hashed_folds_depend_on_the_seed_and_not_on_the_partitions(rows, repeats):
    if repeats:
        rows = rows.selectExpr(
            "int(age > 45) AS age", "0 AS `car.value`", "'a' AS region", "int(has_claim) AS size"
        )

    def curve(rows, seed):
        return on_spark("size", foldCol=None, seed=seed).fit(rows).path["validation_error"]

    first = curve(rows, 0)
    assert_allclose(curve(rows.repartition(5).orderBy("size"), 0), first, rtol=1e-10)
    assert not np.allclose(curve(rows, 1), first, rtol=1e-8)
    # Were equal rows to share a fold, each would be predicted from its opposites.
    assert not repeats or first.max() < 0.25


def test_copies_of_a_row_stay_in_one_fold(spark):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["x", "label"])
    rows = spark.createDataFrame(pd.concat([noise.assign(id=noise.index.astype(str))] * 6))
    summary = RegressorCV(featureCols=["id", "x"], alphas=[10, 1e-4]).fit(rows).summary
    assert summary.validationError > 0.95 * summary.baselineError


def test_a_class_in_one_fold_stays_in_training(rows):
    rows = rows.where("cause != 'fire' OR row = 0")
    with pytest.warns(riskfit.RiskWarning, match="too rare.*fire"):
        assert on_spark("cause").fit(rows).classes == ["crash", "fire", "theft"]


@pytest.mark.short
def test_the_examples_run(spark, folder):
    page = Path(__file__).parents[4] / "docs/spark.md"
    blocks = re.findall("```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert blocks
    exec("".join(blocks).replace('"data/', f'"{folder}/data/'), {"spark": spark})
