"""Times one Python peer on the data that `cargo xtask bench` left in a folder.

usage: peers.py TASK FOLDER FILE. Prints {"seconds": ..., "answer": [...], "kernel": ...}.
Each task prepares its data, and returns the work to be timed.
"""

import importlib
import json
import statistics
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Array = Any
Work = Callable[[], Array]

TASK, FOLDER, FILE = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
NO_ANSWER: list[float] = []


def load(name: str) -> Array:
    return np.fromfile(FOLDER / f"{name}.f64", dtype="<f8")


def samples() -> tuple[Array, Array]:
    y = load("y")
    return load("x").reshape(len(y), -1), y


def splits() -> list[tuple[Array, Array]]:
    folds = load("folds")
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(5)]


def read_frame() -> Array:
    import polars as pl

    return pl.read_parquet(FILE) if FILE.suffix == ".parquet" else pl.read_csv(FILE)


def polars() -> Work:
    importlib.import_module("polars")
    return lambda: NO_ANSWER * len(read_frame())


def polars_ridge() -> Work:
    import polars as pl

    lambdas, folds = load("lambdas"), splits()

    def work() -> Array:
        frame = read_frame()
        y, frame = frame["y"].to_numpy(), frame.drop("y")
        numbers = frame.select(pl.col(pl.Float64)).to_numpy(order="c")
        texts = [name for name, kind in frame.schema.items() if kind == pl.String]
        holes = np.isnan(numbers)
        levels = [frame[name].to_dummies().to_numpy() for name in texts]
        indicators = np.hstack([holes[:, holes.any(0)], *levels])
        squares = np.zeros(len(lambdas))
        for train, held in folds:
            filled = np.where(holes, np.nanmean(numbers[train], axis=0), numbers)
            x = np.hstack([filled / filled[train].std(0), indicators])
            x -= x[train].mean(0)
            scaled, level = x[train], y[train].mean()
            values, vectors = np.linalg.eigh(scaled.T @ scaled / len(train))
            projected = vectors.T @ (scaled.T @ (y[train] - level)) / len(train)
            weights = vectors @ (projected[:, None] / (values[:, None] + lambdas))
            predicted = x[held] @ weights + level
            squares += ((predicted - y[held, None]) ** 2).sum(0)
        return squares / len(y)

    return work


def gram() -> Work:
    x, _ = samples()
    return lambda: NO_ANSWER * len(x.T @ x)


def gradient() -> Work:
    (x, y), (strength,) = samples(), load("lambdas")
    weights, bias = np.full(x.shape[1], 0.1), 0.1

    def work() -> Array:
        residuals = x @ weights + bias - y
        value = 0.5 * (residuals @ residuals / len(y) + strength * weights @ weights)
        return [value, *(residuals @ x / len(y) + strength * weights), residuals.mean()]

    return work


def sgd() -> Work:
    from sklearn.linear_model import SGDRegressor

    (x, y), (strength,) = samples(), load("lambdas")
    model = SGDRegressor(alpha=strength, max_iter=5, tol=None, learning_rate="constant", eta0=1e-4)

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
            tol=1e-11,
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


def logistic_regression(solver: str, library: str = "sklearn") -> Work:
    estimator = importlib.import_module(f"{library}.linear_model").LogisticRegression
    (x, y), (strength,) = samples(), load("lambdas")
    model = estimator(C=1 / (strength * len(y)), solver=solver, tol=1e-6, max_iter=1000)
    return lambda: model.fit(x, y).coef_.ravel()


def logistic_cv() -> Work:
    from sklearn.linear_model import LogisticRegressionCV

    (x, y), folds = samples(), splits()
    inverses = 1 / (load("lambdas") * len(folds[0][0]))
    model = LogisticRegressionCV(
        Cs=inverses, cv=folds, scoring="neg_log_loss", tol=1e-6, max_iter=1000, n_jobs=-1
    )

    def work() -> Array:
        scores = model.fit(x, y).scores_
        by_fold = scores[1.0] if isinstance(scores, dict) else scores
        return -by_fold.reshape(len(folds), -1).mean(0)

    return work


def coded() -> tuple[Array, Array, Array, Array]:
    """The numbers, the codes of the text columns, both as one sparse matrix, and the counts."""
    from scipy import sparse

    numbers, y = samples()
    codes = load("codes").astype(np.int32).reshape(len(y), -1)
    starts = np.arange(0, codes.size + 1, codes.shape[1], dtype=np.int32)
    indicators = sparse.csr_matrix((np.ones(codes.size), codes.ravel(), starts))
    return numbers, codes, sparse.hstack([numbers, indicators], format="csr"), y


