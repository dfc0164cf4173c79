"""Times one Python peer on the data that `cargo xtask bench` left in a folder.

usage: peers.py TASK FOLDER. Prints {"seconds": ..., "answer": [...]}.
Each task prepares its data, and returns the work to be timed.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Array = Any
Work = Callable[[], Array]

TASK, FOLDER = sys.argv[1], Path(sys.argv[2])
NO_ANSWER: list[float] = []


def load(name: str) -> Array:
    return np.fromfile(FOLDER / f"{name}.f64", dtype="<f8")


def samples() -> tuple[Array, Array]:
    y = load("y")
    return load("x").reshape(len(y), -1), y


def splits() -> list[tuple[Array, Array]]:
    folds = load("folds")
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(5)]


def polars() -> Work:
    import polars as pl

    return lambda: NO_ANSWER * len(pl.read_csv(FOLDER / "table.csv"))


def polars_ridge() -> Work:
    import polars as pl

    lambdas, folds = load("lambdas"), splits()

    def work() -> Array:
        table = pl.read_csv(FOLDER / "table.csv").to_numpy(order="c")
        x, y = table[:, :-1], table[:, -1]
        squares = np.zeros(len(lambdas))
        for train, held in folds:
            mean, scale, level = x[train].mean(0), x[train].std(0), y[train].mean()
            scaled = (x[train] - mean) / scale
            values, vectors = np.linalg.eigh(scaled.T @ scaled / len(train))
            projected = vectors.T @ (scaled.T @ (y[train] - level)) / len(train)
            weights = vectors @ (projected[:, None] / (values[:, None] + lambdas))
            predicted = (x[held] - mean) / scale @ weights + level
            squares += ((predicted - y[held, None]) ** 2).sum(0)
        return squares / len(y)

    return work


def gram() -> Work:
    x, _ = samples()
    return lambda: NO_ANSWER * len(x.T @ x)


def ridge_cv() -> Work:
    """Leave-one-out is RidgeCV's fast route. Its errors are not those of five folds."""
    from sklearn.linear_model import RidgeCV

    (x, y), lambdas = samples(), load("lambdas")
    return lambda: NO_ANSWER * len(RidgeCV(alphas=lambdas * len(y)).fit(x, y).coef_)


def gradient() -> Work:
    (x, y), (strength,), parameters = samples(), load("lambdas"), load("parameters")
    weights, bias = parameters[:-1], parameters[-1]

    def work() -> Array:
        residuals = x @ weights + bias - y
        value = 0.5 * (residuals @ residuals / len(y) + strength * weights @ weights)
        return [value, *(residuals @ x / len(y) + strength * weights), residuals.mean()]

    return work


def sgd() -> Work:
    from sklearn.linear_model import SGDRegressor

    (x, y), (strength,), (step_size,) = samples(), load("lambdas"), load("parameters")
    model = SGDRegressor(
        alpha=strength, max_iter=5, tol=None, learning_rate="constant", eta0=step_size
    )

    def objective() -> Array:
        residuals, weights = model.predict(x) - y, model.coef_
        return [0.5 * (np.mean(residuals**2) + strength * weights @ weights)]

    # Scoring the result is no part of the peer's time.
    return lambda: model.fit(x, y) and objective


def lasso_cv() -> Work:
    from sklearn.linear_model import LassoCV

    (x, y), model = samples(), LassoCV(alphas=load("lambdas"), cv=splits(), n_jobs=-1)
    return lambda: model.fit(x, y).mse_path_.mean(1)


def adelie() -> Work:
    """Each fold is standardised and laid out by column before the clock starts."""
    import os

    import adelie as ad

    (x, y), lambdas = samples(), load("lambdas")
    problems = []
    for train, held in splits():
        scaled = (x - x[train].mean(0)) / x[train].std(0)
        problems.append((np.asfortranarray(scaled[train]), y[train], scaled[held], y[held]))
    whole = np.asfortranarray(x)

    def path(features: Array, targets: Array, strengths: Array) -> Array:
        return ad.grpnet(
            features,
            ad.glm.gaussian(targets),
            lmda_path=strengths,
            early_exit=False,
            progress_bar=False,
            n_threads=os.cpu_count(),
        )

    def work() -> Array:
        squares = np.zeros(len(lambdas))
        for features, targets, held, truth in problems:
            state = path(features, targets, lambdas)
            predicted = state.betas @ held.T + state.intercepts[:, None]
            squares += ((predicted - truth) ** 2).sum(1)
        path(whole, y, lambdas[: squares.argmin() + 1])
        return squares / len(y)

    return work


def logistic_regression(solver: str) -> Work:
    from sklearn.linear_model import LogisticRegression

    (x, y), (strength,) = samples(), load("lambdas")
    model = LogisticRegression(C=1 / (strength * len(y)), solver=solver, tol=1e-6, max_iter=1000)
    return lambda: model.fit(x, y).coef_.ravel()


def logistic_cv() -> Work:
    from sklearn.linear_model import LogisticRegressionCV

    (x, y), folds = samples(), splits()
    inverses = 1 / (load("lambdas") * len(folds[0][0]))
    model = LogisticRegressionCV(
        Cs=inverses, cv=folds, scoring="neg_log_loss", tol=1e-6, max_iter=1000
    )

    def work() -> Array:
        scores = model.fit(x, y).scores_
        by_fold = scores[1.0] if isinstance(scores, dict) else scores
        return -by_fold.reshape(len(folds), -1).mean(0)

    return work


TASKS: dict[str, Callable[[], Work]] = {
    "lbfgs": lambda: logistic_regression("lbfgs"),
    "newton_cg": lambda: logistic_regression("newton-cg"),
}
for task in (polars, polars_ridge, gram, ridge_cv, gradient, sgd, lasso_cv, adelie, logistic_cv):
    TASKS[task.__name__] = task


def main() -> None:
    warnings.simplefilter("ignore", FutureWarning)
    work = TASKS[TASK]()
    times: list[float] = []
    while len(times) < 7 and sum(times) < 10:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    numbers = answer() if callable(answer) else answer
    print(json.dumps({"seconds": min(times), "answer": [float(number) for number in numbers]}))


if __name__ == "__main__":
    main()
