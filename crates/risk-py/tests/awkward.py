"""Seeded models of every kind, each with new rows that are as awkward as a database allows."""

from pathlib import Path

import numpy as np
import pandas as pd
import riskfit
from numpy.testing import assert_allclose
from riskfit import Classifier, Regressor

SEEDS = range(24)
OLD_MODELS = ["curves", "products", "dates", "offset", "tweedie"]

AGE, SIZE, KIND, SHOP = 'a"ge --', "si`ze\\", "ki'nd; é", "select"
LEVELS = ["plain", "O'Neil", "back\\slash\\", '"q" ${java:x}', "two\nlines", "Åre", "--", "a%_b"]
LOSSES = ["squared", "logistic", "poisson", "softmax", "tweedie", "huber", "gamma", "two targets"]
TERMS = [
    {},
    {"smooth": [AGE, SIZE, "when"], "interact": [(AGE, KIND)]},
    {
        "bands": [AGE],
        "monotone": {SIZE: "up"},
        "smooth": [SIZE],
        "interact": [(AGE, SHOP), (SIZE, SHOP)],
    },
    {"smooth": [AGE, SIZE], "interact": [(AGE, SIZE), (AGE, SIZE, "flag")]},
    {"interact": [(KIND, SHOP), (SIZE, "when"), ("when.weekday", "flag")], "l1_ratio": 0.5},
]
ZONES = [None, "UTC", None, "America/New_York", None, "+05:30", None]


def _rows(random, count, zone, *, is_new):
    spread = 3 if is_new else 1
    seconds = random.integers(-spread * 400 * 86400, spread * 400 * 86400, count)
    when = pd.Series(pd.Timestamp("1971-02-03") + pd.to_timedelta(seconds, "s"))
    frame = pd.DataFrame(
        {
            AGE: np.round(40 + spread * 12 * random.normal(size=count)),
            SIZE: spread * random.lognormal(size=count),
            KIND: random.choice(LEVELS + ["new", " PLAIN ", "", "n/a"] * is_new, count),
            SHOP: random.integers(0, 6 + 2 * is_new, count),
            "flag": random.random(count) < 0.4,
            "case": random.choice(["x", "X", "y"], count),
            "land": random.choice(["NA", "DE", "FR"], count),
            "when": when if zone is None else when.dt.tz_localize("UTC").dt.tz_convert(zone),
            "years": random.uniform(0.2, 2, count),
        }
    )
    # Only some of these have holes in training too.
    for name in [AGE, KIND, "when", *[SIZE, SHOP, "case"] * is_new]:
        frame[name] = frame[name].mask(random.random(count) < 0.06)
    frame.loc[random.random(count) < 0.03, AGE] = -9999.0
    return frame


def case(seed):
    """A fitted model, and new rows for it."""
    random, loss, zone = np.random.default_rng(seed), LOSSES[seed % 8], ZONES[seed % 7]
    x = _rows(random, 1500, zone, is_new=False)
    age, size = x[AGE].fillna(55).clip(0) / 12, x[SIZE].clip(0, 5)
    days = x["when"].dt.day_of_year.fillna(0)
    z = np.sin(2 * age) * (1 + (x[KIND] == "O'Neil")) / 2 + size * (0.1 + x["flag"]) * age / 15
    z += np.cos(days / 58) / 2 + x[SHOP] / 9 + (x["case"] == "X") / 2 - 1
    noisy = z + random.normal(size=len(x)) / 2
    settings = {"alpha": 1e-3, "categorical": [SHOP], **TERMS[seed % 5]}
    if loss == "logistic":
        model = Classifier(threshold=0.3, offset="years", **settings)
        y = np.where(noisy > 0.5, "it's \\bad", "good")
    elif loss == "softmax":
        model, y = Classifier(**settings), np.array(["a'", "B", "c\\"])[np.digitize(noisy, [0, 1])]
    elif loss in ("poisson", "tweedie"):
        model = Regressor(loss=loss, exposure="years", **settings)
        y = random.poisson(x["years"] * np.exp(z.clip(upper=3)))
    elif loss == "two targets":
        model, y = Regressor(offset="years", **settings), np.c_[noisy, z * z]
    else:
        model, y = Regressor(loss=loss, **settings), np.exp(noisy) if loss == "gamma" else noisy
    return model.fit(x, y), _rows(random, 300, zone, is_new=True)


def old_case(name):
    """The same for a model file of format 2."""
    folder = Path(__file__).parents[3] / "tests/fixtures/version-2"
    model = riskfit.load(folder / f"{name}.json")
    rows = pd.read_csv(folder / "rows.csv", parse_dates=["day"], dayfirst=True)
    return model, rows[list(model.feature_names_in_)]


def predictions(model, rows):
    """The columns of ``risk predict``."""
    if hasattr(model, "classes_"):
        shares = dict(zip(model.classes_, model.predict_proba(rows).T, strict=True))
        return {"prediction": model.predict(rows)} | {
            f"probability_{name}": own for name, own in shares.items()
        }
    values = model.predict(rows)
    if values.ndim == 1:
        return {"prediction": values}
    return {f"prediction_y{target}": own for target, own in enumerate(values.T)}


def check_sql(model, rows, dialect, run):
    """`run` takes a query and the rows of its table, and gives a frame."""
    query = model.to_sql(dialect, "new_rows", keep=["the id"])
    found = run(query, rows.assign(**{"the id": range(len(rows))})).sort_values("the id")
    expected = predictions(model, rows)
    assert set(found.columns) == {"the id", *expected}
    for name, own in expected.items():
        if own.dtype.kind == "f":
            # A score that is near zero has only the digits of its terms.
            least = 1e-12 if own.min() < 0 else 0
            assert_allclose(found[name].astype(float), own, rtol=1e-10, atol=least, err_msg=name)
        else:
            assert found[name].tolist() == [str(label) for label in own]
