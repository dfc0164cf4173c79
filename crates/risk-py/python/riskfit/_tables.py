"""Data frames, as the columns that Rust reads. pandas needs no PyArrow for this."""

import math
import re
import sys
from dataclasses import dataclass, replace
from datetime import timezone
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Coded:
    codes: NDArray[np.int32]
    levels: list[str]
    is_category: bool


@dataclass(frozen=True)
class Times:
    microseconds: NDArray[np.int64]
    zone: str | None


@dataclass(frozen=True)
class Truths:
    truths: NDArray[np.float64]


@dataclass(frozen=True)
class Whole:
    integers: NDArray[Any]
    known: NDArray[np.bool_] | None


@dataclass(frozen=True)
class Durations:
    lengths: NDArray[np.int64]


Column = NDArray[Any] | Coded | Durations | Times | Truths | Whole

_SURROGATE = re.compile("[\\ud800-\\udfff]")


@dataclass(frozen=True)
class Table:
    """The columns of an Arrow `stream`, if there is one, and then more `columns`."""

    stream: object | None
    columns: list[Column]
    names: list[str]

    def plus(self, name: str, column: Column) -> "Table":
        return replace(self, columns=[*self.columns, column], names=[*self.names, name])


def _is_of(library: str, data: object) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(data, module.DataFrame)


def is_frame(data: object) -> bool:
    return _is_of("pandas", data) or (
        hasattr(data, "__arrow_c_stream__") and len(getattr(data, "shape", ())) == 2
    )


def labels_of(frame: Any) -> list[Any]:
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


def column_at(data: Any, position: int) -> NDArray[Any]:
    """One column of a frame or a matrix."""
    if _is_of("pandas", data):
        return np.asarray(data.iloc[:, position].to_numpy(na_value=np.nan))
    return np.asarray(data[labels_of(data)[position]] if is_frame(data) else data[:, position])


def with_time_index(frame: Any) -> Any:
    """`frame`, with any dates in its index as columns too. Unnamed ones are called ``date``."""
    for level in range(frame.index.nlevels if _is_of("pandas", frame) else 0):
        dates = frame.index.get_level_values(level)
        name = "date" if dates.name is None else str(dates.name)
        dates = dates.to_timestamp() if hasattr(dates, "to_timestamp") else dates
        if dates.dtype.kind == "M" and name not in frame.columns:
            frame = frame.assign(**{name: dates})
    return frame


def table_of(data: Any, names: list[str]) -> Table:
    """A frame or a matrix, under these `names`."""
    if _is_of("pandas", data):
        return Table(None, [_column_of(series) for _, series in data.items()], names)
    if _is_of("polars", data):
        # polars exports these in forms that are no part of Arrow.
        whole = sys.modules["polars"].Decimal(38, 0)
        others = {"Null": float, "Int128": whole, "UInt128": whole}
        odd = {name: others[str(kind)] for name, kind in data.schema.items() if str(kind) in others}
        data = data.cast(odd) if odd else data
    if is_frame(data):
        return Table(data, [], names)
    if data.dtype.kind in "iu":
        width = np.int64 if data.dtype.kind == "i" else np.uint64
        return Table(None, [Whole(column.astype(width), None) for column in data.T], names)
    return Table(None, list(aligned(data).T), names)


def aligned(values: Any) -> NDArray[Any]:
    """Rust reads whole elements, which a field of packed records does not lie on."""
    return np.asarray(np.require(values, requirements="A"))


