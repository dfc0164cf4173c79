"""However the rows lie and whatever fails, the model is one machine's or the error is clear."""

import contextlib
import os

import pytest
from numpy.testing import assert_allclose
from policies import lose_an_executor, on_one_machine, on_spark, policies, spread
from pyspark import TaskContext
from pyspark.sql import functions as sql
from riskfit.spark import RegressorCV, _estimators, _jobs, _passes, _versions

FRAME = policies()
LOSSES = {
    "squared": ("size", {}, {}),
    "huber": ("size", {}, {}),
    "poisson": ("claims", {"exposureCol": "years"}, {"exposure": "years"}),
    "gamma": ("size", {}, {}),
    "tweedie": ("cost", {"tweediePower": 1.3}, {"tweedie_power": 1.3}),
    "logistic": ("has_claim", {"offsetCol": "years"}, {"offset": "years"}),
    "softmax": ("cause", {}, {}),
}


def assert_matches(rows, loss):
    label, theirs, ours = LOSSES[loss]
    there = on_spark(label, loss=loss, weightCol="share", **theirs).fit(rows).local()
    here = on_one_machine(FRAME, label, FRAME["share"], loss=loss, **ours)
    assert list(there.get_feature_names_out()) == list(here.get_feature_names_out())
    assert_allclose(there.coef_, here.coef_, atol=1e-5)
    assert_allclose(there.intercept_, here.intercept_, atol=1e-5)
    assert_allclose(there.path_["validation_error"], here.path_["validation_error"], rtol=1e-5)


@pytest.fixture(scope="module")
def rows(spark):
    return spark.createDataFrame(FRAME)


@pytest.mark.parametrize("partitions", [1, 200])
@pytest.mark.parametrize("loss", LOSSES)
def test_any_partitions(rows, loss, partitions):
    assert_matches(spread(rows, partitions), loss)


@pytest.mark.short
@pytest.mark.parametrize(("held_bytes", "most"), [(1 << 20, 3), (1, 1)])
def test_many_or_large_answers_merge_as_a_tree(rows, monkeypatch, held_bytes, most):
    monkeypatch.setattr(_passes, "PARTITION_BYTES", 4000)
    monkeypatch.setattr(_passes, "FAN_IN", 3)
    monkeypatch.setattr(_passes, "HELD_BYTES", held_bytes)
    sent = []
    monkeypatch.setattr(_jobs, "PIECE_BYTES", 500)

    def collected(*job):
        sent.append(_jobs.collected(*job))
        return sent[-1]

    monkeypatch.setattr(_passes, "collected", collected)
    assert_matches(spread(rows, 11), "squared")
    assert max(map(len, sent)) <= most


def test_the_default_heap_takes_the_largest_answer(spark, monkeypatch):
    """That of 5 folds and 1,350 features is 73 MB from each task."""
    rows = spark.range(0, 6750, 1, 2).selectExpr(
        "string(id % 1350) AS shop", "id % 1350 % 7 AS label"
    )
    assert spark.sparkContext._jvm.Runtime.getRuntime().maxMemory() <= 1 << 30
    fulfil, sizes = _passes.Passes.fulfil, []

    def measured(passes, order):
        sizes.append(len(answer := fulfil(passes, order)))
        return answer

    monkeypatch.setattr(_passes.Passes, "fulfil", measured)
    model = RegressorCV(featureCols=["shop"], alphas=[1e-9]).fit(rows)
    assert max(sizes) > 70e6
    assert_allclose(model.local().predict([{"shop": "12"}, {"shop": "700"}]), [5, 0], atol=1e-4)


