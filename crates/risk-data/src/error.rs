use std::fmt;

use crate::text::shortened;
use crate::{Format, LeftOut, limits};

/// A cell of a file, for an error to point at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cell {
    /// The line, counted from 1.
    pub line: usize,
    /// The column's name.
    pub column: String,
    /// What the cell holds, cut short if it is long.
    pub value: String,
}

impl Cell {
    /// The cell at `line` and `column`, with long text cut short.
    pub fn new(line: usize, column: &str, value: &str) -> Self {
        Self { line, column: shortened(column), value: shortened(value) }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "line {}, column \"{}\": \"{}\"", self.line, self.column, self.value)
    }
}

/// Why data could not be read, generated or split.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DataError {
    /// The input could not be read.
    #[error(transparent)]
    Io(std::io::Error),
    /// Rows that do not fit in memory could not be kept on disk.
    #[error("cannot keep the rows in a temporary file in {}: {}", std::env::temp_dir().display(), .0)]
    Spill(std::io::Error),
    /// Something was asked of a remote dataset that is no sum over its rows.
    #[error("this needs the rows on one machine")]
    Remote,
    /// The input changed between two passes over it.
    #[error("the file changed while it was being read")]
    Changed,
    /// The file is in a format that is not read, named with its article.
    #[error("this is {0}, which risk does not read")]
    UnreadFormat(&'static str),
    /// The format needs a feature of this crate that is off.
    #[error("reading {} needs the crate's `{}` feature", .0.name(), if *.0 == Format::Xlsx { "xlsx" } else { "parquet" })]
    NotBuiltIn(Format),
    /// A compressed or binary file cannot be decoded.
    #[error("the {format} file is damaged or cut short ({detail})")]
    Damaged {
        /// The kind of file.
        format: String,
        /// What its decoder said.
        detail: String,
    },
    /// Something that must be held whole is too large once it is decompressed.
    #[error("{0} needs more memory than is allowed")]
    ExpandsPastMemory(&'static str),
    /// A workbook has no such sheet.
    #[error("no sheet is named \"{name}\"; the sheets are: {}", available.join(", "))]
    UnknownSheet {
        /// The name asked for.
        name: String,
        /// The names that there are.
        available: Vec<String>,
    },
    /// A folder is empty.
    #[error("this folder holds no Parquet or Arrow parts")]
    NoParts,
    /// A folder holds another kind of file.
    #[error("a folder is read as the Parquet or Arrow parts of one table, but \"{0}\" is neither")]
    NotAPart(String),
    /// The parts in a folder are not of one table.
    #[error("part \"{part}\" differs from those before it in column \"{column}\"")]
    PartsDiffer {
        /// Its path within the folder.
        part: String,
        /// A column that it lacks or adds, or that has another type.
        column: String,
    },
    /// A column holds lists or structures.
    #[error("column \"{0}\" does not hold one number, text or date in each row")]
    NestedColumn(String),
    /// The bytes are not text in the expected encoding.
    #[error("line {line} is not {encoding} text")]
    NotText {
        /// The line, counted from 1.
        line: usize,
        /// The encoding that the file was read in.
        encoding: &'static str,
    },
    /// No encoding goes by this label.
    #[error("there is no text encoding called \"{0}\"")]
    UnknownEncoding(String),
    /// A row is longer than [`limits::LINE_BYTES`].
    #[error("line {line} is longer than the limit of {} MiB, or opens a quote that never closes", limits::LINE_BYTES >> 20)]
    LineTooLong {
        /// The line on which the row starts.
        line: usize,
    },
    /// The file ends inside a quoted cell.
    #[error("line {line} opens a quote that never closes")]
    UnclosedQuote {
        /// The line on which the row starts.
        line: usize,
    },
    /// A quoted cell holds lines that look like rows of the table.
    #[error("line {line} opens a quote that takes in the rows below it, as far as line {}", line + swallowed)]
    StrayQuote {
        /// The line on which the row starts.
        line: usize,
        /// The further lines inside the quote.
        swallowed: usize,
    },
    /// There are more columns than [`limits::COLUMNS`].
    #[error("the table has {0} columns; the limit is {limit}", limit = limits::COLUMNS)]
    TooManyColumns(usize),
    /// There is no row to use.
    #[error("there are no rows of data")]
    NoRows,
    /// There are rows, but none has a target.
    #[error("every row lacks a target")]
    NoTargets,
    /// The header stands again among the rows, as when files are joined.
    #[error("line {line} repeats the header; remove it")]
    RepeatedHeader {
        /// The line, counted from 1.
        line: usize,
    },
    /// No column is left to predict from.
    #[error("no feature columns are left")]
    NoFeatures,
    /// Every column that might have been a feature was left out, each for this reason.
    #[error("no feature columns are left: {}", reasons(.0))]
    AllLeftOut(Vec<(String, LeftOut)>),
    /// The first row looks like data, not names.
    #[error("line {line} holds numbers where the column names should be")]
    NoHeader {
        /// The line, counted from 1.
        line: usize,
    },
    /// Columns asked for by name do not exist.
    #[error("no column is named \"{}\"{}", names.join("\" or \""), suggest(suggestion.as_deref(), available))]
    UnknownColumns {
        /// The names asked for.
        names: Vec<String>,
        /// A column whose name is close to the first.
        suggestion: Option<String>,
        /// The first few columns that there are.
        available: Vec<String>,
    },
    /// A term names something that is no feature column.
    #[error("no feature column is named \"{name}\"{}", suggest(suggestion.as_deref(), available))]
    NotAFeature {
        /// The name asked for.
        name: String,
        /// A feature column whose name is close to it.
        suggestion: Option<String>,
        /// The first few that there are.
        available: Vec<String>,
    },
    /// A base was named that its column does not have.
    #[error(
        "\"{base}\" cannot be the base of column \"{column}\": no training row has such a value"
    )]
    UnknownBase {
        /// The column.
        column: String,
        /// The level or value named.
        base: String,
    },
    /// A curve was asked of a text column.
    #[error("column \"{0}\" holds levels, and only a number can have a curve")]
    NotSmoothable(String),
    /// The product of these columns has more features than [`limits::TERM_FEATURES`].
    #[error("the product of \"{}\" has more than the limit of {} features", .0.join("\" and \""), limits::TERM_FEATURES)]
    TermTooWide(Vec<String>),
    /// A name fits more than one column.
    #[error("more than one column is named \"{0}\"")]
    AmbiguousColumn(String),
    /// One column was given two jobs.
    #[error("column \"{column}\" cannot be both {first} and {second}")]
    ConflictingRoles {
        /// The column.
        column: String,
        /// One job.
        first: &'static str,
        /// The other.
        second: &'static str,
    },
    /// A row has more or fewer cells than the header.
    #[error("line {line} has {found} {}, but the header has {expected}", if *found == 1 { "cell" } else { "cells" })]
    WrongLength {
        /// The line, counted from 1.
        line: usize,
        /// Cells in the header.
        expected: usize,
        /// Cells in the row.
        found: usize,
    },
    /// A column after the first has values but no name.
    #[error("line {line}: column {position} has no name but holds \"{value}\"")]
    UnnamedColumn {
        /// The line, counted from 1.
        line: usize,
        /// The column, counted from 1.
        position: usize,
        /// The first value in it.
        value: String,
    },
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
    /// The column that orders the rows holds text.
    #[error("column \"{0}\" holds neither dates nor numbers, so it cannot give the order of time")]
    NotATime(String),
    /// A row has no time, and the rows around it do not say when it was.
    #[error("{place} has no time in column \"{column}\", and the rows are not in order of time")]
    MissingTime {
        /// Its line or row.
        place: String,
        /// The column.
        column: String,
    },
    /// A number means one thing with a decimal point and another with a decimal comma.
    #[error(
        "{0} could have a decimal mark or a thousands separator, and nothing else in the file says which"
    )]
    AmbiguousNumber(Cell),
    /// A row adds up others.
    #[error("line {line} looks like a row of totals, not an observation")]
    TotalsRow {
        /// The line, counted from 1.
        line: usize,
    },
    /// Two levels of a column differ only in letter case or a final full stop.
    #[error(
        "column \"{column}\" has levels that differ only in letter case or a final full stop: \"{first}\" and \"{second}\""
    )]
    LevelCase {
        /// The column.
        column: String,
        /// One spelling.
        first: String,
        /// The other.
        second: String,
    },
    /// A text column has more levels than [`limits::LEVELS`].
    #[error("column \"{0}\" has more than the limit of {limit} levels", limit = limits::LEVELS)]
    TooManyLevels(String),
    /// The names of a text column's levels do not fit in the memory allowed.
    #[error("the levels of column \"{0}\" need more memory than is allowed")]
    LevelsNeedMemory(String),
    /// A line of a libsvm file holds something else than a label and index:value pairs.
    #[error("line {line}: \"{text}\" {fault}")]
    MalformedPair {
        /// The line, counted from 1.
        line: usize,
        /// What stands there.
        text: String,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// Sparse rows are not laid out as they must be.
    #[error("row {row} of the sparse matrix {fault}")]
    SparseRow {
        /// The row, counted from 0.
        row: usize,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// A cell among durations is none, or does not say its unit.
    #[error(
        "{0} is no duration with a clear unit, such as 2h 50m or 0:17:23, but its column holds durations"
    )]
    NotADuration(Cell),
    /// Only some of a workbook's cells are shown as percentages, in a column that was in % in training.
    #[error(
        "column \"{0}\" was in % in training, but only some of its cells are shown so; give them all that format"
    )]
    PartlyPercent(String),
    /// No time zone has this name.
    #[error("there is no time zone called \"{0}\"; they have names such as Europe/Berlin")]
    UnknownZone(String),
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
    /// A model's column is a percentage, and the table's seems to be a share of 1.
    #[error(
        "column \"{0}\" was in % in training, but these numbers fit its range only if they are multiplied by 100"
    )]
    SharesForPercentages(String),
    /// Either the model or the file has the sparse index 0, so they may count from different numbers.
    #[error("{}, so every feature may be one place off", if *is_in_model {
        "the model counts its features from index 0, but the file has no index 0"
    } else {
        "the file has index 0, but the model counts its features from index 1"
    })]
    IndexZero {
        /// Whether it is the model that has it.
        is_in_model: bool,
    },
    /// A workbook holds no value for a formula in a column that is used.
    #[error("line {line}, column \"{column}\": the workbook has a formula here, but not its value")]
    Formula {
        /// The row of the sheet.
        line: usize,
        /// The column.
        column: String,
    },
    /// A folder is a table whose log says which of its files count.
    #[error(
        "this is {format} ({log}), whose folder also holds files that were deleted or never finished"
    )]
    LoggedTable {
        /// Its format, with an article.
        format: &'static str,
        /// The folder of its log.
        log: &'static str,
    },
    /// A column of free text was named where only numbers and levels can stand.
    #[error("column \"{0}\" is read as words, which cannot have a curve, an interaction or a base")]
    WordsInTerm(String),
    /// A libsvm file holds only labels.
    #[error("no line has an index:value pair")]
    NoPairs,
    /// A model of sparse features was given another format than libsvm.
    #[error("the model has sparse features, so its rows must be in libsvm format")]
    NotLibsvm,
    /// No target was named, and the format has none of its own.
    #[error("no column is named as the target")]
    TargetNeeded,
    /// A setting was given that the file's format has no use for.
    #[error("{setting} does not apply to {} files", format.name())]
    NotForFormat {
        /// The setting.
        setting: &'static str,
        /// The file's format.
        format: Format,
    },
    /// A target cannot be classes: nearly every label is distinct, or there are over [`limits::CLASSES`].
    #[error("target \"{0}\" has too many distinct labels to be classes (over half the rows, or over {limit})", limit = limits::CLASSES)]
    TooManyClasses(String),
    /// The class to be modelled is not one of exactly two.
    #[error("\"{class}\" cannot be the positive class: the target has {}", match &classes[..] {
        [first, second] => format!("\"{first}\" and \"{second}\""),
        classes => format!("{} classes, not two", classes.len()),
    })]
    UnknownPositive {
        /// The class asked for.
        class: String,
        /// Those that there are.
        classes: Vec<String>,
    },
    /// Classes were asked for with more than one target.
    #[error("classification takes one target, but \"{0}\" is one of several")]
    SeveralClassTargets(String),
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
        /// Its line or, if the rows are not from a table, its row counted from 0.
        place: String,
        /// The column.
        offset: crate::Offset,
        /// The value found, or NaN.
        value: f64,
        /// The rows that were found at fault, of which this is the first.
        rows: usize,
    },
    /// The column of an offset or an exposure holds text or dates.
    #[error("column \"{}\" cannot be {}: it does not hold numbers", .0.column, .0.kind.role())]
    TextOffset(crate::Offset),
    /// A [`Stop`](crate::Stop) was requested.
    #[error("the job was stopped")]
    Stopped,
    /// Two sizes that must agree do not.
    #[error("expected {expected} {what}, found {found}")]
    Shape {
        /// What was counted.
        what: &'static str,
        /// The size needed.
        expected: usize,
        /// The size given.
        found: usize,
    },
    /// An array holds NaN or an infinity.
    #[error("{array}[{row}, {column}] is not finite")]
    NotFinite {
        /// Which array.
        array: &'static str,
        /// The row, counted from 0.
        row: usize,
        /// The column, counted from 0.
        column: usize,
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
    /// A setting lies outside its range.
    #[error("{name} must be {expected}")]
    InvalidSetting {
        /// The setting.
        name: &'static str,
        /// The values it may take.
        expected: &'static str,
    },
    /// The split would leave a part empty.
    #[error("too few {unit} to split: there {} {found}, and {part} would be empty{}", if *found == 1 { "is" } else { "are" }, rare_class.as_ref().map(|class| format!(", since class \"{class}\" has too few {unit} to hold any out")).unwrap_or_default())]
    TooFewToSplit {
        /// Rows, groups or fold labels.
        unit: &'static str,
        /// How many there are.
        found: usize,
        /// The part that would be empty.
        part: String,
        /// A class whose rows must all stay in training, if that is part of the cause.
        rare_class: Option<String>,
    },
}