def counts_fit(model: Any, features: Array, x: Array, y: Array) -> Work:
    def objective() -> Array:
        scores = x @ model.coef_ + model.intercept_
        penalty = 0.5 * model.alpha * model.coef_ @ model.coef_
        return [np.mean(np.exp(scores) - y * scores) + penalty]

    return lambda: model.fit(features, y) and objective


def poisson() -> Work:
    from sklearn.linear_model import PoissonRegressor

    (_, _, x, y), (strength,) = coded(), load("lambdas")
    return counts_fit(PoissonRegressor(alpha=strength, tol=1e-6, max_iter=5000), x, x, y)


def categorical_frame(numbers: Array, codes: Array) -> Array:
    """Categorical columns are glum's fast layout."""
    import pandas as pd

    columns = {f"x{index}": column for index, column in enumerate(numbers.T)}
    columns |= {f"kind{index}": pd.Categorical(column) for index, column in enumerate(codes.T)}
    return pd.DataFrame(columns)


def glum() -> Work:
    from glum import GeneralizedLinearRegressor

    (numbers, codes, x, y), (strength,) = coded(), load("lambdas")
    model = GeneralizedLinearRegressor(family="poisson", alpha=strength, gradient_tol=1e-6)
    return counts_fit(model, categorical_frame(numbers, codes), x, y)


def glum_cv(power: float) -> Work:
    """At glum's default tolerance, on the rate with its exposure as the weight."""
    from glum import GeneralizedLinearRegressorCV, TweedieDistribution

    (numbers, codes, _, y), exposures = coded(), np.exp(load("offsets"))
    # glum's means divide by the total exposure, and risk's by the number of rows.
    mean = exposures.mean()
    frame = categorical_frame(numbers, codes)
    model = GeneralizedLinearRegressorCV(
        family=TweedieDistribution(power), l1_ratio=0, alphas=load("lambdas") / mean, cv=splits()
    )
    return lambda: mean * model.fit(frame, y / exposures, exposures).deviance_path_.mean(0).ravel()


def adelie_groups() -> Work:
    """Each fold's codes are laid out as adelie's one-hot matrix before the clock starts."""
    import os

    import adelie as ad

    y, lambdas = load("y"), load("lambdas")
    codes = load("codes").astype(np.int64).reshape(len(y), -1)
    firsts = codes.min(0)
    levels = codes.max(0) - firsts + 1

    def problem(rows: Array) -> Callable[[Array], Array]:
        matrix = ad.matrix.one_hot(np.asfortranarray(codes[rows] - firsts, dtype=float), levels)
        shares = np.bincount(codes[rows].ravel()) / len(rows)
        return lambda strengths: ad.grpnet(
            matrix,
            ad.glm.gaussian(y[rows]),
            groups=firsts,
            penalty=np.sqrt(np.add.reduceat(shares * (1 - shares), firsts)),
            lmda_path=strengths,
            early_exit=False,
            progress_bar=False,
            n_threads=os.cpu_count(),
        )

    folds, whole = [(problem(train), held) for train, held in splits()], problem(np.arange(len(y)))

    def work() -> Array:
        from scipy import sparse

        squares = np.zeros(len(lambdas))
        for path, held in folds:
            state, own = path(lambdas), codes[held]
            starts = np.arange(0, own.size + 1, own.shape[1])
            indicators = sparse.csr_matrix((np.ones(own.size), own.ravel(), starts))
            predicted = indicators @ state.betas.T.toarray() + state.intercepts
            squares += ((predicted - y[held, None]) ** 2).sum(0)
        whole(lambdas[: squares.argmin() + 1])
        return squares / len(y)

    return work


