"""A solver's orders and errands, as Spark jobs."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from .. import _blocks
from .._blocks import CHANGED, Census, RemoteRows
from .._native import answer_bytes, merge_answers
from ._jobs import collected, mapped, placed
from ._rows import sampled

T = TypeVar("T")

# No process holds more answers than this at once, or more than fit in these bytes if that is fewer.
FAN_IN = 8
HELD_BYTES = 128 << 20
# Every task costs time and sends an answer, so small partitions are joined up to about this size.
PARTITION_BYTES = 256 << 20


class Passes:
    """Answers a solver's orders. Leaving it as a context releases whatever it cached."""

    def __init__(self, rows: DataFrame, census: Census, *, expects_many: bool) -> None:
        size = 8 * sum(census.part_rows) * (len(census.columns) + 2) + 12 * census.sparse[1]
        cores = rows.sparkSession.sparkContext.defaultParallelism
        self._partitions = max(cores, size // PARTITION_BYTES)
        self._rows, self._census = rows.coalesce(self._partitions), census
        self._expects_many = expects_many
        self._blocks: DataFrame | None = None
        self._samples: dict[float, DataFrame] = {}
        self.count = 0

    def __enter__(self) -> "Passes":
        return self

    def __exit__(self, *_: object) -> None:
        for cached in (self._blocks, *self._samples.values()):
            if cached is not None:
                cached.unpersist(blocking=True)

    def fulfil(self, order: bytes) -> bytes:
        if self._blocks is None and (self._expects_many or self.count > 0):
            self._blocks = mapped(self._rows, _blocks.pack, self._census).persist()
        self.count += 1
        job: tuple[Any, ...] = (self._blocks, _blocks.answer, order)
        if self._blocks is None:
            job = (self._rows, _blocks.pack_and_answer, self._census, order)
        waiting, room = self._partitions, min(FAN_IN, HELD_BYTES // (answer_bytes(order) + 1))
        while waiting > max(room, 1):
            fan_in = max(room, 2)
            waiting = -(-waiting // fan_in)
            branches = placed(mapped(*job), waiting, f"key div {fan_in}")
            job = (branches.sortWithinPartitions("key"), _blocks.merge, order, fan_in)
        if not (answers := collected(*job)):
            raise RuntimeError("Spark returned no sums. Its log says why, such as too small a heap")
        counted = sum(own.rows for own in answers), sum(own.digest for own in answers)
        if counted != (sum(self._census.part_rows), self._census.digest):
            raise ValueError(CHANGED)
        return merge_answers(order, [own.load for own in answers])

    def send(self, errands: list[bytes], share: float) -> list[bytes]:
        """Runs each in a task of its own, on a copy of one sample."""
        if len(errands) > FAN_IN:
            return self.send(errands[:FAN_IN], share) + self.send(errands[FAN_IN:], share)
        if share not in self._samples:
            rows = sampled(self._rows, share).repartition(1)
            self._samples[share] = mapped(rows, _blocks.pack_sample, self._census).persist()
        keys = sql.explode(sql.sequence(sql.lit(0), sql.lit(len(errands) - 1)))
        copies = self._samples[share].withColumn("key", keys)
        if len(errands) > 1:
            copies = placed(copies, len(errands), "key")
        return [own.load for own in collected(copies, _blocks.run_errands, self._census, errands)]

    def serve(self, solve: Callable[[RemoteRows], T], memory: int) -> T:
        """Runs `solve` aside, and its jobs on this thread, which has the job group and Ctrl-C."""
        jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        ended: Future[Any] = Future()

        def ask(job: Callable[..., Any], *arguments: object) -> Any:
            reply: Future[Any] = Future()
            jobs.put((partial(job, *arguments), reply))
            return next(iter(wait([reply, ended], return_when=FIRST_COMPLETED).done)).result()

        rows = RemoteRows(self._census, partial(ask, self.fulfil), partial(ask, self.send), memory)
        pool = ThreadPoolExecutor(1)
        try:
            solving = pool.submit(solve, rows)
            solving.add_done_callback(lambda _: jobs.put(None))
            while waiting := jobs.get():
                waiting[1].set_result(waiting[0]())
            return solving.result()
        finally:
            ended.set_exception(RuntimeError("the job has ended"))
            pool.shutdown(wait=False)
