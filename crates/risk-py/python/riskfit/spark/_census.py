"""A first look over the rows, in Spark's SQL: their folds, classes, levels and missing values."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from math import isfinite
from statistics import median
from typing import Any

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as sql

from .._blocks import DIGEST_BITS, Census
from .._calls import warn
from .._settings import spelt

MOST_FOLDS = 100
MOST_CLASSES = 1000
MOST_LEVELS = 1_000_000
# What a level takes on the driver, and a feature before any solver does.
_BYTES_EACH = 1000
# So many bits of the rows' hashes estimate how often a row repeats, to within about a third.
_SKETCH_BITS = 16
_MOST_REPEATS = 3
# So few numbers take little room when they are spelt out, and keep more digits.
_FEW_NUMBERS = 64


# Whether a row has a null, a NaN or an infinity. With only a null, the first test gives null.
_IS_ODD = " OR ".join(
    f"array_contains(numbers, double('{value}')) IS NOT FALSE" for value in ("NaN", "inf", "-inf")
)

_IS_UNEXPOSED = "o <=> 0 AND y <=> 0"


@dataclass(frozen=True)
class Names:
    """What the caller calls the columns."""

    features: list[str]
    vector: str | None
    # Whether a Vector's entries are numbers even if it is stored sparsely.
    holds_numbers: bool
    label: str
    weight: str | None
    offset: str | None
    is_exposure: bool
    fold: str | None


def take_census(
    rows: DataFrame, names: Names, *, has_classes: bool, folds: int, seed: int, memory: int
) -> tuple[DataFrame, Census]:
    """Returns `rows` with a ``hash``, a ``fold`` and one array of ``numbers``, and their census."""
    # One array is quicker than its columns, both to hash and to send to Python.
    numbers = [name for name, kind in rows.dtypes if kind == "double" and name[0] == "c"]
    rows = rows.selectExpr("*", f"cast(array({', '.join(numbers)}) AS array<double>) AS numbers")
    sent = [name for name in rows.columns if name not in numbers]
    rows = rows.selectExpr("*", f"xxhash64({seed}L, {', '.join(map('`{}`'.format, sent))}) AS hash")
    if names.weight:
        rows = rows.where("NOT w <=> 0")
    dealt = rows if names.fold else rows.selectExpr("*", f"pmod(hash, {folds}) AS fold")
    groups = _groups(dealt, names, has_classes)
    if names.is_exposure and any((group["least_o"] or 0) <= 0 for group in groups):
        _check_exposures(dealt, names)
        rows, dealt = rows.where(f"NOT ({_IS_UNEXPOSED})"), dealt.where(f"NOT ({_IS_UNEXPOSED})")
        groups = _groups(dealt, names, has_classes)
    if not names.fold and _repeats(groups) > _MOST_REPEATS:
        # Equal rows would all share a fold. Which of them is which does not matter.
        turn = "row_number() OVER (PARTITION BY hash ORDER BY hash)"
        dealt = rows.selectExpr("*", f"pmod(pmod(hash, {folds}) + {turn}, {folds}) AS fold")
        groups = _groups(dealt, names, has_classes)
    _check_roles(groups, names, has_classes)

    fold_values = sorted({group["fold"] for group in groups})
    labels = sorted({group["y"] for group in groups}) if has_classes else []
    if len(fold_values) < (2 if names.fold else folds):
        raise ValueError(
            f'column "{names.fold}" has only one fold'
            if names.fold
            else f"too few rows for {folds} folds"
        )
    folds_with = Counter(group["y"] for group in groups if has_classes)
    part_rows = [0] * (1 + len(fold_values))
    for group in groups:
        is_rare = has_classes and folds_with[group["y"]] == 1
        part_rows[0 if is_rare else 1 + fold_values.index(group["fold"])] += group["rows"]
    if not all(part_rows[1:]):
        raise ValueError(f'too few classes of column "{names.label}" occur in more than one fold')

    if names.vector:
        columns, typical, sparse = _vector(dealt, groups, names, memory)
    else:
        (columns, typical), sparse = _columns(dealt, groups, names.features, memory), (0, 0)
    ends = (
        (0.0, 0.0)
        if has_classes
        else (min(g["least_y"] for g in groups), max(g["most_y"] for g in groups))
    )
    return dealt.drop(*numbers), Census(
        columns=columns,
        sparse=sparse,
        scales_sparse=names.holds_numbers,
        target=names.label,
        classes=[spelt(label) for label in labels] if has_classes else None,
        target_range=ends,
        typical=[*typical, 0.0 if has_classes else _typical(groups, "y")],
        has_weights=names.weight is not None,
        offset=names.offset,
        is_exposure=names.is_exposure,
        part_rows=part_rows,
        digest=sum(group["digest"] for group in groups),
        vector=names.vector,
        folds=fold_values,
        labels=labels,
        is_rare=[folds_with[label] == 1 for label in labels],
    )


def _groups(rows: DataFrame, names: Names, has_classes: bool) -> list[dict[str, Any]]:
    """Sums for each fold and class. A column's sum is NaN if it has a missing value."""
    keys = ["fold", "y"] if has_classes else ["fold"]
    numbers = [name for name in "ywo" if name in rows.columns and name not in keys]
    sums = {"rows": "count(*)", "digest": f"sum(hash & {DIGEST_BITS})"}
    sums |= {f"sum_{name}": f"sum(coalesce({name}, double('NaN')))" for name in numbers}
    sums |= {f"least_{name}": f"min({name})" for name in numbers}
    sums |= {} if has_classes else {"most_y": "max(y)"}
    sums["odd"] = f"count_if({_IS_ODD})"
    if not names.fold:
        sums |= {f"bit{bit}": f"sum(getbit(hash, {32 + bit}))" for bit in range(_SKETCH_BITS)}
    if names.vector:
        sums |= {"vectors": "count(size)", "least_size": "min(size)", "size": "max(size)"}
        sums |= {"sparse": "count(indices)", "values": "sum(array_size(values))"}
    most = MOST_FOLDS * 50 + MOST_CLASSES * 10
    fields = ", ".join(f"'{name}', {total}" for name, total in sums.items())
    found = rows.groupBy(*keys).agg(sql.expr(f"named_struct({fields})").alias("sums"))
    collected: list[Row] = found.select(*keys, "sums.*").limit(most + 1).collect()
    groups = [group.asDict() for group in collected]
    if not groups:
        raise ValueError(
            "there are no rows" + (" with a weight above zero" if names.weight else "")
        )
    if len({group["fold"] for group in groups}) > MOST_FOLDS:
        raise ValueError(f'column "{names.fold}" has over {MOST_FOLDS} folds')
    if len(groups) > most or (has_classes and len({group["y"] for group in groups}) > MOST_CLASSES):
        raise ValueError(f'column "{names.label}" has too many values to be classes')
    return groups