def word_rows() -> tuple[Array, Array]:
    from scipy import sparse

    y, indices = load("y"), load("indices").astype(np.int32)
    starts = np.arange(0, len(indices) + 1, len(indices) // len(y), dtype=np.int32)
    return sparse.csr_matrix((load("values"), indices, starts)), y


def words(l1_ratio: float, **settings: Any) -> Work:
    from sklearn.linear_model import LogisticRegression

    (x, y), (strength,) = word_rows(), load("lambdas")
    model = LogisticRegression(
        C=1 / (strength * len(y)), l1_ratio=l1_ratio, max_iter=5000, **settings
    )

    def objective() -> Array:
        weights = model.coef_.ravel()
        penalty = np.abs(weights).sum() if l1_ratio else 0.5 * weights @ weights
        return [np.logaddexp(0, -y * model.decision_function(x)).mean() + strength * penalty]

    return lambda: model.fit(x, y) and objective


def riskfit_ridge() -> Work:
    from riskfit import RegressorCV

    (x, y), model = samples(), RegressorCV(load("lambdas"))
    return lambda: model.fit(x, y).path_["validation_error"]


def riskfit_logistic() -> Work:
    from riskfit import Classifier

    (x, y), model = samples(), Classifier(load("lambdas")[0])
    return lambda: model.fit(x, y).coef_[0]


def riskfit_levels() -> Work:
    from riskfit import Regressor

    (numbers, codes, _, y), model = coded(), Regressor(load("lambdas")[0], loss="poisson")
    frame = categorical_frame(numbers, codes)
    return lambda: [model.fit(frame, y).objective_]


def riskfit_words() -> Work:
    from riskfit import Classifier

    (x, y), model = word_rows(), Classifier(load("lambdas")[0])
    return lambda: [model.fit(x, y).objective_]


def default_logistic_cv() -> Work:
    """On its own grid and at its own accuracy, so it has no answer to compare."""
    from sklearn.linear_model import LogisticRegressionCV

    frame = read_frame()
    x, y = frame.drop("y").to_numpy(), frame["y"].to_numpy()
    x = np.nan_to_num((x - np.nanmean(x, 0)) / np.nanstd(x, 0))
    warnings.simplefilter("ignore")
    model = LogisticRegressionCV(cv=splits(), scoring="neg_log_loss", n_jobs=-1)
    return lambda: NO_ANSWER * len(model.fit(x, y).classes_)


def sparse_ridge_cv() -> Work:
    from scipy import sparse
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GridSearchCV

    numbers, y = samples()
    codes = load("codes").astype(int)
    rows = np.repeat(np.arange(len(y)), len(codes) // len(y))
    x = sparse.hstack([numbers, sparse.coo_array((np.ones(len(codes)), (rows, codes)))], "csr")
    grid = {"alpha": 0.8 * len(y) * load("lambdas")[::5]}
    search = GridSearchCV(Ridge(), grid, cv=splits(), scoring="neg_mean_squared_error", n_jobs=-1)
    return lambda: -search.fit(x, y).cv_results_["mean_test_score"]


def riskfit_small() -> Work:
    """The answer is the time that scikit-learn takes to validate the same arrays."""
    from riskfit import Regressor
    from sklearn.utils.validation import validate_data

    x, y = np.hsplit(np.random.default_rng(0).normal(size=(100, 6)), [5])
    x, y = x.copy(), y.ravel()
    times = timeit.repeat(lambda: validate_data(Regressor(), x, y), number=1, repeat=101)
    for _ in range(100):
        Regressor().fit(x, y)
    return lambda: Regressor().fit(x, y) and [statistics.median(times)]


TASKS: dict[str, Callable[[], Work]] = {
    "lbfgs": lambda: logistic_regression("lbfgs"),
    "newton_cg": lambda: logistic_regression("newton-cg"),
    "intelex_lbfgs": lambda: logistic_regression("lbfgs", "sklearnex"),
    "intelex_newton_cg": lambda: logistic_regression("newton-cg", "sklearnex"),
    "words_dual": lambda: words(0, solver="liblinear", dual=True, tol=1e-4),
    "words_newton": lambda: words(0, solver="newton-cg", tol=1e-8),
    "words_lasso": lambda: words(1, solver="liblinear", tol=1e-5),
}
for task in (polars, polars_ridge, gram, gradient, sgd, lasso_cv, adelie, logistic_cv):
    TASKS[task.__name__] = task
for task in (riskfit_ridge, riskfit_logistic, riskfit_levels, riskfit_words, riskfit_small):
    TASKS[task.__name__] = task
TASKS |= {"default_logistic_cv": default_logistic_cv, "sparse_ridge_cv": sparse_ridge_cv}
TASKS |= {"poisson": poisson, "glum": glum, "adelie_groups": adelie_groups}
TASKS |= {"glum_poisson_cv": lambda: glum_cv(1), "glum_tweedie_cv": lambda: glum_cv(1.5)}


def blas_kernel() -> str:
    from threadpoolctl import threadpool_info

    return ", ".join(sorted({pool.get("architecture") or "" for pool in threadpool_info()} - {""}))


# A peer this slow is run once: no ratio is in doubt.
ONE_RUN_SECONDS = 100


def main() -> None:
    warnings.simplefilter("ignore", FutureWarning)
    work = TASKS[TASK]()
    times: list[float] = []
    while len(times) < 3 or len(times) % 2 == 0 or (len(times) < 7 and sum(times) < 10):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
        if times[0] > ONE_RUN_SECONDS:
            break
    numbers = answer() if callable(answer) else answer
    result = {"seconds": statistics.median(times), "kernel": blas_kernel()}
    print(json.dumps(result | {"answer": [float(number) for number in numbers]}))


if __name__ == "__main__":
    main()