impl From<std::io::Error> for DataError {
    /// A reader can only report [`DataError::Changed`] inside an I/O error.
    fn from(error: std::io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl DataError {
    pub(crate) fn damaged(format: &str, detail: impl fmt::Display) -> Self {
        Self::Damaged { format: format.to_owned(), detail: shortened(&detail.to_string()) }
    }

    pub(crate) fn expect_size(
        what: &'static str,
        expected: usize,
        found: usize,
    ) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Shape { what, expected, found }) }
    }

    pub(crate) fn require(
        name: &'static str,
        valid: bool,
        expected: &'static str,
    ) -> Result<(), Self> {
        if valid { Ok(()) } else { Err(Self::InvalidSetting { name, expected }) }
    }

    /// Turns a line counted within a chunk into one counted within the file.
    pub(crate) fn after_lines(mut self, lines: usize) -> Self {
        match &mut self {
            Self::NotText { line, .. }
            | Self::StrayQuote { line, .. }
            | Self::RepeatedHeader { line }
            | Self::MalformedPair { line, .. }
            | Self::LineTooLong { line }
            | Self::UnclosedQuote { line }
            | Self::Formula { line, .. }
            | Self::WrongLength { line, .. }
            | Self::UnnamedColumn { line, .. }
            | Self::InvalidCell { cell: Cell { line, .. }, .. } => *line += lines,
            _ => {}
        }
        self
    }
}

fn offset_fault(offset: &crate::Offset, value: f64, rows: usize) -> String {
    let cell = if value.is_nan() { "a missing cell".to_owned() } else { value.to_string() };
    let rule =
        if offset.is_exposure() { " above zero, or zero where the target is too" } else { "" };
    let count = if rows > 1 { format!("; {rows} rows break that rule") } else { String::new() };
    format!("{cell} cannot be {}, which must be a number{rule}{count}", offset.kind.role())
}

fn reasons(left_out: &[(String, LeftOut)]) -> String {
    let each =
        left_out.iter().map(|(name, why)| format!("\"{}\" ({})", shortened(name), why.name()));
    let more =
        left_out.len().checked_sub(8).filter(|&more| more > 0).map(|more| format!("{more} more"));
    format!("left out {}", each.take(8).chain(more).collect::<Vec<_>>().join(", "))
}

fn suggest(suggestion: Option<&str>, available: &[String]) -> String {
    match suggestion {
        Some(name) => format!("; did you mean \"{name}\"?"),
        None if available.is_empty() => String::new(),
        None => format!("; the columns are: {}", available.join(", ")),
    }
}
