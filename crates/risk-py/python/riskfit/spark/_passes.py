"""Passes over the rows, as Spark jobs. Spark schedules, caches and retries them."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from queue import SimpleQueue
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from .. import _blocks
from .._blocks import CHANGED, SHIPMENT, Census
from .._native import VERSION, merge_answers

T = TypeVar("T")

# No process holds more answers than this at once.
FAN_IN = 8
# Every task costs time and sends an answer, so small partitions are joined up to about this size.
PARTITION_BYTES = 256 << 20
# The values that the default Huber δ is taken from, or this many rows for each feature.
_PILOT_VALUES = 1 << 19
_PILOT_ROWS_PER_FEATURE = 10


def _mapped(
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


def _collected(shipments: DataFrame) -> list[Any]:
    rows = sorted(shipments.collect(), key=lambda row: row["key"])
    for fault in (row["fault"] for row in rows if row["fault"]):
        raise ValueError(fault)
    return rows


def check_executors(spark: SparkSession) -> None:
    """Refuses another version of the package before any row is read."""
    tasks = spark.sparkContext.defaultParallelism
    _collected(_mapped(spark.range(0, tasks, 1, tasks), None))


def default_huber_delta(rows: DataFrame, census: Census) -> float:
    """One executor works it out, from a sample that the partitions have no say in."""
    count = sum(census.part_rows)
    features = census.width + sum(len(levels or ()) for _, levels, _ in census.columns)
    by_values = (count * (len(census.columns) + 6) + census.sparse[1]) // _PILOT_VALUES
    stride = max(1, min(by_values, count // (_PILOT_ROWS_PER_FEATURE * features)))
    sample = rows.where(f"pmod(shiftright(hash, 32), {stride}) = 0").repartition(1)
    return float(_collected(_mapped(sample, _blocks.huber_delta, census))[0]["load"])


class Passes:
    """Answers a solver's orders. Leaving it as a context releases whatever it cached."""

    def __init__(self, rows: DataFrame, census: Census, *, expects_many: bool) -> None:
        size = 8 * sum(census.part_rows) * (len(census.columns) + 2) + 12 * census.sparse[1]
        cores = rows.sparkSession.sparkContext.defaultParallelism
        self._partitions = max(cores, size // PARTITION_BYTES)
        self._rows, self._census = rows.coalesce(self._partitions), census
        self._expects_many = expects_many
        self._cached: DataFrame | None = None
        self.count = 0

    def __enter__(self) -> "Passes":
        return self

    def __exit__(self, *_: object) -> None:
        if self._cached is not None:
            self._cached.unpersist(blocking=True)

    def fulfil(self, order: bytes) -> bytes:
        if self._cached is None and (self._expects_many or self.count > 0):
            self._cached = _mapped(self._rows, _blocks.pack, self._census).persist()
        self.count += 1
        if self._cached is None:
            answers = _mapped(self._rows, _blocks.pack_and_answer, self._census, order)
        else:
            answers = _mapped(self._cached, _blocks.answer, order)
        waiting = self._partitions
        while waiting > FAN_IN:
            waiting = -(-waiting // FAN_IN)
            branch = (answers["key"] / FAN_IN).cast("int")
            answers = _mapped(answers.repartitionById(waiting, branch), _blocks.merge, order)
        rows = _collected(answers)
        counted = [sum(row[name] for row in rows) for name in ("rows", "digest")]
        if counted != [sum(self._census.part_rows), self._census.digest]:
            raise ValueError(CHANGED)
        return merge_answers(order, [bytes(row["load"]) for row in rows])

    def serve(self, solve: Callable[[Callable[[bytes], bytes]], T]) -> T:
        """Runs `solve` aside, and its passes on this thread, which has the job group and Ctrl-C."""
        orders: SimpleQueue[tuple[bytes, Future[bytes]] | None] = SimpleQueue()
        ended: Future[bytes] = Future()

        def place(order: bytes) -> bytes:
            reply: Future[bytes] = Future()
            orders.put((order, reply))
            return next(iter(wait([reply, ended], return_when=FIRST_COMPLETED).done)).result()

        pool = ThreadPoolExecutor(1)
        try:
            solving = pool.submit(solve, place)
            solving.add_done_callback(lambda _: orders.put(None))
            while waiting := orders.get():
                waiting[1].set_result(self.fulfil(waiting[0]))
            return solving.result()
        finally:
            ended.set_exception(RuntimeError("the job has ended"))
            pool.shutdown(wait=False)
