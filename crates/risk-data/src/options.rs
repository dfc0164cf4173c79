//! What a caller can say about a table, in place of a guess.

use crate::survival::SurvivalColumns;
use crate::{DateOrder, Format, Offset, Zone};

/// A limit on memory is never taken to be less than this, which any job needs.
const LEAST_MEMORY: usize = 32_000_000;

/// The mark between a number's whole and fractional parts. The other may group thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// What to do with levels that differ only in letter case or a final full stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LevelCase {
    /// They are one level, with the most frequent spelling.
    Merge,
    /// They are different levels.
    Keep,
}

/// What to do with rows that look like totals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Totals {
    /// Leave it out.
    Drop,
    /// It is an observation.
    Keep,
}

/// What a quote mark at the start of a cell means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quotes {
    /// It opens a quoted cell, even one whose lines look like rows.
    Cells,
    /// It is a character like any other, so no cell holds a separator or a line end.
    Text,
}

/// How to read a table. Whatever is `None` is worked out from the file, or is an error if it cannot be.
#[derive(Debug, Clone, PartialEq)]
pub struct ReadOptions {
    /// The kind of file.
    pub format: Option<Format>,
    /// A workbook's sheet, by name or counted from 1. By default the first visible one that has the columns.
    pub sheet: Option<String>,
    /// The byte between cells.
    pub delimiter: Option<u8>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The order of day, month and year in a date such as 01/02/2021.
    pub date_order: Option<DateOrder>,
    /// The zone that times with no offset are in, and that all others are moved into.
    pub time_zone: Option<Zone>,
    /// A text encoding's label, such as `windows-1252`. By default UTF-8, or what a byte-order mark says.
    pub encoding: Option<String>,
    /// The lines above the header.
    pub skip_rows: Option<usize>,
    /// Whether the table has a header. Without one, its columns are `column1`, `column2`, ….
    pub header: bool,
    /// The spellings of a missing value, besides an empty one. Letter case does not matter.
    pub missing: Vec<String>,
    /// Whether `NA`, though in `missing`, is a level where all the others are two capital letters.
    pub na_may_be_level: bool,
    /// Whether a number such as −999 is a missing value, where it repeats far from its column's other values.
    pub nines_may_be_missing: bool,
    /// What a quote mark means.
    pub quotes: Option<Quotes>,
    /// What to do with levels that differ only in letter case or a final full stop.
    pub level_case: Option<LevelCase>,
    /// What to do with a row of totals.
    pub totals: Option<Totals>,
    /// The bytes that the whole job may use. Rows that need over half go to a temporary file.
    pub memory: Option<usize>,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            format: None,
            sheet: None,
            date_order: None,
            time_zone: None,
            delimiter: None,
            decimal: None,
            encoding: None,
            skip_rows: None,
            header: true,
            missing: usual_missing(),
            na_may_be_level: true,
            nines_may_be_missing: true,
            quotes: None,
            level_case: None,
            totals: None,
            memory: None,
        }
    }
}

impl ReadOptions {
    pub(crate) fn budget(&self) -> Option<usize> {
        self.memory.map(|bytes| bytes.max(LEAST_MEMORY))
    }
}

pub(crate) fn usual_missing() -> Vec<String> {
    ["NA", "N/A", "#N/A", "NaN", "null", "?"].map(String::from).into()
}

/// Which column, if any, says when each row was.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Time {
    /// A date column by which the rows are [in order](crate::RowOrder), unless they have groups or folds.
    #[default]
    Sorted,
    /// This column of dates or numbers, in any order.
    Column(String),
    /// None: the rows are independent.
    None,
}

/// Which columns do what, by name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ColumnRoles {
    /// What to predict. If there is none, a libsvm file predicts its `label`.
    pub targets: Vec<String>,
    /// What to predict from. `None` is every column that has no other job.
    pub features: Option<Vec<String>>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns to treat as text, whatever they hold.
    pub categorical: Vec<String>,
    /// Columns whose numbers are quantities, whatever their names: not codes, dates or missing values.
    pub numeric: Vec<String>,
    /// Columns of free text, whose words become features.
    pub words: Vec<String>,
    /// A column of row weights. Rows of weight zero are left out.
    pub row_weights: Option<String>,
    /// A column that adds to each row's scores.
    pub offset: Option<Offset>,
    /// The columns that make the target the time until an event.
    pub survival: Option<SurvivalColumns>,
    /// A column whose equal values mark rows that no split may divide.
    pub group: Option<String>,
    /// A column that gives each row's fold.
    pub fold: Option<String>,
    /// The column by which splits go forwards. That does not stop it being a feature.
    pub time: Time,
}

impl ColumnRoles {
    /// Predict `target` from all other columns.
    pub fn target(target: &str) -> Self {
        Self { targets: vec![target.to_owned()], ..Self::default() }
    }
}
