"""Times one sweep on a Spark with two executors, by risk or by MLlib, and prints it as JSON.

usage: spark.py rows|risk|mllib ridge|logistic FOLDER ROWS. `rows` only makes them, in FOLDER.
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
from pyspark.sql import DataFrame, SparkSession

SIDE, MODEL, FOLDER, ROWS = sys.argv[1], sys.argv[2], Path(sys.argv[3]), int(sys.argv[4])
FEATURES = [f"x{place}" for place in range(50)]
LABEL = "y" if MODEL == "ridge" else "flag"
LAMBDAS = np.geomspace(1, 1e-5, 10)
PART_ROWS = 125_000
# After a first run that warms the JVMs, a side that is this slow is run once, and any other thrice.
ONE_RUN_SECONDS = 100

Result = dict[str, Any]


def write_rows(table: Path) -> None:
    """Standard normal features with correlation 0.5 between neighbours. y has variance 1."""
    weights = np.random.default_rng(0).normal(size=len(FEATURES)) / 5
    covariance = 0.5 ** abs(np.subtract.outer(*[np.arange(len(FEATURES))] * 2))
    table.with_suffix(".new").mkdir(exist_ok=True)
    for part in range(ROWS // PART_ROWS):
        random = np.random.default_rng(1 + part)
        x = np.linalg.cholesky(covariance) @ random.normal(size=(len(FEATURES), PART_ROWS))
        y = (weights @ x + random.normal(size=PART_ROWS)) / np.sqrt(
            weights @ covariance @ weights + 1
        )
        flag = (weights @ x + random.logistic(size=PART_ROWS) > 0).astype(float)
        folds = random.integers(0, 5, PART_ROWS, np.int32)
        columns = dict(zip(FEATURES, x, strict=True)) | {"y": y, "flag": flag, "fold": folds}
        pq.write_table(pa.table(columns), table.with_suffix(".new") / f"{part}.parquet")
    table.with_suffix(".new").rename(table)


def risk(rows: DataFrame) -> Result:
    from riskfit.spark import ClassifierCV, RegressorCV

    kind = RegressorCV if MODEL == "ridge" else ClassifierCV
    model = kind(featureCols=FEATURES, labelCol=LABEL, foldCol="fold", alphas=LAMBDAS).fit(rows)
    return {"answer": list(model.path["validation_error"]), "passes": model.passes}


def mllib(rows: DataFrame) -> Result:
    """Its ridge divides lambda by the spread of y, which is 1 here."""
    from pyspark.ml import evaluation, tuning
    from pyspark.ml.classification import LogisticRegression
    from pyspark.ml.regression import LinearRegression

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
    return {"answer": validator.fit(rows).avgMetrics}


def cached_rows() -> DataFrame:
    """In each side's own layout: columns for risk, and Vectors for MLlib."""
    from pyspark.ml.feature import VectorAssembler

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
    rows = spark.read.parquet(str(FOLDER / f"spark-{ROWS}")).select(*FEATURES, LABEL, "fold")
    if SIDE == "mllib":
        rows = VectorAssembler(inputCols=FEATURES, outputCol="features").transform(rows)
        rows = rows.select("features", rows[LABEL].alias("label"), "fold")
    rows.cache().count()
    return rows


def main() -> None:
    if SIDE == "rows":
        return None if (FOLDER / f"spark-{ROWS}").exists() else write_rows(FOLDER / f"spark-{ROWS}")
    rows = cached_rows()
    times: list[float] = []
    while len(times) < (4 if ROWS <= 1_000_000 else 1) and sum(times[1:2]) < ONE_RUN_SECONDS:
        start = time.perf_counter()
        result = (risk if SIDE == "risk" else mllib)(rows)
        times.append(time.perf_counter() - start)
    # getrusage would count the peak of the process that started this one.
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    seconds = statistics.median(times[1:] or times)
    print(json.dumps(result | {"seconds": seconds, "first": times[0], "megabytes": peak}))


if __name__ == "__main__":
    main()
