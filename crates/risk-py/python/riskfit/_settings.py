"""Parameters, checked for their types and turned into what Rust takes. It checks their ranges."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import isinf
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._inputs import Samples

Positions = NDArray[np.uintp]


@dataclass(frozen=True)
class Settings:
    loss: str
    huber_delta: float | None
    tweedie_power: float | None
    l1_ratio: float
    by_column: bool
    fit_intercept: bool
    standardize: bool
    threshold: float | str | None
    classes: list[str] | None
    positive: str | None
    penalty_factors: dict[str, float]
    bounds: dict[str, tuple[float | None, float | None]]
    non_negative: bool
    # None is "auto".
    smooth: list[str] | None
    interact: list[tuple[str, str]] | None


@dataclass(frozen=True)
class Protocol:
    alphas: list[float] | None
    validation: int | str | list[tuple[Positions, Positions]]
    within_one_error: bool
    seed: int


def number(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def optional_number(value: object, name: str) -> float | None:
    return None if value is None else number(value, name)


def count(value: object, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not least <= int(value) < 2**63:
        raise ValueError(f"{name} must be {least} or more, not {value}")
    return int(value)


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(value: object, name: str, options: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def listed(values: object) -> list[Any]:
    """One value stands for a list of one, and None for none."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def columns(given: object, name: str, samples: Samples) -> list[str]:
    """From names, positions, or a truth value for each column of X."""
    picks = listed(given)
    is_mask = isinstance(given, Iterable) and all(isinstance(p, bool | np.bool_) for p in picks)
    if is_mask and len(picks) == samples.x.shape[1]:
        return [samples.name_at(position) for position in np.flatnonzero(picks).tolist()]
    return [samples.name_of(column, name) for column in picks]


def _is_auto(given: object) -> bool:
    return isinstance(given, str) and given == "auto"


def _pairs(given: object, samples: Samples) -> list[tuple[str, str]]:
    pairs = [
        columns(pair.split(":") if isinstance(pair, str) else pair, "interact", samples)
        for pair in listed(given)
    ]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError(f"interact must be 'auto' or a list of pairs of columns, not {given!r}")
    return [(first, second) for first, second in pairs]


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


def _range(given: object, column: str) -> tuple[float | None, float | None]:
    name = f"bounds[{column!r}]"
    ends = [optional_number(end, name) for end in listed(given)]
    if len(ends) != 2:
        raise ValueError(f"{name} must be (lower, upper), not {given!r}")
    lower, upper = ends
    return (
        None if lower is not None and isinf(lower) and lower < 0 else lower,
        None if upper is not None and isinf(upper) and upper > 0 else upper,
    )


def settings_of(
    given: Mapping[str, Any], samples: Samples, loss: str, classes: list[str] | None
) -> Settings:
    """From an estimator's attributes."""
    threshold, positive = given.get("threshold"), given.get("positive")
    if isinstance(threshold, str):
        threshold = choice(threshold, "threshold", ("f1", "balanced"))
    else:
        threshold = optional_number(threshold, "threshold")
    factors = _by_column(given["penalty_factor"], "penalty_factor", samples)
    bounds = _by_column(given["bounds"], "bounds", samples)
    return Settings(
        loss=loss,
        huber_delta=optional_number(given.get("huber_delta"), "huber_delta"),
        tweedie_power=optional_number(given.get("tweedie_power"), "tweedie_power"),
        l1_ratio=number(given["l1_ratio"], "l1_ratio"),
        by_column=choice(given["l1_by"], "l1_by", ("feature", "column")) == "column",
        fit_intercept=flag(given["fit_intercept"], "fit_intercept"),
        standardize=flag(given["standardize"], "standardize"),
        threshold=threshold,
        classes=classes,
        positive=None if positive is None else spelt(positive),
        penalty_factors={
            name: number(value, "a penalty_factor") for name, value in factors.items()
        },
        bounds={name: _range(ends, name) for name, ends in bounds.items()},
        non_negative=flag(given["non_negative"], "non_negative"),
        smooth=None if _is_auto(given["smooth"]) else columns(given["smooth"], "smooth", samples),
        interact=None if _is_auto(given["interact"]) else _pairs(given["interact"], samples),
    )


def spelt(label: object) -> str:
    """As a table would have it: 1 for 1.0, and true for True."""
    if isinstance(label, bool | np.bool_):
        return str(label).lower()
    is_whole = isinstance(label, float | np.floating) and float(label).is_integer()
    return str(int(label)) if is_whole else str(label)  # type: ignore[call-overload]


def strengths(alphas: object) -> list[float] | None:
    if isinstance(alphas, Integral) and int(alphas) > 1:
        raise TypeError("alphas must be a list of values or None, not a count")
    return None if alphas is None else [number(alpha, "alphas") for alpha in listed(alphas)]


def protocol_of(
    sweep: Any, validation: int | str | list[tuple[Positions, Positions]], seed: int
) -> Protocol:
    """From the ``alphas`` and ``select`` of a `sweep`."""
    within_one_error = choice(sweep.select, "select", ("min", "1se")) == "1se"
    return Protocol(strengths(sweep.alphas), validation, within_one_error, seed)
