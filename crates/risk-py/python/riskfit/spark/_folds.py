"""Deals the rows into folds, without bringing them to the driver.

A row's *kind* is what the folds are stratified by, such as its class. Its *unit* is its given fold,
its period of time, or a bucket of hashed groups or rows. The rows of one kind in one unit are a
*heap*, and share a fold. SQL counts the rows of each heap, and Rust deals the heaps.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from .. import _native
from ._rows import Names, sampled

# A hash puts the rows, or the groups, into about so many units.
_ROW_UNITS = 256
_GROUP_UNITS = 1024
# With no more units than this for each fold, two groups that share one would unbalance them.
_FEW_UNITS = 10

Heaps = list[dict[str, Any]]


@dataclass(frozen=True)
class Deal:
    kinds: list[Any]
    units: list[Any]
    # The code of the part of each kind in each unit, and the rows that have each code.
    parts: NDArray[np.uint16]
    part_rows: list[int]
    rare_kinds: list[Any]


@dataclass(frozen=True)
class Folds:
    names: Names
    count: int
    seed: int

    @property
    def is_by_row(self) -> bool:
        return not self.names.roles.keys() & {"fold", "group", "time"}

    def unit(self, rows: DataFrame, *, is_fine: bool = False) -> str:
        """The SQL for a row's unit.

        If `is_fine`, each group has a unit to itself, and equal rows are spread over the units.
        """
        if "fold" in self.names.roles:
            return "fold"
        if "time" in self.names.roles:
            passed = " + ".join(f"int(time >= {start!r}D)" for start in self._starts(rows))
            return f"if(isnan(time), NULL, {passed})"
        if "group" in self.names.roles:
            hashed = f"if(`group` IS NULL, NULL, xxhash64({self.seed}L, `group`))"
            return hashed if is_fine else f"pmod({hashed}, {_GROUP_UNITS})"
        units = self.count * max(2, _ROW_UNITS // self.count)
        # Which of the equal rows is which does not matter.
        turn = "row_number() OVER (PARTITION BY hash ORDER BY hash)" if is_fine else 0
        return f"pmod(pmod(hash, {units}) + {turn}, {units})"

    def has_few_groups(self, heaps: Heaps) -> bool:
        units = len({heap["unit"] for heap in heaps})
        return "group" in self.names.roles and units <= _FEW_UNITS * self.count

    def has_copies(self, rows: DataFrame) -> bool:
        """Whether rows repeat more than chance explains. The driver sees only hashes."""
        own = [name for name in rows.columns if name not in ("numbers", "hash", "kind")]
        cells = ", ".join(f"xxhash64({place}, `{name}`)" for place, name in enumerate(own))
        most = _native.compared_rows(len(own))
        sums = (sql.count("*"), sql.expr(f"first(array({cells}))"))
        distinct = rows.groupBy("hash").agg(*sums).orderBy("hash").limit(most).collect()
        share = 1 if len(distinct) < most else 0.5 + distinct[-1]["hash"] / 2**64
        return _native.are_copies([(row[1], row[2]) for row in distinct], share, self.count)

    def _starts(self, rows: DataFrame) -> list[float]:
        rows = rows.where("kind IS NOT NULL AND NOT isnan(time) AND abs(time) < double('inf')")
        share = _native.SAMPLED_TIMES / max(rows.count(), _native.SAMPLED_TIMES)
        counts = sampled(rows, share).groupBy("time").count().collect()
        times = np.array([time for time, count in counts for _ in range(count)], np.float64)
        return _native.fold_starts(times, self.count)

    def deal(self, heaps: Heaps) -> Deal:
        roles = self.names.roles
        kinds, units = (sorted({heap[key] for heap in heaps}) for key in ("kind", "unit"))
        of_kind, of_unit = ({own: at for at, own in enumerate(all)} for all in (kinds, units))
        counted = sorted((of_kind[h["kind"]], of_unit[h["unit"]], h["rows"]) for h in heaps)
        # Unlike groups, the kinds in one unit of rows need not stay together.
        apart = [(kind, place, rows) for place, (kind, _, rows) in enumerate(counted)]
        codes, rare = _native.deal(
            apart if self.is_by_row else counted,
            None if roles.keys() & {"fold", "time"} else (self.count, self.seed),
            "time" in roles,
            self.names.has_classes,
        )
        parts = np.zeros((len(kinds), len(units)), np.uint16)
        part_rows = [0] * (1 + (len(units) if "fold" in roles else self.count))
        for (kind, unit, rows), code in zip(counted, codes, strict=True):
            parts[kind, unit] = code
            part_rows[code] += rows
        if len(part_rows) < 3:
            raise ValueError(f'column "{roles["fold"]}" has only one fold')
        if not all(part_rows[1:]):
            raise ValueError(self._shortage(bool(rare)))
        return Deal(kinds, units, parts, part_rows, [kinds[place] for place in rare])

    def _shortage(self, has_rare_classes: bool) -> str:
        if has_rare_classes:
            return f'too few classes of column "{self.names.label}" occur in more than one fold'
        if group := self.names.roles.get("group"):
            return f'column "{group}" has too few groups for {self.count} folds'
        return f"too few rows for {self.count} folds"
