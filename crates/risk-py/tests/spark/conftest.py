"""A real Spark, with two executor processes on loopback."""

import os
import sys

import pytest


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    import pyspark
    from pyspark.sql import SparkSession

    os.environ.update(
        PYSPARK_PYTHON=sys.executable,
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_HOME=os.path.dirname(pyspark.__file__),
    )
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.deploy.maxExecutorRetries": "-1",
        "spark.executor.maxNumFailures": "100",
        "spark.locality.wait": "0",
        "spark.sql.session.timeZone": "Europe/Berlin",
    }
    session = (
        SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    )
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture(autouse=True)
def nothing_stays_cached(spark):
    yield
    assert spark.sparkContext._jsc.getPersistentRDDs().isEmpty()
