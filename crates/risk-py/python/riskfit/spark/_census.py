"""A first look over the rows, in Spark's SQL: which are used, and their folds and labels."""

from math import isfinite
from statistics import median
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as sql

from .. import _native
from .._blocks import DIGEST_BITS, Census, Endings
from .._calls import warn
from .._settings import spelt
from ._features import BYTES_EACH, MOST_LEVELS, columns_of, dates_of, vector_of
from ._folds import Folds, Heaps
from ._rows import Names, prepared

MOST_FOLDS = 100
MOST_CLASSES = 1000
_MOST_HEAPS = 300_000
# So many bits of the rows' hashes estimate how often a row repeats, to within about a third.
_SKETCH_BITS = 16
_MOST_REPEATS = 3
# What one distinct time takes on the driver, in all the fits that are under way.
_TIME_BYTES = 4000

# Whether a row has a null, a NaN or an infinity. With only a null, the first test gives null.
_IS_ODD = " OR ".join(
    f"array_contains(numbers, double('{value}')) IS NOT FALSE" for value in ("NaN", "inf", "-inf")
)

_IS_UNEXPOSED = "o <=> 0 AND y <=> 0"


def take_census(
    rows: DataFrame, folds: Folds, *, has_clusters: bool, positive: Any, memory: int
) -> tuple[DataFrame, Census]:
    """Returns the `rows` that are used, as ``_blocks`` takes them, and their census."""
    names, roles = folds.names, folds.names.roles
    rows, numbers = prepared(rows, names, folds.seed)
    rows, heaps = _counted(rows, folds)
    _check_roles(heaps, names)
    deal = folds.deal(heaps)
    if names.vector:
        columns, typical, sparse = vector_of(rows, heaps, names, memory)
    else:
        (columns, typical), sparse = columns_of(rows, heaps, names.features, memory), (0, 0)
    ends, usual = (0.0, 0.0), 0.0
    if not names.has_classes and "event" not in roles:
        ends = min(heap["least_y"] for heap in heaps), max(heap["most_y"] for heap in heaps)
        # One wild cell can move only one heap's mean.
        usual = median(heap["sum_y"] / heap["rows"] for heap in heaps)
    census = Census(
        columns=columns,
        dates=dates_of(rows, names.zones),
        sparse=sparse,
        scales_sparse=names.holds_numbers,
        target=names.label,
        classes=[spelt(label) for label in deal.kinds] if names.has_classes else None,
        target_range=ends,
        typical=[*typical, usual],
        has_weights="w" in roles,
        offset=roles.get("o"),
        is_exposure=names.is_exposure,
        part_rows=deal.part_rows,
        rare_classes=[spelt(label) for label in deal.rare_kinds],
        group=roles.get("group"),
        clusters=_clusters(rows, roles["group"], memory) if has_clusters else [],
        time=roles.get("time"),
        endings=_endings(rows, names, deal.kinds, positive, memory) if "event" in roles else None,
        digest=sum(heap["digest"] for heap in heaps),
        vector=names.vector,
        kinds=deal.kinds,
        units=deal.units,
        parts=deal.parts,
    )
    return rows.drop(*numbers, "fold", "time", "event", *["group"] * (not has_clusters)), census


def _counted(rows: DataFrame, folds: Folds) -> tuple[DataFrame, Heaps]:
    """The rows that say something, each with its ``unit``, and the sums of their heaps."""
    names, unit = folds.names, f"{folds.unit(rows)} AS unit"
    heaps = _heaps(rows.selectExpr("*", unit), folds)
    if unlabelled := sum(heap["rows"] for heap in heaps if heap["kind"] is None):
        rows, heaps = rows.where("kind IS NOT NULL"), [h for h in heaps if h["kind"] is not None]
        lacking = " or ".join(filter(None, (names.label, names.roles.get("event"))))
        if not heaps:
            raise ValueError(f"every row has a null or NaN for {lacking}")
        warn([f"left out {unlabelled:,} of the rows, with a null or NaN for {lacking}"])
    if names.is_exposure and any((heap["least_o"] or 0) <= 0 for heap in heaps):
        _check_exposures(rows, names)
        rows = rows.where(f"NOT ({_IS_UNEXPOSED})")
        heaps = _heaps(rows.selectExpr("*", unit), folds)
    # Equal rows share a fold, which is right only for copies. Two of a few groups might too.
    by_chance = folds.is_by_row and _repeats(heaps) > _MOST_REPEATS and not folds.has_copies(rows)
    if by_chance or folds.has_few_groups(heaps):
        unit = f"{folds.unit(rows, is_fine=True)} AS unit"
        heaps = _heaps(rows.selectExpr("*", unit), folds)
    return rows.selectExpr("*", unit), heaps


