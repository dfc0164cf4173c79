"""From an estimator's parameters to the settings that Rust reads and checks."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from ._inputs import Samples
from ._native import Caller

# These say how the rows are handed over, and so are no settings of the fit.
_FOR_ROWS = (
    "offset",
    "exposure",
    "categorical",
    "numeric",
    "words",
    "time",
    "n_jobs",
    "class_weight",
)


def settings_of(
    parameters: Mapping[str, Any], samples: Samples, caller: Caller = Caller.Estimator
) -> dict[str, Any]:
    """With a name for each column that the `parameters` give by position."""
    settings = {name: value for name, value in parameters.items() if name not in _FOR_ROWS}
    for name in ("penalty_factor", "bounds", "monotone"):
        settings[name] = _by_column(settings[name], caller.parameter(name), samples)
    for name in ("smooth", "bands"):
        if not _is_auto_or_none(settings[name]):
            settings[name] = {"named": columns(settings[name], name, samples)}
    if not _is_auto_or_none(settings["interact"]):
        settings["interact"] = [
            _interaction(names, samples) for names in listed(settings["interact"])
        ]
    return settings


def _interaction(names: Any, samples: Samples) -> Any:
    """The columns that act together, or the word "auto" for those that are to be found."""
    if _is_auto_or_none(names):
        return names
    return columns(names.split(":") if isinstance(names, str) else names, "interact", samples)


def as_json(settings: Mapping[str, Any]) -> str:
    """What `_native.Spec` reads."""
    if isinstance(alphas := settings.get("alphas"), Integral) and int(alphas) > 1:
        raise TypeError("alphas must be a list of values or None, not a count")
    if settings.get("positive") is not None:
        settings = {**settings, "positive": spelt(settings["positive"])}
    return json.dumps(_json_value(settings))


def _json_value(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Real):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "items") and not _is_list_in_a_series(value):
        return {str(name): _json_value(item) for name, item in value.items()}
    return [_json_value(item) for item in value] if isinstance(value, Iterable) else str(value)


def _is_list_in_a_series(value: Any) -> bool:
    """A Series whose index is no names, but only positions."""
    return not isinstance(value, Mapping) and not any(
        isinstance(key, str) for key, _ in value.items()
    )


def _is_auto_or_none(given: object) -> bool:
    return given is None or (isinstance(given, str) and given == "auto")


def _by_column(given: object, name: str, samples: Samples) -> dict[str, Any]:
    """From a mapping or a Series, or from one value for each column of X."""
    if given is None:
        return {}
    if hasattr(given, "items"):
        return {samples.name_of(column, name): value for column, value in given.items()}
    values = listed(given)
    if len(values) != samples.x.shape[1]:
        raise ValueError(f"{name} must be a dict, or have one entry for each column of X")
    named = {samples.name_at(position): value for position, value in enumerate(values)}
    named.pop(samples.offsets if isinstance(samples.offsets, str) else "", None)
    return named


def columns(given: object, name: str, samples: Samples) -> list[str]:
    """From names, positions, or a truth value for each column of X."""
    picks = listed(given)
    is_mask = isinstance(given, Iterable) and all(isinstance(p, bool | np.bool_) for p in picks)
    if is_mask and len(picks) == samples.x.shape[1]:
        return [samples.name_at(position) for position in np.flatnonzero(picks).tolist()]
    return [samples.name_of(column, name) for column in picks]


def listed(values: object) -> list[Any]:
    """One value stands for a list of one, and None for none."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def number(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def count(value: object, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not least <= int(value) < 2**63:
        raise ValueError(f"{name} must be {least} or more, not {value}")
    return int(value)


def choice(value: object, name: str, options: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def spelt(label: object) -> str:
    """As a table would have it: 1 for 1.0, and true for True."""
    if isinstance(label, bool | np.bool_):
        return str(label).lower()
    is_whole = isinstance(label, float | np.floating) and float(label).is_integer()
    return str(int(label)) if is_whole else str(label)  # type: ignore[call-overload]
