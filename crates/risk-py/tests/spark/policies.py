"""A made table, and the same sweep of it on Spark and on one machine."""

import numpy as np
import pandas as pd
import riskfit
import riskfit.spark
from sklearn.model_selection import PredefinedSplit

FEATURES = ["age", "car.value", "region"]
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
    return kind(ALPHAS, cv=PredefinedSplit(frame["fold"]), **params).fit(
        frame[columns], frame[label], weights
    )
