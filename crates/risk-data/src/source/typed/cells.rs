//! The cells of an Arrow array, whatever its type.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::types::{self as arrow, ArrowPrimitiveType, DecimalType};
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, TimeUnit};
use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;

use crate::time::Moment;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum TypedCell<'a> {
    Missing,
    Number(f64),
    /// Kept apart, since a code may have more digits than an `f64`.
    Whole(i128),
    Text(Cow<'a, str>),
    Moment(Moment),
}

impl<'a> TypedCell<'a> {
    /// As a text file would have it.
    pub(crate) fn spelt(self) -> Cow<'a, str> {
        match self {
            Self::Number(number) if !number.is_nan() => number.to_string().into(),
            Self::Missing | Self::Number(_) => "".into(),
            Self::Whole(number) => number.to_string().into(),
            Self::Text(text) => text,
            Self::Moment(moment) => moment.to_string().into(),
        }
    }
}

/// Gives the cell of a row.
type Cells<'a> = Box<dyn Fn(usize) -> TypedCell<'a> + 'a>;

/// `None` if a cell of this type is not one value.
pub(crate) fn cells_of(array: &ArrayRef) -> Option<Cells<'_>> {
    let whole = |number: i128| TypedCell::Whole(number);
    let naive = |wall: i64| TypedCell::Moment(Moment { wall, offset: None });
    let text = |text| TypedCell::Text(Cow::Borrowed(text));
    let bytes = |bytes| TypedCell::Text(String::from_utf8_lossy(bytes));
    let present: Cells = match array.data_type() {
        DataType::Null => Box::new(|_| TypedCell::Missing),
        DataType::Boolean => {
            Box::new(move |row| text(if array.as_boolean().value(row) { "true" } else { "false" }))
        }
        DataType::Int8 => each::<arrow::Int8Type>(array, move |value| whole(value.into())),
        DataType::Int16 => each::<arrow::Int16Type>(array, move |value| whole(value.into())),
        DataType::Int32 => each::<arrow::Int32Type>(array, move |value| whole(value.into())),
        DataType::Int64 => each::<arrow::Int64Type>(array, move |value| whole(value.into())),
        DataType::UInt8 => each::<arrow::UInt8Type>(array, move |value| whole(value.into())),
        DataType::UInt16 => each::<arrow::UInt16Type>(array, move |value| whole(value.into())),
        DataType::UInt32 => each::<arrow::UInt32Type>(array, move |value| whole(value.into())),
        DataType::UInt64 => each::<arrow::UInt64Type>(array, move |value| whole(value.into())),
        DataType::Float16 => {
            each::<arrow::Float16Type>(array, |value| TypedCell::Number(value.to_f64()))
        }
        DataType::Float32 => {
            each::<arrow::Float32Type>(array, |value| TypedCell::Number(value.into()))
        }
        DataType::Float64 => each::<arrow::Float64Type>(array, TypedCell::Number),
        &DataType::Decimal32(_, scale) => decimals::<arrow::Decimal32Type>(array, scale),
        &DataType::Decimal64(_, scale) => decimals::<arrow::Decimal64Type>(array, scale),
        &DataType::Decimal128(_, scale) => decimals::<arrow::Decimal128Type>(array, scale),
        &DataType::Decimal256(_, scale) => decimals::<arrow::Decimal256Type>(array, scale),
        DataType::Utf8 => Box::new(move |row| text(array.as_string::<i32>().value(row))),
        DataType::LargeUtf8 => Box::new(move |row| text(array.as_string::<i64>().value(row))),
        DataType::Utf8View => Box::new(move |row| text(array.as_string_view().value(row))),
        DataType::Binary => Box::new(move |row| bytes(array.as_binary::<i32>().value(row))),
        DataType::LargeBinary => Box::new(move |row| bytes(array.as_binary::<i64>().value(row))),
        DataType::BinaryView => Box::new(move |row| bytes(array.as_binary_view().value(row))),
        DataType::Date32 => {
            each::<arrow::Date32Type>(array, move |days| naive(86_400 * i64::from(days)))
        }
        DataType::Date64 => ticks(array, TimeUnit::Millisecond, move |seconds, _| naive(seconds)),
        &(DataType::Time32(unit) | DataType::Time64(unit) | DataType::Timestamp(unit, None)) => {
            ticks(array, unit, move |seconds, _| naive(seconds))
        }
        &DataType::Duration(unit) => {
            ticks(array, unit, |seconds, part| TypedCell::Number(seconds as f64 + part))
        }
        DataType::Timestamp(unit, Some(zone)) => {
            let zone = DateTimeParser::new().parse_time_zone(&**zone).ok()?;
            ticks(array, *unit, move |seconds, _| {
                let offset = Timestamp::from_second(seconds)
                    .map_or(0, |time| zone.to_offset(time).seconds() / 900 * 900);
                TypedCell::Moment(Moment {
                    wall: seconds.saturating_add(offset.into()),
                    offset: Some(offset),
                })
            })
        }
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let values = cells_of(dictionary.values())?;
            let keys = if dictionary.values().is_empty() {
                Vec::new()
            } else {
                dictionary.normalized_keys()
            };
            Box::new(move |row| keys.get(row).map_or(TypedCell::Missing, |&key| values(key)))
        }
        _ => return None,
    };
    Some(match array.nulls() {
        None => present,
        Some(nulls) => {
            Box::new(move |row| if nulls.is_null(row) { TypedCell::Missing } else { present(row) })
        }
    })
}

fn each<'a, T: ArrowPrimitiveType>(
    array: &'a ArrayRef,
    cell: impl Fn(T::Native) -> TypedCell<'a> + 'a,
) -> Cells<'a> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |row| cell(values[row]))
}

/// Going through text rounds as reading the same digits from a text file does.
fn decimals<T: DecimalType>(array: &ArrayRef, scale: i8) -> Cells<'_>
where
    T::Native: std::fmt::Display,
{
    each::<T>(array, move |digits| {
        format!("{digits}e{}", -i32::from(scale))
            .parse()
            .map_or(TypedCell::Missing, TypedCell::Number)
    })
}

/// The cells that `cell` makes of whole seconds and a part of one, from counts of `unit`.
fn ticks<'a>(
    array: &'a ArrayRef,
    unit: TimeUnit,
    cell: impl Fn(i64, f64) -> TypedCell<'a> + 'a,
) -> Cells<'a> {
    let per_second: i64 = match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    };
    let data = array.to_data();
    Box::new(move |row| {
        let count = match data.data_type() {
            DataType::Time32(_) => data.buffer::<i32>(0)[row].into(),
            _ => data.buffer::<i64>(0)[row],
        };
        cell(count.div_euclid(per_second), count.rem_euclid(per_second) as f64 / per_second as f64)
    })
}
