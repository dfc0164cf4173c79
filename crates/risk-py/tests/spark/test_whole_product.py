"""Terms, dates, folds, the other losses, intervals and reasons, against one machine's."""

import numpy as np
import pandas as pd
import pytest
import riskfit
from numpy.testing import assert_allclose
from policies import FEATURES, lose_an_executor, on_one_machine, on_spark, policies, spread
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import LinearRegression
from pyspark.sql import functions as sql
from riskfit.spark import ClassifierCV, RegressorCV, RegressorCVModel, _passes
from sklearn.model_selection import PredefinedSplit

FRAME = policies()
DATED = [*FEATURES, "signed", "born"]
TERMS = {
    "smooth": ["age", "signed"],
    "interact": [("age", "region")],
    "bands": ["car.value"],
    "monotone": {"car.value": "up"},
}
FOLDS = PredefinedSplit(FRAME["fold"])


def ends():
    columns = {"status": FRAME["status"] == "dead", "days": FRAME["days"]}
    return pd.DataFrame(columns | {"start": FRAME["since"], "strata": FRAME["fold"] > 0})


def terms_and_dates():
    here = riskfit.RegressorCV(cv=FOLDS, intervals=True, **TERMS)
    stage = on_spark("size", featureCols=DATED, alphas=None, **TERMS)
    return stage, here.fit(FRAME[DATED], FRAME["size"])


def quantile():
    asked = {"loss": "quantile", "quantile": 0.8, "alphas": [0.1]}
    return on_spark("size", **asked), on_one_machine(FRAME, "size", intervals=True, **asked)


def negative_binomial():
    asked = {"loss": "negative-binomial", "alphas": [0.01]}
    here = on_one_machine(FRAME, "visits", exposure="years", intervals=True, **asked)
    return on_spark("visits", exposureCol="years", **asked), here


def cox():
    here = riskfit.RegressorCV([0.01], cv=FOLDS, loss="cox", intervals=True)
    roles = {"eventCol": "status", "startCol": "since", "strataCol": "late"}
    return on_spark("days", alphas=[0.01], **roles), here.fit(FRAME[FEATURES], ends())


def groups():
    here = riskfit.ClassifierCV([0.01], intervals=True)
    stage = on_spark("has_claim", foldCol=None, groupCol="broker", alphas=[0.01])
    return stage, here.fit(FRAME[FEATURES], FRAME["has_claim"], groups=FRAME["broker"])


def forward():
    here = riskfit.RegressorCV([0.1, 0.01], time="signed", intervals=True)
    roles = {"featureCols": DATED, "foldCol": None, "timeCol": "signed"}
    return on_spark("size", alphas=[0.1, 0.01], **roles), here.fit(FRAME[DATED], FRAME["size"])


@pytest.fixture(scope="module")
def rows(spark):
    return spark.createDataFrame(FRAME.assign(late=FRAME["fold"] > 0))


def in_order(rows, *columns):
    return pd.DataFrame(rows.orderBy("row").select(*columns).collect())


def errors(table):
    return pd.DataFrame(table)["standard_error"].astype(float)


JOBS = [terms_and_dates, quantile, negative_binomial, cox, groups, forward]
SHORT = {(terms_and_dates, 7), (cox, 1), (forward, 200)}


@pytest.mark.parametrize(
    ("job", "partitions"),
    [
        pytest.param(job, count, marks=[pytest.mark.short] * ((job, count) in SHORT))
        for job in JOBS
        for count in (1, 7, 200)
    ],
)
def test_it_matches_one_machine(spark, rows, job, partitions, monkeypatch):
    """On seven partitions, an executor is lost on the way."""
    fulfil, lost = _passes.Passes.fulfil, []

    def with_a_loss(passes, order):
        if passes.count == 2 and partitions == 7:
            lost.append(lose_an_executor(spark))
        return fulfil(passes, order)

    monkeypatch.setattr(_passes.Passes, "fulfil", with_a_loss)
    stage, here = job()
    there = stage.setIntervals(True).fit(spread(rows, partitions))
    assert bool(lost) == (partitions == 7)
    assert there.featureNames == list(here.get_feature_names_out())
    assert_allclose(there.coefficients, here.coef_.ravel(), atol=1e-5)
    assert_allclose(there.intercept, here.intercept_, atol=1e-5)
    assert_allclose(errors(there.summary.weightTable), errors(here.weight_table_), atol=1e-5)
    # Groups are dealt in another order. Anywhere, a fold's quantile is held only to a thousandth.
    if job is not groups:
        curves = there.path["validation_error"], here.path_["validation_error"]
        assert_allclose(*curves, rtol=1e-3 if job is quantile else 1e-5)
    if job is cox:
        found = in_order(there.predictSurvival(rows, [5, 20]), "survival")[0].tolist()
        expected = here.predict_survival(FRAME[FEATURES], [5, 20], strata=FRAME["fold"] > 0)
        assert_allclose(found, expected, atol=1e-5)


@pytest.mark.short
def test_predictions_intervals_and_reasons_outlast_saving(rows, folder):
    stage, here = terms_and_dates()
    stage.setIntervals(True).fit(rows).save(str(folder / "model"))
    model, x = RegressorCVModel.load(str(folder / "model")), FRAME[DATED]
    found = in_order(model.predictInterval(model.transform(rows)), "prediction", "lower", "upper")
    assert_allclose(found, np.c_[here.predict(x), here.predict_interval(x)], atol=1e-5)
    for top in (None, 2):
        explained = model.explain(rows, top).orderBy("row").select("explanation.*")
        found = pd.DataFrame(explained.collect(), columns=explained.columns)
        expected = pd.DataFrame(here.explain(x, top))
        pd.testing.assert_frame_equal(found, expected, atol=1e-5, check_dtype=False)
    assert "Choosing λ" in model.report().html
    assert model.local().drift(x.assign(age=x["age"] + 30)).figures["drift"]["age"] > 0.25


