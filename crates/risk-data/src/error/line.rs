use crate::limits;

/// Why a line of text is no row of its table. Each message follows the number of the line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LineError {
    /// The bytes are not text in the expected encoding.
    #[error(" is not {encoding} text")]
    NotText {
        /// The encoding that the file was read in.
        encoding: &'static str,
    },
    /// A row is longer than [`limits::LINE_BYTES`].
    #[error(" is longer than the limit of {} MiB, or opens a quote that never closes", limits::LINE_BYTES >> 20)]
    LineTooLong,
    /// The file ends inside a quoted cell.
    #[error(" opens a quote that never closes")]
    UnclosedQuote,
    /// A quoted cell holds lines that look like rows of the table.
    #[error(" opens a quote that takes in the rows below it, for {swallowed} more lines")]
    StrayQuote {
        /// The further lines inside the quote.
        swallowed: usize,
    },
    /// The header stands again among the rows, as when files are joined.
    #[error(" repeats the header; remove it")]
    RepeatedHeader,
    /// The first row looks like data, not names.
    #[error(" holds numbers where the column names should be")]
    NoHeader,
    /// A row has more or fewer cells than the header.
    #[error(" has {found} {}, but the header has {expected}", if *found == 1 { "cell" } else { "cells" })]
    WrongLength {
        /// Cells in the header.
        expected: usize,
        /// Cells in the row.
        found: usize,
    },
    /// A column after the first has values but no name.
    #[error(": column {position} has no name but holds \"{value}\"")]
    UnnamedColumn {
        /// The column, counted from 1.
        position: usize,
        /// The first value in it.
        value: String,
    },
    /// A line of a libsvm file holds something else than a label and index:value pairs.
    #[error(": \"{text}\" {fault}")]
    MalformedPair {
        /// What stands there.
        text: String,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// A workbook holds no value for a formula in a column that is used.
    #[error(", column \"{column}\": the workbook has a formula here, but not its value")]
    Formula {
        /// The column.
        column: String,
    },
}
