"""A target that is the time until an event."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._settings import spelt
from ._tables import column_at, is_frame, labels_of

_FORM = (
    "y for loss='cox' must be a structured array, a frame or a dict with each row's event and "
    "time, and any 'start' and 'strata'"
)


@dataclass(frozen=True)
class FollowUps:
    """How each row ended, and the names of its time and its event."""

    times: NDArray[np.float64]
    events: NDArray[np.bool_]
    starts: NDArray[np.float64] | None
    strata: list[str] | None
    time_name: str
    event_name: str

    def of(self, is_used: NDArray[np.bool_]) -> FollowUps:
        """Only some of the rows."""
        starts = None if self.starts is None else self.starts[is_used]
        strata = self.strata and [
            own for own, kept in zip(self.strata, is_used, strict=True) if kept
        ]
        names = (self.time_name, self.event_name)
        return FollowUps(self.times[is_used], self.events[is_used], starts, strata, *names)


def is_structured(y: Any) -> bool:
    return bool(getattr(getattr(y, "dtype", None), "names", None))


def follow_ups(y: Any) -> FollowUps:
    """The event is the field called so, or else the one of truth values, as in scikit-survival."""
    if is_frame(y):
        fields = {str(name): column_at(y, place) for place, name in enumerate(labels_of(y))}
    elif isinstance(y, Mapping) or is_structured(y):
        names = y if isinstance(y, Mapping) else y.dtype.names
        fields = {str(name): np.asarray(y[name]) for name in names}
    else:
        raise TypeError(_FORM)
    if len({own.shape for own in fields.values()}) != 1:
        raise ValueError(f"{_FORM}, all of one length")
    starts, strata = fields.pop("start", None), fields.pop("strata", None)
    truths = [name for name, own in fields.items() if own.dtype == bool]
    event = "event" if "event" in fields else next(iter(truths), None)
    if len(fields) != 2 or event is None:
        raise ValueError(f"{_FORM}. The event must be called 'event', or hold truth values")
    events = fields.pop(event)
    if not (is_known := np.isin(events, (0, 1))).all():
        row = is_known.argmin()
        raise ValueError(f"y[{event!r}] must be true or false, not {events[row]!r} as in row {row}")
    [(time, times)] = fields.items()
    starts = None if starts is None else _times(starts, "start")
    return FollowUps(
        _times(times, time), events.astype(bool), starts, strata_of(strata), time, event
    )


def strata_of(values: Any) -> list[str] | None:
    if values is None:
        return None
    labels = np.asarray(values, dtype=object).tolist()
    for row, label in enumerate(labels):
        if label is None or type(label).__name__ == "NAType" or label != label:
            raise ValueError(f"row {row} has no stratum")
    return [spelt(label) for label in labels]


def _times(values: NDArray[Any], name: str) -> NDArray[np.float64]:
    """Durations are seconds, as in a table."""
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "s")
    if values.dtype.kind not in "fiuO":
        raise ValueError(f"y[{name!r}] must hold numbers or durations")
    times = np.ascontiguousarray(values, dtype=np.float64)
    if not (is_finite := np.isfinite(times)).all():
        raise ValueError(f"y[{name!r}] contains NaN or infinity, in row {is_finite.argmin()}")
    return times
