"""Data frames, as the columns that Rust reads. pandas needs no PyArrow for this."""

import re
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Coded:
    codes: NDArray[np.int32]
    levels: list[str]


@dataclass(frozen=True)
class Times:
    microseconds: NDArray[np.int64]
    zone: str | None


@dataclass(frozen=True)
class Truths:
    truths: NDArray[np.float64]


Column = NDArray[Any] | Coded | Times | Truths

# How pandas, polars and PyArrow name such types.
_CATEGORIES = re.compile("category|Categorical|Enum|dictionary")
_SURROGATE = re.compile("[\\ud800-\\udfff]")
# polars exports these in forms that are no part of Arrow.
_NOT_ARROW = ("Null", "Int128", "UInt128")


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


def categories_in(data: Any, names: list[str]) -> list[str]:
    """The columns that are held as categories, which are levels whatever they look like."""
    if not is_frame(data):
        return []
    kinds = (
        data.dtypes
        if hasattr(data, "dtypes")
        else getattr(getattr(data, "schema", None), "types", ())
    )
    return [name for name, kind in zip(names, kinds, strict=False) if _CATEGORIES.match(str(kind))]


def table_of(data: Any, names: list[str]) -> Table:
    """A frame or a matrix, under these `names`."""
    if _is_of("pandas", data):
        return Table(None, [_column_of(series) for _, series in data.items()], names)
    if _is_of("polars", data):
        odd = [name for name, kind in data.schema.items() if str(kind) in _NOT_ARROW]
        data = data.cast(dict.fromkeys(odd, float)) if odd else data
    return Table(data, [], names) if is_frame(data) else Table(None, list(data.T), names)


def _column_of(series: Any) -> Column:
    pandas = sys.modules["pandas"]
    if isinstance(series.dtype, pandas.ArrowDtype) and series.dtype.kind not in "biufU":
        series = series.array.__arrow_array__().to_pandas().rename(series.name)
    # Text that is missing in all of one fold's rows is still text.
    held = None
    if series.dtype == object and series.notna().any():
        series = series.infer_objects()
        held = pandas.api.types.infer_dtype(series) if series.dtype == object else None
    if held in ("date", "datetime"):
        series = pandas.to_datetime(series)
    elif held in ("decimal", "integer", "floating", "mixed-integer-float"):
        series = series.astype("Float64")
    kind = series.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported, as in column {series.name!r}")
    if kind == "M":
        zone = getattr(series.dtype, "tz", None)
        return _times(series, zone)
    if kind == "m":
        series, kind = series.dt.total_seconds(), "f"
    if kind == "b" or held == "boolean":
        return Truths(series.astype("boolean").to_numpy(np.float64, na_value=np.nan))
    if kind == "i" and not series.hasnans:
        return np.asarray(series.to_numpy(np.int64))
    if kind in "iuf":
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    return _coded(series)


def _times(series: Any, zone: Any) -> Column:
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if zone is not None and name is None:
        # A zone with no name, such as a fixed offset, is spelt out in each cell.
        return _coded(series.map(lambda time: time.isoformat(), na_action="ignore"))
    universal = series if zone is None else series.dt.tz_convert(None)
    return Times(universal.astype("datetime64[us]").to_numpy().view(np.int64), name)


def _coded(series: Any) -> Coded:
    if series.dtype == "category":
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
    return Coded(codes.astype(np.int32), spelt)
