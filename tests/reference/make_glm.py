"""Makes glm.json again, from glum, glmnet, adelie and SciPy at tight tolerance.

usage, from the top of the workspace: python tests/reference/make_glm.py PYTHON_WITH_ADELIE
It needs pandas, glum, and Rscript with glmnet. adelie needs NumPy 1, and so a Python of its own.
"""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor, TweedieDistribution
from scipy.optimize import minimize

POLICY = ["age", "car_value", "region", "fuel"]
cases = []


class Table:
    """The features on the scale that risk's penalty sees, and all else that a case names."""

    def __init__(self, file, target, features, row_weights=None, offset=None):
        frame = pd.read_csv(file).dropna(subset=[target, *features])
        self.y = frame[target].to_numpy()
        self.shares = frame[row_weights].to_numpy(float) if row_weights else np.ones(len(frame))
        self.offsets = np.zeros(len(frame))
        if offset:
            values = frame[offset["column"]].to_numpy()
            self.offsets = np.log(values) if offset["kind"] == "exposure" else values
        blocks = [pd.get_dummies(frame[[name]]).to_numpy(float) for name in features]
        self.columns = np.repeat(features, [block.shape[1] for block in blocks])
        x = np.hstack(blocks)
        spreads = np.sqrt(np.cov(x.T, aweights=self.shares, ddof=0).diagonal())
        self.scales = np.where(
            np.isin(self.columns, frame.select_dtypes("number").columns), spreads, 1
        )
        self.x, self.variances = x / self.scales, (spreads / self.scales) ** 2
        self.source = {"file": file, "target": target, "features": features}
        self.source |= {"row_weights": row_weights, "offset": offset, "scales": list(self.scales)}

    def each(self, by_column, usual):
        return np.array([by_column.get(name, usual) for name in self.columns], dtype=float)

    def limits(self, bounds, end, usual):
        own = {name: ends[end] for name, ends in bounds.items() if end in ends}
        return self.each(own, usual) * self.scales

    def record(self, name, loss, strength, l1_ratio, weights, **settings):
        settings |= {"loss": loss, "lambda": strength, "l1_ratio": l1_ratio}
        weights = np.ravel(weights / self.scales).tolist()
        cases.append({"name": name, **self.source, **settings, "weights": weights})


def glum(name, table, loss, power, strength, l1_ratio, **rules):
    factors, bounds = table.each(rules.get("penalty_factors", {}), 1), rules.get("bounds", {})
    limits = {
        "lower_bounds": table.limits(bounds, "lower", -np.inf),
        "upper_bounds": table.limits(bounds, "upper", np.inf),
    }
    # The rate, weighted by its exposure. glum divides by the sum of those weights.
    exposures = np.exp(table.offsets)
    weights = table.shares * exposures
    model = GeneralizedLinearRegressor(
        family=TweedieDistribution(power),
        alpha=strength * table.shares.sum() / weights.sum(),
        l1_ratio=l1_ratio,
        P1=factors,
        P2=factors,
        gradient_tol=1e-12,
        max_iter=200,
        **(limits if bounds else {}),
    )
    model.fit(table.x, table.y / exposures, sample_weight=weights)
    own_power = power if loss == "tweedie" else None
    table.record(name, loss, strength, l1_ratio, model.coef_, rules=rules, tweedie_power=own_power)


def glmnet(name, table, loss, strength, l1_ratio, **rules):
    """glmnet rescales its factors to a mean of 1, which a larger lambda undoes."""
    factors = table.each(rules.get("penalty_factors", {}), 1)
    family = "binomial" if loss == "logistic" else loss
    script = f"""
    d <- read.csv(file("stdin"))
    glmnet::glmnet.control(epsnr = 1e-15, mxitnr = 100)
    fit <- glmnet::glmnet(as.matrix(d[1:(ncol(d) - 3)]), d$y - min(d$y), {family}(),
        alpha = {l1_ratio}, weights = d$shares, offset = d$offsets, standardize = FALSE,
        penalty.factor = c({", ".join(map(str, factors))}),
        lower.limits = {0 if rules.get("non_negative") else "-Inf"},
        lambda = {strength * factors.mean()} * 2^(8:0), thresh = 1e-16, maxit = 1e6)
    cat(sprintf("%.17g", fit$beta[, 9]), "\\n")"""
    frame = pd.DataFrame(table.x).assign(shares=table.shares, offsets=table.offsets, y=table.y)
    weights = np.loadtxt(io.StringIO(run(["Rscript", "-e", script], frame.to_csv(index=False))))
    table.record(name, loss, strength, l1_ratio, weights, rules=rules)