def plain(values: Any) -> Any:
    """`values` with NaN for what is masked, and with durations as seconds."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, plain(values.data))
    if _is_of("pandas", values):
        has_durations = any(kind.kind == "m" for kind in values.dtypes)
        return values.apply(plain) if has_durations else values
    # pandas and NumPy, polars, and PyArrow name their types in these ways.
    kind = getattr(values, "dtype", getattr(values, "type", None))
    if getattr(kind, "kind", None) == "m" or str(kind).lower().startswith("duration"):
        return np.asarray(values) / np.timedelta64(1, "s")
    return values


def check_order(frame: Any, **others: Any) -> None:
    """Rows are paired by position, which cannot be meant if an index has the same labels moved."""
    for name, other in others.items() if _is_of("pandas", frame) else ():
        index = getattr(other, "index", None)
        if not isinstance(index, sys.modules["pandas"].Index) or index.equals(frame.index):
            continue
        if len(index) == len(frame) and set(index) == set(frame.index):
            raise ValueError(
                f"{name} has the index labels of X in another order. Pass {name}.loc[X.index] to "
                f"pair rows by label, or {name}.to_numpy() to pair them by position"
            )


def _column_of(series: Any) -> Column:
    pandas = sys.modules["pandas"]
    if isinstance(series.dtype, pandas.ArrowDtype) and series.dtype.kind not in "biufU":
        series = series.array.__arrow_array__().to_pandas().rename(series.name)
    # Text that is missing in all of one fold's rows is still text.
    held = None
    if series.dtype == object and series.notna().any():
        held = pandas.api.types.infer_dtype(series)
        series = series if held in ("integer", "decimal") else series.infer_objects()
    if held in ("date", "datetime") and series.dtype == object:
        # Each is spelt out, since their zones may differ.
        return _coded(series)
    if held in ("integer", "decimal"):
        return _exact(series)
    if held in ("floating", "mixed-integer-float"):
        series = series.astype("Float64")
    kind = series.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported, as in column {series.name!r}")
    if kind == "M":
        return _times(series, getattr(series.dtype, "tz", None))
    if kind == "m":
        return Durations(series.astype("timedelta64[us]").to_numpy().view(np.int64))
    if kind == "b" or held == "boolean":
        return Truths(series.astype("boolean").to_numpy(np.float64, na_value=np.nan))
    if kind in "iu":
        width = np.int64 if kind == "i" else np.uint64
        integers = aligned(series.to_numpy(width, **({"na_value": 0} if series.hasnans else {})))
        return Whole(integers, series.notna().to_numpy() if series.hasnans else None)
    if kind == "f":
        is_single = getattr(series.dtype, "itemsize", 8) == 4
        return aligned(series.to_numpy(np.float32 if is_single else np.float64, na_value=np.nan))
    return _coded(series)


def _exact(series: Any) -> Column:
    """Python's integers or decimals, with all their digits if they are whole."""
    known = series.notna().to_numpy()
    values = series.to_numpy()[known]
    if any(not math.isfinite(value) or value != int(value) for value in values):
        return np.asarray(series.where(known, np.nan).to_numpy(np.float64))
    if not -(2**63) <= min(values) <= max(values) < 2**63:
        return _coded(series)
    integers = np.zeros(len(series), np.int64)
    integers[known] = [int(value) for value in values]
    return Whole(integers, known)


def _times(series: Any, zone: Any) -> Column:
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if zone is not None and name is None:
        if (offset := zone.utcoffset(None)) is None:
            # A zone with summer time but no name is spelt out in each cell.
            return _coded(series.map(lambda time: time.isoformat(), na_action="ignore"))
        name = str(timezone(offset)).removeprefix("UTC") or "UTC"
    universal = series if zone is None else series.dt.tz_convert(None)
    return Times(aligned(universal.astype("datetime64[us]").to_numpy()).view(np.int64), name)


def _coded(series: Any) -> Coded:
    is_category = series.dtype == "category"
    if is_category:
        codes, levels = series.array.codes, series.array.categories
    else:
        try:
            codes, levels = series.factorize()
        except (TypeError, NotImplementedError):
            raise TypeError(f"column {series.name!r} must hold one value in each row") from None
    spelt = [
        str(level).lower() if isinstance(level, bool | np.bool_) else str(level) for level in levels
    ]
    for level in spelt:
        if not level.isascii() and _SURROGATE.search(level):
            raise ValueError(f"column {series.name!r} holds {level!r}, which is not valid Unicode")
    return Coded(codes.astype(np.int32), spelt, is_category)
