"""What a cluster's executors do. It imports neither Spark nor scikit-learn, to start quickly.

Rows arrive as Arrow batches with the columns that ``riskfit.spark._census`` leaves. A fault in them
goes back as a row's ``fault``, so that Spark neither retries it nor wraps it in a stack trace.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from . import _native
from ._calls import call
from ._inputs import Csr, Floats, matrix
from ._tables import Table

Batches = Iterable[pa.RecordBatch]

CHANGED = "the data changed between two passes over it; cache or checkpoint it, or write it out"
# The sum of these bits of every row's hash tells whether the rows are still the same.
DIGEST_BITS = 2**26 - 1
# A block of rows or an answer, with the count and the digest of those rows.
SHIPMENT = "key long, load binary, rows long, digest long, fault string"


@dataclass(frozen=True)
class Census:
    """What a first look over all the rows found."""

    # Each one's name, its spellings if it is text, and whether it has missing values.
    columns: list[tuple[str, list[str] | None, bool]]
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
    digest: int
    # The Vector column, if that holds the features.
    vector: str | None
    # The values in ``fold`` and in ``y``, and whether each class is never held out.
    folds: list[Any]
    labels: list[Any]
    is_rare: list[bool]

    @property
    def width(self) -> int:
        return len(self.columns) + self.sparse[0]


@dataclass(frozen=True)
class RemoteRows:
    census: Census
    fulfil: Callable[[bytes], bytes]
    memory: int


@dataclass(frozen=True)
class Loose:
    numbers: Floats
    texts: list[tuple[NDArray[np.int32], list[str]]]
    sparse: Csr | None
    targets: Floats
    weights: Floats
    offsets: Floats
    parts: NDArray[np.uint16]


def shipment(key: int, load: Any, rows: int, digest: int) -> pa.RecordBatch:
    buffer = pa.py_buffer(load)
    ends = pa.py_buffer(np.array([0, buffer.size], np.int32))
    loads = pa.Array.from_buffers(pa.binary(), 1, [None, ends, buffer])
    fault = pa.nulls(1, pa.string())
    return pa.record_batch(
        {"key": [key], "load": loads, "rows": [rows], "digest": [digest], "fault": fault}
    )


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
            for load in batch["load"]:
                yield np.require(np.frombuffer(load.as_buffer(), np.uint64), requirements="A")

    load = _native.sum_blocks(order, words())
    yield shipment(key, load, *totals.tolist())


def pack_and_answer(
    batches: Batches, key: int, census: Census, order: bytes
) -> Iterator[pa.RecordBatch]:
    return answer(pack(batches, key, census), key, order)


def merge(answers: Batches, key: int, order: bytes) -> Iterator[pa.RecordBatch]:
    """Merges answers in the order of their keys."""
    if batches := list(filter(len, answers)):
        table = pa.Table.from_batches(batches)
        totals, loads = _totals(table), table["load"]
        in_order = [loads[place].as_py() for place in table["key"].to_numpy().argsort()]
        yield shipment(key, _native.merge_answers(order, in_order), *totals)


def huber_delta(batches: Batches, key: int, census: Census) -> Iterator[pa.RecordBatch]:
    """The default δ of some rows, as JSON."""
    from ._estimators import Regressor

    rows = pa.Table.from_batches(list(batches)).sort_by("hash").combine_chunks().to_batches()[0]
    texts = _texts(census)
    columns = {f"n{place}": cells for place, cells in enumerate(_numbers(rows).T)}
    x = (
        _vectors(rows, census)
        if census.vector
        else pa.table(columns | {name: rows[name] for name in texts})
    )
    weights, offsets = (_floats(rows[name]) if name in rows.schema.names else None for name in "wo")
    # δ is found before the fit, which a large alpha makes quick.
    pilot = Regressor(1e9, loss="huber", categorical=texts, n_jobs=1)
    pilot.fit(x, _floats(rows["y"]), weights, offset=offsets)
    yield shipment(key, str(json.loads(pilot._model.settings)["huber_delta"]).encode(), 0, 0)


def predict(
    model: _native.Model, columns: dict[str, pa.Array], vector: str | None
) -> tuple[pa.StructArray, list[str]]:
    """Each row's ``values``, ``scores`` and ``class``, and the notices. Any offset comes last."""
    batch = pa.record_batch(columns)
    if vector:
        x = vectors(batch, vector, model.width)
        x = matrix(x if sparse.issparse(x) else np.ascontiguousarray(x))
        offsets = np.ascontiguousarray(_floats(batch["o"])) if model.offset else None
        found = call(lambda runner: model.predict_matrix(runner, x, offsets), 1)
    else:
        table = Table(batch, [], [*model.columns, *(model.offset or ())[:1]])
        found = call(lambda runner: model.predict_table(runner, table), 1)

    def lists(values: Floats) -> pa.ListArray:
        starts = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
        return pa.ListArray.from_arrays(starts, values.ravel())

    classes = found[2].astype(np.int32) if model.classes else np.zeros(len(batch), np.int32)
    arrays = [lists(found[0]), lists(found[1]), pa.array(classes)]
    return pa.StructArray.from_arrays(arrays, ["values", "scores", "class"]), found[3]


def vectors(batch: pa.RecordBatch, name: str, width: int) -> Any:
    """The Vectors of column `name`: as an array if all are dense, and otherwise as a CSR matrix."""
    lists, sizes = batch["values"], batch["size"]
    if lists.null_count or pc.any(pc.not_equal(sizes, width)).as_py():
        raise ValueError(f'column "{name}" must hold a Vector of size {width} in every row')
    values = _floats(lists.flatten())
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
    parts = 1 + _positions(batch["fold"], census.folds)
    if census.classes is None:
        targets = _floats(batch["y"])
    else:
        classes = _positions(batch["y"], census.labels)
        targets = classes.astype(np.float64)
        parts[np.array(census.is_rare)[classes]] = 0
    weights, offsets = (
        _floats(batch[name]) if name in batch.schema.names else np.empty(0) for name in "wo"
    )
    return Loose(numbers, texts, entries, targets, weights, offsets, parts.astype(np.uint16))


def _numbers(batch: pa.RecordBatch) -> Floats:
    cells = _floats(batch["numbers"].flatten())
    return cells.reshape(len(batch), len(cells) // len(batch))


def _texts(census: Census) -> list[str]:
    return [f"c{place}" for place, column in enumerate(census.columns) if column[1] is not None]


def _floats(column: pa.Array) -> Floats:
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
