"""Python on the executors, as Spark jobs. Spark schedules and retries them."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from .._blocks import SHIPMENT
from .._native import VERSION


def mapped(
    frame: DataFrame, task: Callable[..., Iterator[Any]] | None, *arguments: object
) -> DataFrame:
    """`task` on each partition, once it is certain that the executor has this version."""
    version, payload = VERSION, pickle.dumps((task, arguments))

    # This travels as code, so it runs whatever the executor has installed.
    def guarded(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        from importlib import import_module, util

        from pyspark import TaskContext

        context = TaskContext.get()
        key = context.partitionId() if context else 0
        own = import_module("riskfit").__version__ if util.find_spec("riskfit") else None
        try:
            if own != version:
                has = f"riskfit {own}" if own else "no riskfit"
                raise ValueError(
                    f"an executor has {has}, and the driver {version}; install the same on all"
                )
            work, given = pickle.loads(payload)
            yield from work(batches, key, *given) if work else ()
        except ValueError as fault:
            yield pa.record_batch(
                {"key": [key], "load": [b""], "rows": [0], "digest": [0], "fault": [str(fault)]}
            )

    return frame.mapInArrow(guarded, SHIPMENT)


def collected(shipments: DataFrame) -> list[Any]:
    rows = sorted(shipments.collect(), key=lambda row: row["key"])
    for fault in (row["fault"] for row in rows if row["fault"]):
        raise ValueError(fault)
    return rows


def check_executors(spark: SparkSession) -> None:
    """Refuses another version of the package before any row is read."""
    tasks = spark.sparkContext.defaultParallelism
    collected(mapped(spark.range(0, tasks, 1, tasks), None))


def placed(shipments: DataFrame, partitions: int, place: str) -> DataFrame:
    """Each in the partition that the SQL of `place` gives. Only the speed depends on that."""
    # Spark goes by the hash of a value, so this looks for one that hashes to the place.
    fitting = f"own -> pmod(hash(own), {partitions}) = {place}"
    value = sql.expr(f"get(filter(sequence(0, {32 * partitions}), {fitting}), 0)")
    return shipments.withColumn("home", value).repartition(partitions, "home").drop("home")
