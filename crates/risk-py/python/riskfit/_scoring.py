"""What a cluster's executors do with a fitted model. Like ``_blocks``, it imports no Spark."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from . import _native
from ._blocks import Batches, floats, shipment, vectors
from ._explanations import decoded
from ._inputs import Floats, Matrix, matrix
from ._tables import Table

# Some columns of results, and the notices.
Found = tuple[list[NDArray[Any]], list[str]]


@dataclass(frozen=True)
class Scorer:
    """It takes batches with the columns of ``riskfit.spark._columns``."""

    model: _native.Model
    # The Vector column, if that holds the features.
    vector: str | None
    # The columns that hold the seconds of dates, with their zones.
    zones: dict[str, str | None]

    def predict(self, batch: pa.RecordBatch) -> Found:
        """A column for each value and each score, and then any class."""
        values, scores, classes, notices, _ = self._predicted(self.model, batch)
        columns = [*values.T, *scores.T]
        if classes.size:
            columns.append(classes.astype(np.int32))
        return columns, notices

    def intervals(self, batch: pa.RecordBatch, level: float) -> Found:
        """The lower ends and the upper."""
        *_, notices, ends = self._predicted(self.model.with_interval(level), batch)
        return list(ends.reshape(-1, 2).T), notices

    def survival(self, batch: pa.RecordBatch, times: list[float]) -> Found:
        """The chance of lasting until each of `times`."""
        strata = None
        if "stratum" in batch.schema.names:
            strata = batch["stratum"].fill_null("").to_pylist()
            batch = batch.select([name for name in batch.schema.names if name != "stratum"])
        _, scores, _, notices, _ = self._predicted(self.model, batch)
        chances, more = _native.survival(self.model, scores.ravel(), strata, times)
        return list(chances.reshape(-1, len(times)).T), notices + more

    def explain(
        self, batch: pa.RecordBatch, top: int | None, raising: bool, of: str | None
    ) -> Found:
        """The columns of ``risk explain``."""
        header, cells, texts, notices = _native.explain(
            _native.Runner(1), self.model, self._rows(batch), top, raising, of
        )
        columns: list[NDArray[Any]] = list(cells.reshape(-1, len(header)).T)
        for place in (place for place, (_, is_text) in enumerate(header) if is_text):
            columns[place] = decoded(columns[place], texts)
        return columns, notices

    def _predicted(self, model: _native.Model, batch: pa.RecordBatch) -> Any:
        rows = self._rows(batch)
        if isinstance(rows, Table):
            return model.predict_table(_native.Runner(1), rows)
        return model.predict_matrix(_native.Runner(1), *rows)

    def _rows(self, batch: pa.RecordBatch) -> Table | tuple[Matrix, Floats | None]:
        model, offset = self.model, list((self.model.offset or ())[:1])
        if not self.vector:
            cells = [self._typed(name, batch[name]) for name in batch.schema.names]
            return Table(pa.record_batch(cells, batch.schema.names), [], model.columns + offset)
        x = vectors(batch, self.vector, len(model.columns) or model.width)
        offsets = np.ascontiguousarray(floats(batch["o"])) if offset else None
        if model.takes_matrix:
            return matrix(x if sparse.issparse(x) else np.ascontiguousarray(x)), offsets
        columns = [*np.ascontiguousarray((x.toarray() if sparse.issparse(x) else x).T)]
        return Table(None, columns + ([] if offsets is None else [offsets]), model.columns + offset)

    def _typed(self, name: str, cells: pa.Array) -> pa.Array:
        if name not in self.zones:
            return cells
        return cells.cast(pa.int64()).cast(pa.timestamp("s", self.zones[name]))


def notices_of(batches: Batches, key: int, scorer: Scorer) -> Iterator[pa.RecordBatch]:
    """What predicting these rows brings to light, as JSON."""
    if rows := list(filter(len, batches)):
        batch = pa.Table.from_batches(rows).combine_chunks().to_batches()[0]
        yield shipment(key, json.dumps(scorer.predict(batch)[1]).encode(), len(batch))