def test_terms_that_are_found_on_a_sample_are_as_good_as_one_machines(spark, tmp_path):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.uniform(-2, 2, (170_000, 3)), columns=list("abc"))
    truth = np.sin(3 * frame["a"]) + frame["b"] * frame["c"]
    frame["label"] = truth + random.normal(size=len(frame)) / 2
    train, test = frame[:150_000], frame[150_000:]
    train.to_parquet(tmp_path / "rows.parquet")
    rows = spark.read.parquet(str(tmp_path / "rows.parquet"))
    there = RegressorCV(featureCols=list("abc"), auto=True).fit(rows)
    here = riskfit.RegressorCV(auto=True).fit(train[list("abc")], train["label"])
    ours, theirs = (
        ((model.predict(test[list("abc")]) - test["label"]) ** 2).mean()
        for model in (there.local(), here)
    )
    assert ours == pytest.approx(theirs, rel=0.02)
    assert ours == pytest.approx(0.25, rel=0.03)
    assert there.summary.numInstances == len(train)


def census_of(stage, rows, monkeypatch):
    """That of a fit, with the rows as the executors get them."""

    def stop(_, used, census, **__):
        raise StopIteration(pd.DataFrame(used.collect(), columns=used.columns), census)

    monkeypatch.setattr(_passes.Passes, "__init__", stop)
    with pytest.raises(StopIteration) as stopped:
        stage.fit(rows)
    used, census = stopped.value.args
    kinds, units = used["kind"].map(census.kinds.index), used["unit"].map(census.units.index)
    return used.assign(part=census.parts[kinds, units])


def test_folds_are_stratified_and_keep_groups_whole(rows, monkeypatch):
    dealt = census_of(on_spark("cause", foldCol=None, numFolds=3), rows, monkeypatch)
    counts = pd.crosstab(dealt["y"], dealt["part"])
    assert counts.loc["fire"].tolist() == [2, 2, 2]
    assert (counts.max(axis=1) - counts.min(axis=1)).max() <= 4
    stage = on_spark("size", foldCol=None, groupCol="broker", intervals=True)
    dealt = census_of(stage, rows, monkeypatch)
    assert dealt.groupby("group")["part"].nunique().tolist() == [1] * 40
    assert dealt["part"].value_counts().between(100, 140).tolist() == [True] * 5


@pytest.mark.parametrize("label", ["size", "cause"])
def test_rows_with_no_label_are_left_out(rows, label):
    holed = rows.withColumn(label, sql.expr(f"if(row % 10 = 7, NULL, {label})"))
    holed = holed.withColumn("region", sql.expr("if(row = 7, 'moon', region)"))
    with pytest.warns(riskfit.RiskWarning, match=f"left out 60 of the rows, .* for {label}"):
        there = on_spark(label).fit(holed)
    here = on_one_machine(FRAME[FRAME["row"] % 10 != 7], label)
    assert_allclose(there.local().coef_, here.coef_, atol=1e-5)


def test_times_with_no_zone_keep_their_hours(rows):
    naive = FRAME[[*FEATURES, "signed"]].assign(signed=FRAME["signed"].dt.tz_localize(None))
    rows = rows.withColumn("signed", sql.col("signed").cast("timestamp_ntz"))
    there = on_spark("size", featureCols=list(naive), alphas=[0.1]).fit(rows)
    here = riskfit.Regressor(0.1).fit(naive, FRAME["size"])
    assert_allclose(in_order(there.transform(rows), "prediction")[0], here.predict(naive))


@pytest.mark.short
def test_the_summary_is_mllibs(rows):
    rows = rows.selectExpr("age", "years", "size", "double(has_claim) AS flag", "fold")
    rows = VectorAssembler(inputCols=["age", "years"], outputCol="features").transform(rows)
    asked = {"alphas": [0], "foldCol": "fold"}
    ours = RegressorCV(labelCol="size", errors="model", **asked).fit(rows)
    theirs = LinearRegression(labelCol="size", solver="normal").fit(rows)
    assert_allclose(ours.coefficients, theirs.coefficients, rtol=1e-8)
    for name in ("coefficientStandardErrors", "r2", "rootMeanSquaredError", "numInstances"):
        assert_allclose(getattr(ours.summary, name), getattr(theirs.summary, name), rtol=1e-6)
    assert_allclose(ours.summary.pValues, theirs.summary.pValues, atol=1e-3)
    ours = ClassifierCV(labelCol="flag", **asked).fit(rows)
    theirs = LogisticRegression(labelCol="flag", tol=1e-12).fit(rows)
    assert_allclose(ours.coefficientMatrix.toArray(), theirs.coefficientMatrix.toArray(), rtol=1e-4)
    for name in ("accuracy", "areaUnderROC"):
        assert_allclose(getattr(ours.summary, name), getattr(theirs.summary, name), rtol=1e-4)
    # MLlib's own summary leaves its scores cached.
    for cached in rows.sparkSession.sparkContext._jsc.getPersistentRDDs().values():
        cached.unpersist(True)