def test_each_shipment_goes_to_its_own_place(spark):
    placed = _jobs.placed(spark.range(21).toDF("key"), 7, "key div 3")
    assert all(
        row[0] // 3 == row[1] for row in placed.select("key", sql.spark_partition_id()).collect()
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_a_failed_task_and_a_lost_executor(spark, rows, loss, monkeypatch, tmp_path):
    def fail_once(batches):
        for batch in batches:
            yield batch
            if (tmp_path / "armed").exists() and TaskContext.get().attemptNumber() == 0:
                (tmp_path / "armed").replace(tmp_path / "failed")
                raise OSError("the disk is gone")

    fulfil, ended = _passes.Passes.fulfil, []

    def with_faults(passes, order):
        if passes.count == 0 and not (tmp_path / "failed").exists():
            (tmp_path / "armed").touch()
        if passes.count == 2:
            ended.append(lose_an_executor(spark))
        return fulfil(passes, order)

    monkeypatch.setattr(_passes.Passes, "fulfil", with_faults)
    # The source fails in the census if it is persisted, and else in the first pass.
    if loss in ("squared", "logistic"):
        (tmp_path / "armed").touch()
    else:
        monkeypatch.setattr(_estimators, "_held_still", lambda *_, **__: contextlib.nullcontext())
    # mapInArrow takes no column with a dot in its name.
    plain = spread(rows, 7).withColumnRenamed("car.value", "value")
    assert_matches(plain.mapInArrow(fail_once, plain.schema).toDF(*rows.columns), loss)
    assert ended and (tmp_path / "failed").exists()


def test_a_source_that_changes_is_held_still_or_else_an_error(rows, monkeypatch):
    noise = sql.udf(lambda: os.urandom(1)[0] / 256, "double").asNondeterministic()
    changing = rows.withColumn("age", noise())
    assert on_spark("has_claim").fit(changing).gapBound < 1e-8
    monkeypatch.setattr(type(changing), "persist", lambda frame: frame)
    with pytest.raises(ValueError, match="changed between two passes"):
        on_spark("has_claim").fit(changing)


def test_long_labels_keep_their_digits(rows):
    labelled = rows.withColumn("cause", sql.expr("100000000000000000L + int(age > 45)"))
    found = on_spark("cause").fit(labelled).transform(labelled).select("prediction").distinct()
    assert sorted(row[0] for row in found.collect()) == [10**17, 10**17 + 1]


@pytest.mark.short
def test_transform_tells_of_unseen_levels(rows):
    model = on_spark("size").fit(rows)
    with pytest.warns(UserWarning, match="unseen in training, in region"):
        model.transform(rows.withColumn("region", sql.lit("moon")))


def test_bytes_that_are_not_text_are_named(rows):
    damaged = rows.withColumn("region", sql.expr("if(row = 77, string(X'E9'), region)"))
    with pytest.raises(ValueError, match='"region" holds bytes'):
        on_spark("size").fit(damaged)


def test_a_label_that_never_repeats_is_named(rows):
    with pytest.raises(ValueError, match='classes of column "row"'):
        on_spark("cause", labelCol="row").fit(rows)


def test_another_version_on_the_executors_is_an_error(rows, monkeypatch):
    monkeypatch.setattr(_jobs, "VERSION", "99.0.0")
    with pytest.raises(ValueError, match="an executor has riskfit .*, and the driver 99.0.0"):
        on_spark("size").fit(rows)


def test_ctrl_c_releases_the_cache(rows, monkeypatch):
    fulfil = _passes.Passes.fulfil

    def interrupted(passes, order):
        if passes.count == 2:
            raise KeyboardInterrupt
        return fulfil(passes, order)

    monkeypatch.setattr(_passes.Passes, "fulfil", interrupted)
    with pytest.raises(KeyboardInterrupt):
        on_spark("has_claim").fit(rows)


@pytest.mark.parametrize(
    ("column", "value", "params", "words"),
    [
        ("age", "double('inf')", {}, '"age" holds infinity'),
        ("size", "double('inf')", {}, '"size" has a null, NaN or infinity'),
        ("broker", "NULL", {"foldCol": None, "groupCol": "broker"}, '"broker" has a null'),
        ("signed", "NULL", {"foldCol": None, "timeCol": "signed"}, '"signed" has a null'),
        ("age", "1", {"groupCol": "broker"}, "only one of foldCol"),
        ("age", "1", {"foldCol": None, "groupCol": "has_claim"}, "too few groups for 5 folds"),
        ("age", "1", {"foldCol": None, "timeCol": "fold"}, "times"),
        ("age", "1", {"smooth": ["region"]}, "region"),
        ("age", "1", {"loss": "cox"}, "eventCol"),
        ("age", "1", {"eventCol": "cause"}, '"cause" must have two values'),
        ("since", "NULL", {"eventCol": "status", "startCol": "since"}, '"since" has a null'),
        ("size", "-1", {"loss": "gamma"}, '"size"'),
        ("share", "-1", {"weightCol": "share"}, '"share" has a weight below zero'),
        ("years", "0", {"loss": "poisson", "exposureCol": "years"}, '"years" has an exposure'),
        ("fold", "NULL", {}, '"fold" has a null'),
        ("age", "1", {"categoricalCols": ["size"]}, "categoricalCols"),
        ("age", "1", {"featureCols": ["agee"]}, 'no column "agee"'),
        ("age", "1", {"l1Ratio": 2}, "l1Ratio"),
        ("age", "1", {"driverMemory": 1}, "Raise driverMemory"),
    ],
)
def test_bad_data_is_named_before_any_pass(rows, column, value, params, words, monkeypatch):
    monkeypatch.setattr(_passes.Passes, "fulfil", None)
    with pytest.raises(ValueError, match=words):
        on_spark("size", **params).fit(
            rows.withColumn(column, sql.expr(f"if(row = 77, {value}, {column})"))
        )


def test_a_start_after_its_time_is_named(rows):
    with pytest.raises(ValueError, match='"since".*before the row\'s time'):
        on_spark("size", eventCol="status", startCol="since").fit(rows)


def test_an_old_spark_and_connect_are_refused_by_name():
    with pytest.raises(ImportError, match="3.5 or later, and this is 3.4.4"):
        _versions.check_version("3.4.4")
    remote = type("DataFrame", (), {"__module__": "pyspark.sql.connect.dataframe"})()
    with pytest.raises(TypeError, match="Spark Connect"):
        on_spark("size").fit(remote)
