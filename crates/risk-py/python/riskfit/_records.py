"""Rows that are given as dicts, as a service gets them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from ._tables import Coded, Column, Table


@dataclass(frozen=True)
class Records:
    rows: Sequence[Mapping[Any, Any]]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    def table(self, keys: Mapping[str, Hashable]) -> Table:
        """The column of each of these `keys`, under its name there."""
        try:
            values = [[row[key] for row in self.rows] for key in keys.values()]
        except KeyError as error:
            raise ValueError(f"a row has no {error}; give None for a missing value") from None
        return Table(None, [column_of(own) for own in values], list(keys))


def records_of(data: object) -> Records | None:
    """From one dict, a list of them, or one row of a pandas frame."""
    labels = getattr(data, "index", None) if getattr(data, "ndim", 0) == 1 else None
    if labels is not None and len(labels) and all(isinstance(label, str) for label in labels):
        return Records([dict(zip(labels, data, strict=True))])  # type: ignore[call-overload]
    if isinstance(data, Mapping) and not hasattr(data, "shape"):
        return Records([data])
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        if not all(isinstance(row, Mapping) for row in data):
            raise TypeError("X must hold only dicts, if it holds any")
        return Records(data)
    return None


def column_of(values: Sequence[Any]) -> Column:
    """Floats if that is all they are, and otherwise text that the model reads by its own types."""
    if all(isinstance(value, float) for value in values):
        return np.array(values)
    levels: dict[str, int] = {}
    spellings = (_spelt(value) for value in values)
    codes = [-1 if own is None else levels.setdefault(own, len(levels)) for own in spellings]
    return Coded(np.array(codes, np.int32), list(levels), False)


def _spelt(value: Any) -> str | None:
    if isinstance(value, str):
        return value
    # pandas' NA is neither equal nor unequal to anything.
    if value is None or type(value).__name__ == "NAType":
        return None
    if isinstance(value, np.timedelta64 | timedelta):
        value = value / np.timedelta64(1, "s")
    if not isinstance(value, Real | Decimal | date | time | np.datetime64 | np.bool_):
        raise TypeError(f"a row must hold one value for each column, not {value!r}")
    if value != value:
        return None
    if isinstance(value, Integral | np.bool_):
        return str(int(value))
    return value.isoformat() if isinstance(value, date | time) else str(value)
