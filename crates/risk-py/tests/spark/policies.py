"""A made table, and the same sweep of it on Spark and on one machine."""

import os
import signal
import subprocess

import numpy as np
import pandas as pd
import riskfit
import riskfit.spark
from pyspark.sql import functions as sql
from sklearn.model_selection import PredefinedSplit

FEATURES = ["age", "car.value", "region"]
ZONE = "Europe/Berlin"
ALPHAS = [0.1, 0.003]


def policies(rows=600):
    """The first rows alone have the level "isle" and the class "fire"."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"age": random.normal(45, 12, rows), "car.value": random.normal(size=rows)}
    )
    frame["region"] = random.choice(["city", "town", "coast", None], rows)
    frame.loc[:5, "region"] = "isle"
    score = (frame["age"] - 45) / 30 + frame["car.value"] / 3 + (frame["region"] == "city") / 2
    frame["years"], frame["share"] = random.uniform(0.3, 1, (2, rows))
    frame["claims"] = random.poisson(np.exp(score) * frame["years"])
    frame["size"] = random.gamma(2, np.exp(score))
    frame["cost"] = frame["claims"] * frame["size"]
    frame["has_claim"] = frame["claims"] > 0
    frame["cause"] = np.where(score + random.normal(size=rows) > 0, "theft", "crash")
    frame.loc[:5, "cause"] = "fire"
    frame.loc[::13, "car.value"] = np.nan
    frame["visits"] = random.negative_binomial(2, 2 / (2 + np.exp(score) * frame["years"]))
    frame["days"] = np.ceil(random.exponential(30 * np.exp(-score))) + 1
    frame["since"] = np.floor(frame["days"] * random.uniform(0, 0.5, rows))
    frame["status"] = np.where(random.random(rows) < 0.7, "dead", "alive")
    frame["broker"] = random.integers(0, 40, rows)
    hours = pd.to_timedelta(random.integers(0, 3 * 365 * 24, rows), unit="h")
    frame["signed"] = (pd.Timestamp("2020-01-01", tz="UTC") + hours).tz_convert(ZONE)
    frame["born"] = (pd.Timestamp("2021-01-01") - 9 * hours[::-1]).date
    frame.loc[::17, "born"] = None
    return frame.assign(fold=np.arange(rows) % 3, row=range(rows))


def on_spark(label, **params):
    kind = (
        riskfit.spark.ClassifierCV if label in ("has_claim", "cause") else riskfit.spark.RegressorCV
    )
    return kind(
        **{"featureCols": FEATURES, "labelCol": label, "foldCol": "fold", "alphas": ALPHAS} | params
    )


def on_one_machine(frame, label, weights=None, **params):
    kind = riskfit.ClassifierCV if label in ("has_claim", "cause") else riskfit.RegressorCV
    columns = FEATURES + [params[role] for role in ("offset", "exposure") if role in params]
    params = {"alphas": ALPHAS, "cv": PredefinedSplit(frame["fold"])} | params
    return kind(**params).fit(frame[columns], frame[label], weights)


def spread(rows, partitions):
    """The first partition holds half of the rows, and of 200 most are empty."""
    return rows.repartition(partitions, sql.expr("if(row < 300, 0, row % 40)"))


def lose_an_executor(spark):
    """Returns its process."""
    # A task's parent is its executor's daemon.
    daemon = spark.sparkContext.range(1, numSlices=1).map(lambda _: os.getppid()).first()
    executor = int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(daemon)]))
    os.kill(executor, signal.SIGKILL)
    return executor