def adelie(name, table, loss, strength, l1_ratio):
    """adelie multiplies both parts by a group's factor, so a mixture needs factors of 1."""
    script = """
import json, sys
import adelie as ad, numpy as np
x, y, offsets, family, settings = json.load(sys.stdin)
settings |= {key: np.array(value) for key, value in settings.items() if key != "alpha"}
state = ad.grpnet(np.asfortranarray(x), getattr(ad.glm, family)(np.array(y, dtype=float)),
    offsets=offsets and np.array(offsets), tol=1e-16, irls_tol=1e-16, newton_tol=1e-13,
    max_iters=10**6, irls_max_iters=10**3, early_exit=False, progress_bar=False, **settings)
print(json.dumps(state.betas[-1].toarray().reshape(len(x[0]), -1).T.tolist()))"""
    firsts = np.flatnonzero(table.columns != np.roll(table.columns, 1))
    settings = {"groups": firsts.tolist(), "alpha": l1_ratio, "lmda_path": [strength]}
    settings["penalty"] = np.sqrt(np.add.reduceat(table.variances, firsts)).tolist()
    y, offsets = table.y, table.offsets.tolist()
    if loss == "softmax":
        # adelie also divides this loss by the number of classes.
        y, offsets = pd.get_dummies(y).to_numpy(float), None
        settings["lmda_path"] = [strength / y.shape[1]]
    family = {"squared": "gaussian", "softmax": "multinomial"}.get(loss, loss)
    problem = [(table.x - table.x.mean(0)).tolist(), y.tolist(), offsets, family, settings]
    weights = np.array(json.loads(run([sys.argv[1], "-c", script], json.dumps(problem))))
    table.record(name, loss, strength, l1_ratio, weights, l1_by="column")


def huber(name, table, delta, strength):
    x = np.column_stack([table.x - table.x.mean(0), np.ones(len(table.y))])
    penalties = np.append(np.full(table.x.shape[1], strength), 0)

    def objective(theta):
        errors = x @ theta - table.y
        slopes = errors.clip(-delta, delta)
        value = np.mean(slopes * (errors - slopes / 2)) + penalties @ theta**2 / 2
        return value, slopes @ x / len(x) + penalties * theta

    found = minimize(objective, np.zeros(x.shape[1]), jac=True, method="BFGS", tol=1e-10)
    table.record(name, "huber", strength, 0, found.x[:-1], huber_delta=delta)


def run(command, text):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


years = {"column": "years", "kind": "exposure"}
counts = Table("data/claims.csv", "claims", POLICY, offset=years)
costs = Table("data/claims.csv", "cost", POLICY, offset=years)
sizes = Table("data/claims.csv", "severity", POLICY, row_weights="claims")
glum("glum Poisson with exposure", counts, "poisson", 1, 0.003, 0)
glum("glum weighted gamma", sizes, "gamma", 2, 0.02, 0.5)
yearly = Table("data/claims.csv", "severity", POLICY, row_weights="claims", offset=years)
glum("glum weighted gamma with exposure", yearly, "gamma", 2, 0.02, 0)
glum("glum Tweedie with exposure", costs, "tweedie", 1.5, 0.5, 0)
glum("glum Tweedie near gamma", costs, "tweedie", 1.85, 0.03, 0.7)
glum("glum factors", counts, "poisson", 1, 0.02, 0.5, penalty_factors={"age": 0, "region": 0.1})
limits = {"age": {"lower": -0.01}, "region": {"lower": -0.1, "upper": 0.3}, "fuel": {"lower": 0}}
glum("glum bounds", costs, "tweedie", 1.5, 0.3, 0.2, bounds=limits)
glmnet("glmnet factors", counts, "poisson", 0.02, 0.9, penalty_factors={"age": 0, "region": 0.2})
body = ["age", "bmi", "bp", "s1", "s2", "s3"]
sexes = Table("data/diabetes.csv", "sex", body, offset={"column": "s5", "kind": "offset"})
glmnet("glmnet offset, not negative", sexes, "logistic", 0.01, 0.5, non_negative=True)
adelie("adelie squared", Table("data/claims.csv", "cost", POLICY), "squared", 60, 1)
adelie("adelie Poisson with exposure", counts, "poisson", 0.012, 1)
species = Table("data/penguins.csv", "species", ["island", "year"])
adelie("adelie multinomial", species, "softmax", 0.08, 1)
huber("SciPy Huber", Table("data/diabetes.csv", "progression", body), 30, 0.05)

lines = ",\n".join(json.dumps(case) for case in cases)
Path(__file__).with_name("glm.json").write_text(f"[\n{lines}\n]\n")
