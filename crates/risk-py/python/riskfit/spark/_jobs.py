"""Python on the executors, as Spark jobs. Spark schedules and retries them."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from .._blocks import SHIPMENT, in_pieces
from .._native import VERSION

# The driver's JVM takes many times a cell's size to hand it to Python, so results come in pieces.
PIECE_BYTES = 1 << 20

Task = Callable[..., Iterator[pa.RecordBatch]]


@dataclass(frozen=True)
class Result:
    load: bytes
    rows: int
    digest: int


def mapped(frame: DataFrame, task: Task | None, *arguments: object) -> DataFrame:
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


def collected(frame: DataFrame, task: Task | None, *arguments: object) -> list[Result]:
    """The results of `task` on each partition, in the order of their keys."""
    pieces = mapped(frame, task and in_pieces, PIECE_BYTES, task, *arguments).collect()
    for fault in (piece["fault"] for piece in pieces if piece["fault"]):
        raise ValueError(fault)
    pieces.sort(key=lambda piece: piece["key"])
    wholes = (list(own) for _, own in groupby(pieces, lambda piece: piece["key"]))
    return [
        Result(b"".join(piece["load"] for piece in own), own[0]["rows"], own[0]["digest"])
        for own in wholes
    ]


def check_executors(spark: SparkSession) -> None:
    """Refuses another version of the package before any row is read."""
    tasks = spark.sparkContext.defaultParallelism
    collected(spark.range(0, tasks, 1, tasks), None)


def placed(shipments: DataFrame, partitions: int, place: str) -> DataFrame:
    """Each in the partition that the SQL of `place` gives. Only the speed depends on that."""
    # Spark goes by the hash of a value, so this looks for one that hashes to the place.
    fitting = f"own -> pmod(hash(own), {partitions}) = {place}"
    value = sql.expr(f"get(filter(sequence(0, {32 * partitions}), {fitting}), 0)")
    return shipments.withColumn("home", value).repartition(partitions, "home").drop("home")