def _repeats(groups: list[dict[str, Any]]) -> float:
    """About how many rows equal the average row: m equal rows add m² to a squared sum of signs."""
    rows = sum(group["rows"] for group in groups)
    signs = [2 * sum(group[f"bit{bit}"] for group in groups) - rows for bit in range(_SKETCH_BITS)]
    return float(sum(total**2 for total in signs) / (_SKETCH_BITS * rows))


def _check_roles(groups: list[dict[str, Any]], names: Names, has_classes: bool) -> None:
    def is_known(value: object) -> bool:
        return isfinite(value) if isinstance(value, float) else value is not None

    roles = {"fold": names.fold, "y" if has_classes else "sum_y": names.label}
    for key, name in (roles | {"sum_w": names.weight, "sum_o": names.offset}).items():
        if name and not all(is_known(group[key]) for group in groups):
            raise ValueError(
                f'column "{name}" has a null, NaN or infinity; drop or fill those rows'
            )
    if names.weight and any(group["least_w"] < 0 for group in groups):
        raise ValueError(f'column "{names.weight}" has a weight below zero')


def _check_exposures(rows: DataFrame, names: Names) -> None:
    """Rows with no exposure and a label of zero say nothing. Any other must have one."""
    unexposed, faulty = rows.selectExpr(
        f"count_if({_IS_UNEXPOSED})", f"count_if(o <= 0 AND NOT ({_IS_UNEXPOSED}))"
    ).collect()[0]
    if faulty:
        raise ValueError(
            f'column "{names.offset}" has an exposure below zero, or of zero with a label that is '
            f"not, in {faulty:,} of the rows"
        )
    if unexposed:
        warn([f"left out {unexposed:,} of the rows, with no exposure and a label of zero"])


def _typical(groups: list[dict[str, Any]], name: str) -> float:
    """One wild cell can move only one fold's mean."""
    return float(median(group[f"sum_{name}"] / group["rows"] for group in groups))


def _columns(
    rows: DataFrame, groups: list[dict[str, Any]], features: list[str], memory: int
) -> tuple[list[tuple[str, list[str] | None, bool]], list[float]]:
    named = {f"c{place}": name for place, name in enumerate(features)}
    numbers = [own for own, kind in rows.dtypes if own in named and kind == "double"]
    incomplete, typical = [], []
    if any(group["odd"] for group in groups):
        known = [f"nanvl({own}, NULL)" for own in numbers]
        counts, means = (
            ", ".join(f"{total}({cell})" for cell in known) for total in ("count", "avg")
        )
        sums = ("count(*)", f"array({counts})", f"array({means})")
        folds = rows.groupBy("fold").agg(*map(sql.expr, sums)).collect()
        for place, own in enumerate(numbers):
            found = [fold[3][place] for fold in folds if fold[2][place]]
            if not all(map(isfinite, found)):
                raise ValueError(f'column "{named[own]}" holds infinity, or numbers near it')
            incomplete += [own] * any(fold[2][place] < fold[1] for fold in folds)
            typical.append(median(found or [0.0]))
    elif numbers:
        typical = _first_medians(rows, "numbers")
    texts = {own: name for own, name in named.items() if own not in numbers}
    spellings = _spellings(rows, texts, min(MOST_LEVELS, memory // _BYTES_EACH)) if texts else {}

    def described(own: str) -> tuple[str, list[str] | None, bool]:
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


def _vector(
    rows: DataFrame, groups: list[dict[str, Any]], names: Names, memory: int
) -> tuple[list[tuple[str, list[str] | None, bool]], list[float], tuple[int, int]]:
    """Its entries are stored sparsely if every Vector is, unless they are a few numbers."""
    name, size = names.vector, groups[0]["size"]
    if not all(g["vectors"] == g["rows"] and g["least_size"] == g["size"] == size for g in groups):
        raise ValueError(f'column "{name}" must hold a Vector of one size in every row')
    if size * _BYTES_EACH > memory:
        raise ValueError(f'column "{name}" has {size:,} features, too many for this driverMemory')
    is_sparse = all(group["sparse"] == group["rows"] for group in groups)
    if is_sparse and not (names.holds_numbers and size <= _FEW_NUMBERS):
        return [], [], (size, sum(group["values"] for group in groups))
    entry = "nvl(get(values, int(array_position(indices, place)) - 1), 0D)"
    spelt_out = f"transform(sequence(0, {size - 1}), place -> {entry})"
    typical = _first_medians(rows, f"if(indices IS NULL, values, {spelt_out})")
    return [(f"x{place}", None, False) for place in range(size)], typical, (0, 0)
