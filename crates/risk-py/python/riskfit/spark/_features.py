"""What all the rows show of the features: their levels, missing values, dates and sizes."""

from collections import defaultdict
from math import isfinite
from statistics import median

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from .. import _blocks, _native
from ._folds import Heaps
from ._jobs import collected
from ._rows import Names

MOST_LEVELS = 1_000_000
# What a level takes on the driver, and a feature before any solver does.
BYTES_EACH = 1000
# So few numbers take little room when they are spelt out, and keep more digits.
_FEW_NUMBERS = 64
# A typical value is the median of the means of so many lots, of which a wild cell moves only one.
_LOTS = 5

# A column's name, its spellings if it is text, and whether it has missing values.
Described = tuple[str, list[str] | None, bool]


def dates_of(rows: DataFrame, zones: dict[str, str | None]) -> list[tuple[int, str]]:
    """The position of each column of dates, and what it shows."""
    if not zones:
        return []
    try:
        for zone in zones.values():
            _native.survey_dates(zone, [], np.empty(0))
    except ValueError:
        raise ValueError(
            f'spark.sql.session.timeZone is "{zone}"; give a name such as America/Los_Angeles'
        ) from None
    cores = rows.sparkSession.sparkContext.defaultParallelism
    found = collected(rows.select(*zones).coalesce(cores), _blocks.survey_dates, zones)
    lines = [own.load.decode().split("\n") for own in found]
    return [
        (int(own[1:]), _native.survey_dates(zone, [line[place] for line in lines], np.empty(0)))
        for place, (own, zone) in enumerate(zones.items())
    ]


def columns_of(
    rows: DataFrame, heaps: Heaps, features: list[str], memory: int
) -> tuple[list[Described], list[float]]:
    named = {f"c{place}": name for place, name in enumerate(features)}
    numbers = [own for own, kind in rows.dtypes if own in named and kind == "double"]
    incomplete, typical = [], []
    if any(heap["odd"] for heap in heaps):
        known = [f"nanvl({own}, NULL)" for own in numbers]
        counts, means = (
            ", ".join(f"{total}({cell})" for cell in known) for total in ("count", "avg")
        )
        sums = ("count(*)", f"array({counts})", f"array({means})")
        lots = rows.groupBy(sql.expr(f"pmod(hash, {_LOTS})")).agg(*map(sql.expr, sums)).collect()
        for place, own in enumerate(numbers):
            found = [lot[3][place] for lot in lots if lot[2][place]]
            if not all(map(isfinite, found)):
                raise ValueError(f'column "{named[own]}" holds infinity, or numbers near it')
            incomplete += [own] * any(lot[2][place] < lot[1] for lot in lots)
            typical.append(median(found or [0.0]))
    elif numbers:
        typical = _first_medians(rows, "numbers")
    texts = {own: name for own, name in named.items() if own not in numbers}
    spellings = _spellings(rows, texts, min(MOST_LEVELS, memory // BYTES_EACH)) if texts else {}

    def described(own: str) -> Described:
        if own in numbers:
            return named[own], None, own in incomplete
        return (
            named[own],
            [text for text in spellings[own] if text is not None],
            None in spellings[own],
        )

    return [described(own) for own in named], typical


def _first_medians(rows: DataFrame, arrays: str) -> list[float]:
    """For each place in a column of `arrays`, the median of a few rows."""
    medians = (
        rows.limit(9).selectExpr(f"posexplode({arrays})").groupBy("pos").agg(sql.median("col"))
    )
    return [value for _, value in sorted(medians.collect())]


def _spellings(rows: DataFrame, texts: dict[str, str], most: int) -> dict[str, list[str | None]]:
    owns = list(texts)
    distinct = rows.selectExpr(f"posexplode(array({', '.join(owns)}))").distinct()
    found = distinct.limit(most + 1).collect()
    if len(found) > most:
        place, count = distinct.groupBy("pos").count().orderBy("count", ascending=False).head(1)[0]
        raise ValueError(
            f'column "{texts[owns[place]]}" has {count:,} levels, '
            f"and the driver has room for {most:,} in all"
        )
    spellings = defaultdict(list)
    for place, text in found:
        spellings[owns[place]].append(text)
    return spellings


def vector_of(
    rows: DataFrame, heaps: Heaps, names: Names, memory: int
) -> tuple[list[Described], list[float], tuple[int, int]]:
    """Its entries are stored sparsely if every Vector is, unless they are a few numbers."""
    name, size = names.vector, heaps[0]["size"]
    if not all(g["vectors"] == g["rows"] and g["least_size"] == g["size"] == size for g in heaps):
        raise ValueError(f'column "{name}" must hold a Vector of one size in every row')
    if size * BYTES_EACH > memory:
        raise ValueError(f'column "{name}" has {size:,} features, too many for this driverMemory')
    is_sparse = all(heap["sparse"] == heap["rows"] for heap in heaps)
    if is_sparse and not (names.holds_numbers and size <= _FEW_NUMBERS):
        return [], [], (size, sum(heap["values"] for heap in heaps))
    entry = "nvl(get(values, int(array_position(indices, place)) - 1), 0D)"
    spelt_out = f"transform(sequence(0, {size - 1}), place -> {entry})"
    typical = _first_medians(rows, f"if(indices IS NULL, values, {spelt_out})")
    return [(f"x{place}", None, False) for place in range(size)], typical, (0, 0)
