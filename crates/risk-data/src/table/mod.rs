//! Reading tables as people save them.
//!
//! The first lines suggest a layout, column types and a decimal mark. A pass over the whole file
//! then confirms the guesses, or corrects them for another pass, so that no answer depends on
//! where in the file the evidence stands.

mod audit;
mod block;
mod cells;
mod chunks;
mod columns;
mod dates;
mod dictionary;
mod gather;
mod header;
mod indices;
mod judge;
mod layout;
mod levels;
mod libsvm;
mod lines;
mod looks;
mod names;
mod nines;
mod number;
mod options;
mod order;
mod parser;
mod pipeline;
mod plain;
mod plan;
mod read;
mod recent;
mod records;
mod roles;
mod rows;
mod scales;
mod scan;
mod short_cut;
mod stops;
mod survey;
#[cfg(test)]
mod tests;
#[cfg(feature = "parquet")]
mod typed;
mod units;
mod vocabulary;

pub(crate) use layout::ColumnType;
pub(crate) use lines::Lines;
pub(crate) use looks::is_two_capitals;
pub(crate) use names::is_code_name;
pub(crate) use options::usual_missing;
pub use options::{ColumnRoles, Decimal, Format, LevelCase, Quotes, ReadOptions, Time, Totals};
pub use order::RowOrder;
pub(crate) use read::Table;
pub use rows::{Kept, RowBlock, RowRequest, read_rows};

/// Why a column was not used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LeftOut {
    /// It is the first column and has no name, as a row index does.
    Unnamed,
    /// It holds distinct whole numbers, under a name that says that they are IDs.
    RowId,
    /// It looks like dates, but in no spelling that gives a day.
    Dates,
    /// It is text with over 20 levels that is distinct in over half the rows.
    MostlyDistinct,
    /// Its type is not read: lists, structures, intervals, periods or integers of 128 bits.
    Nested,
    /// It is an index that pandas wrote without a name.
    Index,
    /// Only some parts of a folder have it.
    Partial,
}

impl LeftOut {
    /// The reason in a word or two.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unnamed => "unnamed",
            Self::RowId => "row ID",
            Self::Dates => "dates",
            Self::MostlyDistinct => "mostly distinct",
            Self::Nested => "nested",
            Self::Index => "index",
            Self::Partial => "in some parts only",
        }
    }
}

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

/// A number that stands for a missing cell in one column.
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
#[derive(Debug, Clone, PartialEq)]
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
    /// The numbers, such as −999, that were taken for missing cells.
    pub nines: Vec<Nines>,
    /// Why a table that was read [to be split](crate::Dataset::read_to_split) has no features, if they were at fault.
    pub unread_features: Option<String>,
    /// Whether the rows are in order of time, if that was looked for.
    pub order: Option<RowOrder>,
    /// Numeric features that count up by one from row to row, or are floats under a code's name.
    pub id_like: Vec<String>,
}
