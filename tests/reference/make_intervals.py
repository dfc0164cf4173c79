"""Makes intervals.json again, from statsmodels and exact arithmetic.

usage, from the top of the workspace: python tests/reference/make_intervals.py
"""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.optimize import minimize

random = np.random.default_rng(7)
ROWS = 240
table = pd.DataFrame(
    {
        "a": random.normal(size=ROWS).round(3),
        "b": (50 + 20 * random.normal(size=ROWS)).round(1),
        "kind": random.choice(list("pqr"), ROWS),
        "site": [f"s{row % 24}" for row in range(ROWS)],
        "times": random.integers(1, 4, ROWS),
        "shift": (0.3 * random.normal(size=ROWS)).round(3),
    }
)
score = 0.5 * table.a - 0.01 * table.b + 0.4 * (table.kind == "q") + table["shift"] + 0.5
mean = np.exp(score)
table["squared"] = table["huber"] = (score + random.normal(size=ROWS) * mean).round(3)
table["logistic"] = (random.random(ROWS) < mean / (1 + mean)).astype(int)
table["poisson"] = random.poisson(mean)
table["gamma"] = random.gamma(2, mean / 2).round(4)
table["tweedie"] = random.gamma(random.poisson(mean), 1.0).round(4)
table["softmax"] = np.minimum(random.poisson(mean), 2)

LOG = sm.families.links.Log()
FAMILIES = {
    "squared": sm.families.Gaussian(),
    "logistic": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(LOG),
    "tweedie": sm.families.Tweedie(LOG, var_power=1.5),
}
cases = []


def design(rows):
    return np.c_[np.ones(len(rows)), rows.a, rows.b, rows.kind == "q", rows.kind == "r"]


def record(loss, expected, **settings):
    """`expected` has the errors of a, b, and q and r against p."""
    settings |= {"loss": loss, "target": loss}
    cases.append({"settings": settings, "errors": np.asarray(expected).tolist()})


def sandwich(bread, slopes, groups=None):
    rows, width = slopes.shape
    factor = rows / (rows - width)
    if groups is not None:
        slopes = pd.DataFrame(slopes).groupby(np.asarray(groups)).sum().to_numpy()
        factor = len(slopes) / (len(slopes) - 1) * (rows - 1) / (rows - width)
    return factor * bread @ slopes.T @ slopes @ bread


def errors_of(covariance):
    return np.sqrt(np.diag(covariance))[1:]


for loss, family in FAMILIES.items():
    repeated = table.loc[table.index.repeat(table.times)]
    for rows, settings in [(table, {}), (repeated, {"row_weights": "times", "offset": "shift"})]:
        offset = rows["shift"].to_numpy() if settings else None
        model = sm.GLM(rows[loss].to_numpy(), design(rows), family, offset=offset)
        fit = model.fit(tol=1e-14, tol_criterion="params", maxiter=500)
        record(loss, fit.bse[1:], errors="model", **settings)
        # With the expected information, as R's sandwich package has it.
        bread = np.linalg.inv(-model.hessian(fit.params, scale=1, observed=False))
        slopes = model.score_obs(fit.params, scale=1)
        record(loss, errors_of(sandwich(bread, slopes)), **settings)
        record(loss, errors_of(sandwich(bread, slopes, rows.site)), cluster="site", **settings)

ols = sm.OLS(table.squared.to_numpy(), design(table))
record("squared", ols.fit(cov_type="HC1").bse[1:])
sites = {"groups": pd.factorize(table.site)[0]}
record("squared", ols.fit(cov_type="cluster", cov_kwds=sites).bse[1:], cluster="site")

x, y, norm = design(table), table.huber.to_numpy(), sm.robust.norms.HuberT(1.0)
weights = minimize(lambda weights: norm.rho(y - x @ weights).sum(), np.zeros(5)).x
for _ in range(5):
    bread = np.linalg.inv(x.T * norm.psi_deriv(y - x @ weights) @ x)
    weights += bread @ x.T @ norm.psi(y - x @ weights)
record("huber", errors_of(sandwich(bread, x * norm.psi(y - x @ weights)[:, None])), huber_delta=1)

# statsmodels holds the first class at zero, and risk the mean of the classes.
fit = sm.MNLogit(table.softmax.to_numpy(), x).fit(disp=False, tol=1e-14)
centring = np.kron((np.eye(3) - 1 / 3)[:, 1:], np.eye(5))
by_class = np.sqrt(np.diag(centring @ fit.cov_params() @ centring.T)).reshape(3, 5)
record("softmax", by_class[:, 1:].T.ravel(), errors="model")


def exact_errors(rows):
    """Of least squares for the first column on the others, by elimination in fractions."""
    z = np.array([[Fraction(1), *map(Fraction, row[1:]), Fraction(row[0])] for row in rows])
    width = z.shape[1] - 1
    work = np.c_[z.T @ z, np.eye(width + 1, dtype=int)]
    for pivot in range(width):
        work[pivot] /= work[pivot, pivot]
        for other in set(range(width + 1)) - {pivot}:
            work[other] -= work[other, pivot] * work[pivot]
    variance = work[width, width] / (len(z) - width)
    return [float(variance * work[own, width + 1 + own]) ** 0.5 for own in range(1, width)]


# Longley's table (1967) is in the public domain, and ships with statsmodels.
longley = sm.datasets.longley.load_pandas().data.astype(str)
values = {
    "table": table.to_csv(index=False),
    "cases": cases,
    "longley": {"table": longley.to_csv(index=False), "errors": exact_errors(longley.to_numpy())},
}
Path("tests/reference/intervals.json").write_text(json.dumps(values) + "\n")
