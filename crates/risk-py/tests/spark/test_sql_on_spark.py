"""Exported queries, on Spark SQL."""

import pandas as pd
import pytest
from awkward import OLD_MODELS, SEEDS, case, check_sql, old_case


@pytest.fixture
def on_spark(spark, tmp_path):
    def run(query, rows):
        rows.to_parquet(tmp_path / "rows.parquet", coerce_timestamps="us")
        spark.read.parquet(str(tmp_path / "rows.parquet")).createOrReplaceTempView("new_rows")
        answer = spark.sql(query)
        return pd.DataFrame(answer.collect(), columns=answer.columns)

    return run


# These have every loss, every kind of term and every kind of zone.
@pytest.mark.parametrize("seed", SEEDS[:8])
def test_a_query_predicts_as_the_model_does(on_spark, seed):
    check_sql(*case(seed), "spark", on_spark)


def test_so_does_that_of_a_spline(on_spark):
    check_sql(*old_case(OLD_MODELS[1]), "spark", on_spark)
