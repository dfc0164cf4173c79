//! What can go wrong, with a type for each stage of reading.

mod cell;
mod column;
mod file;
mod left_out;
mod line;
mod offsets;
mod place;

use std::fmt;

pub use cell::CellError;
pub use column::ColumnError;
pub use file::FileError;
pub use left_out::LeftOut;
pub use line::LineError;
pub use offsets::OffsetFaults;
pub(crate) use place::shortened;
pub use place::{Cell, Place};

/// Why data could not be read, generated or split.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DataError {
    /// A target cannot be the time until an event.
    #[error(transparent)]
    Survival(#[from] crate::survival::SurvivalError),
    /// The file or folder holds no table.
    #[error(transparent)]
    File(#[from] FileError),
    /// This line of text, counted from 1, is no row.
    #[error("line {0}{1}")]
    Line(usize, LineError),
    /// A value is at fault.
    #[error(transparent)]
    Cell(#[from] CellError),
    /// A column is absent or unsuitable.
    #[error(transparent)]
    Column(#[from] ColumnError),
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
    /// There is no row to use.
    #[error("there are no rows of data")]
    NoRows,
    /// There are rows, but none has a target.
    #[error("every row lacks a target")]
    NoTargets,
    /// Sparse rows are not laid out as they must be.
    #[error(transparent)]
    Core(#[from] risk_core::CoreError),
    /// No time zone has this name.
    #[error("there is no time zone called \"{0}\"; they have names such as Europe/Berlin")]
    UnknownZone(String),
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
        /// What was to be dealt out.
        unit: SplitUnit,
        /// How many there are.
        found: usize,
        /// The part that would be empty.
        part: String,
        /// A class whose rows must all stay in training, if that is part of the cause.
        rare_class: Option<String>,
    },
}

/// What a split deals out whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum SplitUnit {
    /// Each row.
    #[error("rows")]
    Rows,
    /// Each row with its copies.
    #[error("distinct rows")]
    DistinctRows,
    /// Each group.
    #[error("groups")]
    Groups,
    /// The rows with each fold label.
    #[error("fold labels")]
    FoldLabels,
    /// The rows at each time.
    #[error("distinct times")]
    Times,
}

impl From<std::io::Error> for DataError {
    /// A reader can only report [`DataError::Changed`] inside an I/O error.
    fn from(error: std::io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl DataError {
    pub(crate) fn damaged(format: &str, detail: impl fmt::Display) -> Self {
        FileError::Damaged { format: format.to_owned(), detail: shortened(&detail.to_string()) }
            .into()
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

    /// The row that it points at, for a caller that numbers its rows in another way.
    pub fn place_mut(&mut self) -> Option<&mut Place> {
        if let Self::Cell(error) = self { error.place_mut() } else { None }
    }

    /// Turns a line counted within a chunk into one counted within the file.
    pub(crate) fn after_lines(mut self, lines: usize) -> Self {
        if let Self::Line(line, _) = &mut self {
            *line += lines;
        } else if let Some(Place::Line(position) | Place::Row(position)) = self.place_mut() {
            *position += lines;
        }
        self
    }
}
