"""The arguments of ``fit`` and ``predict``, as the rows that Rust takes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ._native import Model
from ._records import Records
from ._tables import Table, aligned, column_at, is_frame, labels_of, plain, table_of

if TYPE_CHECKING:
    from ._survival import FollowUps

Floats = NDArray[np.float64]

# Work on no more cells than this is over before anyone could interrupt it.
_FEW_CELLS = 100_000


@dataclass(frozen=True)
class Csr:
    starts: NDArray[np.uintp]
    indices: NDArray[np.uint32]
    values: Floats


Matrix = Floats | Csr


def matrix(x: Any) -> Matrix:
    """A float64 array or CSR matrix, with its values where they lie if they can be."""
    if not sparse.issparse(x):
        return aligned(np.asarray(x, np.float64))
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    indices = x.indices.view(np.uint32) if x.indices.itemsize == 4 else x.indices.astype(np.uint32)
    contiguous = np.ascontiguousarray
    return Csr(x.indptr.astype(np.uintp), contiguous(indices), contiguous(x.data))


@dataclass(frozen=True)
class ArrayRows:
    x: Matrix
    y: Floats
    width: int
    features: list[str]
    targets: list[str]
    weights: Floats | None
    offsets: Floats | None
    is_exposure: bool
    groups: NDArray[np.int64] | None
    # Each row's position among the caller's, if some of those are not used.
    positions: NDArray[np.uintp] | None


@dataclass(frozen=True)
class TableRows:
    """Each of the others names columns of the `table`."""

    table: Table
    features: list[str]
    targets: list[str]
    categorical: list[str]
    numeric: list[str]
    words: list[str]
    weights: str | None
    offsets: str | None
    is_exposure: bool
    groups: str | None
    time: str | None


def vector(values: ArrayLike | None, name: str, rows: int) -> Floats | None:
    """One finite number for each row."""
    if values is None:
        return None
    try:
        numbers = np.asarray(plain(values), dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold numbers") from None
    if numbers.shape not in ((), (rows,)):
        raise ValueError(f"{name} must have shape ({rows},), as X has rows, not {numbers.shape}")
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} contains NaN or infinity, in row {np.isfinite(numbers).argmin()}")
    return np.ascontiguousarray(np.broadcast_to(numbers, rows))


def unused(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name


@dataclass
class Samples:
    """The rows of one fit: `x` is a frame, a float64 array or a CSR matrix."""

    x: Any
    y: Floats
    names: list[str]
    targets: list[str]
    weights: Floats | None = None
    # An array, or the name of a column.
    offsets: Floats | str | None = None
    is_exposure: bool = False
    groups: NDArray[np.int64] | None = None
    categorical: list[str] = field(default_factory=list)
    numeric: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    time: str | None = None
    # The label that each value of y stands for, if it holds classes.
    classes: list[str] | None = None
    # How each row ended, if y holds times.
    follow_ups: "FollowUps | None" = None

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.x))

    def name_of(self, column: object, parameter: str) -> str:
        """A column that `parameter` gives by its label, or else by its position."""
        if isinstance(column, str):
            return column
        labels = labels_of(self.x) if is_frame(self.x) and not isinstance(column, bool) else []
        if isinstance(column, Hashable) and column in labels:
            return self.name_at(labels.index(column))
        if isinstance(column, bool) or not isinstance(column, Integral):
            raise TypeError(f"{parameter} takes the names or positions of columns, not {column!r}")
        if not 0 <= int(column) < self.x.shape[1]:
            raise ValueError(
                f"{parameter} has position {column}, but X has {self.x.shape[1]} columns"
            )
        return self.name_at(int(column))

    def name_at(self, position: int) -> str:
        return str(position) if self.is_sparse else self.names[position]

    def unexposed(self) -> NDArray[np.bool_]:
        """The rows with no exposure and targets of zero, which say nothing."""
        if not self.is_exposure or self.offsets is None:
            return np.zeros(len(self.y), bool)
        exposures = self.offsets
        if isinstance(exposures, str):
            if exposures not in self.names:
                return np.zeros(len(self.y), bool)
            exposures = column_at(self.x, self.names.index(exposures))
        return np.asarray((exposures == 0) & ~self.y.any(axis=1))

    def used(self) -> NDArray[np.bool_]:
        """The rows that a fit takes."""
        return ~self.unexposed() if self.weights is None else ~self.unexposed() & (self.weights > 0)

    def rows(self, *, has_missing: bool = False) -> ArrayRows | TableRows:
        """Borrowed arrays, unless the columns need reading."""
        has_roles = bool(self.categorical or self.words or self.time)
        if has_roles or isinstance(self.offsets, str):
            if self.is_sparse:
                raise ValueError("no column of a sparse matrix can be text, a time or an offset")
            return self._table_rows()
        if has_missing or not (self.is_sparse or isinstance(self.x, np.ndarray)):
            return self._table_rows()
        x, y, weights, offsets, groups = self.x, self.y, self.weights, self.offsets, self.groups
        used = None
        if not (is_used := self.used()).all():
            used = is_used.nonzero()[0].astype(np.uintp)
            x, y = x[used], y[used]
            weights = None if weights is None else weights[used]
            offsets = None if offsets is None else offsets[used]
            groups = None if groups is None else groups[used]
        return ArrayRows(
            matrix(x),
            y,
            x.shape[1],
            self.names,
            self.targets,
            weights,
            offsets,
            self.is_exposure,
            groups,
            used,
        )

    def _table_rows(self) -> TableRows:
        table = table_of(self.x, self.names)
        for name, target in zip(self.targets, self.y.T, strict=True):
            table = table.plus(name, target)

        def beside(name: str, column: NDArray[Any] | str | None) -> str | None:
            nonlocal table
            if column is None or isinstance(column, str):
                return column
            table = table.plus(unused(name, table.names), column)
            return table.names[-1]

        weights = beside("sample_weight", self.weights)
        offsets = beside("exposure" if self.is_exposure else "offset", self.offsets)
        groups = beside("groups", self.groups)
        features = [name for name in self.names if name != offsets]
        categorical = set(self.categorical) - {*self.words, *self.numeric, self.time}
        return TableRows(
            table,
            features,
            self.targets,
            sorted(categorical),
            self.numeric,
            self.words,
            weights,
            offsets,
            self.is_exposure,
            groups,
            self.time,
        )


@dataclass
class NewRows:
    """Rows for a fitted `model`: `x` is a frame, a float64 array, a CSR matrix or dicts."""

    model: Model
    x: Any
    names: list[str]
    # What the dicts call each of those.
    keys: dict[str, Any]
    # Each row's offset, if that is no column.
    added: Floats | None

    @property
    def is_small(self) -> bool:
        return bool(self.x.shape[0] * self.x.shape[1] <= _FEW_CELLS)

    @property
    def is_matrix(self) -> bool:
        """Whether its columns are just the model's features."""
        is_table = isinstance(self.x, Records) or is_frame(self.x)
        has_offset = self.model.offset is not None and self.model.offset[0] in self.names
        return self.model.takes_matrix and not is_table and not has_offset

    def features(self) -> Any:
        indices = self.model.indices
        return self.x if indices.size in (0, self.x.shape[1]) else self.x[:, indices]

    def matrix(self) -> Matrix:
        return matrix(self.features())

    def table(self) -> Table:
        if isinstance(self.x, Records):
            table = self.x.table({name: self.keys.get(name, name) for name in self.names})
        else:
            table = table_of(self.x.toarray() if sparse.issparse(self.x) else self.x, self.names)
        if self.added is None or self.model.offset is None:
            return table
        return table.plus(self.model.offset[0], self.added)
