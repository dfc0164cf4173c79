"""Makes values.json again, from scikit-learn and glmnet at tight tolerance.

usage, from the top of the workspace: python tests/reference/make.py
It needs pandas, scikit-learn, and Rscript with glmnet.
"""

import io
import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import linear_model as sk

BODY = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "year"]
cases = []


def table(file, target, features=None, row_weights=None, standardize=True):
    """The features on the scale that risk's penalty sees, the target and the row weights."""
    frame = pd.read_csv(file).dropna(subset=[target])
    features = features or [name for name in frame if name not in (target, row_weights)]
    shares = frame[row_weights].to_numpy() if row_weights else np.ones(len(frame))
    columns, scales = [], []
    for name in features:
        columns.append(frame[name].fillna(frame[name].mean()))
        variance = np.cov(columns[-1], aweights=shares, ddof=0)
        scales.append(float(np.sqrt(variance)) if standardize else 1)
        if frame[name].isna().any():
            columns.append(frame[name].isna())
            scales.append(1)
    source = {"file": file, "target": target, "features": features, "row_weights": row_weights}
    source |= {"standardize": standardize, "scales": scales}
    return source, np.column_stack(columns).astype(float) / scales, frame[target].to_numpy(), shares


def record(name, source, loss, strength, l1_ratio, weights):
    settings = {"loss": loss, "lambda": strength, "l1_ratio": l1_ratio}
    weights = np.ravel(weights / np.array(source["scales"])).tolist()
    cases.append({"name": name, **source, **settings, "weights": weights})


def glmnet(x, y, family, strength, alpha, shares=1, intercept="TRUE"):
    script = f"""
    d <- read.csv(file("stdin")); y <- d[[ncol(d)]]
    fit <- glmnet::glmnet(as.matrix(d[1:(ncol(d) - 2)]), y, "{family}", alpha = {alpha},
        weights = d$shares, intercept = {intercept}, standardize = FALSE,
        lambda = {strength} * 2^(8:0), thresh = 1e-22, maxit = 1e8)
    for (beta in if (is.list(fit$beta)) fit$beta else list(fit$beta))
        cat(sprintf("%.17g", beta[, 9]), "\\n")"""
    text = pd.DataFrame(x).assign(shares=shares, y=y).to_csv(index=False)
    done = subprocess.run(
        ["Rscript", "-e", script], input=text, stdout=subprocess.PIPE, text=True, check=True
    )
    return np.loadtxt(io.StringIO(done.stdout))


source, x, y, _ = table("data/diabetes.csv", "progression")
tight = {"tol": 1e-14, "max_iter": 10**6}
record("Ridge", source, "squared", 30 / len(y), 0, sk.Ridge(alpha=30).fit(x, y).coef_)
record("Lasso", source, "squared", 1.5, 1, sk.Lasso(alpha=1.5, **tight).fit(x, y).coef_)
net = sk.ElasticNet(alpha=0.4, l1_ratio=0.7, **tight)
record("ElasticNet", source, "squared", 0.4, 0.7, net.fit(x, y).coef_)
poisson = sk.PoissonRegressor(alpha=2, solver="newton-cholesky", tol=1e-12)
record("PoissonRegressor", source, "poisson", 2, 0, poisson.fit(x, y).coef_)
strength = 3 * (0.4 + 0.6 / y.std())
weights = glmnet(x, y, "gaussian", 3, 0.4)
record("glmnet gaussian", source, "squared", strength, 3 * 0.4 / strength, weights)
record("glmnet poisson", source, "poisson", 2, 0.8, glmnet(x, y, "poisson", 2, 0.8))

source, x, y, shares = table("data/diabetes.csv", "progression", row_weights="age")
ridge = sk.Ridge(alpha=900).fit(x, y, shares)
record("weighted Ridge", source, "squared", 900 / shares.sum(), 0, ridge.coef_)
strength = 3 * (0.4 + 0.6 / np.sqrt(np.cov(y, aweights=shares, ddof=0)))
weights = glmnet(x, y, "gaussian", 3, 0.4, shares)
record("weighted glmnet gaussian", source, "squared", strength, 3 * 0.4 / strength, weights)

source, x, y, _ = table("data/diabetes.csv", "progression", ["age", "bmi", "bp"], standardize=False)
strength = 30 * (0.1 + 0.9 / np.sqrt(np.mean(y**2)))
weights = glmnet(x, y, "gaussian", 30, 0.1, intercept="FALSE")
record("glmnet, no intercept", source | {"bias": False}, "squared", strength, 3 / strength, weights)

source, x, y, shares = table("data/diabetes.csv", "sex", row_weights="age")
logistic = sk.LogisticRegression(C=0.01, solver="newton-cholesky", tol=1e-12).fit(x, y, shares)
record("weighted LogisticRegression", source, "logistic", 100 / shares.sum(), 0, logistic.coef_)

source, x, y, _ = table("data/diabetes.csv", "sex")
logistic = sk.LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12)
record("LogisticRegression", source, "logistic", 2 / len(y), 0, logistic.fit(x, y).coef_)
record("glmnet binomial", source, "logistic", 0.01, 1, glmnet(x, y, "binomial", 0.01, 1))

source, x, y, _ = table("data/penguins.csv", "species", BODY)
softmax = sk.LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12)
record("multinomial LogisticRegression", source, "softmax", 2 / len(y), 0, softmax.fit(x, y).coef_)
record("glmnet multinomial", source, "softmax", 0.02, 0.5, glmnet(x, y, "multinomial", 0.02, 0.5))

lines = ",\n".join(json.dumps(case) for case in cases)
Path(__file__).with_name("values.json").write_text(f"[\n{lines}\n]\n")
