//! What a caller can say about a table, in place of a guess.

/// A limit on memory is never taken to be less than this, which any job needs.
const LEAST_MEMORY: usize = 32_000_000;

/// How a file holds its rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Cells between separators, as in CSV.
    Delimited,
    /// A label and then `index:value` pairs.
    Libsvm,
}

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
    /// The byte between cells.
    pub delimiter: Option<u8>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// A text encoding's label, such as `windows-1252`. By default UTF-8, or what a byte-order mark says.
    pub encoding: Option<String>,
    /// The lines above the header.
    pub skip_rows: Option<usize>,
    /// Whether the table has a header. Without one, its columns are `column1`, `column2`, ….
    pub header: bool,
    /// The spellings of a missing cell, besides an empty one. Letter case does not matter.
    pub missing: Vec<String>,
    /// Whether `NA`, though in `missing`, is a level where all the others are two capital letters.
    pub na_may_be_level: bool,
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
            delimiter: None,
            decimal: None,
            encoding: None,
            skip_rows: None,
            header: true,
            missing: usual_missing(),
            na_may_be_level: true,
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
    /// A column of row weights. Rows of weight zero are left out.
    pub row_weights: Option<String>,
    /// A column whose equal values mark rows that no split may divide.
    pub group: Option<String>,
    /// A column that gives each row's fold.
    pub fold: Option<String>,
}

impl ColumnRoles {
    /// Predict `target` from all other columns.
    pub fn target(target: &str) -> Self {
        Self { targets: vec![target.to_owned()], ..Self::default() }
    }
}
