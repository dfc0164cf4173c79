//! Cells, as a caller or a table gives them.

use crate::DateOrder;
use crate::time::Moment;

/// One cell of a row to predict for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    /// Nothing is known.
    Missing,
    /// A number. NaN is missing.
    Number(f64),
    /// A level, a date, free text, or a number written with a decimal point.
    Text(&'a str),
    /// A date that has been read.
    Moment(Moment),
}

impl Value<'_> {
    /// The number, if it is one.
    pub fn number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

/// What the cells of a column are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CellType<'a> {
    /// Numbers, with any unit that they had in training.
    Number(Option<&'a str>),
    /// Dates, with the order to take if the table shows none.
    Date(Option<DateOrder>),
    /// Levels.
    Text,
    /// Levels, of which `NA` is one.
    TextWithNa,
}

impl CellType<'_> {
    /// The type of a column that has these `levels`.
    pub fn of_levels<'a>(levels: impl IntoIterator<Item = &'a String>) -> Self {
        if levels.into_iter().any(|level| level == "NA") { Self::TextWithNa } else { Self::Text }
    }
}
