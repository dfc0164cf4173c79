"""What a cluster's executors do. It imports neither Spark nor scikit-learn, to start quickly.

Rows arrive as Arrow batches with the columns that ``riskfit.spark._census`` leaves. A fault in them
goes back as a row's ``fault``, so that Spark neither retries it nor wraps it in a stack trace.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from . import _native
from ._inputs import Csr, Floats, matrix

Batches = Iterable[pa.RecordBatch]

CHANGED = "the data changed between two passes over it; cache or checkpoint it, or write it out"
# The sum of these bits of every row's hash tells whether the rows are still the same.
DIGEST_BITS = 2**26 - 1
# A block of rows or an answer, with the count and the digest of those rows.
SHIPMENT = "key long, load binary, rows long, digest long, fault string"


@dataclass(frozen=True)
class Endings:
    """What is known of the time until an event."""

    # The columns, and how the first spells an event and a censored row.
    event: str
    start: str | None
    strata: str | None
    positive: str
    negative: str | None
    # The strata, and each distinct time with the position of its own.
    names: list[str]
    of_times: NDArray[np.uintp]
    times: Floats
    # The value in ``kind`` that marks an event.
    mark: Any


@dataclass(frozen=True)
class Census:
    """What a first look over all the rows found."""

    # Each one's name, its spellings if it is text, and whether it has missing values.
    columns: list[tuple[str, list[str] | None, bool]]
    # For those of dates, their positions and what their rows showed.
    dates: list[tuple[int, str]]
    sparse: tuple[int, int]
    scales_sparse: bool
    target: str
    classes: list[str] | None
    target_range: tuple[float, float]
    typical: list[float]
    has_weights: bool
    offset: str | None
    is_exposure: bool
    part_rows: list[int]
    rare_classes: list[str]
    group: str | None
    # The groups, if each row is to be labelled with its own.
    clusters: list[str]
    time: str | None
    endings: Endings | None
    digest: int
    # The Vector column, if that holds the features.
    vector: str | None
    # The values in ``kind`` and in ``unit``, and the code of the part of each pair.
    kinds: list[Any]
    units: list[Any]
    parts: NDArray[np.uint16]

    @property
    def width(self) -> int:
        return len(self.columns) + self.sparse[0]


@dataclass(frozen=True)
class RemoteRows:
    census: Census
    fulfil: Callable[[bytes], bytes]
    send: Callable[[list[bytes], float], list[bytes]]
    memory: int


@dataclass(frozen=True)
class Loose:
    numbers: Floats
    texts: list[tuple[NDArray[np.int32], list[str]]]
    sparse: Csr | None
    targets: Floats
    weights: Floats
    offsets: Floats
    clusters: Floats
    parts: NDArray[np.uint16]
    events: NDArray[np.bool_]
    strata: NDArray[np.uintp]
    starts: Floats


def shipment(key: int, load: Any, rows: int = 0, digest: int = 0) -> pa.RecordBatch:
    buffer = pa.py_buffer(load)
    ends = pa.py_buffer(np.array([0, buffer.size], np.int32))
    loads = pa.Array.from_buffers(pa.binary(), 1, [None, ends, buffer])
    fault = pa.nulls(1, pa.string())
    return pa.record_batch(
        {"key": [key], "load": loads, "rows": [rows], "digest": [digest], "fault": fault}
    )


def in_pieces(
    batches: Batches,
    key: int,
    size: int,
    task: Callable[..., Iterator[pa.RecordBatch]],
    *arguments: object,
) -> Iterator[pa.RecordBatch]:
    """The shipments of `task`, each as several with loads of at most this `size`."""
    for whole in task(batches, key, *arguments):
        load = whole["load"][0].as_buffer()
        for start in range(0, max(load.size, 1), size):
            yield shipment(whole["key"][0].as_py(), load[start : start + size], *_totals(whole))


def pack(batches: Batches, key: int, census: Census) -> Iterator[pa.RecordBatch]:
    """Encodes each batch as a block."""
    packer = _native.Packer(census)
    for batch in filter(len, batches):
        words = packer.pack(_loose(batch, census))
        if words is None:
            raise ValueError(CHANGED)
        yield shipment(key, words, len(batch), int((batch["hash"].to_numpy() & DIGEST_BITS).sum()))


def answer(blocks: Batches, key: int, order: bytes) -> Iterator[pa.RecordBatch]:
    """Sums one partition's blocks."""
    totals = np.zeros(2, np.int64)

    def words() -> Iterator[NDArray[np.uint64]]:
        for batch in blocks:
            totals[:] += _totals(batch)
            yield from map(_words, batch["load"])

    load = _native.sum_blocks(order, key, words())
    yield shipment(key, load, *totals.tolist())


def pack_and_answer(
    batches: Batches, key: int, census: Census, order: bytes
) -> Iterator[pa.RecordBatch]:
    return answer(pack(batches, key, census), key, order)


