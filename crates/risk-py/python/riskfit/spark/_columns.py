"""A caller's columns, under names and types of our own.

The features are ``c0``, ``c1`` and so on, or a Vector's ``size``, ``indices`` and ``values``. The
label is ``y``, the weight ``w`` and the offset ``o``. No name of the caller's ever stands in SQL.
"""

from collections.abc import Collection

from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

_TEXT = (types.StringType, types.CharType, types.VarcharType, types.BooleanType)
_LONG_DIGITS = 18


def column(name: str) -> Column:
    return sql.col("`" + name.replace("`", "``") + "`")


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


def is_text(frame: DataFrame, name: str) -> bool:
    kind = type_of(frame, name)
    if not isinstance(kind, (*_TEXT, types.NumericType)):
        raise TypeError(
            f'column "{name}" is of type {kind.simpleString()}; give numbers or strings'
        )
    return isinstance(kind, _TEXT)


def number(frame: DataFrame, name: str) -> Column:
    if is_text(frame, name) and not isinstance(type_of(frame, name), types.BooleanType):
        raise TypeError(f'column "{name}" must hold numbers')
    return column(name).cast("double")


def cell(frame: DataFrame, name: str, *, as_text: bool = False) -> Column:
    return column(name).cast("string" if is_text(frame, name) or as_text else "double")


def label(frame: DataFrame, name: str) -> Column:
    """A class or a fold. A whole number keeps digits that a double would lose."""
    kind = type_of(frame, name)
    if isinstance(kind, types.DecimalType) and kind.scale == 0:
        return column(name).cast("long" if kind.precision <= _LONG_DIGITS else "string")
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
            return cell(frame, name, as_text=True)
        return number(frame, name) if is_matrix else cell(frame, name)

    return {f"c{place}": feature(name) for place, name in enumerate(names)}
