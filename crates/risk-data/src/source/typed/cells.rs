//! The cells of an Arrow array, whatever its type.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::types::{self as arrow, ArrowPrimitiveType, DecimalType, RunEndIndexType};
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, TimeUnit};

use crate::Zone;
use crate::time::Moment;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum TypedCell<'a> {
    Missing,
    Number(f64),
    /// Kept apart, since 0.1 in 32 bits is another number than in 64.
    Single(f32),
    /// Kept apart, since a code may have more digits than an `f64`.
    Whole(i128),
    /// A decimal or a duration's seconds, with all of its digits.
    Digits(String),
    Text(Cow<'a, str>),
    /// With the nanoseconds past its second.
    Moment(Moment, i32),
    TimeOfDay(Moment, i32),
}

impl<'a> TypedCell<'a> {
    /// As a level is spelt.
    pub(crate) fn spelt(self) -> Cow<'a, str> {
        match self {
            Self::Number(number) if !number.is_nan() => number.to_string().into(),
            Self::Missing | Self::Number(_) => "".into(),
            Self::Single(number) => Self::Number(number.into()).spelt(),
            Self::Whole(number) => number.to_string().into(),
            Self::Digits(digits) => digits.into(),
            Self::Text(text) => text,
            Self::Moment(moment, past) | Self::TimeOfDay(moment, past) => {
                moment.spelt_with(past).into()
            }
        }
    }

    /// As a text file would have it.
    pub(crate) fn written(self) -> String {
        match self {
            Self::Single(number) if !number.is_nan() => number.to_string(),
            Self::TimeOfDay(moment, past) => moment
                .spelt_with(past)
                .split_once('T')
                .map_or("00:00:00", |(_, time)| time)
                .to_owned(),
            cell => cell.spelt().into_owned(),
        }
    }
}

/// Gives the cell of a row.
type Cells<'a> = Box<dyn Fn(usize) -> TypedCell<'a> + 'a>;

/// `None` if a cell of this type is not one value.
pub(crate) fn cells_of(array: &ArrayRef) -> Option<Cells<'_>> {
    let naive = |wall: i64, past: i32| TypedCell::Moment(Moment::new(wall, None), past);
    let text = |text| TypedCell::Text(Cow::Borrowed(text));
    let bytes = |bytes| TypedCell::Text(binary(bytes));
    let present: Cells = match array.data_type() {
        DataType::Null => Box::new(|_| TypedCell::Missing),
        DataType::Boolean => {
            Box::new(move |row| text(if array.as_boolean().value(row) { "true" } else { "false" }))
        }
        DataType::Int8 => whole::<arrow::Int8Type>(array),
        DataType::Int16 => whole::<arrow::Int16Type>(array),
        DataType::Int32 => whole::<arrow::Int32Type>(array),
        DataType::Int64 => whole::<arrow::Int64Type>(array),
        DataType::UInt8 => whole::<arrow::UInt8Type>(array),
        DataType::UInt16 => whole::<arrow::UInt16Type>(array),
        DataType::UInt32 => whole::<arrow::UInt32Type>(array),
        DataType::UInt64 => whole::<arrow::UInt64Type>(array),
        DataType::Float16 => {
            each::<arrow::Float16Type>(array, |value| TypedCell::Number(value.to_f64()))
        }
        DataType::Float32 => each::<arrow::Float32Type>(array, TypedCell::Single),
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
        DataType::FixedSizeBinary(16) => Box::new(move |row| {
            TypedCell::Text(uuid(array.as_fixed_size_binary().value(row)).into())
        }),
        DataType::FixedSizeBinary(_) => {
            Box::new(move |row| bytes(array.as_fixed_size_binary().value(row)))
        }
        DataType::Date32 => {
            each::<arrow::Date32Type>(array, move |days| naive(86_400 * i64::from(days), 0))
        }
        DataType::Date64 => ticks(array, TimeUnit::Millisecond, naive),
        &DataType::Timestamp(unit, None) => ticks(array, unit, naive),
        &(DataType::Time32(unit) | DataType::Time64(unit)) => {
            ticks(array, unit, |seconds, past| {
                TypedCell::TimeOfDay(Moment::new(seconds, None), past)
            })
        }
        &DataType::Duration(unit) => ticks(array, unit, |seconds, past| {
            let digits = with_point(
                &(i128::from(seconds) * 1_000_000_000 + i128::from(past)).to_string(),
                9,
            );
            TypedCell::Digits(digits.trim_end_matches('0').trim_end_matches('.').to_owned())
        }),
        DataType::Timestamp(unit, Some(zone)) => {
            let zone: Zone = zone.parse().ok()?;
            ticks(array, *unit, move |seconds, past| {
                TypedCell::Moment(zone.of(Moment::new(seconds, Some(0))), past)
            })
        }
        DataType::RunEndEncoded(..) => runs::<arrow::Int16Type>(array)
            .or_else(|| runs::<arrow::Int32Type>(array))
            .or_else(|| runs::<arrow::Int64Type>(array))?,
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

fn whole<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &ArrayRef) -> Cells<'_> {
    each::<T>(array, |value| TypedCell::Whole(value.into()))
}

fn runs<T: RunEndIndexType>(array: &ArrayRef) -> Option<Cells<'_>> {
    let runs = array.as_run_opt::<T>()?;
    let values = cells_of(runs.values())?;
    Some(Box::new(move |row| values(runs.get_physical_index(row))))
}

fn decimals<T: DecimalType>(array: &ArrayRef, scale: i8) -> Cells<'_>
where
    T::Native: std::fmt::Display,
{
    each::<T>(array, move |digits| TypedCell::Digits(with_point(&digits.to_string(), scale)))
}

/// A whole `number` over ten to the power of `scale`.
fn with_point(number: &str, scale: i8) -> String {
    let (digits, places) = (number.trim_start_matches('-'), usize::from(scale.unsigned_abs()));
    if scale <= 0 {
        return format!("{number}{}", "0".repeat(if number == "0" { 0 } else { places }));
    }
    let padded = format!("{digits:0>0$}", places + 1);
    let (whole, fraction) = padded.split_at(padded.len() - places);
    format!("{}{whole}.{fraction}", &number[..number.len() - digits.len()])
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn uuid(bytes: &[u8]) -> String {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hexadecimal(&bytes[part])).join("-")
}

/// Bytes that are no text are spelt in hexadecimal, so that no two keys merge.
fn binary(bytes: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(bytes) {
        Ok(text) if !text.contains(char::is_control) => text.into(),
        _ => format!("0x{}", hexadecimal(bytes)).into(),
    }
}

/// The cells that `cell` makes of whole seconds and the nanoseconds past them, from counts of `unit`.
fn ticks<'a>(
    array: &'a ArrayRef,
    unit: TimeUnit,
    cell: impl Fn(i64, i32) -> TypedCell<'a> + 'a,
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
        cell(
            count.div_euclid(per_second),
            (count.rem_euclid(per_second) * (1_000_000_000 / per_second)) as i32,
        )
    })
}

/// The rows of `arrays` that are `wanted`.
pub(crate) fn filtered(
    arrays: &[ArrayRef],
    wanted: Vec<bool>,
) -> Result<Vec<ArrayRef>, arrow_schema::ArrowError> {
    let wanted = arrow_array::BooleanArray::from(wanted);
    arrays.iter().map(|array| arrow_select::filter::filter(array, &wanted)).collect()
}
