"""The rows of a fit, in columns of our own.

Beside the features, ``y`` is the label, ``w`` the weight and ``o`` the offset. Any ``fold``,
``group``, ``time``, ``event``, ``start`` and ``stratum`` go by those names.
"""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from . import _columns


@dataclass(frozen=True)
class Names:
    """What the caller calls the columns."""

    features: list[str]
    categorical: list[str]
    # The features that are dates, by our names for them, with their zones.
    zones: dict[str, str | None]
    vector: str | None
    # Whether a Vector's entries are numbers even if it is stored sparsely.
    holds_numbers: bool
    label: str
    has_classes: bool
    is_exposure: bool
    # The others, by ours.
    roles: dict[str, str]


def rows_of(dataset: DataFrame, names: Names) -> DataFrame:
    columns = _columns.features_of(dataset, names.features, names.categorical)
    columns["y"] = (_columns.label if names.has_classes else _columns.number)(dataset, names.label)
    readers = {
        "fold": _columns.label,
        "event": _columns.label,
        "group": _columns.text,
        "stratum": _columns.text,
        "time": _columns.time,
    }
    for own, name in names.roles.items():
        columns[own] = readers.get(own, _columns.number)(dataset, name)
    return _columns.selected(dataset, columns)


def prepared(rows: DataFrame, names: Names, seed: int) -> tuple[DataFrame, list[str]]:
    """Those of `rows` that weigh something, and the features that are numbers.

    They get one array of those ``numbers``, a ``hash``, and the ``kind`` that folds are stratified
    by, which is null for a row with no label.
    """
    # One array is quicker than its columns, both to hash and to send to Python.
    numbers = [name for name, kind in rows.dtypes if kind == "double" and name[0] == "c"]
    rows = rows.selectExpr("*", f"cast(array({', '.join(numbers)}) AS array<double>) AS numbers")
    sent = ", ".join(f"`{name}`" for name in rows.columns if name not in numbers)

    def known(name: str) -> str:
        return f"nanvl({name}, NULL)" if dict(rows.dtypes)[name] == "double" else name

    kind = known("y") if names.has_classes else f"{known('y')} != 0"
    if "event" in names.roles:
        kind = f"if({known('y')} IS NULL, NULL, {known('event')})"
    rows = rows.selectExpr("*", f"xxhash64({seed}L, {sent}) AS hash", f"{kind} AS kind")
    return (rows.where("NOT w <=> 0") if "w" in names.roles else rows), numbers


def sampled(rows: DataFrame, share: float) -> DataFrame:
    """About that `share` of them, which the partitions have no say in."""
    return rows.where(f"shiftrightunsigned(hash, 32) < {int(share * 2**32)}L")
