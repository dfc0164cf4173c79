"""Times one sweep on a Spark with two executors, by risk or by MLlib, and prints it as JSON.

usage: spark.py rows|risk|mllib ridge|logistic|auto FOLDER ROWS. `rows` only makes them, in FOLDER.
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
from pyspark.ml import evaluation, tuning
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import GBTRegressor, LinearRegression
from pyspark.sql import DataFrame, SparkSession
from riskfit.spark import ClassifierCV, RegressorCV

SIDE, MODEL, FOLDER, ROWS = sys.argv[1], sys.argv[2], Path(sys.argv[3]), int(sys.argv[4])
FEATURES = [f"x{place}" for place in range(20 if MODEL == "auto" else 50)]
LABEL = {"ridge": "y", "logistic": "flag", "auto": "bent"}[MODEL]
LAMBDAS = np.geomspace(1, 1e-5, 10)
PART_ROWS = 125_000
# After a first run that warms the JVMs, a side that is this slow is run once, and any other thrice.
ONE_RUN_SECONDS = 20


def made_rows(part: int) -> pa.Table:
    """Standard normal features with correlation 0.5 between neighbours. y has variance 1.

    `bent` has six curves, a step, two pairs and five lines, and noise of variance 1.
    """
    weights = np.random.default_rng(0).normal(size=50) / 5
    covariance = 0.5 ** abs(np.subtract.outer(*[np.arange(50)] * 2))
    random = np.random.default_rng(1 + part)
    x = np.linalg.cholesky(covariance) @ random.normal(size=(50, PART_ROWS))
    y = (weights @ x + random.normal(size=PART_ROWS)) / np.sqrt(weights @ covariance @ weights + 1)
    flag = (weights @ x + random.logistic(size=PART_ROWS) > 0).astype(float)
    folds = random.integers(0, 5, PART_ROWS, np.int32)
    bent = np.sin(2 * x[:3]).sum(0) + abs(x[3:6]).sum(0) + (x[6] > 0.5) + weights[12:17] @ x[12:17]
    bent += x[7] * x[9] / 2 + np.tanh(x[10]) * (x[1] > 0) + random.normal(size=PART_ROWS)
    columns = {f"x{place}": cells for place, cells in enumerate(x)}
    return pa.table(columns | {"y": y, "flag": flag, "bent": bent, "fold": folds})


def write_rows(table: Path) -> None:
    table.with_suffix(".new").mkdir(exist_ok=True)
    for part in range(ROWS // PART_ROWS):
        pq.write_table(made_rows(part), table.with_suffix(".new") / f"{part}.parquet")
    table.with_suffix(".new").rename(table)


def risk(rows: DataFrame) -> Any:
    kind = ClassifierCV if MODEL == "logistic" else RegressorCV
    asked = {"auto": True} if MODEL == "auto" else {"foldCol": "fold", "alphas": LAMBDAS}
    return kind(featureCols=FEATURES, labelCol=LABEL, **asked).fit(rows)


def mllib(rows: DataFrame) -> Any:
    """Its ridge divides lambda by the spread of y, which is 1 here."""
    if MODEL == "auto":
        return GBTRegressor().fit(rows)
    model: Any = LinearRegression(solver="normal") if MODEL == "ridge" else LogisticRegression()
    judge: Any = evaluation.RegressionEvaluator(metricName="mse")
    if MODEL == "logistic":
        judge = evaluation.MulticlassClassificationEvaluator(metricName="logLoss")
    grid = [{model.regParam: float(strength)} for strength in LAMBDAS]
    validator = tuning.CrossValidator(
        estimator=model,
        estimatorParamMaps=grid,
        evaluator=judge,
        numFolds=5,
        foldCol="fold",
        parallelism=2,
    )
    return validator.fit(rows)


def answer(model: Any, spark: SparkSession) -> list[float]:
    """The validation curve or, for `auto`, the MSE on new rows."""
    if MODEL != "auto":
        return list(model.path["validation_error"] if SIDE == "risk" else model.avgMetrics)
    pq.write_table(made_rows(10**6), FOLDER / "spark-test.parquet")
    predicted = model.transform(laid_out(spark, FOLDER / "spark-test.parquet"))
    label = LABEL if SIDE == "risk" else "label"
    return [evaluation.RegressionEvaluator(labelCol=label, metricName="mse").evaluate(predicted)]


def laid_out(spark: SparkSession, table: Path) -> DataFrame:
    """In each side's own layout: columns for risk, and Vectors for MLlib."""
    rows = spark.read.parquet(str(table)).select(*FEATURES, LABEL, "fold")
    if SIDE == "risk":
        return rows
    rows = VectorAssembler(inputCols=FEATURES, outputCol="features").transform(rows)
    return rows.select("features", rows[LABEL].alias("label"), "fold")


def cached_rows() -> DataFrame:
    os.environ.update(
        PYSPARK_PYTHON=sys.executable,
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_HOME=os.path.dirname(pyspark.__file__),
    )
    builder = SparkSession.builder.master("local-cluster[2,1,6144]")
    spark = builder.config(
        map={"spark.executor.memory": "6g", "spark.ui.enabled": "false"}
    ).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    rows = laid_out(spark, FOLDER / f"spark-{ROWS}")
    rows.cache().count()
    return rows


def main() -> None:
    if SIDE == "rows":
        return None if (FOLDER / f"spark-{ROWS}").exists() else write_rows(FOLDER / f"spark-{ROWS}")
    rows = cached_rows()
    times: list[float] = []
    while len(times) < (4 if ROWS <= 1_000_000 else 1) and sum(times[1:2]) < ONE_RUN_SECONDS:
        start = time.perf_counter()
        model = (risk if SIDE == "risk" else mllib)(rows)
        times.append(time.perf_counter() - start)
    # getrusage would count the peak of the process that started this one.
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    seconds = statistics.median(times[1:] or times)
    result = {"answer": answer(model, rows.sparkSession), "passes": getattr(model, "passes", None)}
    print(json.dumps(result | {"seconds": seconds, "first": times[0], "megabytes": peak}))


if __name__ == "__main__":
    main()
