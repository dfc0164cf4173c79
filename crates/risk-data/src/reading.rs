//! How a table was read, and all that was done unasked.

use crate::{Decimal, Format, LeftOut};

/// What shows that a column's whole numbers are no quantities.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CodeSign {
    /// Its name is that of an ID or a code.
    Name,
    /// Some start with a zero.
    LeadingZeros,
    /// The file says that they are text.
    TypedText,
}

/// A number that stands for a missing value in one column.
#[derive(Debug, Clone, PartialEq)]
pub struct Nines {
    /// The column.
    pub column: String,
    /// The number.
    pub value: f64,
    /// The cells that have it.
    pub cells: usize,
}

/// How a table was read.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    /// The kind of file.
    pub format: Format,
    /// The sheet that was read, if the workbook has several.
    pub sheet: Option<String>,
    /// The byte between cells, in delimited text. A space may stand for a run of them.
    pub delimiter: u8,
    /// The decimal mark, if any number showed one.
    pub decimal: Option<Decimal>,
    /// Lines of text above the header.
    pub skipped_lines: usize,
    /// The line of a row of units under the header, which was left out.
    pub units_line: Option<usize>,
    /// The line of the first note beyond an empty column. All such were left out.
    pub margin_line: Option<usize>,
    /// Each column whose numbers all had one unit or symbol, with that unit.
    pub units: Vec<(String, String)>,
    /// The columns in which some dates need an order of day and month, and others do not.
    pub mixed_dates: Vec<String>,
    /// The columns with years of two digits, each with the first and the last year that it was taken to have.
    pub short_years: Vec<(String, [i16; 2])>,
    /// Rows left out because a target is missing.
    pub rows_without_target: usize,
    /// Rows left out because their weight is zero.
    pub rows_without_weight: usize,
    /// Rows left out because their exposure and their target are zero.
    pub rows_without_exposure: usize,
    /// A row of totals that was left out.
    pub totals_row: Option<crate::Place>,
    /// Columns that were not used, though nobody asked for that.
    pub left_out: Vec<(String, LeftOut)>,
    /// Features of whole numbers that are taken as levels, each with the reason.
    pub codes: Vec<(String, CodeSign)>,
    /// The numbers, such as −999, that were taken for missing values.
    pub nines: Vec<Nines>,
    /// Why a table that was read [to be split](crate::Dataset::read_to_split) has no features, if they were at fault.
    pub unread_features: Option<String>,
    /// Whether the rows are in order of time, if that was looked for.
    pub order: Option<RowOrder>,
    /// Numeric features that count up by one from row to row, or are floats under a code's name.
    pub id_like: Vec<String>,
}

/// What the order of a table's rows says of time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RowOrder {
    /// Nine in ten of the changes in a date go one way, so splits go forwards by it.
    Dated {
        /// The column of dates.
        column: String,
        /// For a panel: the column within whose runs that holds, if it was read.
        within: Option<String>,
    },
    /// This column of dates is in no order.
    Unordered(String),
    /// This column counts time and is in order, but holds no dates.
    Counted(String),
}
