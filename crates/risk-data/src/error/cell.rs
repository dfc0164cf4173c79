use super::place::{Cell, Place};
use crate::Offset;

/// Why a value cannot be read in exactly one way, or cannot do its job.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CellError {
    /// A column of numbers holds text or an infinity.
    #[error("{0} is not a finite number, in a column of numbers")]
    TextAmongNumbers(Cell),
    /// A number has a sign such as < before it, or the other decimal mark.
    #[error(
        "{0} looks like a number, but has a symbol or another decimal mark than the rest of its column"
    )]
    DecoratedNumber(Cell),
    /// A column's numbers do not all have the same unit.
    #[error("{cell} is not in {}, as {other} is", if unit.is_empty() { "plain numbers" } else { unit })]
    MixedUnits {
        /// A cell with another unit, or with none.
        cell: Cell,
        /// The unit expected.
        unit: String,
        /// What has that unit.
        other: &'static str,
    },
    /// A column of dates holds something else.
    #[error("{0} is not a date as the rest of the column has them")]
    TextAmongDates(Cell),
    /// Day and month could be swapped.
    #[error(
        "{0} could be read in more than one order of day, month and year, and nothing else in the file says which"
    )]
    AmbiguousDate(Cell),
    /// A number means one thing with a decimal point and another with a decimal comma.
    #[error(
        "{0} could have a decimal mark or a thousands separator, and nothing else in the file says which"
    )]
    AmbiguousNumber(Cell),
    /// A cell among durations is none, or does not say its unit.
    #[error(
        "{0} is no duration with a clear unit, such as 2h 50m or 0:17:23, but its column holds durations"
    )]
    NotADuration(Cell),
    /// A row weight, group or fold is missing, or a weight is negative.
    #[error("{cell} cannot be {role}")]
    InvalidCell {
        /// The cell.
        cell: Cell,
        /// What its column stands for.
        role: &'static str,
    },
    /// An offset or an exposure is missing, or an exposure is not positive.
    #[error("{place}, column \"{}\": {}", offset.column, offset_fault(offset, *value, *rows))]
    InvalidOffset {
        /// The row.
        place: Place,
        /// The column.
        offset: Offset,
        /// The value found, or NaN.
        value: f64,
        /// The rows that were found at fault, of which this is the first.
        rows: usize,
    },
    /// A row has no time, and the rows around it do not say when it was.
    #[error("{place} has no time in column \"{column}\", and the rows are not in order of time")]
    MissingTime {
        /// The row.
        place: Place,
        /// The column.
        column: String,
    },
    /// A row adds up others.
    #[error("{0} looks like a row of totals, not an observation")]
    TotalsRow(Place),
    /// A time is in none of the several offsets from UTC that a model knows, and the model knows no zone.
    #[error(
        "column \"{column}\": {value} is in another offset from UTC than those of training, and the model has no time zone to move it into"
    )]
    UnknownOffset {
        /// The column.
        column: String,
        /// The time.
        value: String,
    },
    /// A value given for prediction does not suit its column of dates.
    #[error("column \"{column}\" takes a date, not \"{value}\"")]
    NotADate {
        /// The column.
        column: String,
        /// The value given.
        value: String,
    },
    /// A value given for prediction does not suit its column.
    #[error("column \"{column}\" takes a finite number, not \"{value}\"")]
    NotANumber {
        /// The column.
        column: String,
        /// The value given.
        value: String,
    },
}

impl CellError {
    pub(super) fn place_mut(&mut self) -> Option<&mut Place> {
        match self {
            Self::TextAmongNumbers(cell)
            | Self::DecoratedNumber(cell)
            | Self::MixedUnits { cell, .. }
            | Self::TextAmongDates(cell)
            | Self::AmbiguousDate(cell)
            | Self::AmbiguousNumber(cell)
            | Self::NotADuration(cell)
            | Self::InvalidCell { cell, .. } => Some(&mut cell.place),
            Self::InvalidOffset { place, .. }
            | Self::MissingTime { place, .. }
            | Self::TotalsRow(place) => Some(place),
            Self::UnknownOffset { .. } | Self::NotADate { .. } | Self::NotANumber { .. } => None,
        }
    }
}

fn offset_fault(offset: &Offset, value: f64, rows: usize) -> String {
    let cell = if value.is_nan() { "a missing value".to_owned() } else { value.to_string() };
    let rule =
        if offset.is_exposure() { " above zero, or zero where the target is too" } else { "" };
    let count = if rows > 1 { format!("; {rows} rows break that rule") } else { String::new() };
    format!("{cell} cannot be {}, which must be a number{rule}{count}", offset.kind.role())
}
