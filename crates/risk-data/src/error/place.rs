//! Where a fault is.

use std::fmt;

/// How many characters of a value an error quotes.
const QUOTED_CHARACTERS: usize = 60;

/// A row, as whoever gave it would look for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// A line of a file, counted from 1.
    Line(usize),
    /// A row of an array or a data frame, counted from 0.
    Row(usize),
    /// A blank row between others.
    Blank,
    /// A row that has no number, as on a cluster.
    Unknown,
}

impl Place {
    /// The line, if the row is in a file.
    pub fn line(self) -> Option<usize> {
        if let Self::Line(line) = self { Some(line) } else { None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
            Self::Blank => f.write_str("a blank row"),
            Self::Unknown => f.write_str("some row"),
        }
    }
}

/// A cell of a table, for an error to point at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cell {
    /// Its row.
    pub place: Place,
    /// The column's name.
    pub column: String,
    /// What the cell holds, cut short if it is long.
    pub value: String,
}

impl Cell {
    /// The cell at `place` and `column`, with long text cut short.
    pub fn new(place: Place, column: &str, value: &str) -> Self {
        Self { place, column: shortened(column), value: shortened(value) }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, column \"{}\": \"{}\"", self.place, self.column, self.value)
    }
}

pub(crate) fn shortened(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
