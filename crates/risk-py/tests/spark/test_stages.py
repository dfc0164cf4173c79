"""The estimators and their models, as stages of ``pyspark.ml``."""

import re
from pathlib import Path

import numpy as np
import pytest
import riskfit
from numpy.testing import assert_allclose
from policies import ALPHAS, FEATURES, on_one_machine, on_spark, policies
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import SQLTransformer
from pyspark.ml.linalg import Vectors
from riskfit.spark import RegressorCV
from scipy import sparse
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit

FRAME = policies()


@pytest.fixture(scope="module")
def rows(spark):
    return spark.createDataFrame(FRAME)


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


@pytest.mark.parametrize("dense_rows", [0, 1, 300])
def test_vectors_are_sparse_features_only_if_all_are_sparse(spark, xy, dense_rows):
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


def test_a_class_in_one_fold_stays_in_training(rows):
    rows = rows.where("cause != 'fire' OR row = 0")
    with pytest.warns(riskfit.RiskWarning, match="too rare.*fire"):
        assert on_spark("cause").fit(rows).classes == ["crash", "fire", "theft"]


def test_the_examples_run(spark, folder):
    page = Path(__file__).parents[4] / "docs/spark.md"
    blocks = re.findall("```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert blocks
    exec("".join(blocks).replace('"data/', f'"{folder}/data/'), {"spark": spark})
