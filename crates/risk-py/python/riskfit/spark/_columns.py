"""A caller's columns, under names and types of our own.

The features are ``c0``, ``c1`` and so on, or a Vector's ``size``, ``indices`` and ``values``. Dates
are seconds. No name of the caller's ever stands in SQL.
"""

from collections.abc import Collection

from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

_TEXT = (types.StringType, types.CharType, types.VarcharType, types.BooleanType, types.NullType)
_DATES = (types.DateType, types.TimestampType, types.TimestampNTZType)
_DAY_SECONDS = 86_400
_LONG_DIGITS = 18


def column(name: str) -> Column:
    return sql.col("`" + name.replace("`", "``") + "`")


def selected(frame: DataFrame, columns: dict[str, Column]) -> DataFrame:
    """Only these `columns`, each named by its key."""
    return frame.select(*columns.values()).toDF(*columns)


def field_of(frame: DataFrame, name: str) -> types.StructField:
    """As in Spark's SQL, a name may be in another letter case."""
    if name in frame.schema.names:
        return frame.schema[name]
    found = [field for field in frame.schema if field.name.lower() == str(name).lower()]
    if len(found) != 1:
        raise ValueError(f'there is no column "{name}"; there are {", ".join(frame.columns[:12])}')
    return found[0]


def type_of(frame: DataFrame, name: str) -> types.DataType:
    return field_of(frame, name).dataType


def is_assembled(frame: DataFrame, vector: str) -> bool:
    """Whether `VectorAssembler` put numbers in it. That picks the storage by itself."""
    entries = field_of(frame, vector).metadata.get("ml_attr", {}).get("attrs", {})
    return any("name" in entry for entry in entries.get("numeric", ()))


def vector_among(frame: DataFrame, features: list[str]) -> str | None:
    vectors = [name for name in features if isinstance(type_of(frame, name), VectorUDT)]
    if vectors and len(features) > 1:
        raise ValueError(f'column "{vectors[0]}" holds Vectors, and so must be the only feature')
    return vectors[0] if vectors else None


def check_type(frame: DataFrame, name: str) -> None:
    kind = type_of(frame, name)
    if not isinstance(kind, (*_TEXT, *_DATES, types.NumericType)):
        raise TypeError(
            f'column "{name}" is of type {kind.simpleString()}; give numbers, strings or dates'
        )


def is_text(frame: DataFrame, name: str) -> bool:
    check_type(frame, name)
    return isinstance(type_of(frame, name), _TEXT)


def is_date(frame: DataFrame, name: str) -> bool:
    return isinstance(type_of(frame, name), _DATES)


def number(frame: DataFrame, name: str) -> Column:
    is_truth = isinstance(type_of(frame, name), types.BooleanType)
    if is_date(frame, name) or (is_text(frame, name) and not is_truth):
        raise TypeError(f'column "{name}" must hold numbers')
    return column(name).cast("double")


def seconds(frame: DataFrame, name: str) -> Column:
    """Since 1970 began: in UTC for a timestamp, and otherwise on the column's own clock."""
    cells, kind = column(name), type_of(frame, name)
    if isinstance(kind, types.TimestampType):
        return sql.unix_seconds(cells).cast("double")
    days = sql.unix_date(cells.cast("date")).cast("double") * _DAY_SECONDS
    if isinstance(kind, types.DateType):
        return days
    return days + 3600 * sql.hour(cells) + 60 * sql.minute(cells) + sql.second(cells)


def time(frame: DataFrame, name: str) -> Column:
    if is_text(frame, name):
        raise TypeError(f'column "{name}" must hold dates or numbers; try to_date or to_timestamp')
    return (seconds if is_date(frame, name) else number)(frame, name)


def text(frame: DataFrame, name: str) -> Column:
    """With 1 for 1.0, as a file would have it, and with null for NaN."""
    if is_text(frame, name) or not isinstance(type_of(frame, name), types.FractionalType):
        return column(name).cast("string")
    known = sql.when(~sql.isnan(column(name)), column(name))
    return sql.regexp_replace(known.cast("string"), r"\.0+$", "")


def cell(frame: DataFrame, name: str) -> Column:
    return column(name).cast("string") if is_text(frame, name) else time(frame, name)


def label(frame: DataFrame, name: str) -> Column:
    """A class or a fold. A whole number keeps digits that a double would lose."""
    kind = type_of(frame, name)
    if isinstance(kind, types.DecimalType) and kind.scale == 0:
        return column(name).cast("long" if kind.precision <= _LONG_DIGITS else "string")
    if is_date(frame, name):
        return text(frame, name)
    is_exact = isinstance(kind, types.BooleanType | types.LongType)
    return column(name) if is_exact else cell(frame, name)


def features_of(
    frame: DataFrame, names: list[str], categorical: Collection[str]
) -> dict[str, Column]:
    if vector := vector_among(frame, names):
        fields = sql.unwrap_udt(column(vector))
        size = sql.coalesce(fields["size"], sql.array_size(fields["values"]))
        return {"size": size, "indices": fields["indices"], "values": fields["values"]}
    # As on one machine, truth values are 1 and 0 in a table of numbers, and otherwise levels.
    kinds = (types.NumericType, types.BooleanType)
    is_matrix = all(isinstance(type_of(frame, name), kinds) for name in names)
    coded = {name.lower() for name in categorical}

    def feature(name: str) -> Column:
        if name.lower() in coded:
            check_type(frame, name)
            return column(name).cast("string")
        return number(frame, name) if is_matrix else cell(frame, name)

    return {f"c{place}": feature(name) for place, name in enumerate(names)}


def zones_of(
    frame: DataFrame, names: list[str], categorical: Collection[str]
) -> dict[str, str | None]:
    """The features that are dates, each with any zone that shows its hours."""
    session = frame.sparkSession.conf.get("spark.sql.session.timeZone")
    levels = {name.lower() for name in categorical}
    return {
        f"c{place}": session if isinstance(type_of(frame, name), types.TimestampType) else None
        for place, name in enumerate(names)
        if is_date(frame, name) and name.lower() not in levels
    }