def _heaps(rows: DataFrame, folds: Folds) -> Heaps:
    """Sums for each kind and unit. A column's sum is NaN if it has a missing value."""
    names = folds.names
    numbers = [name for name in "wo" if name in names.roles] + ["y"] * (not names.has_classes)
    sums = {"rows": "count(*)", "digest": f"sum(hash & {DIGEST_BITS})"}
    sums |= {f"sum_{name}": f"sum(coalesce({name}, double('NaN')))" for name in numbers}
    sums |= {f"least_{name}": f"min({name})" for name in numbers}
    sums |= {} if names.has_classes else {"most_y": "max(y)"}
    sums["odd"] = f"count_if({_IS_ODD})"
    if folds.is_by_row:
        sums |= {f"bit{bit}": f"sum(getbit(hash, {32 + bit}))" for bit in range(_SKETCH_BITS)}
    if names.vector:
        sums |= {"vectors": "count(size)", "least_size": "min(size)", "size": "max(size)"}
        sums |= {"sparse": "count(indices)", "values": "sum(array_size(values))"}
    fields = ", ".join(f"'{name}', {total}" for name, total in sums.items())
    found = rows.groupBy("kind", "unit").agg(sql.expr(f"named_struct({fields})").alias("sums"))
    collected: list[Row] = found.select("kind", "unit", "sums.*").limit(_MOST_HEAPS + 1).collect()
    heaps = [heap.asDict() for heap in collected]
    if not heaps:
        raise ValueError("there are no rows" + " with a weight above zero" * ("w" in names.roles))
    if "fold" in names.roles and len({heap["unit"] for heap in heaps}) > MOST_FOLDS:
        raise ValueError(f'column "{names.roles["fold"]}" has over {MOST_FOLDS} folds')
    if len(heaps) > _MOST_HEAPS or len({heap["kind"] for heap in heaps} - {None}) > MOST_CLASSES:
        name = names.roles.get("event", names.label)
        raise ValueError(f'column "{name}" has too many values to be classes')
    return heaps


def _repeats(heaps: Heaps) -> float:
    """About how many rows equal the average row: m equal rows add m² to a squared sum of signs."""
    rows = sum(heap["rows"] for heap in heaps)
    signs = [2 * sum(heap[f"bit{bit}"] for heap in heaps) - rows for bit in range(_SKETCH_BITS)]
    return float(sum(total**2 for total in signs) / (_SKETCH_BITS * rows))


def _check_roles(heaps: Heaps, names: Names) -> None:
    def is_known(value: object) -> bool:
        return isfinite(value) if isinstance(value, float) else value is not None

    roles = names.roles
    by_key = {
        "unit": roles.get("fold") or roles.get("group") or roles.get("time"),
        "kind" if names.has_classes else "sum_y": names.label,
        "sum_w": roles.get("w"),
        "sum_o": roles.get("o"),
    }
    for key, name in by_key.items():
        if name and not all(is_known(heap[key]) for heap in heaps):
            raise ValueError(
                f'column "{name}" has a null, NaN or infinity; drop or fill those rows'
            )
    if "w" in roles and any(heap["least_w"] < 0 for heap in heaps):
        raise ValueError(f'column "{roles["w"]}" has a weight below zero')


def _check_exposures(rows: DataFrame, names: Names) -> None:
    """Rows with no exposure and a label of zero say nothing. Any other must have one."""
    unexposed, faulty = rows.selectExpr(
        f"count_if({_IS_UNEXPOSED})", f"count_if(o <= 0 AND NOT ({_IS_UNEXPOSED}))"
    ).collect()[0]
    if faulty:
        raise ValueError(
            f'column "{names.roles["o"]}" has an exposure below zero, or of zero with a label that '
            f"is not, in {faulty:,} of the rows"
        )
    if unexposed:
        warn([f"left out {unexposed:,} of the rows, with no exposure and a label of zero"])


def _clusters(rows: DataFrame, name: str, memory: int) -> list[str]:
    most = min(MOST_LEVELS, memory // BYTES_EACH)
    found = rows.select("group").distinct().limit(most + 1).collect()
    if len(found) > most:
        raise ValueError(f'column "{name}" has over {most:,} groups, too many for intervals')
    return sorted(row[0] for row in found)


def _endings(
    rows: DataFrame, names: Names, marks: list[Any], positive: Any, memory: int
) -> Endings:
    event, start, strata = (names.roles.get(own) for own in ("event", "start", "stratum"))
    spellings = [spelt(mark) for mark in marks]
    asked = None if positive is None else spelt(positive)
    happened, censored = _native.event_among(event or "", spellings, asked)
    times = f"explode(array(y{', start' * bool(start)})) AS time"
    distinct = rows.selectExpr("stratum" if strata else "''", times).distinct()
    most = memory // _TIME_BYTES
    slots = distinct.limit(most + 1).collect()
    if len(slots) > most:
        raise ValueError(
            f'column "{names.label}" has over {most:,} distinct times; '
            "round them, or raise driverMemory"
        )
    for place, name in enumerate((strata, start)):
        if any(slot[place] is None for slot in slots):
            raise ValueError(f'column "{name}" has a null or NaN; drop or fill those rows')
    places = {name: place for place, name in enumerate(sorted({slot[0] for slot in slots}))}
    return Endings(
        event=event or "",
        start=start,
        strata=strata,
        positive=happened,
        negative=censored,
        names=list(places),
        of_times=np.array([places[slot[0]] for slot in slots], np.uintp),
        times=np.array([slot[1] for slot in slots], np.float64),
        mark=marks[spellings.index(happened)],
    )