def merge(answers: Batches, _: int, order: bytes, fan_in: int) -> Iterator[pa.RecordBatch]:
    """Merges each `fan_in` neighbours among answers that come in the order of their keys."""
    each = (batch.slice(row, 1) for batch in answers for row in range(len(batch)))
    for key, branch in groupby(each, lambda own: own["key"][0].as_py() // fan_in):
        table = pa.Table.from_batches(list(branch))
        totals = _totals(table)
        yield shipment(key, _native.merge_answers(order, table["load"].to_pylist()), *totals)


def pack_sample(batches: Batches, key: int, census: Census) -> Iterator[pa.RecordBatch]:
    """Encodes all the rows as one block, in an order that no partition has a say in."""
    if rows := list(filter(len, batches)):
        table = pa.Table.from_batches(rows).sort_by("hash")
        yield from pack(table.combine_chunks().to_batches(), key, census)


def run_errands(
    samples: Batches, _: int, census: Census, errands: list[bytes]
) -> Iterator[pa.RecordBatch]:
    """Runs the errand that each copy of the sample has for its key."""
    for batch in samples:
        _totals(batch)
        for key, load in zip(batch["key"].to_pylist(), batch["load"], strict=True):
            runner = _native.Runner(1)
            yield shipment(key, _native.run_errand(runner, errands[key], census, _words(load)))


def survey_dates(
    batches: Batches, key: int, zones: dict[str, str | None]
) -> Iterator[pa.RecordBatch]:
    """What the columns of dates that have these `zones` show, as a line for each."""
    found = {name: _native.survey_dates(zone, [], np.empty(0)) for name, zone in zones.items()}
    for batch in batches:
        for name, zone in zones.items():
            found[name] = _native.survey_dates(zone, [found[name]], floats(batch[name]))
    yield shipment(key, "\n".join(found.values()).encode())


def vectors(batch: pa.RecordBatch, name: str, width: int) -> Any:
    """The Vectors of column `name`: as an array if all are dense, and otherwise as a CSR matrix."""
    lists, sizes = batch["values"], batch["size"]
    if lists.null_count or pc.any(pc.not_equal(sizes, width)).as_py():
        raise ValueError(f'column "{name}" must hold a Vector of size {width} in every row')
    values = floats(lists.flatten())
    if not np.isfinite(values).all():
        raise ValueError(f'column "{name}" holds a Vector with NaN or infinity in it')
    is_dense = batch["indices"].is_null().to_numpy(zero_copy_only=False)
    if is_dense.all():
        return values.reshape(-1, width)
    lengths = lists.value_lengths().to_numpy()
    indices = np.empty(len(values), np.int32)
    in_dense_row = is_dense.repeat(lengths)
    indices[in_dense_row] = np.tile(np.arange(width), is_dense.sum()) if is_dense.any() else []
    indices[~in_dense_row] = batch["indices"].flatten().to_numpy()
    return sparse.csr_array((values, indices, np.append(0, lengths.cumsum())), (len(batch), width))


def _vectors(batch: pa.RecordBatch, census: Census) -> Any:
    x = vectors(batch, census.vector or "", census.width)
    if census.sparse[0]:
        return sparse.csr_array(x)
    return x.toarray() if sparse.issparse(x) else x


def _loose(batch: pa.RecordBatch, census: Census) -> Loose:
    numbers, texts, entries = _numbers(batch), [], None
    if not census.vector:
        for name in _texts(census):
            coded = batch[name].dictionary_encode()
            try:
                spellings = coded.dictionary.to_pylist()
            except UnicodeDecodeError:
                column = census.columns[int(name[1:])][0]
                raise ValueError(f'column "{column}" holds bytes that are not UTF-8') from None
            texts.append((coded.indices.fill_null(-1).to_numpy(), spellings))
    elif isinstance(x := matrix(_vectors(batch, census)), Csr):
        entries = x
    else:
        numbers = x
    kinds = _positions(batch["kind"], census.kinds)
    parts = census.parts[kinds, _positions(batch["unit"], census.units)]
    targets = floats(batch["y"]) if census.classes is None else kinds.astype(np.float64)
    weights, offsets, starts = (
        floats(batch[name]) if name in batch.schema.names else np.empty(0)
        for name in ("w", "o", "start")
    )
    clusters, events, strata = np.empty(0), np.empty(0, np.bool_), np.empty(0, np.uintp)
    if census.clusters:
        clusters = _positions(batch["group"], census.clusters).astype(np.float64)
    if census.endings:
        events = kinds == census.kinds.index(census.endings.mark)
        if census.endings.strata:
            strata = _positions(batch["stratum"], census.endings.names).astype(np.uintp)
    return Loose(
        numbers, texts, entries, targets, weights, offsets, clusters, parts, events, strata, starts
    )


def _words(load: pa.Scalar) -> NDArray[np.uint64]:
    return np.asarray(np.require(np.frombuffer(load.as_buffer(), np.uint64), requirements="A"))


def _numbers(batch: pa.RecordBatch) -> Floats:
    cells = floats(batch["numbers"].flatten())
    return cells.reshape(len(batch), len(cells) // len(batch))


def _texts(census: Census) -> list[str]:
    return [f"c{place}" for place, column in enumerate(census.columns) if column[1] is not None]


def floats(column: pa.Array) -> Floats:
    """With NaN for null."""
    return np.asarray(column.to_numpy(zero_copy_only=False))


def _positions(column: pa.Array, values: list[Any]) -> NDArray[np.int32]:
    positions = pc.index_in(column, pa.array(values, column.type))
    if positions.null_count:
        raise ValueError(CHANGED)
    return np.asarray(positions.to_numpy())


def _totals(shipments: pa.RecordBatch | pa.Table) -> list[int]:
    """Their rows and their digest."""
    for fault in shipments["fault"].drop_null():
        raise ValueError(fault.as_py())
    return [int(shipments[name].to_numpy().sum()) for name in ("rows", "digest")]
